package gossa

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

// markAmbiguous sets Ambiguous.
func (e *Estimate) markAmbiguous(fn *ssa.Function, loops *cfg.LoopForest, l layout) {
	hidden := l.hiddenBlocks(len(fn.Blocks))
	costs := l.dominatedCosts(fn)
	for i := range e.Branches {
		b := &e.Branches[i]
		block := b.If.Block()
		b.Ambiguous = !b.Static && (sharesLine(block, hidden, loops) || !hasMeasurableSide(block, costs))
	}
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
func sharesLine(b *ssa.BasicBlock, hidden []bool, loops *cfg.LoopForest) bool {
	if leavesLoop(loops, b, b.Succs[0]) != leavesLoop(loops, b, b.Succs[1]) {
		return false // a loop's other lines show its trips
	}
	isLaterPart := strings.HasPrefix(b.Comment, "cond.") // of a condition with && or ||
	isHiddenSide := func(to *ssa.BasicBlock) bool { return hidden[to.Index] && len(to.Preds) == 1 }
	return isLaterPart && hidden[b.Index] || slices.ContainsFunc(b.Succs, isHiddenSide)
}

// dominatedCosts returns the cost of each block together with those that it dominates.
func (l layout) dominatedCosts(fn *ssa.Function) []int {
	costs := make([]int, len(fn.Blocks))
	for _, pieces := range l {
		for _, p := range pieces {
			costs[p.block] += p.cost + calleeCost*p.calls
		}
	}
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
