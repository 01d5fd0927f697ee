package verify

import (
	"slices"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/sat"
)

// Misexpect checks a programmer's hint against what was measured, as LLVM's
// -pgo-warn-misexpect does. It warns if the successor that the hint favours got
// a smaller share than the hint gave it, less [Options.Tolerance] of that share.
//
// The hint is a node of "expected" weights, and any other node passes. The
// measured weights are those that would replace it, one for each successor slot.
func Misexpect(hint branchweight.Node, measured []uint32, opts *Options) []Diagnostic {
	expected, ok := hint.Weights()
	if !ok || !hint.IsExpected() {
		return nil
	}
	c := newChecker(opts)
	if len(measured) != len(expected) {
		c.errorf(RuleWeightCount, "the profile has %s; expected %d, as the hint has",
			plural(len(measured), "weight"), len(expected))
		return c.findings()
	}
	likely := slices.Max(expected)
	slot := slices.Index(expected, likely)
	// LLVM takes every other successor to have the smallest weight.
	others := sat.Mul(uint64(slices.Min(expected)), uint64(len(expected)-1))
	share := branchweight.Ratio(uint64(likely), sat.Add(uint64(likely), others))
	total := sumWeights(measured)
	threshold := share.Scale(total)
	if c.Tolerance > 0 {
		threshold = uint64(float64(threshold) * (1 - c.Tolerance))
	}
	if taken := uint64(measured[slot]); likely > 0 && taken < threshold {
		c.warnf(RuleMisexpect, "the hint favours successor %d, which was taken %.2f%% (%d / %d) of the time; "+
			"expected at least %d",
			slot, 100*float64(taken)/float64(total), taken, total, threshold)
	}
	return c.findings()
}
