package branchweight

import (
	"math"
	"slices"
)

// A ValueKind says what a value profile counts.
type ValueKind uint32

// The kinds of value profile, with LLVM's numbers.
const (
	ValueCallTarget ValueKind = 0 // GUIDs of the functions that an indirect call reached
	ValueMemOpSize  ValueKind = 1 // lengths passed to memcpy and its kin
	ValueVTable     ValueKind = 2 // GUIDs of the vtables that a load found
)

// AlreadyPromoted stands in place of the count of a call target that has been
// given a direct call and must not get another. It is no part of the total.
const AlreadyPromoted uint64 = math.MaxUint64

// A ValueCount is one value and how often it was seen.
type ValueCount struct {
	Value, Count uint64
}

// A ValueProfile is the commonest values seen at one instruction.
type ValueProfile struct {
	Kind   ValueKind
	Total  uint64 // of all values seen, listed or not
	Values []ValueCount
}

// valueHeadLen is the number of operands before the pairs: the tag, the kind and the total.
const valueHeadLen = 3

// ValueProfileNode returns the node for p, with its values in the order that
// LLVM relies on: by falling count, and equal counts by rising value. A profile
// without values has no valid node, so it gives the zero Node.
//
// No value is listed twice, which LLVM 23 rejects: the counts of a repeated value are
// added. The call target or vtable 0 stands for any that is unknown. It keeps only its
// largest count, and comes last among equal counts.
func ValueProfileNode(p ValueProfile) Node {
	if len(p.Values) == 0 {
		return Node{}
	}
	values := p.Kind.distinct(p.Values)
	p.Kind.sortByCount(values)
	operands := make([]Operand, 0, valueHeadLen+2*len(values))
	operands = append(operands, StringOperand(TagValueProfile), IntOperand(32, uint64(p.Kind)), IntOperand(64, p.Total))
	for _, v := range values {
		operands = append(operands, IntOperand(64, v.Value), IntOperand(64, v.Count))
	}
	return Node{operands: operands}
}

// ValueProfile returns the value profile in n, with its values in n's order. It
// returns false unless n holds a kind, a total and one or more whole pairs, all
// integers.
func (n Node) ValueProfile() (ValueProfile, bool) {
	inPairs := n.Len() - valueHeadLen
	if n.Tag() != TagValueProfile || inPairs < 2 || inPairs%2 != 0 || !allIntegers(n.operands[1:]) {
		return ValueProfile{}, false
	}
	kind := n.operands[1].value
	if kind > math.MaxUint32 {
		return ValueProfile{}, false
	}
	p := ValueProfile{Kind: ValueKind(kind), Total: n.operands[2].value}
	for pair := range slices.Chunk(n.operands[valueHeadLen:], 2) {
		p.Values = append(p.Values, ValueCount{Value: pair[0].value, Count: pair[1].value})
	}
	return p, true
}
