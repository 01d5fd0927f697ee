package gossa

import (
	"math"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

// Blocks that share a line share its samples as the static estimate predicts, so
// a fit can merely echo that estimate. To find out, the fit is repeated under two
// opposite estimates, and a branch that follows them is ambiguous.
const (
	// trialOdds is how strongly each trial favours one side.
	trialOdds = 99
	// ambiguousSpread is how far apart the trials may put a probability. Sampling
	// alone leaves errors of about this size.
	ambiguousSpread = 0.2
)

// markAmbiguous sets Ambiguous. static is the weights of the static estimate.
func (e *Estimate) markAmbiguous(
	graph *cfg.Graph, static [][]uint32, loops loops, l layout, sampled lineSamples,
) error {
	hidden := l.hiddenBlocks(len(static))
	toward := slices.Clone(static)
	away := slices.Clone(static)
	anyHidden := false
	for _, b := range e.Branches {
		block := b.If.Block()
		side := hiddenSide(block, hidden, loops)
		if side < 0 {
			continue
		}
		anyHidden = true
		toward[block.Index] = favouring(side)
		away[block.Index] = favouring(1 - side)
	}
	if !anyHidden {
		return nil
	}

	var trials [2]*cfg.Flow
	for i, weights := range [...][][]uint32{toward, away} {
		frequencies, err := graph.Frequencies(weights)
		if err != nil {
			return err
		}
		trials[i], err = graph.Infer(blockCounts(l, sampled, frequencies), nil)
		if err != nil {
			return err
		}
	}
	for i := range e.Branches {
		b := &e.Branches[i]
		block := b.If.Block().Index
		first, firstRuns := thenShare(trials[0], block)
		second, secondRuns := thenShare(trials[1], block)
		b.Ambiguous = !b.Static && (!firstRuns || !secondRuns || math.Abs(first-second) > ambiguousSpread)
	}
	e.spreadAmbiguity(hidden)
	return nil
}

// spreadAmbiguity marks the rest of a long condition. Two trials do not try each
// of its parts both ways, but how often a hidden part runs is itself a guess.
func (e *Estimate) spreadAmbiguity(hidden []bool) {
	byBlock := make([]*Branch, len(hidden))
	var marked []*Branch
	for i := range e.Branches {
		b := &e.Branches[i]
		byBlock[b.If.Block().Index] = b
		if b.Ambiguous {
			marked = append(marked, b)
		}
	}
	for i := 0; i < len(marked); i++ {
		for _, to := range marked[i].If.Block().Succs {
			next := byBlock[to.Index]
			isPart := next != nil && hidden[to.Index] && strings.HasPrefix(to.Comment, "cond.")
			if isPart && !next.Static && !next.Ambiguous {
				next.Ambiguous = true
				marked = append(marked, next)
			}
		}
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

// hiddenSide returns the successor that is hidden and that only this block leads
// to, or -1. The test of a loop has none: the loop's other lines show its trips.
func hiddenSide(b *ssa.BasicBlock, hidden []bool, loops loops) int {
	if loops.leaves(b, b.Succs[0]) != loops.leaves(b, b.Succs[1]) {
		return -1
	}
	return slices.IndexFunc(b.Succs, func(to *ssa.BasicBlock) bool { return hidden[to.Index] && len(to.Preds) == 1 })
}

func favouring(side int) []uint32 {
	weights := []uint32{1, 1}
	weights[side] = trialOdds
	return weights
}

// thenShare returns the part of a block's flow that takes its first successor.
func thenShare(flow *cfg.Flow, block int) (share float64, runs bool) {
	if flow.Blocks[block] == 0 {
		return 0, false
	}
	return float64(flow.Edges[block][0]) / float64(flow.Blocks[block]), true
}
