package branchweight

import (
	"math"
	"math/bits"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/u128"
)

func sumWide(counts []u128.Uint) u128.Uint {
	var total u128.Uint
	for _, c := range counts {
		total = total.Add(c)
	}
	return total
}

// narrow returns the weights of a branch whose slots are taken in proportion to
// counts. Like [Fit], it changes no counts that fit.
func narrow(counts ...u128.Uint) []uint32 {
	total := sumWide(counts)
	if len(counts) < 2 || total.IsZero() {
		return nil
	}
	weights := make([]uint32, len(counts))
	var raised uint64
	for slot, c := range counts {
		weights[slot] = uint32(c.Lo)
		raised = sat.Add(raised, max(c.Lo, 1))
	}
	if total.Hi == 0 && raised <= math.MaxUint32 {
		return weights
	}
	// One unit per count is held back, for zeros and for what would round to zero.
	return shares(counts, sat.Sub(math.MaxUint32, uint64(len(counts))))
}

// shares divides so many units in proportion to counts, and then raises to 1 the
// share of each count that is not zero. It returns nil if they all are.
func shares(counts []u128.Uint, units uint64) []uint32 {
	total := sumWide(counts)
	if total.IsZero() {
		return nil
	}
	// The top 64 bits of the total are 32 more than a share needs.
	shift := bits.Len64(total.Hi)
	top := make([]uint64, len(counts))
	for slot, c := range counts {
		top[slot] = c.Hi<<(64-shift) | c.Lo>>shift
	}
	apportion(top, units)
	weights := make([]uint32, len(counts))
	for slot, c := range counts {
		if !c.IsZero() {
			weights[slot] = uint32(max(top[slot], 1))
		}
	}
	return weights
}
