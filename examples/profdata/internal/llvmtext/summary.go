package llvmtext

import (
	"bufio"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/profile"
)

// million is the unit of a [profile.Cutoff].
const million = 1_000_000

func printTotals(w *bufio.Writer, s profile.Summary) {
	fmt.Fprintf(w, "Total functions: %d\n", s.NumFunctions)
	fmt.Fprintf(w, "Maximum function count: %d\n", s.MaxFunctionCount)
	fmt.Fprintf(w, "Maximum internal block count: %d\n", s.MaxInternalCount)
	fmt.Fprintf(w, "Total number of blocks: %d\n", s.NumCounts)
	fmt.Fprintf(w, "Total count: %d\n", s.TotalCount)
}

func printCutoffs(w *bufio.Writer, s profile.Summary) {
	fmt.Fprintln(w, "Detailed summary:")
	for _, cutoff := range s.Cutoffs {
		// Single precision gives LLVM's last digit.
		var blocks float32
		if s.NumCounts > 0 {
			blocks = float32(100*float32(cutoff.NumCounts)) / float32(s.NumCounts)
		}
		counts := float32(float32(cutoff.Millionths)/million) * 100
		fmt.Fprintf(w, "%d blocks (%.2f%%) with count >= %d account for %.6g%% of the total counts.\n",
			cutoff.NumCounts, blocks, cutoff.MinCount, float64(counts))
	}
}

// SampleSummary returns the summary that LLVM computes for a sample profile. That
// is the library's, unless the total is past 64 bits: LLVM's then wraps, and its
// compiler takes the thresholds that follow from that. With byContext, the contexts
// of a function are not added up first.
func SampleSummary(s *profile.Sample, byContext bool) profile.Summary {
	summary := s.Summary()
	hasContexts := s.Flags()&profile.SampleContextSensitive != 0
	switch {
	case hasContexts && byContext:
		summary = profile.Summary{NumFunctions: uint64(s.Len())}
		for r := range s.Records() {
			summary.MaxFunctionCount = max(summary.MaxFunctionCount, r.Head())
		}
	case summary.TotalCount < math.MaxUint64:
		return summary
	case hasContexts:
		s = s.Flatten(nil)
	}
	var counts []uint64
	for r := range s.Records() {
		counts = appendCounts(counts, r)
	}
	summary.NumCounts = uint64(len(counts))
	summary.TotalCount = 0
	for _, count := range counts {
		summary.TotalCount += count
	}
	summary.Cutoffs = cutoffsOf(counts, summary.TotalCount, defaultShares())
	return summary
}

// appendCounts appends the counts that a summary takes from a record.
func appendCounts(counts []uint64, r profile.SampleRecord) []uint64 {
	for _, count := range r.Lines() {
		counts = append(counts, count)
	}
	for _, inlinee := range r.Inlinees() {
		if inlinee.Attributes()&profile.AttributeDuplicatedInBase == 0 {
			counts = appendCounts(counts, inlinee)
		}
	}
	return counts
}

// defaultShares are the cutoffs of every [profile.Summary], in millionths.
func defaultShares() []uint32 {
	var shares []uint32
	for _, cutoff := range new(profile.Instr).Summary().Cutoffs {
		shares = append(shares, cutoff.Millionths)
	}
	return shares
}

// cutoffsOf finds, for each share of the total, the largest counts that reach it.
// It sorts counts.
func cutoffsOf(counts []uint64, total uint64, shares []uint32) []profile.Cutoff {
	slices.Sort(counts)
	var cutoffs []profile.Cutoff
	var cutoff profile.Cutoff // of the counts taken so far, from the end of the slice
	var taken uint64          // their sum
	for _, share := range slices.Sorted(slices.Values(shares)) {
		high, low := bits.Mul64(total, uint64(min(share, million)))
		goal, _ := bits.Div64(high, low, million)
		// Equal counts are taken together.
		for len(counts) > 0 {
			largest := counts[len(counts)-1]
			tied := cutoff.NumCounts > 0 && largest == cutoff.MinCount
			if taken >= goal && !tied {
				break
			}
			counts = counts[:len(counts)-1]
			taken += largest
			cutoff.MinCount = largest
			cutoff.NumCounts++
		}
		cutoff.Millionths = share
		cutoffs = append(cutoffs, cutoff)
	}
	return cutoffs
}

// shareOf returns 0 if there is no whole.
func shareOf(part, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// percentOf multiplies before it divides, and so may round unlike 100*shareOf.
// LLVM has both, and each is used here where it has it.
func percentOf(part, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) * 100 / float64(whole)
}
