package profile

import (
	"math"

	"github.com/pgokit/pgokit/internal/model/sampleedit"
	"github.com/pgokit/pgokit/internal/sat"
)

// Overlap compares s, the base, with test, by the scores of "llvm-profdata
// overlap --sample". It pairs the counts of lines by top-level record, inline
// stack and location; totals, heads and call targets play no part. A function
// known by name in one profile and by GUID in the other is one function.
//
// A function's similarity is 1 less half the distance between the two
// distributions of its counts. The profiles' similarity is the mean of those,
// weighted by each function's share of the counts, and reduced by as much as
// that share has changed.
//
// Profiles that [Merge] would not mix give a *[MixError].
func (s *Sample) Overlap(test *Sample, opts *OverlapOptions) (Overlap, error) {
	pair, err := sampleedit.NewPair(s.data(), test.data())
	if err != nil {
		return Overlap{}, err
	}
	c := sampleComparison{baseHot: hotFrom(s), testHot: hotFrom(test)}
	for base, test := range pair.Functions() {
		c.lines = pair.AppendLines(c.lines[:0], base, test)
		record := SampleRecord{data: pair.Base, function: base}
		if base < 0 {
			record = SampleRecord{data: pair.Test, function: test}
		}
		c.addFunction(record, base >= 0, test >= 0)
	}
	return c.result(opts), nil
}

// hotFrom returns the least hot count. Zero is never hot, even where all counts are.
func hotFrom(s *Sample) uint64 { return max(s.Summary().HotThreshold(), 1) }

// A sampleComparison adds up an Overlap. Ratios come from sums in floating
// point, which go on where the integers saturate.
type sampleComparison struct {
	Overlap
	baseHot, testHot uint64
	lines            []sampleedit.LinePair // of the current function
	functionSums     []sumPair             // parallel to Moved
	sums             sumPair
	common           commonCounts
}

type sumPair struct{ base, test float64 }

func (s *sumPair) add(other sumPair) {
	s.base += other.base
	s.test += other.test
}

func (c *sampleComparison) addFunction(record SampleRecord, inBase, inTest bool) {
	f := FunctionOverlap{Function: record.Function(), Context: record.Context()}
	var sums sumPair
	var common commonCounts
	var baseHot, testHot bool
	for _, line := range c.lines {
		f.addLine(line)
		c.addLine(line)
		sums.add(sumPair{base: float64(line.Base), test: float64(line.Test)})
		common.add(line.Base, line.Test)
		c.common.add(line.Base, line.Test)
		c.HotCounts.add(line.Base >= c.baseHot, line.Test >= c.testHot)
		// A function is hot if any of its lines is.
		baseHot = baseHot || line.Base >= c.baseHot
		testHot = testHot || line.Test >= c.testHot
	}
	if inBase && inTest {
		f.Common = common.ratio()
		var distance float64
		for _, line := range c.lines {
			distance += math.Abs(shareOf(float64(line.Base), sums.base) - shareOf(float64(line.Test), sums.test))
		}
		f.Similarity = max(2-distance, 0) / 2
	}
	c.Functions.add(inBase, inTest)
	c.HotFunctions.add(baseHot, testHot)
	c.Moved = append(c.Moved, f)
	c.functionSums = append(c.functionSums, sums)
	c.sums.add(sums)
}

func (s *OverlapScore) addLine(line sampleedit.LinePair) {
	s.BaseTotal = sat.Add(s.BaseTotal, line.Base)
	s.TestTotal = sat.Add(s.TestTotal, line.Test)
	if !line.InBoth {
		s.BaseOnly = sat.Add(s.BaseOnly, line.Base)
		s.TestOnly = sat.Add(s.TestOnly, line.Test)
	}
}

func (c *sampleComparison) result(opts *OverlapOptions) Overlap {
	var kept, weights float64
	for i, sums := range c.functionSums {
		base := shareOf(sums.base, c.sums.base)
		test := shareOf(sums.test, c.sums.test)
		// The conversions forbid fused operations, which round differently.
		weight := float64((base + test) / 2)
		score := float64(weight * float64(c.Moved[i].Similarity*(1-math.Abs(base-test))))
		c.Moved[i].Drift = weight - score
		kept += score
		weights += weight
	}
	c.Common = c.common.ratio()
	c.Similarity = 1
	if c.common.larger > 0 {
		// The weights add up to 1 but for rounding, which this cancels.
		c.Similarity = kept / weights
	}
	if justOneIsEmpty := (c.sums.base == 0) != (c.sums.test == 0); justOneIsEmpty {
		c.Similarity = 0
	}
	c.Moved = byFallingDrift(c.Moved, opts)
	return c.Overlap
}
