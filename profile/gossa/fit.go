package gossa

import (
	"maps"
	"slices"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/internal/sat"
)

// Products here are converted to float64 before they are added, which keeps the
// compiler from fusing the two, so that results are the same on every machine.

// countScale is the count of a block that has one sample for each unit of cost.
const countScale = 5000

// fit replaces a static estimate with one from samples, if any lie on the function's code.
// It returns their flow, by block and successor.
func (e *Estimate) fit(graph *cfg.Graph, priors []prior, l layout, sampled lineSamples) ([][]uint64, error) {
	for offset, s := range sampled {
		if len(l[offset]) > 0 {
			e.Samples = sat.Add(e.Samples, sat.Add(s.own, sat.Add(s.inlined, s.called)))
		}
	}
	if e.Samples == 0 {
		return nil, nil
	}
	flow, err := graph.Infer(blockCounts(l, sampled, len(e.Counts)), nil)
	if err != nil {
		return nil, err
	}
	e.Static = false
	e.Counts = flow.Blocks
	for i := range e.Branches {
		b := &e.Branches[i]
		block := b.If.Block().Index
		if flow.Blocks[block] > 0 && !flow.Guessed[block] && !priors[i].exact {
			b.Then = priors[i].update(flow.Edges[block][0], flow.Edges[block][1])
			b.Static = false
		}
	}
	e.Frequencies, err = graph.Frequencies(e.weights())
	return flow.Edges, err
}

// update returns the probability of the first side, given the flow on both.
func (p prior) update(yes, no uint64) branchweight.Probability {
	all := float64(yes) + float64(no)
	forYes := float64(float64(yes) * p.lean)
	sampled := forYes / (forYes + float64(no))
	then := (float64(all*sampled) + float64(priorCount*p.then.Float64())) / (all + priorCount)
	return shortOfCertain(then)
}

// shortOfCertain keeps a probability from 0 and 1, as Branch.Then promises.
func shortOfCertain(p float64) branchweight.Probability {
	const least = 1e-6
	return branchweight.FromFloat64(min(max(p, least), 1-least))
}

// blockCounts divides the samples of each block by the cost of its code. Blocks that
// share a line share its samples by their costs.
func blockCounts(l layout, sampled lineSamples, numBlocks int) []cfg.Count {
	samples := make([]float64, numBlocks)
	costs := make([]float64, numBlocks)
	share := func(pieces []piece, total float64, cost func(piece) int) {
		lineCost := 0
		for _, p := range pieces {
			lineCost += cost(p)
		}
		for _, p := range pieces {
			costs[p.block] += float64(cost(p))
			samples[p.block] += total * float64(cost(p)) / float64(max(lineCost, 1))
		}
	}
	for _, offset := range slices.Sorted(maps.Keys(l)) {
		s := sampled[offset]
		pieces := l[offset]
		share(pieces, float64(s.own), func(p piece) int { return p.cost })
		if inCallees := float64(s.inlined) + float64(s.called); inCallees > 0 {
			share(pieces, inCallees, func(p piece) int { return calleeCost * p.calls })
		}
	}
	counts := make([]cfg.Count, len(costs))
	for b, cost := range costs {
		if cost > 0 {
			counts[b] = cfg.Count{Value: uint64(min(countScale*samples[b]/cost, 1<<62)), Known: true}
		}
	}
	return counts
}
