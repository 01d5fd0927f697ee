package gossa

import (
	"cmp"
	"go/token"

	"golang.org/x/tools/go/ssa"
)

// A piece is the code that one block has on one line.
type piece struct {
	block int
	cost  int // in simple machine instructions, roughly
	calls int
}

// A layout is a function's pieces, by line offset.
type layout map[uint16][]piece

func newLayout(fn *ssa.Function, branches []token.Pos) layout {
	l, start := layout{}, startLine(fn)
	add := func(pos token.Pos, p piece) {
		if !pos.IsValid() || p.cost == 0 {
			return
		}
		offset := uint16(fn.Prog.Fset.Position(pos).Line - start)
		if n := len(l[offset]); n > 0 && l[offset][n-1].block == p.block {
			l[offset][n-1].cost += p.cost
			l[offset][n-1].calls += p.calls
		} else {
			l[offset] = append(l[offset], p)
		}
	}
	if fn.Syntax() == nil {
		return l
	}
	add(fn.Syntax().Pos(), piece{cost: prologueCost})
	for _, b := range fn.Blocks {
		pos := cmp.Or(firstPos(b), branches[b.Index])
		for _, instr := range b.Instrs {
			if own := position(instr); own.IsValid() {
				pos = own
			} else if _, isIf := instr.(*ssa.If); isIf {
				pos = branches[b.Index]
			}
			cost, calls := costOf(instr)
			add(pos, piece{b.Index, cost, calls})
		}
	}
	return l
}

// costOf guesses at the code that an instruction becomes, and how many functions it calls.
func costOf(instr ssa.Instruction) (cost, calls int) {
	switch instr := instr.(type) {
	case *ssa.DebugRef, *ssa.Phi, *ssa.Extract, *ssa.FieldAddr, *ssa.Field,
		*ssa.ChangeType, *ssa.Convert, *ssa.RunDefers:
		return 0, 0
	case *ssa.If:
		if isConstantExpr(instr) {
			return 0, 0
		}
	case *ssa.Call:
		return 1, 1
	}
	return 1, 0
}
