package llvmir_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

func ExampleModule_Annotate() {
	samples, err := serialize.ReadSample(strings.NewReader("f:1300:0\n 1: 1000\n 3: 300\n"), nil)
	if err != nil {
		log.Fatal(err)
	}
	text, err := os.ReadFile("testdata/sampled.ll")
	if err != nil {
		log.Fatal(err)
	}
	module, err := llvmir.Read(strings.NewReader(string(text)), nil)
	if err != nil {
		log.Fatal(err)
	}
	annotations, err := module.Annotate(samples, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, a := range annotations {
		fmt.Println(a.Function.Name(), a.Function.Block(0).Terminator().Prof())
	}
	// Output: f.llvm.7 !{!"branch_weights", i32 700, i32 300}
}
