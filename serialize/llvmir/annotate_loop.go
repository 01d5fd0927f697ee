package llvmir

import (
	"slices"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/profile/annotate"
)

// A linear is an unknown value plus a constant. The base of a constant is "".
type linear struct {
	base   string
	offset int64
}

// linear follows additions of constants, to integers or in bytes to pointers.
func (v *values) linear(value string) linear {
	l := linear{base: value}
	for range maxSteps {
		if k, ok := constant(l.base); ok {
			return linear{offset: l.offset + k}
		}
		d := v.definition(l.base)
		k, isConstant := constant(d.value(max(len(d.operands)-1, 0)))
		switch {
		case d.castOf() != "":
			l.base = d.castOf()
		case isConstant && d.opcode == "add":
			l = linear{base: d.value(0), offset: l.offset + k}
		case isConstant && d.opcode == "getelementptr" && len(d.operands) == 3 && d.value(0) == "i8":
			l = linear{base: d.value(1), offset: l.offset + k}
		default:
			return l
		}
	}
	return l
}

// fixedTurns returns the implications of a br that is the only way out of a loop, and
// that compares a counter with a limit at a fixed distance from its start.
func (v *values) fixedTurns(block int, condition string) []annotate.Implication {
	compare := v.definition(condition)
	if compare.opcode != "icmp" {
		return nil
	}
	counter := v.linear(compare.value(0))
	limit := v.linear(compare.value(1))
	phi := v.definition(counter.base)
	if phi.opcode != "phi" || len(phi.operands) != 4 {
		return nil
	}
	arrivals := v.arrivals(phi)
	if len(arrivals) != 2 {
		return nil
	}
	// The back edge is the one that brings the counter itself, stepped.
	if v.linear(arrivals[0].value).base == counter.base {
		slices.Reverse(arrivals)
	}
	entry, back := arrivals[0], arrivals[1]
	start := v.linear(entry.value)
	next := v.linear(back.value)
	// A test elsewhere in the loop may be skipped on some turns.
	everyTurn := block == phi.block || block == back.edge.Block
	if start.base != limit.base || next.base != counter.base || !everyTurn {
		return nil
	}
	turns, stay := countTurns(compare.predicate(), start.offset+counter.offset, next.offset, limit.offset)
	exit := cfg.Edge{Block: block, Slot: 1 - stay}
	if turns == 0 || !v.onlyExit(exit, phi.block, back.edge.Block) {
		return nil
	}
	return []annotate.Implication{
		{If: entry.edge, Then: cfg.Edge{Block: block, Slot: stay}, Times: turns},
		{If: entry.edge, Then: exit},
	}
}

// countTurns returns how often a comparison gives its first answer as the counter
// steps, and the slot of that answer. It returns 0 turns if there are too many.
func countTurns(predicate string, counter, step, limit int64) (turns uint32, slot int) {
	first := holds(predicate, counter, limit)
	if !first {
		slot = 1
	}
	for turns = 1; turns <= maxTurns; turns++ {
		counter += step
		if holds(predicate, counter, limit) != first {
			return turns, slot
		}
	}
	return 0, 0
}

func holds(predicate string, a, b int64) bool {
	switch predicate {
	case "eq":
		return a == b
	case "ne":
		return a != b
	case "slt":
		return a < b
	case "sle":
		return a <= b
	case "sgt":
		return a > b
	case "sge":
		return a >= b
	case "ult":
		return uint64(a) < uint64(b)
	case "ule":
		return uint64(a) <= uint64(b)
	case "ugt":
		return uint64(a) > uint64(b)
	case "uge":
		return uint64(a) >= uint64(b)
	}
	return false
}

// onlyExit reports whether an edge is the one likely way out of a small loop.
func (v *values) onlyExit(exit cfg.Edge, header, latch int) bool {
	// The loop is the blocks that reach the latch without passing the header.
	loop := slices.Compact([]int{header, latch})
	for i := 1; i < len(loop); i++ {
		for _, edge := range v.incoming[loop[i]] {
			if len(loop) > maxLoopBlocks {
				return false
			}
			if !slices.Contains(loop, edge.Block) {
				loop = append(loop, edge.Block)
			}
		}
	}
	for _, block := range loop {
		for slot, to := range v.function.graph.Successors(block) {
			leaves := !slices.Contains(loop, to) && !v.function.unlikely(block, slot)
			if leaves != (exit == cfg.Edge{Block: block, Slot: slot}) {
				return false
			}
		}
	}
	return true
}
