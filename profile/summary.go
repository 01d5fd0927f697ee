package profile

import (
	"math"
	"math/bits"
	"slices"
)

// A Summary describes how a profile's counts are distributed, as LLVM's
// ProfileSummary does. Compilers take their hot and cold thresholds from it.
type Summary struct {
	TotalCount       uint64 // the sum of the counts; it saturates
	MaxCount         uint64
	MaxFunctionCount uint64 // the largest head count, or first counter
	MaxInternalCount uint64 // the largest counter that is not a first; 0 for samples
	NumCounts        uint64
	NumFunctions     uint64
	Cutoffs          []Cutoff // LLVM's sixteen, from 1% to 99.9999%
}

// A Cutoff says which of the largest counts make up a share of the total.
type Cutoff struct {
	Millionths uint32 // the share
	MinCount   uint64 // the counts at least this large reach it
	NumCounts  uint64 // how many they are
}

// HotThreshold returns the count from which code is hot: the counts at least
// this large make up 99% of the total.
func (s Summary) HotThreshold() uint64 { return s.minCount(990000) }

// ColdThreshold returns the count up to which code is cold: the counts at least
// this large make up 99.9999% of the total.
func (s Summary) ColdThreshold() uint64 { return s.minCount(999999) }

func (s Summary) minCount(millionths uint32) uint64 {
	for _, c := range s.Cutoffs {
		if c.Millionths >= millionths {
			return c.MinCount
		}
	}
	return 0
}

// A histogram collects the counts of a summary.
type histogram struct {
	small [4096]uint64 // how often each small count occurs; most counts are small
	large []uint64
}

func (h *histogram) add(count uint64) {
	if count < uint64(len(h.small)) {
		h.small[count]++
	} else {
		h.large = append(h.large, count)
	}
}

// descending yields each distinct count and how often it occurs. h.large must be sorted.
func (h *histogram) descending(yield func(count, times uint64) bool) {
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

// summary fills in all but the fields about functions. Sums are kept in 128
// bits, so the thresholds are right even where the total saturates.
func (h *histogram) summary() Summary {
	slices.Sort(h.large)
	var s Summary
	var total uint128
	for count, times := range h.descending {
		s.MaxCount = max(s.MaxCount, count)
		s.NumCounts += times
		total = total.addProduct(count, times)
	}
	if s.TotalCount = total.lo; total.hi != 0 {
		s.TotalCount = math.MaxUint64
	}

	for _, share := range []uint32{
		10000, 100000, 200000, 300000, 400000, 500000, 600000, 700000,
		800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999,
	} {
		s.Cutoffs = append(s.Cutoffs, Cutoff{Millionths: share})
	}
	open := s.Cutoffs
	var sum uint128
	var least, taken uint64
	settle := func() {
		for len(open) > 0 && !sum.less(total.millionths(open[0].Millionths)) {
			open[0].MinCount, open[0].NumCounts = least, taken
			open = open[1:]
		}
	}
	settle()
	for count, times := range h.descending {
		sum, least, taken = sum.addProduct(count, times), count, taken+times
		settle()
	}
	return s
}

type uint128 struct{ hi, lo uint64 }

func (u uint128) addProduct(a, b uint64) uint128 {
	hi, lo := bits.Mul64(a, b)
	lo, carry := bits.Add64(u.lo, lo, 0)
	return uint128{u.hi + hi + carry, lo}
}

func (u uint128) less(v uint128) bool { return u.hi < v.hi || u.hi == v.hi && u.lo < v.lo }

// millionths returns that share of u, rounded down. u.hi is at most a number of
// counts held in memory, so the product fits.
func (u uint128) millionths(share uint32) uint128 {
	const million = 1e6
	product := uint128{hi: u.hi * uint64(share)}.addProduct(u.lo, uint64(share))
	lo, _ := bits.Div64(product.hi%million, product.lo, million)
	return uint128{product.hi / million, lo}
}
