package branchweight

import (
	"strconv"

	"github.com/pgokit/pgokit/internal/irtoken"
)

// An OperandKind is a class of [Operand].
type OperandKind uint8

// The kinds of operand. The last two come only from [ParseNode], and are kept as text.
const (
	OperandNull     OperandKind = iota // null
	OperandString                      // !"text"
	OperandInt                         // i32 7
	OperandNode                        // a tuple written in place: !{i32 7}
	OperandConstant                    // any other constant: double 1.0, i32 undef, ptr @g
	OperandMetadata                    // any other metadata: !7, !DIExpression()
)

// An Operand is one element of a [Node]. The zero Operand is null.
type Operand struct {
	text  string // a string's content; otherwise the spelling, if the fields below lose it
	node  *Node
	value uint64
	bits  uint32
	kind  OperandKind
}

// maxIntBits is the width of LLVM's widest integer type.
const maxIntBits = 1 << 23

// StringOperand returns a metadata string, which may hold any bytes.
func StringOperand(text string) Operand { return Operand{kind: OperandString, text: text} }

// IntOperand returns an integer of the type iN, where N is bits, brought into
// LLVM's range of 1 to 2²³. A value that is too large for the type is
// [Operand.Truncated].
func IntOperand(bits int, value uint64) Operand {
	o := Operand{kind: OperandInt, bits: uint32(min(max(bits, 1), maxIntBits))}
	o.value = value & lowBits(o.bits)
	if o.value != value {
		o.text = strconv.FormatUint(value, 10)
	}
	return o
}

// NodeOperand returns a tuple nested in another. The zero Node gives null.
func NodeOperand(n Node) Operand {
	if n.IsZero() {
		return Operand{}
	}
	return Operand{kind: OperandNode, node: &n}
}

// lowBits returns a mask of n bits, or of 64 if n is larger.
func lowBits(n uint32) uint64 { return 1<<n - 1 }

// Kind returns the operand's class.
func (o Operand) Kind() OperandKind { return o.kind }

// Text returns the content of a string, or false for any other operand.
func (o Operand) Text() (string, bool) {
	if o.kind != OperandString {
		return "", false
	}
	return o.text, true
}

// Uint64 returns an integer as LLVM reads a count: unsigned at its own width, so
// that i8 -1 is 255, and cut to 64 bits. It returns false for any other operand.
func (o Operand) Uint64() (uint64, bool) { return o.value, o.kind == OperandInt }

// Bits returns the width of an integer's type, or 0 for any other operand.
func (o Operand) Bits() int { return int(o.bits) }

// Truncated reports whether o is an integer that is written with more bits than
// [Operand.Uint64] returns, as i32 4294967297 is.
func (o Operand) Truncated() bool { return o.kind == OperandInt && o.text != "" }

// Node returns a nested tuple, or the zero Node for any other operand.
func (o Operand) Node() Node {
	if o.node == nil {
		return Node{}
	}
	return *o.node
}

// Equal reports whether o and p print alike.
func (o Operand) Equal(p Operand) bool {
	return o.kind == p.kind && o.bits == p.bits && o.value == p.value && o.text == p.text &&
		o.Node().Equal(p.Node())
}

// String returns the operand as LLVM spells it, so the weight 2³²−1 is "i32 -1".
// A truncated integer keeps all its digits.
func (o Operand) String() string { return string(o.appendText(nil)) }

func (o Operand) appendText(b []byte) []byte {
	switch o.kind {
	case OperandNull:
		return append(b, "null"...)
	case OperandString:
		return irtoken.AppendQuote(append(b, '!'), o.text)
	case OperandNode:
		return o.node.appendText(b)
	case OperandInt:
		return o.appendInteger(b)
	}
	return append(b, o.text...)
}

func (o Operand) appendInteger(b []byte) []byte {
	b = append(b, 'i')
	b = strconv.AppendUint(b, uint64(o.bits), 10)
	b = append(b, ' ')
	switch {
	case o.Truncated():
		return append(b, o.text...)
	case o.bits == 1:
		return strconv.AppendBool(b, o.value != 0)
	case o.bits > 64:
		return strconv.AppendUint(b, o.value, 10)
	}
	return strconv.AppendInt(b, signExtend(o.value, o.bits), 10)
}

// signExtend reads the low n bits of value, 1 to 64 of them, as a signed number.
func signExtend(value uint64, n uint32) int64 { return int64(value<<(64-n)) >> (64 - n) }
