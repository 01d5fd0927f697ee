package cfg_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

func ExampleGraph_PlaceCounters() {
	// A while loop: entry, test, body, exit.
	graph, err := cfg.NewGraph([][]int{{1}, {2, 3}, {1}, {}})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := graph.PlaceCounters(nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range plan.Counters() {
		fmt.Printf("%+v\n", c)
	}

	flow, err := plan.Flow([]uint64{10, 900}) // from a run
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(flow.Calls, flow.Blocks, flow.Edges)
	// Output:
	// {Block:0 Slot:-1 Place:in the block}
	// {Block:1 Slot:0 Place:in the target}
	// 10 [10 910 900 10] [[10] [900 10] [900] []]
}

func ExampleGraph_Loops() {
	graph, err := cfg.NewGraph([][]int{{1}, {2, 4}, {2, 3}, {1}, {}})
	if err != nil {
		log.Fatal(err)
	}
	loops := graph.Loops()
	for header := range loops.Headers() {
		fmt.Println("depth", loops.Depth(header), slices.Sorted(loops.Blocks(header)))
	}
	// Output:
	// depth 1 [1 2 3]
	// depth 2 [2]
}
