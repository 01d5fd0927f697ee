package gossa

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// startLine returns the line that a profile's offsets count from.
func startLine(fn *ssa.Function) int {
	if fn.Syntax() == nil {
		return 0
	}
	return fn.Prog.Fset.Position(fn.Syntax().Pos()).Line
}

// position returns where an instruction's work is done. A phi is placed where
// its variable is declared, which is not that.
func position(instr ssa.Instruction) token.Pos {
	if _, ok := instr.(*ssa.Phi); ok {
		return token.NoPos
	}
	return instr.Pos()
}

func firstPos(b *ssa.BasicBlock) token.Pos {
	for _, instr := range b.Instrs {
		if pos := position(instr); pos.IsValid() {
			return pos
		}
	}
	return token.NoPos
}

func lastPos(b *ssa.BasicBlock) token.Pos {
	for _, instr := range slices.Backward(b.Instrs) {
		if pos := position(instr); pos.IsValid() {
			return pos
		}
	}
	return token.NoPos
}

// branchPositions returns, by block, the position of its If, which has none of its own.
func branchPositions(fn *ssa.Function) []token.Pos {
	var loops []*ast.RangeStmt
	if fn.Syntax() != nil {
		for node := range ast.Preorder(fn.Syntax()) {
			if loop, ok := node.(*ast.RangeStmt); ok {
				loops = append(loops, loop)
			}
		}
	}
	positions := make([]token.Pos, len(fn.Blocks))
	for _, b := range fn.DomPreorder() {
		if _, ok := last(b).(*ssa.If); !ok {
			continue
		}
		pos := lastPos(b)
		if body := b.Succs[0]; strings.HasPrefix(body.Comment, "range") && strings.HasSuffix(body.Comment, ".body") {
			pos = cmp.Or(rangeAround(loops, firstPos(body)), pos)
		}
		if from := b.Idom(); !pos.IsValid() && from != nil {
			pos = cmp.Or(positions[from.Index], lastPos(from))
		}
		positions[b.Index] = pos
	}
	return positions
}

// rangeAround returns the position of the innermost loop that has pos among its
// variables or in its body. The loops are in source order.
func rangeAround(loops []*ast.RangeStmt, pos token.Pos) token.Pos {
	before, _ := slices.BinarySearchFunc(loops, pos, func(loop *ast.RangeStmt, pos token.Pos) int {
		return cmp.Compare(loop.For, pos)
	})
	for _, loop := range slices.Backward(loops[:before]) {
		if pos < loop.Range || loop.Body.Pos() <= pos && pos < loop.End() {
			return loop.For
		}
	}
	return token.NoPos
}
