// Package arm64 decodes AArch64 code, and finds its jump tables.
//
// Every instruction has four bytes, and the few that matter here are told by a
// mask. All others are plain, so extensions such as LSE and SVE need no tables.
package arm64

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/internal/machine"
)

// Architecture is AArch64.
type Architecture struct{}

const instructionSize = 4

// callerSaved has x0 to x18, and the link register.
const callerSaved = 1<<19 - 1 | 1<<30

// A word is an instruction.
type word uint32

// A pattern is the bits that some instructions have in common.
type pattern struct{ mask, bits word }

func (w word) is(p pattern) bool { return w&p.mask == p.bits }

// field returns the unsigned number in n bits, from bit low up.
func (w word) field(low, n int) uint64 { return uint64(w) >> low & (1<<n - 1) }

// signed is like field for a two's complement number.
func (w word) signed(low, n int) uint64 {
	return uint64(int64(w.field(low, n)) << (64 - n) >> (64 - n))
}

func (w word) destination() uint8 { return uint8(w.field(0, 5)) }
func (w word) first() uint8       { return uint8(w.field(5, 5)) }
func (w word) second() uint8      { return uint8(w.field(16, 5)) }

// The forms with pointer authentication are included.
var (
	jump           = pattern{0xfc000000, 0x14000000} // b
	call           = pattern{0xfc000000, 0x94000000} // bl
	branchOnFlags  = pattern{0xff000000, 0x54000000} // b.cond
	branchOnZero   = pattern{0x7e000000, 0x34000000} // cbz, cbnz
	branchOnBit    = pattern{0x7e000000, 0x36000000} // tbz, tbnz
	indirectJump   = pattern{0xfeff0000, 0xd61f0000} // br
	indirectCall   = pattern{0xfeff0000, 0xd63f0000} // blr
	ret            = pattern{0xffff0000, 0xd65f0000}
	breakpoint     = pattern{0xffe0001f, 0xd4200000} // brk
	undefined      = pattern{0xffff0000, 0x00000000} // udf
	nop            = pattern{0xffffffff, 0xd503201f}
	loadRegister   = pattern{0x3a000000, 0x38000000} // or a store, if bits 22 and 23 are clear
	loadPair       = pattern{0x3a400000, 0x28400000}
	withImmediate  = pattern{0x1c000000, 0x10000000} // the group of arithmetic on a constant
	withRegisters  = pattern{0x0e000000, 0x0a000000} // the group of arithmetic on registers
	compareOnFlags = pattern{0x1fe00000, 0x1a400000} // ccmp and ccmn, which have no destination
)

// Decode implements [machine.Architecture].
func (Architecture) Decode(code []byte, address uint64) (machine.Instruction, bool) {
	if len(code) < instructionSize {
		return machine.Instruction{}, false
	}
	w := word(binary.LittleEndian.Uint32(code))
	in := machine.Instruction{Address: address, Size: instructionSize}
	switch {
	case w.is(jump):
		in.Kind = machine.Jump
		in.Target = address + w.signed(0, 26)*instructionSize
	case w.is(call):
		in.Kind = machine.Call
		in.Target = address + w.signed(0, 26)*instructionSize
		in.Writes = callerSaved
	case w.is(branchOnFlags), w.is(branchOnZero):
		in.Kind = machine.Branch
		in.Target = address + w.signed(5, 19)*instructionSize
	case w.is(branchOnBit):
		in.Kind = machine.Branch
		in.Target = address + w.signed(5, 14)*instructionSize
	case w.is(indirectJump):
		in.Kind = machine.IndirectJump
	case w.is(indirectCall):
		in.Kind = machine.IndirectCall
		in.Writes = callerSaved
	case w.is(ret):
		in.Kind = machine.Return
	case w.is(breakpoint), w.is(undefined):
		in.Kind = machine.Trap
	case w.is(nop):
		in.Kind = machine.Padding
	default:
		describePlain(&in, w)
	}
	return in, true
}

func describePlain(in *machine.Instruction, w word) {
	isVector := w.field(26, 1) == 1
	switch {
	case w.is(loadPair), w.is(loadRegister) && w.field(22, 2) != 0:
		in.Loads = true
		if !isVector {
			in.Writes = 1 << w.destination()
		}
		if !isVector && w.is(loadPair) {
			in.Writes |= 1 << w.field(10, 5)
		}
	case w.is(withImmediate), w.is(withRegisters) && !w.is(compareOnFlags):
		in.Writes = 1 << w.destination()
	}
}
