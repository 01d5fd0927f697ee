// Package summary works out how a profile's counts are distributed, as LLVM's
// ProfileSummary does. Each model feeds it its counts, and codecs store the result.
package summary

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/u128"
)

// A Summary is a profile.Summary, where the fields are explained.
type Summary struct {
	TotalCount       uint64
	MaxCount         uint64
	MaxFunctionCount uint64
	MaxInternalCount uint64
	NumCounts        uint64
	NumFunctions     uint64
	Cutoffs          []Cutoff
}

// A Cutoff is a profile.Cutoff.
type Cutoff struct {
	Millionths uint32
	MinCount   uint64
	NumCounts  uint64
}

// The shares of the total, in millionths, from which compilers take their thresholds.
const (
	HotShare  = 990000
	ColdShare = 999999
)

// MinCount returns the count from which the counts reach a share of the total,
// or 0 if no cutoff goes so far.
func (s Summary) MinCount(millionths uint32) uint64 {
	for _, c := range s.Cutoffs {
		if c.Millionths >= millionths {
			return c.MinCount
		}
	}
	return 0
}

// A Histogram collects the counts of a summary. The zero value is empty.
type Histogram struct {
	small [4096]uint64 // how often each small count occurs; most counts are small
	large []uint64
}

// Add adds one count.
func (h *Histogram) Add(count uint64) {
	if count < uint64(len(h.small)) {
		h.small[count]++
	} else {
		h.large = append(h.large, count)
	}
}

// descending yields each distinct count and how often it occurs. h.large must be sorted.
func (h *Histogram) descending(yield func(count, times uint64) bool) {
	for end := len(h.large); end > 0; {
		start := end - 1
		for start > 0 && h.large[start-1] == h.large[start] {
			start--
		}
		if !yield(h.large[start], uint64(end-start)) {
			return
		}
		end = start
	}
	for count, times := range slices.Backward(h.small[:]) {
		if times > 0 && !yield(uint64(count), times) {
			return
		}
	}
}

// Summary fills in all but the fields about functions. Sums are kept in 128
// bits, so the thresholds are right even where the total saturates.
func (h *Histogram) Summary() Summary {
	h.large = sorted(h.large)
	var s Summary
	var total u128.Uint
	for count, times := range h.descending {
		s.MaxCount = max(s.MaxCount, count)
		s.NumCounts += times
		total = total.Add(u128.Product(count, times))
	}
	s.TotalCount = total.Lo
	if total.Hi != 0 {
		s.TotalCount = math.MaxUint64
	}
	s.Cutoffs = h.cutoffs(total)
	return s
}

// sorted is a radix sort, which may overwrite the counts. On many counts
// it takes an eighth of the time of slices.Sort (BenchmarkSorted).
func sorted(counts []uint64) []uint64 {
	const digitBits = 11
	const digits = 1 << digitBits
	if len(counts) < digits {
		slices.Sort(counts)
		return counts
	}
	width := bits.Len64(slices.Max(counts))
	spare := make([]uint64, len(counts))
	for shift := 0; shift < width; shift += digitBits {
		// For each digit, next is how many counts have it, and then their first free place.
		var next [digits]int
		for _, count := range counts {
			next[count>>shift%digits]++
		}
		place := 0
		for digit, size := range &next {
			next[digit] = place
			place += size
		}
		for _, count := range counts {
			digit := count >> shift % digits
			spare[next[digit]] = count
			next[digit]++
		}
		counts, spare = spare, counts
	}
	return counts
}

// cutoffs takes counts from the largest down, and notes where their sum reaches
// each of LLVM's sixteen shares of the total.
func (h *Histogram) cutoffs(total u128.Uint) []Cutoff {
	shares := []uint32{
		10000, 100000, 200000, 300000, 400000, 500000, 600000, 700000,
		800000, 900000, 950000, HotShare, 999000, 999900, 999990, ColdShare,
	}
	cutoffs := make([]Cutoff, 0, len(shares))
	var sum u128.Uint
	var least, taken uint64
	noteReached := func() {
		for _, share := range shares[len(cutoffs):] {
			if sum.Less(millionths(total, share)) {
				return
			}
			cutoffs = append(cutoffs, Cutoff{Millionths: share, MinCount: least, NumCounts: taken})
		}
	}
	noteReached() // a share of a tiny total rounds down to nothing
	for count, times := range h.descending {
		sum = sum.Add(u128.Product(count, times))
		least = count
		taken += times
		noteReached()
	}
	return cutoffs
}

// millionths returns that share of u, rounded down. u.Hi is at most a number of
// counts held in memory, so the product fits.
func millionths(u u128.Uint, share uint32) u128.Uint {
	const million = 1e6
	product := u128.Uint{Hi: u.Hi * uint64(share)}.Add(u128.Product(u.Lo, uint64(share)))
	lo, _ := bits.Div64(product.Hi%million, product.Lo, million)
	return u128.Uint{Hi: product.Hi / million, Lo: lo}
}
