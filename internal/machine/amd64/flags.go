package amd64

import (
	"math/bits"

	"golang.org/x/arch/x86/x86asm"
)

// The status flags, where the processor has them.
const (
	carryFlag    = 1 << 0
	parityFlag   = 1 << 2
	zeroFlag     = 1 << 6
	signFlag     = 1 << 7
	overflowFlag = 1 << 11

	allFlags = carryFlag | parityFlag | zeroFlag | signFlag | overflowFlag
)

// flags are the status flags, of which some may be unknown.
type flags struct{ bits, known uint16 }

func (f *flags) set(flag uint16, on bool) {
	f.known |= flag
	f.bits &^= flag
	if on {
		f.bits |= flag
	}
}

func (f flags) has(flag uint16) bool { return f.bits&flag != 0 }

func isNegative(n uint64, size int) bool { return n>>(8*size-1)&1 != 0 }

// flagsOf returns the flags that follow from a result alone.
func flagsOf(result uint64, size int) flags {
	var f flags
	f.set(zeroFlag, result&maskOf(size) == 0)
	f.set(signFlag, isNegative(result, size))
	f.set(parityFlag, bits.OnesCount8(uint8(result))%2 == 0)
	return f
}

// A condition is the low four bits of the opcode of a jcc, setcc or cmovcc. Its lowest bit negates it.
type condition uint8

// isConditionalJump tells jcc from loop, jrcxz and xbegin.
func isConditionalJump(inst *x86asm.Inst) bool {
	return inst.Opcode>>28 == 0x7 || inst.Opcode>>20 == 0x0f8
}

func isSet(inst *x86asm.Inst) bool             { return inst.Opcode>>20 == 0x0f9 }
func isConditionalMove(inst *x86asm.Inst) bool { return inst.Opcode>>20 == 0x0f4 }

func conditionOf(inst *x86asm.Inst) condition {
	if inst.Opcode>>24 == 0x0f {
		return condition(inst.Opcode >> 16 & 0xf)
	}
	return condition(inst.Opcode >> 24 & 0xf)
}

func (f flags) holds(c condition) (holds, known bool) {
	var needs uint16
	switch c >> 1 {
	case 0, 1, 2, 3, 4, 5: // overflow, below, equal, below or equal, sign, parity
		needs = [...]uint16{overflowFlag, carryFlag, zeroFlag, carryFlag | zeroFlag, signFlag, parityFlag}[c>>1]
		holds = f.has(needs)
	case 6: // less
		needs = signFlag | overflowFlag
		holds = f.has(signFlag) != f.has(overflowFlag)
	default: // less or equal
		needs = signFlag | overflowFlag | zeroFlag
		holds = f.has(signFlag) != f.has(overflowFlag) || f.has(zeroFlag)
	}
	return holds != (c&1 != 0), f.known&needs == needs
}
