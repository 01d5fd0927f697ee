package cfg

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
	"github.com/pgokit/pgokit/internal/solve/markov"
)

// EstimateFlow returns counts in proportion to the [Graph.Frequencies] of the weights, for a
// function that has nothing better: weights read from IR, say, or [Graph.StaticWeights].
// The counts add up, as those of any [Flow] do. They are those of about a billion calls,
// or of fewer if loops would make them too large, so they cannot be compared between functions.
// Every call has to end, so a loop that the weights never leave is left by one exit, once
// in 4096 times that it is passed.
//
// A branch that has no weights is [Flow.Guessed]. One that has a slot whose weight is above
// 0, but whose count rounds to 0, is [Flow.Open]. So [Graph.Layout] takes a block for cold
// only if weights of 0 say that it is.
//
// The error is that of [Graph.Frequencies]. So is the time, nearly, unless the counts span
// too much to be rounded; it is then that of [Graph.Infer].
func (g *Graph) EstimateFlow(weights [][]uint32) (*Flow, error) {
	chain, err := g.chain(weights)
	if err != nil {
		return nil, err
	}
	// Rounding every edge would not conserve flow. So only the edges that a plan counts are
	// rounded, which are the lightest, and the plan works out the others.
	plan, err := g.PlaceCounters(&PlaceOptions{Weights: weights})
	if err != nil {
		return nil, err
	}
	chain = plan.withLeaks(chain)
	visits, ok := chain.Visits()
	if !ok {
		return nil, ErrTooTangled
	}
	const (
		usualCalls = 1e9
		maxTotal   = 1 << 50 // which a float64 holds exactly, and Infer repairs quickly
	)
	calls := min(usualCalls, maxTotal/slices.Max(visits)/float64(len(visits)))
	values := make([]uint64, 0, len(plan.counted))
	for _, c := range plan.Counters() {
		count := calls * visits[c.Block]
		if c.Slot != none {
			count *= chain.Chance[chain.Start[c.Block]+c.Slot]
		}
		values = append(values, uint64(math.Round(count)))
	}
	flow, err := plan.Flow(values)
	if err != nil {
		return nil, err
	}
	flow.Adjusted = false
	for b, counts := range flow.Edges {
		if len(counts) < 2 {
			continue
		}
		flow.Guessed[b] = len(weights) == 0 || len(weights[b]) == 0 || slices.Max(weights[b]) == 0
		flow.Open[b] = flow.Guessed[b]
		for slot, count := range counts {
			if count == 0 && chain.Chance[chain.Start[b]+slot] > 0 {
				flow.Open[b] = true
			}
		}
	}
	return flow, nil
}

// leakChance gives a loop that is never left about as many trips as [Graph.Frequencies] does.
const leakChance = 1.0 / markov.EndlessTrips

// withLeaks returns the graph's chain, changed so that every walk ends, and does so where
// the plan expects. An end that has slots gets one more, which leads to a state past the blocks.
func (p *Plan) withLeaks(chain markov.Chain) markov.Chain {
	g := p.graph
	exits := p.forcedExits(chain.Chance)
	moves := len(chain.To) + len(p.ends)
	leaky := markov.Chain{
		Start:  make([]int, 1, len(chain.Start)+1),
		To:     make([]int, 0, moves),
		Chance: make([]float64, 0, moves),
	}
	for b := range g.NumBlocks() {
		_, isEnd := slices.BinarySearch(p.ends, b)
		endsInLoop := isEnd && g.NumSlots(b) > 0
		for e := range g.edgesFrom(b) {
			chance := chain.Chance[e]
			if e == exits[b] {
				chance = leakChance
			} else if endsInLoop || exits[b] != none {
				chance *= 1 - leakChance
			}
			leaky.To = append(leaky.To, g.target[e])
			leaky.Chance = append(leaky.Chance, chance)
		}
		if endsInLoop {
			leaky.To = append(leaky.To, g.NumBlocks())
			leaky.Chance = append(leaky.Chance, leakChance)
		}
		leaky.Start = append(leaky.Start, len(leaky.To))
	}
	leaky.Start = append(leaky.Start, len(leaky.To))
	return leaky
}

// forcedExits returns, by block, none or an edge of chance 0 that calls need in order to end.
// It searches back from the ends, and crosses such an edge only when no other is left.
func (p *Plan) forcedExits(chances []float64) []int {
	g := p.graph
	into := g.incoming()
	exits := dense.Filled(g.NumBlocks(), none)
	canEnd := make([]bool, g.NumBlocks())
	var barred []int // edges of chance 0 into blocks that can end
	searchFrom := func(first int) {
		canEnd[first] = true
		for pending := []int{first}; len(pending) > 0; pending = pending[1:] {
			for _, e := range into.Of(pending[0]) {
				if from := g.source[e]; chances[e] == 0 {
					barred = append(barred, e)
				} else if !canEnd[from] {
					canEnd[from] = true
					pending = append(pending, from)
				}
			}
		}
	}
	for _, b := range p.ends {
		searchFrom(b)
	}
	for ; len(barred) > 0; barred = barred[1:] {
		if from := g.source[barred[0]]; !canEnd[from] {
			exits[from] = barred[0]
			searchFrom(from)
		}
	}
	return exits
}
