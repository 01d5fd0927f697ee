package amd64

import (
	"math/bits"

	"golang.org/x/arch/x86/x86asm"
)

// execute runs an instruction that transfers no control. It returns false if it
// cannot even say what the instruction changes.
func (e *Emulator) execute(inst *x86asm.Inst) bool {
	if usesVectors(inst) {
		return e.passVector(inst)
	}
	size := sizeOf(inst, 0)
	switch inst.Op {
	case x86asm.CDQE:
		e.general[rax] = e.general[rax].signExtended(4)
		return true
	case x86asm.CDQ, x86asm.CQO:
		e.general[rdx] = value{} // only a division reads it
		return true
	case x86asm.PUSH:
		return e.push(e.read(inst, 0))
	case x86asm.PREFETCHT0, x86asm.PREFETCHT1, x86asm.PREFETCHT2, x86asm.PREFETCHNTA, x86asm.PREFETCHW:
		return true
	}
	if size == 0 {
		return false
	}
	return e.move(inst, size) || e.compute(inst, size)
}

// move runs the instructions that leave the flags alone.
func (e *Emulator) move(inst *x86asm.Inst, size int) bool {
	var result value
	switch {
	case inst.Op == x86asm.MOV:
		result = e.read(inst, 1)
	case inst.Op == x86asm.MOVZX:
		result = e.read(inst, 1).zeroExtended(sizeOf(inst, 1))
	case inst.Op == x86asm.MOVSX, inst.Op == x86asm.MOVSXD:
		result = e.read(inst, 1).signExtended(sizeOf(inst, 1))
	case inst.Op == x86asm.LEA:
		mem, _ := inst.Args[1].(x86asm.Mem)
		if sum, known := e.sumOf(mem); known >= size {
			result = exactly(sum)
		}
	case inst.Op == x86asm.NOT:
		old := e.read(inst, 0)
		result = value{bits: ^old.bits & old.known, known: old.known}
	case inst.Op == x86asm.BSWAP:
		old := e.read(inst, 0)
		unused := 64 - 8*size
		result = value{bits: bits.ReverseBytes64(old.bits) >> unused, known: bits.ReverseBytes64(old.known) >> unused}
	case inst.Op == x86asm.POP:
		result = e.pop()
	case isSet(inst):
		result = e.truthOf(conditionOf(inst))
	case isConditionalMove(inst):
		if truth := e.truthOf(conditionOf(inst)); truth.isKnown(1) {
			result = e.read(inst, int(truth.bits))
		}
	default:
		return false
	}
	e.write(inst, 0, result)
	return true
}

// truthOf returns 1 if a condition holds, and 0 if it does not.
func (e *Emulator) truthOf(c condition) value {
	switch holds, known := e.flags.holds(c); {
	case !known:
		return value{known: ^uint64(1)}
	case holds:
		return exactly(1)
	}
	return exactly(0)
}

func (e *Emulator) push(v value) bool {
	top := &e.general[rsp]
	if !top.isKnown(8) {
		return false
	}
	top.bits -= 8
	e.stores = append(e.stores, store{address: top.bits, size: 8, value: v})
	return true
}

func (e *Emulator) pop() value {
	top := &e.general[rsp]
	if !top.isKnown(8) {
		return value{}
	}
	top.bits += 8
	return e.load(top.bits-8, 8)
}

// compute runs the instructions that set flags.
func (e *Emulator) compute(inst *x86asm.Inst, size int) bool {
	a := e.read(inst, 0).zeroExtended(size)
	b := e.read(inst, 1).zeroExtended(size)
	if _, isRegister := inst.Args[0].(x86asm.Reg); isRegister && inst.Args[0] == inst.Args[1] {
		if inst.Op == x86asm.XOR || inst.Op == x86asm.SUB || inst.Op == x86asm.SBB {
			a = exactly(0) // the register's value cancels out
			b = a
		}
	}
	var result value
	switch inst.Op {
	case x86asm.ADD, x86asm.ADC, x86asm.SUB, x86asm.SBB, x86asm.CMP, x86asm.NEG, x86asm.INC, x86asm.DEC:
		result, e.flags = add(inst.Op, a, b, size, e.flags)
	case x86asm.AND, x86asm.TEST, x86asm.OR, x86asm.XOR:
		result, e.flags = logic(inst.Op, a, b, size)
	case x86asm.SHL, x86asm.SHR, x86asm.SAR, x86asm.ROL, x86asm.ROR:
		result, e.flags = shift(inst.Op, a, b, size, e.flags)
	case x86asm.BT:
		_, inMemory := inst.Args[0].(x86asm.Mem) // where the bit may lie past the operand
		e.flags = flags{}
		if !inMemory && a.isKnown(size) && b.isKnown(1) {
			e.flags.set(carryFlag, a.bits>>(b.bits%uint64(8*size))&1 != 0)
		}
	case x86asm.IMUL, x86asm.MUL, x86asm.DIV, x86asm.IDIV:
		e.multiply(inst, size)
		return true
	case x86asm.BSF, x86asm.BSR, x86asm.TZCNT, x86asm.LZCNT, x86asm.POPCNT, x86asm.BTS, x86asm.BTR, x86asm.BTC,
		x86asm.SHLD, x86asm.SHRD:
		e.flags = flags{}
	default:
		return false
	}
	if !onlyReads(inst.Op) {
		e.write(inst, 0, result)
	}
	return true
}

// add runs the additions and subtractions, on operands that are zero past their size.
func add(op x86asm.Op, a, b value, size int, old flags) (value, flags) {
	var carry uint64
	switch op {
	case x86asm.NEG:
		b = a
		a = exactly(0)
	case x86asm.INC, x86asm.DEC:
		b = exactly(1)
	case x86asm.ADC, x86asm.SBB:
		if old.known&carryFlag == 0 {
			return value{}, flags{}
		}
		carry = uint64(old.bits & carryFlag)
	}
	if !a.isKnown(size) || !b.isKnown(size) {
		return value{}, flags{}
	}
	// At the top of a word, every size carries and overflows in the same bit.
	unused := 64 - 8*size
	x := a.bits << unused
	y := b.bits << unused
	var sum, out, overflow uint64
	if op == x86asm.ADD || op == x86asm.ADC || op == x86asm.INC {
		sum, out = bits.Add64(x|maskBelow(unused), y, carry)
		overflow = (x ^ sum) & (y ^ sum)
	} else {
		sum, out = bits.Sub64(x, y, carry)
		overflow = (x ^ y) & (x ^ sum)
	}
	f := flagsOf(sum>>unused, size)
	f.set(overflowFlag, isNegative(overflow, 8))
	if op == x86asm.INC || op == x86asm.DEC {
		f.bits |= old.bits & carryFlag
		f.known |= old.known & carryFlag
	} else {
		f.set(carryFlag, out != 0)
	}
	return exactly(sum >> unused), f
}

// maskBelow has the n low bits, through which a carry runs up.
func maskBelow(n int) uint64 { return 1<<n - 1 }

// logic keeps the bits that one operand settles, since a mask often hides what is unknown.
func logic(op x86asm.Op, a, b value, size int) (value, flags) {
	result := value{known: a.known & b.known}
	switch op {
	case x86asm.OR:
		result.bits = a.bits | b.bits
		result.known |= result.bits
	case x86asm.XOR:
		result.bits = (a.bits ^ b.bits) & result.known
	default:
		result.bits = a.bits & b.bits
		result.known |= a.known&^a.bits | b.known&^b.bits
	}
	var f flags
	if result.isKnown(size) {
		f = flagsOf(result.bits, size)
	}
	f.set(carryFlag, false)
	f.set(overflowFlag, false)
	return result, f
}

// shift leaves the carry and overflow flags unknown. Compilers seldom read them.
func shift(op x86asm.Op, a, count value, size int, old flags) (value, flags) {
	width := uint64(8 * size)
	n := count.bits % max(width, 32)
	switch {
	case !a.isKnown(size) || !count.isKnown(1):
		return value{}, flags{}
	case n == 0:
		return a, old
	}
	var result uint64
	switch op {
	case x86asm.ROL:
		return exactly(a.bits<<(n%width) | a.bits>>(width-n%width)), flags{}
	case x86asm.ROR:
		return exactly(a.bits>>(n%width) | a.bits<<(width-n%width)), flags{}
	case x86asm.SHL:
		result = a.bits << n
	case x86asm.SHR:
		result = a.bits >> n
	default:
		result = uint64(int64(signExtend(a.bits, size)) >> n)
	}
	return exactly(result), flagsOf(result, size)
}

// multiply runs the multiplications and divisions, and computes the products that fit a register.
func (e *Emulator) multiply(inst *x86asm.Inst, size int) {
	e.flags = flags{}
	if inst.Args[1] == nil {
		a := e.general[rax]
		b := e.read(inst, 0)
		e.general[rax] = value{}
		e.general[rdx] = value{}
		if inst.Op == x86asm.MUL && size == 8 && a.isKnown(8) && b.isKnown(8) { // a division by a constant
			high, low := bits.Mul64(a.bits, b.bits)
			e.general[rdx] = exactly(high)
			e.general[rax] = exactly(low)
		}
		return
	}
	a := e.read(inst, 0)
	b := e.read(inst, 1)
	if inst.Args[2] != nil {
		a = e.read(inst, 2)
	}
	var product value
	if a.isKnown(size) && b.isKnown(size) {
		product = exactly(a.bits * b.bits)
	}
	e.write(inst, 0, product)
}

func usesVectors(inst *x86asm.Inst) bool {
	for _, arg := range inst.Args {
		if r, ok := arg.(x86asm.Reg); ok && r >= x86asm.M0 && r <= x86asm.K7 {
			return true
		}
	}
	return inst.Op == x86asm.VZEROUPPER
}

// passVector forgets what a vector instruction changes, outside the vector registers.
func (e *Emulator) passVector(inst *x86asm.Inst) bool {
	switch inst.Op {
	case x86asm.PCMPESTRI, x86asm.PCMPISTRI, x86asm.VPCMPESTRI, x86asm.VPCMPISTRI:
		return false // they write rcx
	case x86asm.MOVUPS, x86asm.MOVAPS, x86asm.MOVDQU, x86asm.MOVDQA, x86asm.MOVD, x86asm.MOVQ, x86asm.MOVSS,
		x86asm.MOVSD_XMM, x86asm.XORPS, x86asm.PXOR:
		// The commonest by far. Any other might be a comparison.
	default:
		e.flags = flags{}
	}
	if _, inMemory := inst.Args[0].(x86asm.Mem); inMemory {
		e.stores = e.stores[:0]
	} else {
		e.write(inst, 0, value{})
	}
	return true
}
