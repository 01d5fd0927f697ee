package branchweight

import (
	"math"
	"slices"
)

// The tags that LLVM defines for a node's first operand.
const (
	TagBranchWeights       = "branch_weights"
	TagValueProfile        = "VP"
	TagEntryCount          = "function_entry_count"
	TagSyntheticEntryCount = "synthetic_function_entry_count"
	TagUnknown             = "unknown"
)

const originExpected = "expected"

// A Node is the metadata tuple of a !prof attachment, such as
//
//	!{!"branch_weights", i32 90, i32 10}
//
// It holds any list of operands, right or wrong; package verify tells which.
// A Node is immutable.
//
// The zero Node stands for no attachment. It is not the empty tuple, !{}, which
// is NewNode().
type Node struct {
	operands []Operand // nil only in the zero Node
}

// NewNode returns the node that has exactly these operands.
func NewNode(operands ...Operand) Node {
	return Node{operands: append([]Operand{}, operands...)} // not nil, even if there are none
}

// WeightsNode returns measured branch weights: one for each successor slot, in
// order, or a call's one execution count. [Fit] makes weights of counts.
// A branch without weights has no valid node, so it gives the zero Node.
func WeightsNode(weights []uint32) Node {
	return weightsNode(weights, StringOperand(TagBranchWeights))
}

// ExpectedNode returns branch weights that come from a programmer's hint, such
// as __builtin_expect, and say so. LLVM 16 and older reject them.
func ExpectedNode(weights []uint32) Node {
	return weightsNode(weights, StringOperand(TagBranchWeights), StringOperand(originExpected))
}

func weightsNode(weights []uint32, head ...Operand) Node {
	if len(weights) == 0 {
		return Node{}
	}
	operands := make([]Operand, 0, len(head)+len(weights))
	operands = append(operands, head...)
	for _, weight := range weights {
		operands = append(operands, IntOperand(32, uint64(weight)))
	}
	return Node{operands: operands}
}

// NoEntryCount is the entry count of a function that the profile does not cover.
const NoEntryCount uint64 = math.MaxUint64

// EntryCountNode returns the number of times that a function was entered,
// followed by the GUIDs of any functions that ThinLTO should import with it.
func EntryCountNode(count uint64, imports ...uint64) Node {
	operands := []Operand{StringOperand(TagEntryCount), IntOperand(64, count)}
	sorted := slices.Sorted(slices.Values(imports))
	for _, guid := range slices.Compact(sorted) {
		operands = append(operands, IntOperand(64, guid))
	}
	return Node{operands: operands}
}

// UnknownNode returns the marker by which the named pass says that it has no
// profile data for a branch or function. It is new in LLVM 22.
func UnknownNode(pass string) Node {
	return NewNode(StringOperand(TagUnknown), StringOperand(pass))
}

// IsZero reports whether n is the zero Node.
func (n Node) IsZero() bool { return n.operands == nil }

// Len returns the number of operands, the tag included.
func (n Node) Len() int { return len(n.operands) }

// Operand returns operand i, where the tag is 0, or null if there is none.
func (n Node) Operand(i int) Operand {
	if i < 0 || i >= len(n.operands) {
		return Operand{}
	}
	return n.operands[i]
}

// Tag returns the first operand if it is a string, and otherwise "".
func (n Node) Tag() string {
	tag, _ := n.Operand(0).Text()
	return tag
}

// Equal reports whether n and o have equal operands, or are both zero.
func (n Node) Equal(o Node) bool {
	return n.IsZero() == o.IsZero() && slices.EqualFunc(n.operands, o.operands, Operand.Equal)
}

// Weights returns the branch weights as LLVM reads them: the low 32 bits of
// each. It returns false unless n holds one or more, all integers.
func (n Node) Weights() ([]uint32, bool) {
	if n.Tag() != TagBranchWeights || n.Len() < 2 {
		return nil, false
	}
	operands := n.operands[1:]
	if len(operands) > 1 && operands[0].kind == OperandString {
		operands = operands[1:] // past the origin
	}
	if !allIntegers(operands) {
		return nil, false
	}
	weights := make([]uint32, len(operands))
	for i, operand := range operands {
		weights[i] = uint32(operand.value)
	}
	return weights, true
}

// IsExpected reports whether n holds branch weights with the origin "expected".
func (n Node) IsExpected() bool {
	origin, _ := n.Operand(1).Text()
	return n.Tag() == TagBranchWeights && n.Len() > 2 && origin == originExpected
}

// EntryCount returns a function's measured entry count. It returns false for
// any other node, a synthetic count and [NoEntryCount] among them.
func (n Node) EntryCount() (uint64, bool) {
	count, ok := n.Operand(1).Uint64()
	if !ok || n.Tag() != TagEntryCount || count == NoEntryCount {
		return 0, false
	}
	return count, true
}

func allIntegers(operands []Operand) bool {
	return !slices.ContainsFunc(operands, func(o Operand) bool { return o.kind != OperandInt })
}
