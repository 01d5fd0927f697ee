package verify

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/release"
)

// weightRange returns how many weights the site takes: 0 and 0 if it takes none.
func (s Site) weightRange(llvm int) (least, most int) {
	if s.Kind == Br && s.Successors == 1 && llvm >= release.NoWeightsOnJumps {
		return 0, 0
	}
	switch s.Kind {
	case Br, Switch, IndirectBr, CallBr:
		return max(s.Successors, 0), max(s.Successors, 0)
	case Select:
		return 2, 2
	case Call:
		return 1, 1
	case Invoke:
		return 1, 2
	}
	return 0, 0
}

// describe names an instruction in a message.
func (s Site) describe() string {
	switch s.Kind {
	case Br, Switch, IndirectBr, CallBr:
		return string(s.Kind) + " with " + plural(s.Successors, "successor")
	case "":
		return "this instruction"
	}
	return fault.Printable(string(s.Kind))
}

func (c *checker) branchWeights(node branchweight.Node, site Site) {
	first := 1 // the operand of the first weight
	if origin := node.Operand(1); node.Len() > 2 && origin.Kind() == branchweight.OperandString {
		first++
		if c.LLVM < release.WeightOrigins {
			c.errorf(RuleWeightOrigin, "the origin %s needs LLVM 19; expected only weights for LLVM %d",
				brief(origin), c.LLVM)
		} else if !node.IsExpected() {
			c.warnf(RuleWeightOrigin, `the origin is %s, which aborts an LLVM built with assertions; `+
				`expected "expected" or none`, brief(origin))
		}
	}
	fits := c.weightCount(node.Len()-first, site)

	exact := true // LLVM reads each weight as it is written
	for i := first; i < node.Len(); i++ {
		weight := node.Operand(i)
		value, ok := weight.Uint64()
		if !ok {
			c.errorf(RuleWeightType, "operand %d is %s; expected a weight, which is an integer constant",
				i, brief(weight))
		} else if value > math.MaxUint32 {
			c.warnf(RuleWeightTooLarge, "LLVM reads the weight %d as %d; expected one that fits in 32 bits",
				value, uint32(value))
			exact = false
		}
		exact = exact && !weight.Truncated()
	}
	c.truncatedIntegers(node)

	if weights, ok := node.Weights(); ok && fits && exact && !site.isCallCount(len(weights)) {
		c.distribution(weights, site)
	}
}

// isCallCount reports whether n weights here are an execution count, not shares of a branch.
func (s Site) isCallCount(n int) bool { return n == 1 && (s.Kind == Call || s.Kind == Invoke) }

// weightCount checks that the site takes n weights.
func (c *checker) weightCount(n int, site Site) bool {
	switch least, most := site.weightRange(c.LLVM); {
	case most == 0:
		c.errorf(RuleNotAllowed, "branch weights are not allowed on %s; "+
			"expected them on a conditional branch, select or call", site.describe())
	case site.Kind == CallBr && c.LLVM < release.CallBrWeights:
		c.errorf(RuleNotAllowed, "branch weights on callbr need LLVM 16; expected none for LLVM %d", c.LLVM)
	case least <= n && n <= most:
		return true
	case least < most:
		c.errorf(RuleWeightCount, "%s has %s; expected %d or %d", site.describe(), plural(n, "weight"), least, most)
	default:
		c.errorf(RuleWeightCount, "%s has %s; expected %d", site.describe(), plural(n, "weight"), most)
	}
	return false
}

// distribution checks what LLVM will make of well-formed weights.
func (c *checker) distribution(weights []uint32, site Site) {
	if len(weights) == 1 {
		c.warnf(RuleWeightNoEffect, "a weight on %s has no effect; expected none", site.describe())
		return
	}
	total := sumWeights(weights)
	if total == 0 {
		c.warnf(RuleWeightsAllZero, "every weight is 0, so LLVM splits evenly and turns its heuristics off; "+
			"expected a positive weight, or no node")
		return
	}
	// Front ends add 1 to every count, so a weight of 1 claims little. Such weights
	// may push the sum over the limit, as in (i32 -1, i32 1), and lose nothing by it.
	var ones uint64
	for _, weight := range weights {
		if weight == 1 {
			ones++
		}
	}
	overflows := total-ones > math.MaxUint32
	divisor := branchweight.LLVMSumDivisor(weights)

	// LLVM overrides nothing if no successor is left to take the weight.
	unreachable := site.Unreachable
	if len(unreachable) != len(weights) || !slices.Contains(unreachable, false) {
		unreachable = nil
	}
	for slot, weight := range weights {
		weight := uint64(weight)
		matters := weight > 1 && weight*100 >= total // it is at least 1% of the branch
		switch {
		case unreachable != nil && unreachable[slot] && matters:
			c.warnf(RuleWeightUnreachable, "successor %d has weight %d of %d, which LLVM overrides because it ends "+
				"in unreachable; expected 0, or a noreturn call there", slot, weight, total)
		case overflows && 0 < weight && weight < divisor:
			c.warnf(RuleWeightSum, "the weights sum to %d, so LLVM divides them by %d and successor %d drops "+
				"from %d to 0; expected a sum that fits in 32 bits", total, divisor, slot, weight)
		}
	}
}

func sumWeights(weights []uint32) (total uint64) {
	for _, weight := range weights {
		total += uint64(weight)
	}
	return total
}
