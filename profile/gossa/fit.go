package gossa

import (
	"maps"
	"math"
	"slices"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/internal/sat"
)

// Products here are converted to float64 before they are added, which keeps the
// compiler from fusing the two, so that results are the same on every machine.

const (
	// countScale is the count of a block that has one sample for each unit of cost.
	countScale = 5000
	// guessCount is how much the static estimate weighs against a block's count.
	guessCount = 250
	// noiseCount is the count that is taken to be as large as its own noise.
	noiseCount = 64

	// calleeCost is the cost taken for the body of any function that is called.
	// It is a poor guess, so a callee's samples weigh less than the caller's own.
	calleeCost   = 20
	calleeWeight = 0.5
)

// fit replaces a static estimate with one from samples, if any lie on the function's code.
func (e *Estimate) fit(graph *cfg.Graph, guesses []guess, l layout, sampled lineSamples) error {
	for offset, s := range sampled {
		if len(l[offset]) > 0 {
			e.Samples = sat.Add(e.Samples, sat.Add(s.own, sat.Add(s.inlined, s.called)))
		}
	}
	if e.Samples == 0 {
		return nil
	}
	flow, err := graph.Infer(blockCounts(l, sampled, e.Frequencies), nil)
	if err != nil {
		return err
	}
	e.Static = false
	e.Counts = flow.Blocks
	for i := range e.Branches {
		b := &e.Branches[i]
		block := b.If.Block().Index
		if flow.Blocks[block] > 0 && !flow.Guessed[block] {
			b.Then = guesses[i].update(flow.Edges[block][0], flow.Edges[block][1])
			b.Static = false
		}
	}
	e.Frequencies, err = graph.Frequencies(e.weights())
	return err
}

// update returns the probability of the first side, given the flow on both.
func (g guess) update(yes, no uint64) branchweight.Probability {
	const least = 1e-6 // samples never prove that a side cannot be taken
	all := float64(yes) + float64(no)
	guessed := g.then.Float64()
	// A side whose count is found by subtraction can come out as zero from noise alone.
	noise := math.Sqrt(noiseCount * all)
	forYes := float64((float64(yes) + float64(noise*guessed)) * g.lean)
	forNo := float64(no) + float64(noise*(1-guessed))
	p := (all*forYes/(forYes+forNo) + float64(guessCount*guessed)) / (all + guessCount)
	return branchweight.FromFloat64(min(max(p, least), 1-least))
}

// blockCounts divides the samples of each block by the cost of its code. Blocks
// that share a line share its samples as their static frequencies predict.
func blockCounts(l layout, sampled lineSamples, frequencies []float64) []cfg.Count {
	samples := make([]float64, len(frequencies))
	costs := make([]float64, len(frequencies))
	share := func(pieces []piece, total, weight float64, cost func(piece) float64) {
		var predicted float64
		for _, p := range pieces {
			predicted += float64(frequencies[p.block] * cost(p))
		}
		for _, p := range pieces {
			costs[p.block] += float64(weight * cost(p))
			// The test also keeps out what extreme frequencies make of the quotient.
			if part := frequencies[p.block] * cost(p) / predicted; part > 0 {
				samples[p.block] += float64(weight * total * part)
			}
		}
	}
	for _, offset := range slices.Sorted(maps.Keys(l)) {
		s := sampled[offset]
		pieces := l[offset]
		share(pieces, float64(s.own), 1, func(p piece) float64 { return p.cost })
		if inCallees := float64(s.inlined) + float64(s.called); inCallees > 0 {
			share(pieces, inCallees, calleeWeight, func(p piece) float64 { return float64(calleeCost * p.calls) })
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
