package gossa

import (
	"math"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

// markAmbiguous sets Ambiguous.
func (e *Estimate) markAmbiguous(fn *ssa.Function, loops *cfg.LoopForest, l layout, edges [][]uint64) {
	hidden := l.hiddenBlocks(len(fn.Blocks))
	own := l.blockCosts(len(fn.Blocks))
	costs := dominatedCosts(fn, own)
	for i := range e.Branches {
		b := &e.Branches[i]
		block := b.If.Block()
		switch {
		case b.Static:
		case !hasMeasurableSide(block, costs):
			b.Ambiguous = true
		case leavesLoop(loops, block, block.Succs[0]) != leavesLoop(loops, block, block.Succs[1]):
			b.Ambiguous = !showsTrips(b, loops, own, edges[block.Index])
		default:
			b.Ambiguous = sharesLine(block, hidden)
		}
	}
}

// showsTrips reports whether the samples bear out the estimate for an exit of a loop. The
// body shows how often it goes round, but only the code around it how often it ends.
func showsTrips(b *Branch, loops *cfg.LoopForest, costs []int, flow []uint64) bool {
	block := b.If.Block()
	exit := 1
	estimate := b.Then.Complement().Float64()
	if leavesLoop(loops, block, block.Succs[0]) {
		exit = 0
		estimate = b.Then.Float64()
	}
	around := costs[block.Succs[exit].Index]
	if before := block.Parent().Blocks[loops.Header(block.Index)].Idom(); before != nil {
		around += costs[before.Index]
		if before.Index == 0 {
			around -= prologueCost // an inlined copy has none
		}
	}
	if around < leastSideCost {
		return false
	}
	inside := max(costs[block.Index]+costs[block.Succs[1-exit].Index], 1)

	// The estimate must be near the samples' own figure, with one more on either side.
	isNear := func(ends, goesOn float64) bool { return math.Abs(estimate-ends/(ends+goesOn)) <= mostLoopDoubt }
	ends := float64(flow[exit])
	goesOn := float64(flow[1-exit])
	return isNear(ends+countScale/float64(around), goesOn) && isNear(ends, goesOn+countScale/float64(inside))
}

// hiddenBlocks marks the blocks that have code, but no line to themselves.
func (l layout) hiddenBlocks(numBlocks int) []bool {
	hidden := make([]bool, numBlocks)
	for _, pieces := range l {
		for _, p := range pieces {
			hidden[p.block] = true
		}
	}
	for _, pieces := range l {
		if len(pieces) == 1 {
			hidden[pieces[0].block] = false
		}
	}
	return hidden
}

// sharesLine reports whether a branch's count, or that of a side which only it leads
// to, is a part of a line's samples that nothing measures.
func sharesLine(b *ssa.BasicBlock, hidden []bool) bool {
	isLaterPart := strings.HasPrefix(b.Comment, "cond.") // of a condition with && or ||
	isHiddenSide := func(to *ssa.BasicBlock) bool { return hidden[to.Index] && len(to.Preds) == 1 }
	return isLaterPart && hidden[b.Index] || slices.ContainsFunc(b.Succs, isHiddenSide)
}

// blockCosts returns the cost of each block, with that of its callees.
func (l layout) blockCosts(numBlocks int) []int {
	costs := make([]int, numBlocks)
	for _, pieces := range l {
		for _, p := range pieces {
			costs[p.block] += p.cost + calleeCost*p.calls
		}
	}
	return costs
}

// dominatedCosts returns the cost of each block together with those that it dominates.
func dominatedCosts(fn *ssa.Function, own []int) []int {
	costs := slices.Clone(own)
	for _, b := range fn.DomPostorder() {
		if parent := b.Idom(); parent != nil {
			costs[parent.Index] += costs[b.Index]
		}
	}
	return costs
}

// hasMeasurableSide reports whether one side of a branch has enough code of its own. A
// sample lands some instructions after the one that took the time, so those of a short
// side say more about the code before it than about how often it runs.
func hasMeasurableSide(b *ssa.BasicBlock, costs []int) bool {
	return slices.ContainsFunc(b.Succs, func(side *ssa.BasicBlock) bool {
		// Where the sides join again, the code is neither's.
		isJoin := len(side.Preds) > 1 && !slices.Contains([]string{".then", ".else", ".body"}, path.Ext(side.Comment))
		return !isJoin && costs[side.Index] >= leastSideCost
	})
}
