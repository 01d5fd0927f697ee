package cfg

import (
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

// Everything in this file decides where counters go, and plans are stored data, so
// none of it may be tuned: a better estimate needs a new option. Even the order of the
// calls of [relativeRates.of] matters, since it decides the rounding.

// An outline is what the estimates know of a graph's structure.
type outline struct {
	*Graph
	order  walk
	into   dense.Groups
	forest *LoopForest
}

func (g *Graph) outline() outline {
	o := outline{Graph: g, order: g.walk(), into: g.incoming()}
	o.forest = g.loops(o.order, o.into)
	return o
}

// setDefaultWeights weighs each edge, on the one assumption that loops go round. On real
// programs, the other guesses of [Graph.StaticWeights] save no increments.
func (o *outline) setDefaultWeights(weights []int64) {
	const (
		usual   = 1 << 20 // an edge that is said to be unlikely has 1
		leaving = usual / 16
	)
	for e, from := range o.source {
		weights[e] = usual
		if loop := o.forest.Header(from); loop != none && !o.forest.Contains(loop, o.target[e]) {
			weights[e] = leaving
		}
	}
}

// An estimator works out how often each block and edge is expected to run in a call, if a
// block takes its slots in proportion to the weights of their edges.
//
// This is the method of Wu and Larus, "Static Branch Frequency and Program Profile
// Analysis" (1994): each loop is solved for one trip, innermost first, and the chance
// of coming back to its header gives its trip count. That is exact if the graph is
// reducible. Elsewhere, flow is lost on the edges that close other cycles.
type estimator struct {
	*outline
	// byEdge has each edge's weight and byBlock the total of each block's, until rank
	// overwrites them.
	byEdge, byBlock []int64
	visits          relativeRates
}

// rank turns the weight of each edge into the [rate.rank] of how often it runs, and gives
// that of each block. It skips unreachable blocks.
func (o *outline) rank(byEdge, byBlock []int64) {
	for e, from := range o.source {
		byBlock[from] += byEdge[e]
	}
	n := o.NumBlocks()
	s := estimator{outline: o, byEdge: byEdge, byBlock: byBlock, visits: newRelativeRates(n + 1)}
	for _, header := range slices.Backward(o.order.forward) {
		if o.forest.isHeader(header) {
			s.solve(header, o.forest.body(header)[1:])
			again := s.arriving(header, func(from int) bool { return o.forest.Contains(header, from) })
			s.visits.ratio[header] = again.trips()
		}
	}
	// The whole function is solved last, as a loop with the header n.
	s.solve(n, o.forest.nested)

	for _, b := range o.order.forward {
		visits := s.visits.of(b)
		for e := o.start[b]; e < o.start[b+1]; e++ {
			byEdge[e] = s.share(visits, e).rank()
		}
		byBlock[b] = visits.rank()
	}
}

// solve links to a header each block of its body that is in no inner loop, or heads one.
func (s *estimator) solve(header int, body []int32) {
	for i := 0; i < len(body); {
		b := int(body[i])
		visits := s.arriving(b, func(from int) bool { return s.order.position[from] < s.order.position[b] })
		if b == 0 {
			visits = wholeRate(1)
		}
		if s.forest.isHeader(b) {
			visits = visits.mul(s.visits.ratio[b])
		}
		s.visits.link(b, header, visits)
		i += max(len(s.forest.body(b)), 1)
	}
}

// arriving returns how often a block is entered from those that count.
func (s *estimator) arriving(block int, counts func(from int) bool) (sum rate) {
	for _, e := range s.into.Of(block) {
		if from := s.source[e]; s.order.reaches(from) && counts(from) {
			sum = sum.add(s.share(s.visits.of(from), e))
		}
	}
	return sum
}

// share returns the part of its block's visits that takes an edge.
func (s *estimator) share(visits rate, e int) rate {
	weight, total := s.byEdge[e], s.byBlock[s.source[e]]
	if weight == total {
		return visits
	}
	return visits.mul(wholeRate(uint64(weight)).div(wholeRate(uint64(total))))
}

// relativeRates is a forest in which a block knows how often it runs for each run of
// its parent. Paths are compressed, so an edge that leaves many loops costs no more
// than one that leaves one.
type relativeRates struct {
	parent []int32 // or none
	ratio  []rate  // for a header that has no parent yet, its trips
	path   []int32
}

func newRelativeRates(blocks int) relativeRates {
	return relativeRates{parent: dense.Filled[int32](blocks, none), ratio: make([]rate, blocks)}
}

func (r *relativeRates) link(block, parent int, ratio rate) {
	r.parent[block] = int32(parent)
	r.ratio[block] = ratio
}

// of returns how often a block runs for each run of its root.
func (r *relativeRates) of(block int) rate {
	if r.parent[block] == none {
		return wholeRate(1)
	}
	for b := int32(block); r.parent[r.parent[b]] != none; b = r.parent[b] {
		r.path = append(r.path, b)
	}
	for len(r.path) > 0 {
		b := dense.Pop(&r.path)
		parent := r.parent[b]
		r.link(int(b), int(r.parent[parent]), r.ratio[b].mul(r.ratio[parent]))
	}
	return r.ratio[block]
}
