package gossa_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"strings"

	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"

	"github.com/pgokit/pgokit/profile/gossa"
	"github.com/pgokit/pgokit/serialize"
)

func Example() {
	// A real program loads its packages with golang.org/x/tools/go/packages.
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "tally.go", `package tally
func Add(signs []int, x int) {
	if x < 0 {
		signs[0]++
	} else {
		signs[1]++
	}
}`, 0)
	if err != nil {
		log.Fatal(err)
	}
	pkg, _, err := ssautil.BuildPackage(new(types.Config), fset, types.NewPackage("tally", ""), []*ast.File{file}, ssa.GlobalDebug)
	if err != nil {
		log.Fatal(err)
	}
	// ReadSample takes a pprof file as well as this text.
	cpuProfile := strings.NewReader("tally.Add:400:0\n 0: 110\n 1: 60\n 2: 23\n 4: 207\n")

	samples, err := serialize.ReadSample(cpuProfile, nil)
	if err != nil {
		log.Fatal(err)
	}
	index := gossa.NewIndex(samples)
	for fn := range gossa.Functions(pkg) {
		estimate, err := index.Estimate(fn)
		if err != nil {
			log.Fatal(err)
		}
		for _, b := range estimate.Branches {
			if !b.Static && !b.Ambiguous {
				fmt.Printf("%v: true %.0f%% of the time\n", fset.Position(b.Pos), 100*b.Then.Float64())
			}
		}
	}
	// Output:
	// tally.go:3:5: true 10% of the time
}
