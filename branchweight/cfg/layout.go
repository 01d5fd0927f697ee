package cfg

import (
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
	"github.com/pgokit/pgokit/internal/solve/exttsp"
)

// LayoutOptions adjusts [Graph.Layout]. A nil pointer means the defaults.
// The order of a list of blocks or pairs does not matter, and nor do repeats.
type LayoutOptions struct {
	// Sizes holds the bytes of each block. Estimates will do. Nil means 16 for each.
	Sizes []int
	// NoFallThrough lists blocks that jump even to the block after them, such as those
	// that end in a jump table or an indirect jump.
	NoFallThrough []int
	// Together lists pairs of blocks in which the second must come straight after the
	// first, as the block that a call returns to may have to. Pairs can form longer runs.
	Together [][2]int
}

// defaultBlockSize is four instructions.
const defaultBlockSize = 16

// A Layout is an order in which to emit a function's blocks.
type Layout struct {
	// Order has each block once, the entry first.
	Order []int
	// Cold is where the cold blocks start: Order[Cold:] can go in a section of its own.
	// It is at least 1, and len(Order) if no block is cold.
	Cold int
}

// Layout orders the blocks so that the edges which run most fall through, or else are
// short jumps. It searches for the order with the highest [Graph.LayoutScore], in
// near-linear time. The flow may be that of a [Plan], of [Graph.Infer] or of
// [Graph.EstimateFlow]. Its counts may take any value, and need not add up.
//
// The blocks' numbers are taken as the caller's own order. Cold blocks come last, in that
// order. The others keep it too, unless another scores higher. So if the flow is nil or
// all zero, blocks move only as [LayoutOptions.Together] demands, and none is cold.
//
// A block is cold if its function ran and it did not, unless that is a guess: a branch
// that ran and is [Flow.Guessed] or [Flow.Open] leads to it, directly or through other
// blocks that did not run. Blocks that stay together are cold only if all of them are.
//
// The order is the same on every machine. Later releases may find a better one.
//
// The error, if the flow or the options do not fit the graph, or no order can keep the
// pairs together, is a [*GraphError].
func (g *Graph) Layout(flow *Flow, opts *LayoutOptions) (*Layout, error) {
	in, err := newLayoutInput(g, flow, opts)
	if err != nil {
		return nil, err
	}
	warm := in.warmBlocks()
	order := make([]int, 0, len(warm))
	for b, isWarm := range warm {
		if isWarm {
			order = append(order, b)
		}
	}
	solved := in.problem(order).Solve()
	for i, node := range solved {
		solved[i] = int32(order[node])
	}
	for i, b := range solved {
		order[i] = int(b)
	}
	for first, isWarm := range warm {
		if !isWarm && in.previous(first) == none {
			for b := first; b != none; b = in.next(b) {
				order = append(order, b)
			}
		}
	}
	return &Layout{Order: order, Cold: len(solved)}, nil
}

// LayoutScore returns the ext-TSP score of an order of the blocks, as LLVM defines it.
// Higher is better. Each edge earns its count, times:
//
//   - 1.05 if it falls through from a block with one slot, or 1 from any other;
//   - 0.1 if it is a jump, falling linearly to nothing at 1,024 bytes forward or 640
//     back, measured from the end of its block.
//
// Any order can be scored, even one that parts a pair or does not start with the entry.
//
// The error is that of [Graph.Layout], or a [*GraphError] if the order does not have
// each block once.
func (g *Graph) LayoutScore(order []int, flow *Flow, opts *LayoutOptions) (float64, error) {
	in, err := newLayoutInput(g, flow, opts)
	if err != nil {
		return 0, err
	}
	if len(order) != g.NumBlocks() {
		return 0, graphErrorf(none, "an order of %d blocks, but the graph has %d", len(order), g.NumBlocks())
	}
	listed := make([]bool, len(order))
	for _, b := range order {
		if err := g.checkBlock(b); err != nil {
			return 0, err
		}
		if listed[b] {
			return 0, graphErrorf(b, "it is in the order twice")
		}
		listed[b] = true
	}
	return in.problem(order).Score(), nil
}

// warmBlocks marks the blocks that are not cold.
func (in *layoutInput) warmBlocks() []bool {
	warm := make([]bool, in.NumBlocks())
	for b, count := range in.flow.Blocks {
		warm[b] = count > 0
	}
	for _, e := range in.taken {
		warm[e.From] = true
		warm[e.To] = true
	}
	if in.flow.Calls == 0 && !slices.Contains(warm, true) {
		return dense.Filled(len(warm), true)
	}
	warm[0] = true
	if slices.Contains(in.flow.Guessed, true) || slices.Contains(in.flow.Open, true) {
		ran := slices.Clone(warm)
		spread(warm, func(b int, visit func(int)) {
			if !ran[b] || in.isDoubtful(b) {
				for _, to := range in.successors(b) {
					visit(to)
				}
			}
		})
	}
	if in.pairs != nil {
		spread(warm, func(b int, visit func(int)) {
			for _, partner := range [...]int{in.previous(b), in.next(b)} {
				if partner != none {
					visit(partner)
				}
			}
		})
	}
	return warm
}

// problem states the layout of some blocks, which no pair and no edge with a count leaves.
// Node i is blocks[i]. It uses up in.taken.
func (in *layoutInput) problem(blocks []int) *exttsp.Problem {
	nodeOf := make([]int32, in.NumBlocks())
	for node, b := range blocks {
		nodeOf[b] = int32(node)
	}
	p := &exttsp.Problem{Nodes: make([]exttsp.Node, len(blocks)), Edges: in.taken}
	for node, b := range blocks {
		next := int32(none)
		if in.next(b) != none {
			next = nodeOf[in.next(b)]
		}
		p.Nodes[node] = exttsp.NewNode(in.size(b), in.ending(b), next)
	}
	for i, e := range p.Edges {
		p.Edges[i] = exttsp.Edge{From: nodeOf[e.From], To: nodeOf[e.To], Count: e.Count}
	}
	return p
}
