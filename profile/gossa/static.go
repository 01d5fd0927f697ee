package gossa

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
)

// A prior is what the code's shape says of a branch.
type prior struct {
	then  branchweight.Probability
	lean  float64 // multiplies the odds that samples give the first side
	exact bool    // the code settles it, so samples can only add noise
}

// A shape is what the priors need to know of a function.
type shape struct {
	loops  *cfg.LoopForest
	doomed []bool // by block
	exits  []int  // by header
}

func newShape(fn *ssa.Function, loops *cfg.LoopForest) *shape {
	s := &shape{loops: loops, doomed: doomedBlocks(fn)}
	s.exits = s.countExits(fn)
	return s
}

// priorOf tries each heuristic on an If. The first that holds of just one side decides.
func (s *shape) priorOf(test *ssa.If) prior {
	if then, ok := s.exactChance(test); ok {
		return prior{then: shortOfCertain(then), exact: true}
	}
	b := test.Block()
	yes := b.Succs[0]
	no := b.Succs[1]
	compare, _ := test.Cond.(*ssa.BinOp)
	equal := compare != nil && compare.Op == token.EQL
	unequal := compare != nil && compare.Op == token.NEQ
	ofError := (equal || unequal) && (isNilError(compare.X) || isNilError(compare.Y))

	for _, h := range [...]struct {
		heuristic
		yes, no bool // the sides that it finds rare
	}{
		{panicHeuristic, s.doomed[yes.Index], s.doomed[no.Index]},
		{errorHeuristic, ofError && unequal, ofError && equal},
		{loopHeuristic, leavesLoop(s.loops, b, yes), leavesLoop(s.loops, b, no)},
		{opcodeHeuristic, equal, unequal},
		{returnHeuristic, returns(yes), returns(no)},
	} {
		rare := branchweight.Ratio(1, 1+h.odds)
		switch {
		case h.yes && !h.no:
			return prior{then: rare, lean: 1 / h.discount}
		case h.no && !h.yes:
			return prior{then: rare.Complement(), lean: h.discount}
		}
	}
	return prior{then: branchweight.Ratio(1, 2), lean: 1}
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

// leavesLoop reports whether an edge leaves the innermost loop that it starts in.
func leavesLoop(loops *cfg.LoopForest, from, to *ssa.BasicBlock) bool {
	header := loops.Header(from.Index)
	return header >= 0 && !loops.Contains(header, to.Index)
}
