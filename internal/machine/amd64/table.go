package amd64

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/pgokit/pgokit/internal/machine"
)

// JumpTable implements [machine.Architecture]. It knows these forms, in which
// other instructions may stand between the lines:
//
//	jmp *table(,index,8)        lea table(%rip), base
//	                            movslq (base,index,4), target
//	lea table(%rip), base       add base, target
//	jmp *(base,index,8)         jmp *target
//
// The forms on the left may also load the target into a register first.
func (Architecture) JumpTable(f *machine.Function, jump int, writer machine.WriterFunc) (machine.Table, bool) {
	t := tracer{function: f, writer: writer}
	user := jump
	operand := t.decode(jump).Args[0]
	if _, inMemory := operand.(x86asm.Mem); !inMemory {
		var inst x86asm.Inst
		user, inst = t.source(jump, operand)
		switch inst.Op {
		case x86asm.MOV:
			operand = inst.Args[1]
		case x86asm.ADD:
			return t.relativeTable(user, inst)
		}
	}
	mem, ok := operand.(x86asm.Mem)
	if !ok || mem.Index == 0 || mem.Scale != 8 {
		return machine.Table{}, false
	}
	table := machine.Table{Address: displacement(mem), EntrySize: 8}
	if mem.Base != 0 {
		base, known := t.address(user, mem.Base)
		table.Address += base
		ok = known
	}
	return table, ok
}

// A tracer follows values back to the instructions that made them.
type tracer struct {
	function *machine.Function
	writer   machine.WriterFunc
}

func (t tracer) decode(i int) x86asm.Inst {
	inst, _ := decode(t.function.Code(i))
	return inst
}

// source returns the instruction that computed a register, looking through copies.
// Its Op is 0 if there is none.
func (t tracer) source(reader int, operand x86asm.Arg) (int, x86asm.Inst) {
	const maxCopies = 4
	for range maxCopies {
		r, ok := generalRegister(operand)
		if !ok {
			break
		}
		if reader, ok = t.writer(reader, r.number); !ok {
			break
		}
		inst := t.decode(reader)
		if _, isCopy := generalRegister(inst.Args[1]); inst.Op != x86asm.MOV || !isCopy {
			return reader, inst
		}
		operand = inst.Args[1]
	}
	return 0, x86asm.Inst{}
}

// address returns the fixed address that a register holds.
func (t tracer) address(reader int, operand x86asm.Arg) (uint64, bool) {
	i, inst := t.source(reader, operand)
	if value, ok := inst.Args[1].(x86asm.Imm); ok && inst.Op == x86asm.MOV {
		return uint64(value), true
	}
	address := t.function.Instructions[i].Target
	return address, inst.Op == x86asm.LEA && address != 0
}

// relativeTable takes the sum that makes the target. Either of its terms may be the table's address.
func (t tracer) relativeTable(sum int, add x86asm.Inst) (machine.Table, bool) {
	for _, term := range add.Args[:2] {
		if address, ok := t.address(sum, term); ok {
			return machine.Table{Address: address, EntrySize: 4, Signed: true, Base: address}, true
		}
	}
	return machine.Table{}, false
}
