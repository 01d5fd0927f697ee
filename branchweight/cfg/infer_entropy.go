package cfg

import (
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

const (
	// fittingRounds bounds the effort of evenFlows, whose result is only a preference.
	fittingRounds = 24
	// openTrips is how often a walk is followed round a loop that holds no fixed
	// block. Even odds give a plain loop 2 trips, but one with 60 ways back to its
	// head 2^60, which the samples would hardly have missed.
	openTrips = 4
	// maxFactor keeps the product of two factors finite.
	maxFactor = 0x1p400
)

// evenFlows returns, for each edge, about the flow of greatest entropy that has the
// same totals into and out of each fixed block as the given one. No edge gets more
// than openTrips times what leaves the fixed blocks.
//
// Think of flow as walks that start at a fixed block, take every slot alike, and
// stop at the next fixed block. Each fixed block has one factor for the walks that
// start there and one for those that stop there. Iterative proportional fitting
// adjusts the two kinds in turn, until the totals are met.
func evenFlows(g *Graph, fixed []bool, flows []float64) []float64 {
	n := g.NumBlocks()
	inflow := make([]float64, n)
	outflow := make([]float64, n)
	for e, flow := range flows {
		inflow[g.target[e]] += flow
		outflow[g.source[e]] += flow
	}
	w := newWalks(g, fixed)
	for round := range fittingRounds {
		if round > 0 {
			w.sumBehind()
			for _, b := range w.fixed {
				w.after[b] = factor(inflow[b], w.behind(b))
			}
		}
		w.sumAhead()
		for _, b := range w.fixed {
			w.before[b] = factor(outflow[b], w.ahead(b))
		}
	}
	return w.follow(outflow)
}

// factor returns a / b, where that is of use.
func factor(a, b float64) float64 {
	if a == 0 {
		return 0
	}
	return min(a/b, maxFactor)
}

// walks holds the weights of all walks between fixed blocks.
type walks struct {
	*Graph
	into  dense.Groups
	fixed []int
	// free lists the other blocks, so that only an edge that closes a loop of free
	// blocks leads back. One pass over them follows each walk up to such an edge.
	free   []int
	passes int
	// For a fixed block these are its two factors. For a free one they are the weights
	// of the walks that reach one of its slots, and of those that go on from its top.
	before, after []float64
}

func newWalks(g *Graph, fixed []bool) *walks {
	n := g.NumBlocks()
	w := &walks{Graph: g, into: dense.GroupBy(g.NumBlocks(), g.target), passes: 1, before: make([]float64, n), after: dense.Filled(n, 1.0)}

	// Search a copy in which a new entry leads to every block, and walks stop at fixed ones.
	cut := emptyGraph(n+1, n+len(g.target))
	targets := make([]int, n)
	for b := range targets {
		targets[b] = b + 1
	}
	cut.addBlock(targets...)
	for b := range n {
		targets = targets[:0]
		for _, to := range g.successors(b) {
			if !fixed[b] {
				targets = append(targets, to+1)
			}
		}
		cut.addBlock(targets...)
	}
	listed := make([]bool, n)
	for _, node := range cut.walk().forward[1:] {
		b := node - 1
		if fixed[b] {
			w.fixed = append(w.fixed, b)
			continue
		}
		w.free = append(w.free, b)
		listed[b] = true
		if slices.ContainsFunc(g.successors(b), func(to int) bool { return listed[to] }) {
			w.passes = openTrips
		}
	}
	return w
}

func (w *walks) behind(b int) (sum float64) {
	for _, e := range w.into.Of(b) {
		sum += w.before[w.source[e]]
	}
	return sum
}

func (w *walks) ahead(b int) (sum float64) {
	for _, to := range w.successors(b) {
		sum += w.after[to]
	}
	return sum
}

// sumBehind sets before for the free blocks. Like sumAhead it starts from nothing:
// weights left from older factors would make the fitting swing ever wider.
func (w *walks) sumBehind() {
	for _, b := range w.free {
		w.before[b] = 0
	}
	for range w.passes {
		for _, b := range w.free {
			w.before[b] = factor(w.behind(b), float64(w.NumSlots(b)))
		}
	}
}

// sumAhead sets after for the free blocks.
func (w *walks) sumAhead() {
	for _, b := range w.free {
		w.after[b] = 0
	}
	for range w.passes {
		for _, b := range slices.Backward(w.free) {
			w.after[b] = factor(w.ahead(b), float64(w.NumSlots(b)))
		}
	}
}

// follow sends out each fixed block's flow, and returns how much crosses each edge.
// Flow is only ever divided, so it stays modest whether or not the factors fit.
func (w *walks) follow(outflow []float64) []float64 {
	flows := make([]float64, len(w.target))
	waiting := make([]float64, w.NumBlocks())
	send := func(b int, amount float64) {
		total := w.ahead(b)
		if total == 0 {
			return
		}
		for e := range w.edgesFrom(b) {
			share := float64(amount * (w.after[w.target[e]] / total))
			flows[e] += share
			waiting[w.target[e]] += share
		}
	}
	for _, b := range w.fixed {
		send(b, outflow[b])
	}
	for range w.passes {
		for _, b := range w.free {
			amount := waiting[b]
			waiting[b] = 0
			send(b, amount)
		}
	}
	return flows
}
