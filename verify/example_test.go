package verify_test

import (
	"fmt"
	"log"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/verify"
)

func ExampleNode() {
	// A switch with two cases has three successors: the default needs a weight too.
	node := branchweight.WeightsNode([]uint32{90, 10})
	site := verify.Site{Kind: verify.Switch, Successors: 3}
	at := verify.Position{Input: "lexer.x", Line: 12, Column: 5}
	for _, finding := range verify.Node(node, site, &verify.Options{Position: at}) {
		fmt.Println(finding)
	}
	// Output:
	// lexer.x:12:5: error: switch with 3 successors has 2 weights; expected 3 [weight-count]
}

func ExampleMisexpect() {
	hint := branchweight.ExpectedNode([]uint32{2000, 1})
	fmt.Println(verify.Misexpect(hint, []uint32{960, 40}, &verify.Options{Tolerance: 0.05}))
	fmt.Println(verify.Misexpect(hint, []uint32{400, 600}, &verify.Options{Tolerance: 0.05}))
	// Output:
	// []
	// [warning: the hint favours successor 0, which was taken 40.00% (400 / 1000) of the time; expected at least 949 [misexpect]]
}

func ExampleFlow() {
	diamond, err := cfg.NewGraph([][]int{{1, 2}, {3}, {3}, {}})
	if err != nil {
		log.Fatal(err)
	}
	blocks := []uint64{100, 70, 31, 80}
	edges := [][]uint64{{70, 30}, {70}, {30}, {}}
	for _, finding := range verify.Flow(diamond, blocks, edges, &verify.Options{Tolerance: 0.05}) {
		fmt.Println(finding)
	}
	// Output:
	// warning: block 3: the edges in sum to 100; expected the block's count, 80 [flow-in]
}

func ExampleProfile() {
	var b profile.SampleBuilder
	b.AddFunction(funcref.Name("parse"), 0, 1).AddCount(profile.Location{Offset: 1}, 90)
	p, err := b.Build(nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range verify.Profile(p, nil) {
		fmt.Println(finding.Severity, finding.Rule, finding.Function)
	}
	// Output: warning zero-total parse
}

// printingT stands in for a *testing.T.
type printingT struct{}

func (printingT) Helper()                           {}
func (printingT) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }

func ExampleAssert() {
	var t printingT
	node := branchweight.ExpectedNode([]uint32{2000, 1})
	verify.Assert(t, verify.Node(node, verify.Site{Kind: verify.Select}, &verify.Options{LLVM: 16}))
	// Output:
	// profile data has 1 finding:
	// error: the origin !"expected" needs LLVM 19; expected only weights for LLVM 16 [weight-origin]
}
