package cfg_test

import (
	"fmt"
	"log"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

// A block ends in a return, a jump, or a branch that takes slot 0 if its condition holds.
type block struct {
	name               string
	condition, inverse string
	successors         []int
}

// emit returns the jumps that end each block in an order, and how many of them were taken.
func emit(blocks []block, order []int, flow *cfg.Flow) (code []string, taken uint64) {
	for i, b := range order {
		block := blocks[b]
		line := block.name + ":"
		isNext := func(slot int) bool { return i+1 < len(order) && order[i+1] == block.successors[slot] }
		jump := func(instruction string, slot int) {
			line += " " + instruction + " " + blocks[block.successors[slot]].name + ";"
			taken += flow.Edges[b][slot]
		}
		switch {
		case len(block.successors) == 0:
			line += " ret;"
		case len(block.successors) == 1:
			if !isNext(0) {
				jump("jmp", 0)
			}
		case isNext(0):
			jump(block.inverse, 1)
		default:
			jump(block.condition, 0)
			if !isNext(1) {
				jump("jmp", 1)
			}
		}
		code = append(code, line)
	}
	return code, taken
}

// This lays out a loop, inverts the branches that need it, and counts the jumps saved.
func ExampleGraph_Layout() {
	// for i := 0; i < n; i++ { if a[i] == nil { return err }; if a[i].key == key { found++ } }
	blocks := []block{
		{name: "entry", successors: []int{1}},
		{name: "test", condition: "jge", inverse: "jl", successors: []int{7, 2}},
		{name: "check", condition: "jnz", inverse: "jz", successors: []int{4, 3}},
		{name: "fail"},
		{name: "compare", condition: "jne", inverse: "je", successors: []int{6, 5}},
		{name: "found", successors: []int{6}},
		{name: "step", successors: []int{1}},
		{name: "done"},
	}
	flow := &cfg.Flow{ // from annotate.Counters, say
		Calls:  10,
		Blocks: []uint64{10, 1010, 1000, 0, 1000, 20, 1000, 10},
		Edges:  [][]uint64{{10}, {10, 1000}, {1000, 0}, {}, {980, 20}, {20}, {1000}, {}},
	}
	sizes := []int{12, 8, 12, 16, 8, 4, 8, 4}

	var successors [][]int
	for _, b := range blocks {
		successors = append(successors, b.successors)
	}
	graph, err := cfg.NewGraph(successors)
	if err != nil {
		log.Fatal(err)
	}
	layout, err := graph.Layout(flow, &cfg.LayoutOptions{Sizes: sizes})
	if err != nil {
		log.Fatal(err)
	}
	// Nothing falls through from one section to another, so each is emitted by itself.
	hot, hotJumps := emit(blocks, layout.Order[:layout.Cold], flow)
	cold, coldJumps := emit(blocks, layout.Order[layout.Cold:], flow)

	for _, line := range hot {
		fmt.Println(line)
	}
	fmt.Println("cold:", cold)
	_, before := emit(blocks, []int{0, 1, 2, 3, 4, 5, 6, 7}, flow)
	fmt.Println(before, "jumps were taken, and now", hotJumps+coldJumps)
	// Output:
	// entry: jmp test;
	// found:
	// step:
	// test: jge done;
	// check: jz fail;
	// compare: jne step; jmp found;
	// done: ret;
	// cold: [fail: ret;]
	// 2990 jumps were taken, and now 1020
}

func ExampleGraph_EstimateFlow() {
	// Block 1 is a failed check, which ends the function.
	graph, err := cfg.NewGraph([][]int{{1, 2}, {}, {3}, {}})
	if err != nil {
		log.Fatal(err)
	}
	flow, err := graph.EstimateFlow(graph.StaticWeights())
	if err != nil {
		log.Fatal(err)
	}
	layout, err := graph.Layout(flow, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(layout.Order[:layout.Cold], layout.Order[layout.Cold:])
	// Output: [0 2 3 1] []
}
