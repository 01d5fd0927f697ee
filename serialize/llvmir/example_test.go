package llvmir_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/serialize/llvmir"
	"github.com/pgokit/pgokit/verify"
)

const pick = `define i32 @pick(i1 %c) {
entry:
  br i1 %c, label %yes, label %no, !prof !0 ; one weight short
yes:
  ret i32 1
no:
  ret i32 0
}

!0 = !{!"branch_weights", i32 7}
`

func ExampleModule_Verify() {
	module, err := llvmir.Read(strings.NewReader(pick), &llvmir.ReadOptions{Name: "pick.ll"})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range module.Verify(&verify.Options{LLVM: 19}) {
		fmt.Println(finding)
	}
	// Output:
	// pick.ll:3:36: error: br with 2 successors has 1 weight; expected 2 [weight-count]
}

func ExampleModule_WriteTo() {
	module, err := llvmir.Read(strings.NewReader(pick), nil)
	if err != nil {
		log.Fatal(err)
	}
	function, err := module.Lookup(funcref.Name("pick"))
	if err != nil {
		log.Fatal(err)
	}
	function.SetProf(branchweight.EntryCountNode(100))
	function.Block(0).Terminator().SetProf(branchweight.WeightsNode([]uint32{70, 30}))
	if _, err := module.WriteTo(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// define i32 @pick(i1 %c) !prof !1 {
	// entry:
	//   br i1 %c, label %yes, label %no, !prof !2 ; one weight short
	// yes:
	//   ret i32 1
	// no:
	//   ret i32 0
	// }
	//
	// !0 = !{!"branch_weights", i32 7}
	// !1 = !{!"function_entry_count", i64 100}
	// !2 = !{!"branch_weights", i32 70, i32 30}
}

func ExampleFunction_Graph() {
	module, err := llvmir.Read(strings.NewReader(pick), nil)
	if err != nil {
		log.Fatal(err)
	}
	for function := range module.Functions() {
		for number, block := range function.Blocks() {
			for slot, target := range function.Graph().Successors(number) {
				fmt.Println(block.Name(), block.Terminator().Opcode(), slot, function.Block(target).Name())
			}
		}
	}
	// Output:
	// entry br 0 yes
	// entry br 1 no
}
