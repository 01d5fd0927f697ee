package branchweight_test

import (
	"fmt"
	"log"

	"github.com/pgokit/pgokit/branchweight"
)

func ExampleWeightsNode() {
	fmt.Println(branchweight.WeightsNode(branchweight.Fit([]uint64{900, 100})))
	fmt.Println(branchweight.ExpectedNode([]uint32{2000, 1}))
	// Output:
	// !{!"branch_weights", i32 900, i32 100}
	// !{!"branch_weights", !"expected", i32 2000, i32 1}
}

func ExampleValueProfileNode() {
	fmt.Println(branchweight.ValueProfileNode(branchweight.ValueProfile{
		Kind:   branchweight.ValueMemOpSize,
		Total:  100,
		Values: []branchweight.ValueCount{{Value: 8, Count: 20}, {Value: 16, Count: 75}},
	}))
	// Output: !{!"VP", i32 1, i64 100, i64 16, i64 75, i64 8, i64 20}
}

func ExampleParseNode() {
	// LLVM prints weights as signed numbers.
	node, err := branchweight.ParseNode(`!{!"branch_weights", i32 -1, i32 u0x10}`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(node.Weights())

	_, err = branchweight.ParseNode(`!{!"branch_weights", 90, 10}`)
	fmt.Println(err)
	// Output:
	// [4294967295 16] true
	// metadata node: offset 21: expected an operand, such as i32 1, found "90"
}
