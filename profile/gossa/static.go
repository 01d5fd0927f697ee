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

// A sign is a reason to think one side of a branch rare.
type sign struct {
	yes, no bool    // the sides that it holds of
	odds    uint64  // against such a side, without samples
	doubt   float64 // what divides the odds that samples give it
}

// guessAt looks for signs that one side of a block's If is rare. The first sign
// that holds of just one side decides.
func guessAt(test *ssa.If, doomed []bool, loops loops) guess {
	b := test.Block()
	yes := b.Succs[0]
	no := b.Succs[1]
	compare, _ := test.Cond.(*ssa.BinOp)
	equal := compare != nil && compare.Op == token.EQL
	unequal := compare != nil && compare.Op == token.NEQ
	ofError := (equal || unequal) && (isNilError(compare.X) || isNilError(compare.Y))

	signs := [...]sign{
		{yes: doomed[yes.Index], no: doomed[no.Index], odds: 1000, doubt: 2},
		{yes: ofError && unequal, no: ofError && equal, odds: 50, doubt: 2},
		{yes: loops.leaves(b, yes), no: loops.leaves(b, no), odds: 9, doubt: 9},
		{yes: equal, no: unequal, odds: 2, doubt: 2},
		{yes: returns(yes), no: returns(no), odds: 2, doubt: 2},
	}
	for _, s := range signs {
		rare := branchweight.Ratio(1, 1+s.odds)
		switch {
		case s.yes && !s.no:
			return guess{then: rare, lean: 1 / s.doubt}
		case s.no && !s.yes:
			return guess{then: rare.Complement(), lean: s.doubt}
		}
	}
	return guess{then: branchweight.Ratio(1, 2), lean: 1}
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
		if _, panics := last(b).(*ssa.Panic); panics {
			doomed[b.Index] = true
			work = append(work, b)
		}
	}
	safe := func(b *ssa.BasicBlock) bool { return !doomed[b.Index] }
	// work holds the doomed blocks. Those from i on have yet to pass it to their predecessors.
	for i := 0; i < len(work); i++ {
		for _, from := range work[i].Preds {
			if safe(from) && !slices.ContainsFunc(from.Succs, safe) {
				doomed[from.Index] = true
				work = append(work, from)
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
	l := loops{
		inner: make([]*ssa.BasicBlock, len(fn.Blocks)),
		outer: make([]*ssa.BasicBlock, len(fn.Blocks)),
	}
	// This order takes inner loops first.
	for _, header := range fn.DomPostorder() {
		l.add(header)
	}
	return l
}

// add records the loop that a block heads, if there is one, by walking back from
// its latches. The loops inside it must have been added.
func (l loops) add(header *ssa.BasicBlock) {
	var work []*ssa.BasicBlock
	for _, from := range header.Preds {
		if header.Dominates(from) {
			work = append(work, from)
		}
	}
	if len(work) > 0 {
		l.inner[header.Index] = header
	}
	for i := 0; i < len(work); i++ {
		b := work[i]
		if l.inner[b.Index] == nil {
			l.inner[b.Index] = header
			work = append(work, b.Preds...)
			continue
		}
		// An inner loop is taken in whole, and the walk goes on from its header.
		if nested := l.outermost(b); nested != header {
			l.outer[nested.Index] = header
			work = append(work, nested.Preds...)
		}
	}
}

// outermost returns the largest loop so far around a block that is in one.
func (l loops) outermost(b *ssa.BasicBlock) *ssa.BasicBlock {
	loop := l.inner[b.Index]
	for l.outer[loop.Index] != nil {
		loop = l.outer[loop.Index]
	}
	return loop
}

// leaves reports whether an edge leaves the innermost loop that it starts in.
func (l loops) leaves(from, to *ssa.BasicBlock) bool {
	loop := l.inner[to.Index]
	for loop != nil && loop != l.inner[from.Index] {
		loop = l.outer[loop.Index]
	}
	return loop != l.inner[from.Index]
}
