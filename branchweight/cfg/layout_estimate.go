package cfg

import (
	"math"
	"slices"
)

// EstimateFlow returns counts in proportion to the [Graph.Frequencies] of the weights, for a
// function that has nothing better: weights read from IR, say, or [Graph.StaticWeights].
// The counts add up, as those of any [Flow] do. They are those of about a billion calls,
// or of fewer if loops would make them too large, so they cannot be compared between functions.
//
// A branch that has no weights is [Flow.Guessed]. One that has a slot whose weight is above
// 0, but whose count rounds to 0, is [Flow.Open]. So [Graph.Layout] takes a block for cold
// only if weights of 0 say that it is.
//
// The error is that of [Graph.Frequencies]. So is the time, nearly, unless the counts span
// too much to be rounded; it is then that of [Graph.Infer].
func (g *Graph) EstimateFlow(weights [][]uint32) (*Flow, error) {
	visits, err := g.Frequencies(weights)
	if err != nil {
		return nil, err
	}
	// Rounding every edge would not conserve flow. So only the edges that a plan counts are
	// rounded, which are the lightest, and the plan works out the others.
	plan, err := g.PlaceCounters(&PlaceOptions{Weights: weights})
	if err != nil {
		return nil, err
	}
	const (
		usualCalls = 1e9
		maxTotal   = 1 << 50 // which a float64 holds exactly, and Infer repairs quickly
	)
	calls := min(usualCalls, maxTotal/slices.Max(visits)/float64(len(visits)))
	chain, err := g.chain(weights)
	if err != nil {
		return nil, err
	}
	values := make([]uint64, 0, len(plan.counted))
	for _, c := range plan.Counters() {
		count := calls * visits[c.Block]
		if c.Slot != none {
			count *= chain.Chance[g.start[c.Block]+c.Slot]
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
			if count == 0 && chain.Chance[g.start[b]+slot] > 0 {
				flow.Open[b] = true
			}
		}
	}
	return flow, nil
}
