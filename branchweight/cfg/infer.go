package cfg

import (
	"cmp"
	"math"
	"slices"
)

// A Count is what samples say of how often a block ran. The zero Count is unknown,
// which differs from a known count of 0.
type Count struct {
	Value uint64
	Known bool
	// Confidence multiplies the cost of disagreeing with a known count. Zero means 1.
	// A count at 0.01 gives way to the others, yet decides what they leave open. One
	// at 3 weighs as much as three observations. It must be finite and not negative.
	Confidence float64
}

func (c Count) confidence() float64 { return cmp.Or(c.Confidence, 1) }

// InferOptions adjusts [Graph.Infer]. A nil pointer means the defaults.
type InferOptions struct {
	// Unlikely lists edges that are rarely taken, such as those that unwind. They
	// carry flow only where samples call for it: each unit costs as much as one
	// in a block sampled at 0. That cost is waived where there is no other way:
	// to a block that has samples, or for a call to end.
	Unlikely []Edge
}

// A Flow is a count for every block and edge.
//
// A block's count is the sum of the edges into it, plus Calls for the entry. It is
// also the sum of the edges out of it, except where calls end: in a block without
// successors, and, in a loop that cannot be left, in a block that leads back to
// the loop's head. In the flow of a [Plan], they end where the plan says. Edges with
// counts lead from the entry to every block with one.
type Flow struct {
	Calls  uint64
	Blocks []uint64
	Edges  [][]uint64 // by block and slot
	// Guessed is set for a branch whose split is no better than a guess, and should
	// not become weights. Either its paths all meet again before any of them passes
	// a known count, or it lies on a loop that can go round without passing one. In
	// the second case a switch is spared if the counts of two of its slots are certain.
	Guessed []bool
	// Open is set for every branch whose split the known counts do not determine:
	// another split would explain them as well. That includes the guessed ones. The
	// counts still bound the rest, often closely, so their splits beat having none.
	// Slots with one target count as one.
	Open []bool
	// Adjusted is set by [Plan.Flow] if the counters did not add up, so that the flow
	// is the nearest one that does.
	Adjusted bool
}

// Infer returns the flow that best explains one sampled count per block.
//
// Samples are taken to arrive at random, so a count c has Poisson noise of about
// √c. Infer finds the integer flow of greatest likelihood: raising a known block
// from k to k+1 costs 1 - c/(k+½), times the count's confidence, and the total cost
// is the least possible. Near c that prices a change d at d²/2c, so large counts give
// way before small ones; yet one count that is far too low cannot drag the rest down
// with it. Counts that already conserve flow come back unchanged.
//
// Unknown blocks cost nothing, and flow that the counts leave open is spread about
// evenly over the slots. A loop whose count is open goes round only a few times for
// each that it is entered. Unreachable blocks get 0. Counts may take any uint64
// value, and the result is the same on every machine.
//
// Connection comes before cost. If the cheapest flow circles in a sampled loop that
// nothing enters, and a short search finds no other as cheap, a way in is chosen and
// made to carry at least 1.
//
// Time grows about linearly with structured code, and at worst quadratically where
// thousands of blocks jump about without structure.
//
// The error, if counts or options do not fit the graph, is a [*GraphError].
func (g *Graph) Infer(counts []Count, opts *InferOptions) (*Flow, error) {
	in, err := newInference(g, counts, opts)
	if err != nil {
		return nil, err
	}
	return in.result(in.solve()), nil
}

func newInference(g *Graph, counts []Count, opts *InferOptions) (*inference, error) {
	if len(counts) != g.NumBlocks() || len(counts) == 0 {
		return nil, graphErrorf(none, "counts for %d blocks, but the graph has %d", len(counts), g.NumBlocks())
	}
	for b, c := range counts {
		if !(c.Confidence >= 0) || math.IsInf(c.Confidence, 1) {
			return nil, graphErrorf(b, "the confidence is %v, but must be finite and not negative", c.Confidence)
		}
	}
	in := &inference{Graph: g, counts: counts, order: g.walk(), into: g.incoming()}
	in.unlikely = make([]bool, len(g.target))
	if opts != nil {
		for _, edge := range opts.Unlikely {
			e, err := g.edge(edge)
			if err != nil {
				return nil, err
			}
			in.unlikely[e] = true
		}
	}
	in.findEnds()
	if slices.Contains(in.unlikely, true) {
		in.waiveUnlikely()
	}
	return in, nil
}

// solve returns the arcs, and the final flow on each.
func (in *inference) solve() ([]arc, []uint64) {
	fit := newNetwork(in.outside()+1, in.makeArcs())
	fit.minimize()
	return fit.arcs, in.connectedFlows(fit)
}

// An inference states the problem as a circulation. Its arcs are, in order, the
// blocks, the calls, the places where a call can end, and some of the edges.
type inference struct {
	*Graph
	counts   []Count
	order    walk
	into     groups
	unlikely []bool // by edge
	ends     []int  // the blocks in which a call can end
	arcOf    []int  // by edge, the arc that has its flow
}

// Each block has a node at its top and one at its bottom.
func top(block int) int    { return 2 * block }
func bottom(block int) int { return 2*block + 1 }

// outside is the node that calls come from and return to.
func (in *inference) outside() int { return 2 * in.NumBlocks() }

func (in *inference) callsArc() int    { return in.NumBlocks() }
func (in *inference) endArc(i int) int { return in.callsArc() + 1 + i }

func (in *inference) findEnds() {
	regions, _ := in.regions(in.order, in.into)
	for _, r := range regions {
		for _, b := range r.blocks {
			if in.NumSlots(b) == 0 || r.endless && slices.Contains(in.successors(b), r.blocks[0]) {
				in.ends = append(in.ends, b)
			}
		}
	}
}

func (in *inference) canEnd() []bool {
	marked := make([]bool, in.NumBlocks())
	for _, b := range in.ends {
		marked[b] = true
	}
	return marked
}

// reachedBy marks the blocks that the entry leads to by the edges that pass a test.
func (in *inference) reachedBy(passes func(edge int) bool) []bool {
	reached := make([]bool, in.NumBlocks())
	reached[0] = true
	spread(reached, func(b int, visit func(int)) {
		for e := in.start[b]; e < in.start[b+1]; e++ {
			if passes(e) {
				visit(in.target[e])
			}
		}
	})
	return reached
}

// waiveUnlikely clears the mark of the edges that flow cannot avoid.
func (in *inference) waiveUnlikely() {
	canEnd := in.canEnd()
	spread(canEnd, func(b int, visit func(int)) {
		for _, e := range in.into.of(b) {
			if !in.unlikely[e] {
				visit(in.source[e])
			}
		}
	})
	for e, from := range in.source {
		in.unlikely[e] = in.unlikely[e] && canEnd[from]
	}
	ordinary := in.reachedBy(func(e int) bool { return !in.unlikely[e] })
	needed := make([]bool, in.NumBlocks())
	for b, c := range in.counts {
		needed[b] = !ordinary[b] && c.Known && c.Value > 0
	}
	spread(needed, func(b int, visit func(int)) {
		for _, e := range in.into.of(b) {
			in.unlikely[e] = false
			if from := in.source[e]; !ordinary[from] {
				visit(from)
			}
		}
	})
}

// makeArcs returns the network without flow. The arcs of unreachable blocks are
// free loops, which never get any.
//
// Most edges are the only way out of a block, or into one. Such an edge needs no
// arc: its two nodes become one, and its flow is the block's.
func (in *inference) makeArcs() []arc {
	arcs := make([]arc, in.NumBlocks(), 2*in.NumBlocks())
	arcs = append(arcs, arc{from: in.outside(), to: top(0)})
	for _, b := range in.ends {
		arcs = append(arcs, arc{from: bottom(b), to: in.outside()})
	}
	canEnd, merged := in.canEnd(), filled(in.outside()+1, none)
	in.arcOf = slices.Clone(in.source)
	// Only ratios matter, and with weights up to 1 no price leaves its range.
	heaviest := 1.0
	for _, c := range in.counts {
		if c.Known {
			heaviest = max(heaviest, c.Confidence)
		}
	}
	for _, b := range in.order.preorder {
		c := in.counts[b]
		arcs[b] = arc{from: top(b), to: bottom(b), target: c.Value, priced: c.Known, weight: c.confidence() / heaviest}
		for e := in.start[b]; e < in.start[b+1]; e++ {
			switch to := in.target[e]; {
			case !in.unlikely[e] && in.NumSlots(b) == 1 && !canEnd[b]:
				merged[bottom(b)] = top(to)
			case !in.unlikely[e] && len(in.into.of(to)) == 1 && to != 0:
				merged[top(to)], in.arcOf[e] = bottom(b), to
			default:
				in.arcOf[e] = len(arcs)
				arcs = append(arcs, arc{from: bottom(b), to: top(to), priced: in.unlikely[e], weight: 1 / heaviest})
			}
		}
	}
	for i := range arcs {
		for _, node := range [...]*int{&arcs[i].from, &arcs[i].to} {
			if merged[*node] != none {
				*node = merged[*node]
			}
		}
	}
	return arcs
}

// result leaves out flow that still circles on its own, which is conserved without it.
func (in *inference) result(arcs []arc, flows []uint64) *Flow {
	n, connected, edges := in.NumBlocks(), in.connected(flows), make([]uint64, len(in.target))
	f := &Flow{Calls: flows[in.callsArc()], Blocks: make([]uint64, n), Edges: make([][]uint64, n)}
	f.Guessed, f.Open = in.doubts(arcs, flows)
	for b := range n {
		f.Edges[b] = slices.Clip(edges[in.start[b]:in.start[b+1]])
		if connected[b] {
			f.Blocks[b] = flows[b]
			for slot := range f.Edges[b] {
				f.Edges[b][slot] = flows[in.arcOf[in.start[b]+slot]]
			}
		}
	}
	return f
}
