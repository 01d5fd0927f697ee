package cfg

import "slices"

// Everything in this file decides where counters go, and plans are stored data, so
// none of it may be tuned: a better estimate needs a new option.

// An outline is what the estimates know of a graph's structure.
type outline struct {
	*Graph
	order  walk
	into   groups
	forest *LoopForest
}

func (g *Graph) outline() *outline {
	o := &outline{Graph: g, order: g.walk(), into: g.incoming()}
	o.forest = g.loops(o.order, o.into)
	return o
}

// defaultWeights returns a weight for each edge, on the one assumption that loops go
// round. On real programs, the other guesses of [Graph.StaticWeights] save no increments.
func (o *outline) defaultWeights() []uint64 {
	const (
		usual   = 1 << 20 // an edge that is said to be unlikely has 1
		leaving = usual / 16
	)
	weights := filled[uint64](len(o.target), usual)
	for e, from := range o.source {
		if loop := o.forest.Header(from); loop != none && !o.forest.Contains(loop, o.target[e]) {
			weights[e] = leaving
		}
	}
	return weights
}

// rates returns how often each block and edge is expected to run in a call, if a
// block takes its slots in proportion to the weights of their edges.
//
// This is the method of Wu and Larus, "Static Branch Frequency and Program Profile
// Analysis" (1994): each loop is solved for one trip, innermost first, and the chance
// of coming back to its header gives its trip count. That is exact if the graph is
// reducible. Elsewhere, flow is lost on the edges that close other cycles.
func (o *outline) rates(weights []uint64) (blocks, edges []rate) {
	chance := make([]rate, len(o.target))
	for _, b := range o.order.preorder {
		var total uint64
		for _, w := range weights[o.start[b]:o.start[b+1]] {
			total += w
		}
		for e := o.start[b]; e < o.start[b+1]; e++ {
			chance[e] = wholeRate(weights[e]).div(wholeRate(total))
		}
	}

	// The whole function is solved last, as a loop with the header n.
	n := o.NumBlocks()
	position := make([]int, n)
	loopAt := make([]int, len(o.order.forward))
	for i, b := range o.order.forward {
		position[b] = i
		loopAt[i] = o.forest.around[b]
		if loopAt[i] == none {
			loopAt[i] = n
		}
	}
	members := groupBy(n+1, loopAt)
	visits := newRelativeRates(n + 1)
	trips := filled(n, wholeRate(1))
	arriving := func(b int, counts func(from int) bool) (sum rate) {
		for _, e := range o.into.of(b) {
			if from := o.source[e]; o.order.reaches(from) && counts(from) {
				sum = sum.add(visits.of(from).mul(chance[e]))
			}
		}
		return sum
	}
	solve := func(header int) {
		for _, i := range members.of(header) {
			b := o.order.forward[i]
			entering := arriving(b, func(from int) bool { return position[from] < i })
			if b == 0 {
				entering = wholeRate(1)
			}
			visits.link(b, header, entering.mul(trips[b]))
		}
	}
	for _, b := range slices.Backward(o.order.forward) {
		if o.forest.isHeader[b] {
			solve(b)
			trips[b] = arriving(b, func(from int) bool { return o.forest.Contains(b, from) }).trips()
		}
	}
	solve(n)

	blocks = make([]rate, n)
	edges = chance
	for _, b := range o.order.forward {
		blocks[b] = visits.of(b)
		for e := o.start[b]; e < o.start[b+1]; e++ {
			edges[e] = blocks[b].mul(chance[e])
		}
	}
	return blocks, edges
}

// relativeRates is a forest in which a block knows how often it runs for each run of
// its parent. Paths are compressed, so an edge that leaves many loops costs no more
// than one that leaves one.
type relativeRates struct {
	parent []int // or none
	ratio  []rate
	path   []int
}

func newRelativeRates(blocks int) *relativeRates {
	return &relativeRates{parent: filled(blocks, none), ratio: filled(blocks, wholeRate(1))}
}

func (r *relativeRates) link(block, parent int, ratio rate) {
	r.parent[block] = parent
	r.ratio[block] = ratio
}

// of returns how often a block runs for each run of its root.
func (r *relativeRates) of(block int) rate {
	for b := block; r.parent[b] != none && r.parent[r.parent[b]] != none; b = r.parent[b] {
		r.path = append(r.path, b)
	}
	for len(r.path) > 0 {
		b := pop(&r.path)
		parent := r.parent[b]
		r.link(b, r.parent[parent], r.ratio[b].mul(r.ratio[parent]))
	}
	return r.ratio[block]
}
