package branchweight_test

import (
	"fmt"
	"math"

	"github.com/pgokit/pgokit/branchweight"
)

func ExampleFit() {
	fmt.Println(branchweight.Fit([]uint64{7, 0}))
	fmt.Println(branchweight.Fit([]uint64{15e9, 5e9, 2, 0}))
	// Output:
	// [7 0]
	// [3221225467 1073741822 1 0]
}

func ExampleAppendFit() {
	var weights []uint32 // reused from branch to branch
	for _, counts := range [][]uint64{{90, 10}, {1 << 40, 1 << 40}} {
		weights = branchweight.AppendFit(weights[:0], counts)
		fmt.Println(weights)
	}
	// Output:
	// [90 10]
	// [2147483646 2147483646]
}

func ExampleProbabilities() {
	for _, p := range branchweight.Probabilities([]uint32{1, 1, 1}) {
		fmt.Println(p)
	}
	// Output:
	// 0x2aaaaaab / 0x80000000 = 33.33%
	// 0x2aaaaaab / 0x80000000 = 33.33%
	// 0x2aaaaaaa / 0x80000000 = 33.33%
}

func ExampleProbability() {
	taken := branchweight.Ratio(3, 4)
	fmt.Println(taken.Mul(taken))
	fmt.Println(taken.Complement().Scale(1000))
	// Output:
	// 0x48000000 / 0x80000000 = 56.25%
	// 250
}

func ExampleLLVMSumDivisor() {
	fmt.Println(branchweight.LLVMSumDivisor([]uint32{math.MaxUint32, 1}))
	// Output: 2
}
