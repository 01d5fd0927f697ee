package arm64

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/internal/machine"
)

// The instructions that reach a table.
var (
	nearAddress  = pattern{0x9f000000, 0x10000000} // adr
	pageAddress  = pattern{0x9f000000, 0x90000000} // adrp
	addConstant  = pattern{0xffc00000, 0x91000000}
	addShifted   = pattern{0xffe00000, 0x8b000000}
	addExtended  = pattern{0xffe00000, 0x8b200000}
	loadIndexed  = pattern{0x3f200c00, 0x38200800}
	loadSlot     = pattern{0xffc00000, 0xf9400000} // ldr of 8 bytes, at a constant offset
	compareLimit = pattern{0x7fc0001f, 0x7100001f} // cmp with a constant
	landingMark  = pattern{0xffffff3f, 0xd503241f} // bti
)

// JumpTable implements [machine.Architecture]. Compilers write this, with entries of 1, 2 or 4 bytes:
//
//	adrp table, page
//	add  table, table, #offset
//	adr  base, label
//	ldrb entry, [table, index]
//	add  base, base, entry, lsl #2
//	br   base
//
// A computed goto loads the target itself from the table.
func (Architecture) JumpTable(f *machine.Function, jump int, writer machine.WriterFunc) (machine.Table, bool) {
	t := tracer{function: f, writer: writer}
	sum, add := t.source(jump, t.word(jump).first())
	if add.is(loadIndexed) {
		table, ok := t.table(sum, add)
		return table, ok && table.EntrySize == 8
	}
	if !add.is(addShifted) && !add.is(addExtended) {
		return machine.Table{}, false
	}
	table, found := t.table(t.source(sum, add.second()))
	base, known := t.address(sum, add.first())
	table.Base = base
	table.Shift = uint8(add.field(10, 3))
	table.Signed = table.Signed || add.is(addExtended) && add.field(15, 1) == 1
	table.Entries = t.bound(jump)
	return table, found && known
}

// A tracer follows values back to the instructions that made them.
type tracer struct {
	function *machine.Function
	writer   machine.WriterFunc
}

func (t tracer) word(i int) word { return word(binary.LittleEndian.Uint32(t.function.Code(i))) }

// source returns the instruction that wrote a register, or the word 0.
func (t tracer) source(reader int, register uint8) (int, word) {
	if i, ok := t.writer(reader, register); ok {
		return i, t.word(i)
	}
	return 0, 0
}

// table returns the table that instruction i loads an entry from.
func (t tracer) table(i int, load word) (machine.Table, bool) {
	if !load.is(loadIndexed) {
		return machine.Table{}, false
	}
	address, ok := t.address(i, load.first())
	return machine.Table{Address: address, EntrySize: 1 << load.field(30, 2), Signed: load.field(23, 1) == 1}, ok
}

// address returns the fixed address that a register holds.
func (t tracer) address(reader int, register uint8) (uint64, bool) {
	i, w := t.source(reader, register)
	var offset uint64
	if w.is(addConstant) {
		offset = w.field(10, 12)
		i, w = t.source(i, w.first())
	}
	address, ok := w.address(t.function.Instructions[i].Address)
	return address + offset, ok
}

// address returns what an adr or adrp at pc computes.
func (w word) address(pc uint64) (uint64, bool) {
	const pageSize = 4096
	offset := w.signed(5, 19)<<2 | w.field(29, 2)
	if w.is(pageAddress) {
		return pc&^(pageSize-1) + offset*pageSize, true
	}
	return pc + offset, w.is(nearAddress)
}

// bound returns the number of entries that the comparison just before a jump allows,
// or 0. Almost any byte passes for an entry, so the table itself does not show its end.
func (t tracer) bound(jump int) int {
	const (
		lookBack = 12
		higher   = 8 // the condition of b.hi, by which the default case leaves
	)
	guarded := false
	for i := jump - 1; i >= max(0, jump-lookBack); i-- {
		switch w := t.word(i); {
		case guarded && w.is(compareLimit):
			return int(w.field(10, 12)) + 1
		case !guarded && w.is(branchOnFlags) && w.field(0, 4) == higher:
			guarded = true
		case !guarded && t.function.Instructions[i].Kind.Transfers():
			return t.boundFromAfar(t.function.Instructions[i].End())
		case t.function.Instructions[i].Kind.Transfers():
			return 0
		}
	}
	return 0
}

// boundFromAfar is like bound for a table's code that a b.ls leads to, as GCC may have it.
func (t tracer) boundFromAfar(start uint64) int {
	const lowerOrSame = 9
	for i, in := range t.function.Instructions[1:] {
		if in.Target == start && in.Kind == machine.Branch && t.word(i+1).field(0, 4) == lowerOrSame {
			if compare := t.word(i); compare.is(compareLimit) {
				return int(compare.field(10, 12)) + 1
			}
		}
	}
	return 0
}

// StubSlot implements [machine.Architecture].
func (Architecture) StubSlot(code []byte, address uint64) (uint64, bool) {
	if len(code) < 3*instructionSize {
		return 0, false
	}
	if word(binary.LittleEndian.Uint32(code)).is(landingMark) {
		code = code[instructionSize:]
		address += instructionSize
	}
	page := word(binary.LittleEndian.Uint32(code))
	load := word(binary.LittleEndian.Uint32(code[instructionSize:]))
	base, ok := page.address(address)
	return base + 8*load.field(10, 12), ok && load.is(loadSlot)
}
