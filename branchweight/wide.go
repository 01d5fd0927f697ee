package branchweight

import (
	"math"
	"math/bits"

	"github.com/pgokit/pgokit/internal/sat"
)

func product(a, b uint64) uint128 {
	hi, lo := bits.Mul64(a, b)
	return uint128{hi: hi, lo: lo}
}

func (a uint128) add(b uint128) uint128 {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	return uint128{hi: a.hi + b.hi + carry, lo: lo}
}

// sub returns a - b, or 0 if b is larger.
func (a uint128) sub(b uint128) uint128 {
	if a.less(b) {
		return uint128{}
	}
	lo, borrow := bits.Sub64(a.lo, b.lo, 0)
	return uint128{hi: a.hi - b.hi - borrow, lo: lo}
}

func (a uint128) less(b uint128) bool { return a.hi < b.hi || a.hi == b.hi && a.lo < b.lo }

func (a uint128) isZero() bool { return a == uint128{} }

func sumWide(counts []uint128) uint128 {
	var total uint128
	for _, c := range counts {
		total = total.add(c)
	}
	return total
}

// narrow returns the weights of a branch whose slots are taken in proportion to
// counts. Like [Fit], it changes no counts that fit.
func narrow(counts ...uint128) []uint32 {
	total := sumWide(counts)
	if len(counts) < 2 || total.isZero() {
		return nil
	}
	weights := make([]uint32, len(counts))
	var raised uint64
	for slot, c := range counts {
		weights[slot] = uint32(c.lo)
		raised = sat.Add(raised, max(c.lo, 1))
	}
	if total.hi == 0 && raised <= math.MaxUint32 {
		return weights
	}
	// One unit per count is held back, for zeros and for what would round to zero.
	return shares(counts, sat.Sub(math.MaxUint32, uint64(len(counts))))
}

// shares divides so many units in proportion to counts, and then raises to 1 the
// share of each count that is not zero. It returns nil if they all are.
func shares(counts []uint128, units uint64) []uint32 {
	total := sumWide(counts)
	if total.isZero() {
		return nil
	}
	// The top 64 bits of the total are 32 more than a share needs.
	shift := bits.Len64(total.hi)
	top := make([]uint64, len(counts))
	for slot, c := range counts {
		top[slot] = c.hi<<(64-shift) | c.lo>>shift
	}
	apportion(top, units)
	weights := make([]uint32, len(counts))
	for slot, c := range counts {
		if !c.isZero() {
			weights[slot] = uint32(max(top[slot], 1))
		}
	}
	return weights
}
