package amd64

import "golang.org/x/arch/x86/x86asm"

// A value is 64 bits, of which some may be unknown. Those are 0 in bits.
type value struct{ bits, known uint64 }

func exactly(bits uint64) value { return value{bits: bits, known: ^uint64(0)} }

// maskOf has the bits of so many bytes.
func maskOf(size int) uint64 { return ^uint64(0) >> (64 - 8*size) }

func (v value) isKnown(size int) bool { return v.known&maskOf(size) == maskOf(size) }

func (v value) zeroExtended(size int) value {
	return value{bits: v.bits & maskOf(size), known: v.known | ^maskOf(size)}
}

func signExtend(bits uint64, size int) uint64 {
	unused := 64 - 8*size
	return uint64(int64(bits<<unused) >> unused)
}

func (v value) signExtended(size int) value {
	return value{bits: signExtend(v.bits, size), known: signExtend(v.known, size)}
}

// A store is a value that the emulator wrote to memory.
type store struct {
	address uint64
	size    int
	value   value
}

// sizeOf returns the bytes in an operand, or 0 if it is no integer.
func sizeOf(inst *x86asm.Inst, operand int) int {
	if r, ok := generalRegister(inst.Args[operand]); ok {
		return int(r.size)
	}
	if _, ok := inst.Args[operand].(x86asm.Mem); ok && inst.MemBytes <= 8 {
		return inst.MemBytes
	}
	return 0
}

// read returns an operand. Only as many bytes as the operand has are meaningful.
func (e *Emulator) read(inst *x86asm.Inst, operand int) value {
	switch arg := inst.Args[operand].(type) {
	case x86asm.Imm:
		return exactly(uint64(arg))
	case x86asm.Mem:
		if address, ok := e.addressOf(arg); ok && sizeOf(inst, operand) > 0 {
			return e.load(address, inst.MemBytes)
		}
	case x86asm.Reg:
		if r, ok := generalRegister(arg); ok {
			whole := e.general[r.number]
			return value{bits: whole.bits >> r.shift, known: whole.known >> r.shift}
		}
	}
	return value{}
}

// write sets an operand.
func (e *Emulator) write(inst *x86asm.Inst, operand int, v value) {
	if r, ok := generalRegister(inst.Args[operand]); ok {
		e.setRegister(r, v)
	} else if mem, ok := inst.Args[operand].(x86asm.Mem); ok {
		address, known := e.addressOf(mem)
		if !known || sizeOf(inst, operand) == 0 {
			e.stores = e.stores[:0]
			return
		}
		e.stores = append(e.stores, store{address: address, size: inst.MemBytes, value: v})
	}
}

func (e *Emulator) setRegister(r register, v value) {
	whole := &e.general[r.number]
	if r.size >= 4 { // writing 32 bits clears the rest
		*whole = v.zeroExtended(int(r.size))
		return
	}
	part := maskOf(int(r.size)) << r.shift
	whole.bits = whole.bits&^part | v.bits<<r.shift&part
	whole.known = whole.known&^part | v.known<<r.shift&part
}

// addressOf returns the run-time address of a memory operand.
func (e *Emulator) addressOf(mem x86asm.Mem) (uint64, bool) {
	if mem.Segment == x86asm.FS || mem.Segment == x86asm.GS {
		return 0, false
	}
	sum, known := e.sumOf(mem)
	base, _ := generalRegister(mem.Base)
	index, _ := generalRegister(mem.Index)
	return sum, known == 8 && base.size != 4 && index.size != 4
}

// sumOf returns what lea computes, and how many of its low bytes are known: 0, 4 or 8.
func (e *Emulator) sumOf(mem x86asm.Mem) (sum uint64, known int) {
	sum = displacement(mem)
	if mem.Base == x86asm.RIP {
		return sum + e.next + e.Slide, 8
	}
	both := ^uint64(0)
	if r, ok := generalRegister(mem.Base); ok {
		sum += e.general[r.number].bits
		both &= e.general[r.number].known
	}
	if r, ok := generalRegister(mem.Index); ok {
		sum += e.general[r.number].bits * uint64(mem.Scale)
		both &= e.general[r.number].known
	}
	for _, size := range []int{8, 4} {
		if (value{known: both}).isKnown(size) {
			return sum, size
		}
	}
	return 0, 0
}

func (e *Emulator) load(address uint64, size int) value {
	for i := len(e.stores) - 1; i >= 0; i-- {
		s := &e.stores[i]
		if s.address == address && size <= s.size {
			return s.value
		}
		if address < s.address+uint64(s.size) && s.address < address+uint64(size) {
			return value{}
		}
	}
	if bits, ok := e.memory.Constant(address-e.Slide, size); ok {
		return exactly(bits)
	}
	if size == 8 {
		// Only pointers to code are of use, as the targets of jumps and calls.
		if target, ok := e.memory.Pointer(address - e.Slide); ok && e.memory.IsCode(target) {
			return exactly(target + e.Slide)
		}
	}
	return value{}
}
