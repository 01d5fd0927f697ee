// Package amd64 decodes x86-64 code, finds its jump tables, and runs it forward
// from sampled registers.
package amd64

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"

	"github.com/pgokit/pgokit/internal/machine"
)

// Architecture is x86-64.
type Architecture struct{}

// The general registers, numbered as in machine code. r8 to r15 follow.
const (
	rax = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
)

// callerSaved has the registers that a call may change, under the System V ABI.
const callerSaved = 1<<rax | 1<<rcx | 1<<rdx | 1<<rsi | 1<<rdi | 0xf<<8

// Decode implements [machine.Architecture].
func (Architecture) Decode(code []byte, address uint64) (machine.Instruction, bool) {
	inst, ok := decode(code)
	if !ok {
		return machine.Instruction{}, false
	}
	in := machine.Instruction{Address: address, Size: uint8(inst.Len), Kind: kindOf(&inst), Loads: loads(&inst)}
	for _, arg := range inst.Args {
		switch arg := arg.(type) {
		case x86asm.Rel:
			in.Target = in.End() + uint64(arg)
		case x86asm.Mem:
			in.Target = fixedAddress(arg, in.End())
		}
	}
	if r, ok := generalRegister(inst.Args[0]); ok && in.Kind == machine.Plain && !onlyReads(inst.Op) {
		in.Writes = 1 << r.number
	}
	if in.Kind.IsCall() {
		in.Writes = callerSaved
	}
	return in, true
}

var (
	endbr64 = []byte{0xf3, 0x0f, 0x1e, 0xfa}
)

// decode mends the faults of x86asm. An instruction whose length is all that is known has Op 0.
func decode(code []byte) (x86asm.Inst, bool) {
	if bytes.HasPrefix(code, endbr64) {
		return x86asm.Inst{Op: x86asm.NOP, Len: len(endbr64)}, true
	}
	if length, ok := vectorLength(code); ok {
		if length > len(code) {
			return x86asm.Inst{}, false
		}
		// x86asm lacks the newest extensions, and takes vzeroupper to be a byte longer if there is one.
		inst, err := x86asm.Decode(code[:length], 64)
		if err != nil || inst.Len != length {
			return x86asm.Inst{Len: length}, true
		}
		return inst, true
	}
	inst, err := x86asm.Decode(code, 64)
	if err == nil && inst.Op != 0 {
		return inst, true
	}
	length, ok := escapedLength(code)
	return x86asm.Inst{Len: length}, ok && length <= len(code)
}

func kindOf(inst *x86asm.Inst) machine.Kind {
	_, direct := inst.Args[0].(x86asm.Rel)
	switch inst.Op {
	case x86asm.NOP:
		return machine.Padding
	case x86asm.JMP:
		if direct {
			return machine.Jump
		}
		return machine.IndirectJump
	case x86asm.CALL:
		if direct {
			return machine.Call
		}
		return machine.IndirectCall
	case x86asm.RET, x86asm.LRET, x86asm.IRETQ:
		return machine.Return
	case x86asm.UD0, x86asm.UD1, x86asm.UD2, x86asm.HLT, x86asm.INT:
		return machine.Trap
	}
	if direct {
		return machine.Branch
	}
	return machine.Plain
}

func loads(inst *x86asm.Inst) bool {
	if inst.Op == x86asm.LEA || inst.Op == x86asm.NOP {
		return false
	}
	for i, arg := range inst.Args {
		if _, ok := arg.(x86asm.Mem); ok {
			return i > 0 || !isMove(inst.Op)
		}
	}
	return false
}

// isMove reports whether an operation overwrites its first operand without reading it.
func isMove(op x86asm.Op) bool {
	switch op {
	case x86asm.MOV, x86asm.MOVUPS, x86asm.MOVAPS, x86asm.MOVDQU, x86asm.MOVDQA, x86asm.MOVUPD, x86asm.MOVAPD,
		x86asm.MOVSS, x86asm.MOVSD_XMM, x86asm.MOVD, x86asm.MOVQ:
		return true
	}
	return false
}

// onlyReads reports whether an operation leaves its first operand as it is.
func onlyReads(op x86asm.Op) bool {
	return op == x86asm.CMP || op == x86asm.TEST || op == x86asm.BT || op == x86asm.PUSH
}

// fixedAddress returns the address of a memory operand, less any index, or 0 if it has a base register.
func fixedAddress(mem x86asm.Mem, next uint64) uint64 {
	switch {
	case mem.Base == x86asm.RIP:
		return next + displacement(mem)
	case mem.Base == 0 && mem.Segment != x86asm.FS && mem.Segment != x86asm.GS:
		return displacement(mem)
	}
	return 0
}

// displacement extends the sign of 32 bits, which x86asm does not.
func displacement(mem x86asm.Mem) uint64 {
	if mem.Disp>>32 == 0 {
		return uint64(int32(mem.Disp))
	}
	return uint64(mem.Disp)
}

// A register is a part of a general register.
type register struct {
	number uint8
	size   uint8 // in bytes
	shift  uint8 // 8 for ah, ch, dh and bh
}

func generalRegister(arg x86asm.Arg) (register, bool) {
	r, _ := arg.(x86asm.Reg)
	switch {
	case r >= x86asm.AL && r <= x86asm.BL:
		return register{number: uint8(r - x86asm.AL), size: 1}, true
	case r >= x86asm.AH && r <= x86asm.BH:
		return register{number: uint8(r - x86asm.AH), size: 1, shift: 8}, true
	case r >= x86asm.SPB && r <= x86asm.R15B:
		return register{number: uint8(r-x86asm.SPB) + rsp, size: 1}, true
	case r >= x86asm.AX && r <= x86asm.R15W:
		return register{number: uint8(r - x86asm.AX), size: 2}, true
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return register{number: uint8(r - x86asm.EAX), size: 4}, true
	case r >= x86asm.RAX && r <= x86asm.R15:
		return register{number: uint8(r - x86asm.RAX), size: 8}, true
	}
	return register{}, false
}

// StubSlot implements [machine.Architecture].
func (a Architecture) StubSlot(code []byte, address uint64) (uint64, bool) {
	if rest, ok := bytes.CutPrefix(code, endbr64); ok {
		code = rest
		address += uint64(len(endbr64))
	}
	in, ok := a.Decode(code, address)
	return in.Target, ok && in.Kind == machine.IndirectJump && in.Target != 0
}
