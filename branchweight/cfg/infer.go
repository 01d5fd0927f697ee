package cfg

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
	"github.com/pgokit/pgokit/internal/solve/mincost"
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
// Where thousands of blocks jump about without structure, as in a generated automaton,
// counts that do not add up get a flow that is only near the best. Its cost, counted from
// that of changing no count, exceeds the least by at most 2%, plus the cost of changing every
// count by 1 and 0.5%. What is left open is spread more roughly there.
//
// Time grows about linearly with structured code, wide switches and automata, however noisy
// the counts. It is quadratic at worst, as for an automaton whose counts add up to 2⁵².
//
// The error, if counts or options do not fit the graph, is a [*GraphError].
func (g *Graph) Infer(counts []Count, opts *InferOptions) (*Flow, error) {
	in, err := newInference(g, counts, opts)
	if err != nil {
		return nil, err
	}
	return in.result(in.solve()), nil
}

// An inference is one call of Infer. The overview in infer_method.go explains its steps.
type inference struct {
	*Graph
	counts   []Count
	order    walk
	into     dense.Groups
	unlikely []bool // by edge
	ends     []int  // the blocks in which a call can end
	canEnd   []bool // by block, whether it is among them
	arcOf    []int  // by edge, the arc that has its flow
	open     openArcs

	largeCore int             // mincost.LargeCore, except in tests
	outcome   mincost.Outcome // of the last fit
	// tight is set if an approximate flow is evened out only locally, since few others would do.
	tight bool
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
	in := &inference{Graph: g, counts: counts, order: g.walk(), into: g.incoming(), largeCore: mincost.LargeCore}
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
func (in *inference) solve() ([]mincost.Arc, []uint64) {
	arcs := in.makeArcs()
	in.open = findOpenArcs(in.outside()+1, arcs)
	in.fit(arcs)
	return arcs, in.connectedFlows(arcs)
}

// fit gives the arcs the cheapest flow.
func (in *inference) fit(arcs []mincost.Arc) {
	in.outcome = mincost.Circulate(in.outside()+1, arcs, in.largeCore)
}

// result leaves out flow that still circles on its own, which is conserved without it.
func (in *inference) result(arcs []mincost.Arc, flows []uint64) *Flow {
	n := in.NumBlocks()
	connected := in.connected(flows)
	edges := make([]uint64, len(in.target))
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
