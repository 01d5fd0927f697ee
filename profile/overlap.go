package profile

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/funcref"
)

// OverlapOptions adjust the Overlap method of a model. A nil *OverlapOptions
// means the defaults. An option for another model is ignored.
type OverlapOptions struct {
	// ContextSensitive compares the context-sensitive records of an [Instr], in
	// place of the others.
	ContextSensitive bool
	// LLVMTotals gives the scores of llvm-profdata even for an [Instr] from before
	// LLVM 9, where they are wrong, and can exceed 1. See [Instr.Overlap].
	LLVMTotals bool
	// HotPercent picks the hot edges of a [CallGraph], as in
	// [CallGraph.HotEdges]. The default is [DefaultHotPercent].
	HotPercent float64
	// KeepUnmoved makes [Overlap.Moved] list every function, for a full report.
	KeepUnmoved bool
}

// An Overlap compares a base profile with a test profile of the same model, and
// so tells whether the base has gone stale. Each model's Overlap method says how
// it scores, and leaves at zero the fields that it has no use for.
type Overlap struct {
	// OverlapScore compares the counts: the lines of a Sample, the counters of
	// an Instr, or the edges of a CallGraph.
	OverlapScore
	// Functions compares the sets of top-level records.
	Functions OverlapSets
	// Moved lists the functions whose Drift is not zero, the largest first.
	// [OverlapOptions.KeepUnmoved] adds the others.
	Moved []FunctionOverlap

	// Common is the sum of the smaller of each pair of counts over the sum of the
	// larger. Unlike Similarity, it falls when the profiles differ only in scale.
	Common float64
	// HotFunctions and HotCounts compare what is hot in each profile, by its own
	// threshold. A function is hot if any of its counts is.
	HotFunctions, HotCounts OverlapSets

	// Values compares the value sites of an Instr, for each kind that either has.
	Values map[ValueKind]OverlapScore

	// Entered is the edges of a CallGraph that are hot only in the test profile,
	// with their weights and order there. Left is the same for the base.
	Entered, Left []CallEdge
}

// An OverlapScore compares two distributions of counts. Its sums saturate.
type OverlapScore struct {
	// Similarity runs from 0, for nothing in common, to 1, for counts that differ
	// at most in scale. [Instr.Overlap] has one case in which it is larger.
	Similarity float64
	// BaseTotal and TestTotal are the sums of the counts.
	BaseTotal, TestTotal uint64
	// BaseOnly and TestOnly are the parts of those sums that lie in code which the
	// other profile lacks.
	BaseOnly, TestOnly uint64
	// Mismatched is the part of TestTotal in functions that the base has too, but
	// with another hash or shape. It is not part of TestOnly.
	Mismatched uint64
}

// OverlapSets counts the members of two sets.
type OverlapSets struct {
	Both, BaseOnly, TestOnly int
	// Mismatched counts the functions of the test profile that the base has too,
	// but with another hash or shape. They are in none of the other counts.
	Mismatched int
}

// Ratio returns the members of both sets over the members of either, or 1 if
// both are empty.
func (s OverlapSets) Ratio() float64 {
	either := s.Both + s.BaseOnly + s.TestOnly + s.Mismatched
	if either == 0 {
		return 1
	}
	return float64(s.Both) / float64(either)
}

// add counts an item by the sets that it is in.
func (s *OverlapSets) add(inBase, inTest bool) {
	switch {
	case inBase && inTest:
		s.Both++
	case inBase:
		s.BaseOnly++
	case inTest:
		s.TestOnly++
	}
}

// A FunctionOverlap compares one top-level record of two profiles.
type FunctionOverlap struct {
	Function funcref.Ref
	Context  []Frame // in a context-sensitive Sample
	Hash     uint64  // in an Instr

	// OverlapScore compares the function's own counts, so its Similarity does not
	// depend on how hot the function is. That is 0 if either profile lacks it.
	OverlapScore
	// Drift is how much the function takes from the similarity of the whole
	// profiles, by changing within itself or by growing hotter or colder.
	Drift float64

	// Common and Values are as in [Overlap], for the function's own counts. Common
	// is 0 if either profile lacks it.
	Common float64
	Values map[ValueKind]OverlapScore
}

// byFallingDrift makes [Overlap.Moved] of functions in the order of their keys.
func byFallingDrift(functions []FunctionOverlap, opts *OverlapOptions) []FunctionOverlap {
	if !orZero(opts).KeepUnmoved {
		functions = slices.DeleteFunc(functions, func(f FunctionOverlap) bool { return f.Drift <= 0 })
	}
	slices.SortStableFunc(functions, func(a, b FunctionOverlap) int { return cmp.Compare(b.Drift, a.Drift) })
	return functions
}

// commonCounts adds up pairs of counts for [Overlap.Common].
type commonCounts struct{ smaller, larger float64 }

func (c *commonCounts) add(base, test uint64) {
	c.smaller += float64(min(base, test))
	c.larger += float64(max(base, test))
}

// ratio is 1 if there are no counts to differ in.
func (c commonCounts) ratio() float64 {
	if c.larger == 0 {
		return 1
	}
	return c.smaller / c.larger
}

// shareOf returns part over whole, or 0 if there is no whole.
func shareOf(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
