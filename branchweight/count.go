package branchweight

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// maxCount is the largest count in a node, since the next number is
// [AlreadyPromoted] and [NoEntryCount].
const maxCount = math.MaxUint64 - 1

// CallCountNode returns the node that says how often a call ran. It has room for
// 32 bits, so a larger count saturates.
func CallCountNode(count uint64) Node {
	return WeightsNode([]uint32{uint32(min(count, math.MaxUint32))})
}

// ScaleCount returns count * numerator / denominator, rounded down, or
// [math.MaxUint64] if that is less. The result is 0 only if count or numerator is.
// A denominator of 0 changes nothing.
func ScaleCount(count, numerator, denominator uint64) uint64 {
	switch {
	case denominator == 0:
		return count
	case count == 0 || numerator == 0:
		return 0
	}
	return max(sat.MulDiv(count, numerator, denominator), 1)
}

// SplitCount divides a count between a copy of some code, which takes over part of
// its whole executions, and the original. The two results add up to count.
//
// The copy's share is rounded down, but a side that has executions gets at least 1.
// A count of 1 cannot serve both, and goes to the side with more, or the original.
// A part above whole counts as whole, so the original keeps all if whole is 0.
func SplitCount(count, part, whole uint64) (clone, original uint64) {
	part = min(part, whole)
	if part == 0 || count == 1 && part <= whole-part {
		return 0, count
	}
	clone = ScaleCount(count, part, whole)
	return clone, count - clone
}

// Scale returns n with its counts changed as by [ScaleCount]. Counts are those of a
// value profile, an entry count, and the single weight of a call. The weights of a
// branch are only ratios, so they, like any other node, come back unchanged.
//
// A value profile whose total would overflow is scaled only as far as fits.
func (n Node) Scale(numerator, denominator uint64) Node {
	if count, ok := n.count(); ok {
		return n.withCount(ScaleCount(count, numerator, denominator))
	}
	if p, ok := n.ValueProfile(); ok && denominator != 0 {
		return ValueProfileNode(p.tidy().scale(numerator, denominator))
	}
	return n
}

// Split divides the counts of n, as [SplitCount] does, so that each is the sum of
// those in the two results. A node without counts (see [Node.Scale]) is copied.
//
// To inline a call that ran part times, of a function that was entered whole times,
// split the function's entry count and the node of each of its instructions.
func (n Node) Split(part, whole uint64) (clone, original Node) {
	if count, ok := n.count(); ok {
		moved, kept := SplitCount(count, part, whole)
		return n.withCount(moved), n.withCount(kept)
	}
	if p, ok := n.ValueProfile(); ok {
		moved, kept := p.tidy().split(part, whole)
		return ValueProfileNode(moved), ValueProfileNode(kept)
	}
	return n, n
}

// MergeCalls returns the node of one call that replaces two. Call counts add up, and
// so do value profiles of one kind, value by value. A value that is [AlreadyPromoted]
// in either stays so. If one call has no node, the other's is kept. Any other pair
// gives the zero Node.
func MergeCalls(a, b Node) Node {
	if a.IsZero() {
		return b
	}
	if b.IsZero() {
		return a
	}
	aCount, aIsCount := a.callCount()
	bCount, bIsCount := b.callCount()
	if aIsCount && bIsCount {
		return CallCountNode(sat.Add(aCount, bCount))
	}
	aValues, aHasValues := a.ValueProfile()
	bValues, bHasValues := b.ValueProfile()
	if aHasValues && bHasValues && aValues.Kind == bValues.Kind {
		return ValueProfileNode(aValues.tidy().merge(bValues.tidy()))
	}
	return Node{}
}

// callCount returns the single weight of a call. It reads all 64 bits, since LLVM
// writes the sum of two merged calls as an i64.
func (n Node) callCount() (uint64, bool) {
	if n.Tag() != TagBranchWeights || n.Len() != 2 {
		return 0, false
	}
	return n.Operand(1).Uint64()
}

// count returns the one count of a call or a function.
func (n Node) count() (uint64, bool) {
	if tag := n.Tag(); tag != TagEntryCount && tag != TagSyntheticEntryCount {
		return n.callCount()
	}
	count, ok := n.Operand(1).Uint64()
	return count, ok && count != NoEntryCount
}

// withCount replaces the count that [Node.count] found.
func (n Node) withCount(count uint64) Node {
	if n.Tag() == TagBranchWeights {
		return CallCountNode(count)
	}
	operands := slices.Clone(n.operands)
	operands[1] = IntOperand(64, min(count, maxCount))
	return Node{operands: operands}
}
