package cfg_test

import (
	"fmt"
	"log"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

// Blocks 1 and 2 form an irreducible loop: the entry can jump to either.
func ExampleGraph_Frequencies() {
	g, err := cfg.NewGraph([][]int{{1, 2}, {2, 3}, {1, 4}, {}, {}})
	if err != nil {
		log.Fatal(err)
	}
	visits, err := g.Frequencies([][]uint32{{99, 1}, {1, 99}, {1, 99}, nil, nil})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.5f\n", visits)
	// Output: [1.00000 0.99020 0.01990 0.98030 0.01970]
}

func ExampleGraph_Infer() {
	diamond, err := cfg.NewGraph([][]int{{1, 2}, {3}, {3}, {}})
	if err != nil {
		log.Fatal(err)
	}
	flow, err := diamond.Infer([]cfg.Count{
		{Value: 104, Known: true},
		{Value: 70, Known: true},
		{}, // no samples to go by
		{Value: 96, Known: true},
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(flow.Blocks, flow.Edges[0])
	// Output: [100 70 30 100] [70 30]
}

func ExampleDomTree_Resolve() {
	// b0: if x > 0 goto b1 else b2
	// b1: use(x); goto b2
	// b2: phi(x from b0, x from b1); use(x)
	g, err := cfg.NewGraph([][]int{{1, 2}, {2}, {}})
	if err != nil {
		log.Fatal(err)
	}
	items := []cfg.Item{
		{Role: cfg.EdgeDef, Block: 0, Index: 0}, // x > 0
		{Role: cfg.EdgeDef, Block: 0, Index: 1}, // x <= 0
		{Role: cfg.Use, Block: 1, Index: 0},
		{Role: cfg.PhiUse, Block: 0, Index: 1},
		{Role: cfg.PhiUse, Block: 1, Index: 0},
		{Role: cfg.Use, Block: 2, Index: 1},
	}
	r, err := g.Dominators().Resolve(items)
	if err != nil {
		log.Fatal(err)
	}
	for _, i := range r.Order {
		fmt.Println(i, items[i].Role, "sees", r.Innermost[i])
	}
	// Output:
	// 1 EdgeDef sees -1
	// 3 PhiUse sees 1
	// 0 EdgeDef sees -1
	// 2 Use sees 0
	// 4 PhiUse sees 0
	// 5 Use sees -1
}
