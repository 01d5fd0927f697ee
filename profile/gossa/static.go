package gossa

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/branchweight"
)

// A guess is what the code's shape says of a branch.
type guess struct {
	then branchweight.Probability
	// lean multiplies the odds that samples give the first side. Time overstates
	// a rare side, which pays for mispredictions and cold caches.
	lean float64
}

// guessAt looks for signs that one side of a block's If is rare. The first sign
// that holds of just one side decides.
func guessAt(test *ssa.If, doomed []bool, loops loops) guess {
	b := test.Block()
	yes, no := b.Succs[0], b.Succs[1]
	compare, _ := test.Cond.(*ssa.BinOp)
	equal, unequal := compare != nil && compare.Op == token.EQL, compare != nil && compare.Op == token.NEQ
	ofError := (equal || unequal) && (isNilError(compare.X) || isNilError(compare.Y))

	for _, sign := range [...]struct {
		yes, no bool
		odds    uint64  // against that side, without samples
		doubt   float64 // what divides the odds that samples give it
	}{
		{doomed[yes.Index], doomed[no.Index], 1000, 2},
		{ofError && unequal, ofError && equal, 50, 2},
		{loops.leaves(b, yes), loops.leaves(b, no), 9, 9},
		{equal, unequal, 2, 2},
		{returns(yes), returns(no), 2, 2},
	} {
		switch rare := branchweight.Ratio(1, 1+sign.odds); {
		case sign.yes && !sign.no:
			return guess{rare, 1 / sign.doubt}
		case sign.no && !sign.yes:
			return guess{rare.Complement(), sign.doubt}
		}
	}
	return guess{branchweight.Ratio(1, 2), 1}
}

func last(b *ssa.BasicBlock) ssa.Instruction { return b.Instrs[len(b.Instrs)-1] }

func returns(b *ssa.BasicBlock) bool {
	_, ok := last(b).(*ssa.Return)
	return ok && len(b.Preds) == 1
}

func isNilError(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	return ok && c.Value == nil && types.Identical(c.Type(), types.Universe.Lookup("error").Type())
}

// doomedBlocks marks the blocks from which every path panics.
func doomedBlocks(fn *ssa.Function) []bool {
	doomed := make([]bool, len(fn.Blocks))
	var work []*ssa.BasicBlock
	for _, b := range fn.Blocks {
		if _, doomed[b.Index] = last(b).(*ssa.Panic); doomed[b.Index] {
			work = append(work, b)
		}
	}
	safe := func(b *ssa.BasicBlock) bool { return !doomed[b.Index] }
	for i := 0; i < len(work); i++ {
		for _, from := range work[i].Preds {
			if safe(from) && !slices.ContainsFunc(from.Succs, safe) {
				doomed[from.Index], work = true, append(work, from)
			}
		}
	}
	return doomed
}

// loops holds the natural loops, each known by its header.
type loops struct {
	inner []*ssa.BasicBlock // by block, its innermost loop
	outer []*ssa.BasicBlock // by header, the loop around it
}

func findLoops(fn *ssa.Function) loops {
	l := loops{make([]*ssa.BasicBlock, len(fn.Blocks)), make([]*ssa.BasicBlock, len(fn.Blocks))}
	// This order takes inner loops first.
	for _, header := range fn.DomPostorder() {
		work := slices.DeleteFunc(slices.Clone(header.Preds), func(b *ssa.BasicBlock) bool { return !header.Dominates(b) })
		if len(work) > 0 {
			l.inner[header.Index] = header
		}
		for i := 0; i < len(work); i++ {
			b := work[i]
			if l.inner[b.Index] == nil {
				l.inner[b.Index], work = header, append(work, b.Preds...)
				continue
			}
			for b = l.inner[b.Index]; l.outer[b.Index] != nil; {
				b = l.outer[b.Index]
			}
			if b != header {
				l.outer[b.Index], work = header, append(work, b.Preds...)
			}
		}
	}
	return l
}

// leaves reports whether an edge leaves the innermost loop that it starts in.
func (l loops) leaves(from, to *ssa.BasicBlock) bool {
	loop := l.inner[to.Index]
	for loop != nil && loop != l.inner[from.Index] {
		loop = l.outer[loop.Index]
	}
	return loop != l.inner[from.Index]
}
