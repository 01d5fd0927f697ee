// Package machine is what the architectures share: instructions as far as control
// flow needs them, and the graph of a function's machine code. Its folders read
// executables, and decode each architecture.
package machine

import (
	"fmt"
	"sort"
)

// A Kind says where control goes after an instruction.
type Kind uint8

// The kinds of instruction.
const (
	Plain        Kind = iota // to the next
	Padding                  // to the next, having done nothing
	Branch                   // to Target, or to the next
	Jump                     // to Target
	IndirectJump             // to a computed address
	Call                     // to Target, and then back
	IndirectCall             // to a computed address, and then back
	Return
	Trap
)

// IsCall reports whether k is a call of either kind.
func (k Kind) IsCall() bool { return k == Call || k == IndirectCall }

// Transfers reports whether the instruction can show up in a branch record.
func (k Kind) Transfers() bool { return k >= Branch }

// An Instruction is one decoded instruction.
type Instruction struct {
	Address uint64
	// Target is where a branch, jump or direct call goes. Of any other instruction, it
	// is the fixed address that an operand names, such as a table's, or 0.
	Target uint64
	Writes uint32 // a bit for each general register that it is known to change
	Size   uint8
	Kind   Kind
	Loads  bool // it reads memory
}

// End returns the address after the instruction.
func (in *Instruction) End() uint64 { return in.Address + uint64(in.Size) }

// A Part is one contiguous piece of a function.
type Part struct {
	Address uint64
	Code    []byte
}

// An Architecture decodes one instruction set.
type Architecture interface {
	// Decode decodes the instruction at the start of code, or returns false.
	Decode(code []byte, address uint64) (Instruction, bool)
	// JumpTable finds the table that an indirect jump of f goes through.
	JumpTable(f *Function, jump int, writer WriterFunc) (Table, bool)
	// StubSlot returns the slot that a linker's stub, at the start of code, jumps through.
	StubSlot(code []byte, address uint64) (uint64, bool)
}

// A WriterFunc returns the instruction that gave a register the value which
// another instruction finds in it. Both are indexes into the function.
type WriterFunc func(reader int, register uint8) (writer int, ok bool)

// A Function is decoded machine code.
type Function struct {
	Entry        uint64
	Instructions []Instruction // by address

	architecture Architecture
	parts        []Part
}

// A DecodeError is the address of an instruction that could not be decoded.
type DecodeError uint64

func (e DecodeError) Error() string { return fmt.Sprintf("no known instruction is at %#x", uint64(e)) }

// Decode decodes a function whose parts are in the order of their addresses. The
// error is a [DecodeError].
func Decode(architecture Architecture, entry uint64, parts []Part) (*Function, error) {
	f := &Function{Entry: entry, architecture: architecture, parts: parts}
	for _, part := range parts {
		for at := 0; at < len(part.Code); {
			address := part.Address + uint64(at)
			in, ok := architecture.Decode(part.Code[at:], address)
			if !ok {
				return nil, DecodeError(address)
			}
			f.Instructions = append(f.Instructions, in)
			at += int(in.Size)
		}
	}
	if _, ok := f.Index(entry); !ok {
		return nil, DecodeError(entry)
	}
	return f, nil
}

// Index returns the number of the instruction that starts at an address.
func (f *Function) Index(address uint64) (int, bool) {
	i := sort.Search(len(f.Instructions), func(i int) bool { return f.Instructions[i].Address >= address })
	return i, i < len(f.Instructions) && f.Instructions[i].Address == address
}

// Code returns the bytes of an instruction.
func (f *Function) Code(i int) []byte {
	in := &f.Instructions[i]
	after := sort.Search(len(f.parts), func(p int) bool { return f.parts[p].Address > in.Address })
	part := f.parts[after-1]
	return part.Code[in.Address-part.Address:][:in.Size]
}

// HasNext reports whether another instruction of f starts where instruction i ends.
func (f *Function) HasNext(i int) bool {
	return i+1 < len(f.Instructions) && f.Instructions[i+1].Address == f.Instructions[i].End()
}
