package amd64

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/pgokit/pgokit/internal/machine"
)

// A Snapshot is the registers of a thread, about to run the instruction at IP.
type Snapshot struct {
	IP uint64 // as the executable has it
	// Slide is what the loader added to the executable's addresses. The registers include it.
	Slide uint64

	general [16]value
	flags   flags
}

// perfNumbers has Linux's number for each general register.
var perfNumbers = [16]uint8{0, 2, 3, 1, 7, 6, 4, 5, 16, 17, 18, 19, 20, 21, 22, 23}

// Linux's numbers for two more.
const (
	PerfIP    = 8
	perfFlags = 9
)

// SetRegisters takes values by Linux's numbers. present has a bit for each that is known.
func (s *Snapshot) SetRegisters(present uint64, values *[64]uint64) {
	for r, number := range perfNumbers {
		s.general[r] = value{}
		if present>>number&1 != 0 {
			s.general[r] = exactly(values[number])
		}
	}
	s.flags = flags{}
	if present>>perfFlags&1 != 0 {
		s.flags = flags{bits: uint16(values[perfFlags]), known: allFlags}
	}
}

// An Emulator runs one function forward from snapshots, to see which way its branches
// are about to go. It knows the registers, the executable's constants and what it has
// itself stored. Everything else, and all that is computed from it, is unknown.
type Emulator struct {
	function *machine.Function
	memory   machine.Memory
	decoded  []*x86asm.Inst // by instruction, once it has been reached

	Snapshot
	next   uint64 // the address after the current instruction
	stores []store
	met    []int // the branches of this run
}

// NewEmulator returns an emulator of f.
func NewEmulator(f *machine.Function, memory machine.Memory) *Emulator {
	return &Emulator{function: f, memory: memory, decoded: make([]*x86asm.Inst, len(f.Instructions))}
}

// A longer run tells more, but of ever fewer samples, which then count too much.
const (
	maxSteps    = 60
	maxBranches = 6
)

// Run tells see where control goes from each conditional branch, indirect jump and
// indirect call, up to the first branch that it cannot decide or has met before.
func (e *Emulator) Run(start *Snapshot, see func(from, to uint64)) {
	e.Snapshot = *start
	e.stores = e.stores[:0]
	e.met = e.met[:0]
	i, ok := e.function.Index(start.IP)
	for steps := 0; ok && steps < maxSteps && len(e.met) < maxBranches; steps++ {
		in := &e.function.Instructions[i]
		var to uint64
		if to, ok = e.step(i, see); !ok {
			return
		}
		if to == in.End() {
			ok = e.function.HasNext(i)
			i++
		} else {
			i, ok = e.function.Index(to)
		}
	}
}

// step runs instruction i, and returns the address of the next to run.
func (e *Emulator) step(i int, see func(from, to uint64)) (to uint64, ok bool) {
	in := &e.function.Instructions[i]
	if e.decoded[i] == nil {
		inst, _ := decode(e.function.Code(i))
		e.decoded[i] = &inst
	}
	inst := e.decoded[i]
	e.next = in.End()
	switch in.Kind {
	case machine.Padding:
		return e.next, true
	case machine.Plain:
		return e.next, e.execute(inst)
	case machine.Jump:
		return in.Target, true
	case machine.Call:
		e.passCall()
		return e.next, true
	case machine.IndirectCall:
		if target := e.read(inst, 0); target.isKnown(8) && e.meet(i) {
			see(in.Address, target.bits-e.Slide)
		}
		e.passCall()
		return e.next, true
	case machine.Branch:
		taken, known := e.flags.holds(conditionOf(inst))
		ok = known && isConditionalJump(inst)
		to = e.next
		if taken {
			to = in.Target
		}
	case machine.IndirectJump:
		target := e.read(inst, 0)
		ok = target.isKnown(8)
		to = target.bits - e.Slide
	}
	if !ok || !e.meet(i) {
		return 0, false
	}
	see(in.Address, to)
	return to, true
}

// meet returns false if the run has met a branch before. Further turns of a loop would
// count its last turns more often than its first.
func (e *Emulator) meet(branch int) bool {
	for _, met := range e.met {
		if met == branch {
			return false
		}
	}
	e.met = append(e.met, branch)
	return true
}

// passCall forgets what a callee may change.
func (e *Emulator) passCall() {
	for r := range e.general {
		if callerSaved>>r&1 != 0 {
			e.general[r] = value{}
		}
	}
	e.flags = flags{}
	e.stores = e.stores[:0]
}
