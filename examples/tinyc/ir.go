package main

import (
	"go/token"
	"strconv"

	"github.com/pgokit/pgokit/branchweight"
)

// The IR is three-address code, and every value in it is a 64-bit integer.

// A function's first block is its entry, and its first variables are its parameters.
type function struct {
	name      string
	params    int
	variables int
	blocks    []*block

	entryCount branchweight.Node // from a profile
	hash       uint64            // of the plan, if it is instrumented
	counters   int               // likewise
}

// A block with no successors returns its value. One with two goes to the first
// unless its value is 0.
type block struct {
	code       []*instruction
	value      operand
	successors []int
	weights    []uint32 // from a profile, by successor
}

type instruction struct {
	op       opcode
	result   variable
	args     []operand
	operator token.Token       // of opBinary
	callee   operand           // of opCall and opNoteCallee
	index    int               // of the counter or value site
	prof     branchweight.Node // from a profile, for opCall
}

type opcode int

const (
	opCopy opcode = iota
	opBinary
	opCall
	opPrint
	opCount      // increments a counter
	opNoteCallee // records the callee of the indirect call that follows
)

// An operand is a variable, a constant or a symbol.
type operand interface{ isOperand() }

type (
	variable int
	constant int64
	symbol   string // the address of a function
)

func (variable) isOperand() {}
func (constant) isOperand() {}
func (symbol) isOperand()   {}

// String tells a variable from the constant of the same number.
func (v variable) String() string { return "v" + strconv.Itoa(int(v)) }

func (f *function) newVariable() variable {
	f.variables++
	return variable(f.variables - 1)
}

func (f *function) addBlock(b block) int {
	f.blocks = append(f.blocks, &b)
	return len(f.blocks) - 1
}

func (in *instruction) isIndirectCall() bool {
	_, direct := in.callee.(symbol)
	return in.op == opCall && !direct
}

func (in *instruction) divides() bool { return in.operator == token.QUO || in.operator == token.REM }

// mayStop reports whether the program may end here: by a division by zero, or in a callee.
func (in *instruction) mayStop() bool {
	if in.divides() {
		_, isConstant := in.args[1].(constant) // the type checker refuses a constant 0
		return !isConstant
	}
	return in.op == opCall
}
