package branchweight_test

import (
	"fmt"

	"github.com/pgokit/pgokit/branchweight"
)

// A function that was entered 300 times is inlined at a call that ran 100 times.
func ExampleNode_Split() {
	inlined, kept := branchweight.CallCountNode(10).Split(100, 300)
	fmt.Println(inlined)
	fmt.Println(kept)
	// Output:
	// !{!"branch_weights", i32 3}
	// !{!"branch_weights", i32 7}
}

func ExampleFoldAnd() {
	fmt.Println(branchweight.FoldAnd([]uint32{3, 5}, []uint32{7, 11}))
	// Output: [21 123]
}

func ExampleRemap() {
	weights := []uint32{10, 20, 30, 40}
	fmt.Println(branchweight.Remap(weights, []int{0, 1, 0, 2}))  // slot 2 joins the default
	fmt.Println(branchweight.Remap(weights, []int{0, -1, 1, 2})) // slot 1 cannot be taken
	// Output:
	// [40 20 40]
	// [10 30 40]
}

func ExampleLoop() {
	loop := branchweight.LoopFromWeights(90, 10)
	fmt.Println(loop.Trips, loop.Peel(2).Trips, loop.Unroll(4).Trips)
	guard, rotated := loop.Rotate()
	fmt.Println(guard, rotated.Weights())
	// Output:
	// 10 8 3
	// [159 1] [1281 159]
}

func ExamplePromote() {
	node := branchweight.ValueProfileNode(branchweight.ValueProfile{
		Total:  1000,
		Values: []branchweight.ValueCount{{Value: 11, Count: 600}, {Value: 22, Count: 200}, {Value: 33, Count: 50}},
	})
	promotions, left := branchweight.Promote(node, nil)
	for _, p := range promotions {
		fmt.Println("test for", p.Target, "with weights", p.Guard)
	}
	fmt.Println(left)
	// Output:
	// test for 11 with weights [600 400]
	// test for 22 with weights [200 200]
	// !{!"VP", i32 0, i64 200, i64 33, i64 50}
}
