package branchweight

import (
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/u128"
)

func hasSlot(weights []uint32, slot int) bool { return 0 <= slot && slot < len(weights) }

// Swap returns the weights of a branch after slots i and j change places, as they
// do when a condition is negated.
func Swap(weights []uint32, i, j int) []uint32 {
	if !hasSlot(weights, i) || !hasSlot(weights, j) {
		return nil
	}
	counts := times(weights, 1)
	counts[i], counts[j] = counts[j], counts[i]
	return narrow(counts...)
}

// Remap returns the weights of a branch after its successors are merged, removed or
// reordered. Slot i becomes slot to[i], which must be below len(weights). Slots that
// become the same one add up. One that becomes a negative slot is removed, and its
// weight with it.
//
//	Remap(weights, []int{0, 1, 0, 2})  // slot 2 joins the default
//	Remap(weights, []int{0, -1, 1, 2}) // slot 1 cannot be taken
func Remap(weights []uint32, to []int) []uint32 {
	if len(to) != len(weights) || len(to) == 0 {
		return nil
	}
	last := slices.Max(to)
	if !hasSlot(weights, last) {
		return nil
	}
	counts := make([]u128.Uint, last+1)
	for slot, w := range weights {
		if to[slot] >= 0 {
			counts[to[slot]].Lo += uint64(w)
		}
	}
	return narrow(counts...)
}

// FoldAnd returns the weights of one branch on "x && y", from those of a branch on x
// and of the branch on y that runs if x is true. All are in the order true, false.
// If only one of the two has weights, the other is taken to split evenly.
func FoldAnd(x, y []uint32) []uint32 { return fold(x, y, 0) }

// FoldOr is [FoldAnd] for "x || y", where the branch on y runs if x is false.
func FoldOr(x, y []uint32) []uint32 { return fold(x, y, 1) }

// fold joins two branches. The result takes the slot on only if both do.
func fold(first, second []uint32, on int) []uint32 {
	if len(first) == 0 {
		first = make([]uint32, 2)
	}
	if len(second) == 0 {
		second = make([]uint32, 2)
	}
	if len(first) != 2 || len(second) != 2 || sum(first)+sum(second) == 0 {
		return nil
	}
	first = orEven(first)
	second = orEven(second)
	counts := make([]u128.Uint, 2)
	counts[on] = u128.Product(uint64(first[on]), uint64(second[on]))
	counts[1-on] = u128.Product(sum(first), sum(second)).Sub(counts[on])
	return narrow(counts...)
}

// FoldSwitch returns the weights of a switch after it absorbs another that lay in
// its default. In each, the default is slot 0. The result has the inner default,
// the outer cases and the inner cases, in that order.
//
// For a switch without weights, pass a zero for each slot: it is taken to split
// evenly. So an inner switch of two zeros splits a new case off the default.
func FoldSwitch(outer, inner []uint32) []uint32 {
	if len(outer) == 0 || len(inner) == 0 || sum(outer)+sum(inner) == 0 {
		return nil
	}
	outer = orEven(outer)
	inner = orEven(inner)
	outerCases := times(outer[1:], sum(inner))
	innerSlots := times(inner, uint64(outer[0]))
	return narrow(slices.Concat(innerSlots[:1], outerCases, innerSlots[1:])...)
}

// Thread takes flow off a branch, as jump threading does. The branch ran count
// times, and threaded of those now go straight to the target of slot. It returns the
// weights and the count that the branch has left. The slot loses no more than it had.
//
// The weights are probabilities over [Denominator], as LLVM writes them.
func Thread(weights []uint32, count uint64, slot int, threaded uint64) ([]uint32, uint64) {
	left := sat.Sub(count, threaded)
	if !hasSlot(weights, slot) || len(weights) < 2 {
		return nil, left
	}
	if count == 0 {
		return shares(times(weights, 1), one), 0 // no flow moves, so the ratios hold
	}
	// Each slot's flow is multiplied by the sum of the weights, to be a whole number.
	flows := times(weights, count)
	flows[slot] = flows[slot].Sub(u128.Product(threaded, sum(weights)))
	return shares(flows, one), left
}

func times(weights []uint32, factor uint64) []u128.Uint {
	products := make([]u128.Uint, len(weights))
	for slot, w := range weights {
		products[slot] = u128.Product(uint64(w), factor)
	}
	return products
}
