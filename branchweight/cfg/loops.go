package cfg

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

// Predecessors returns the edges into each block, in block and slot order. Those
// from unreachable blocks are among them.
func (g *Graph) Predecessors() [][]Edge {
	into := g.incoming()
	edges := make([]Edge, len(into.Members))
	for i, e := range into.Members {
		edges[i] = g.edgeAt(e)
	}
	predecessors := make([][]Edge, g.NumBlocks())
	for b := range predecessors {
		predecessors[b] = slices.Clip(edges[into.Start[b]:into.Start[b+1]])
	}
	return predecessors
}

// edgeAt returns the edge that has a number.
func (g *Graph) edgeAt(e int) Edge { return Edge{Block: g.source[e], Slot: e - g.start[g.source[e]]} }

// A LoopForest is the natural loops of a graph. A back edge leads to a block that
// dominates its source, and that block is the header of a loop. The loop also has
// every block that reaches one of those edges without passing the header. A loop is
// named by its header, and two loops are either nested or apart.
//
// A cycle that can be entered at several blocks is not a natural loop; see
// [LoopForest.Reducible]. Unreachable blocks are in no loop.
//
// A LoopForest is immutable and safe for concurrent use. Its accessors panic if a
// block is out of range.
type LoopForest struct {
	graph    *Graph
	isHeader []bool
	// around is the innermost loop that has a block but is not headed by it, or none.
	around []int
	depth  []int
	// In nested, a header is followed by the rest of its loop, up to its end.
	nested        []int
	position, end []int
	irreducible   bool
}

// Loops returns the natural loops, in about linear time however deeply they nest.
func (g *Graph) Loops() *LoopForest { return g.loops(g.walk(), g.incoming()) }

func (g *Graph) loops(w walk, into groups) *LoopForest {
	n := g.NumBlocks()
	f := &LoopForest{graph: g, isHeader: make([]bool, n), around: filled(n, none)}
	dominators := g.Dominators()
	// Inner loops are found first. Each then stands in the search as its header alone.
	collapsed := newDisjointSets(n)
	var pending []int
	for _, header := range slices.Backward(w.preorder) {
		for _, e := range into.of(header) {
			if dominators.Dominates(header, g.source[e]) {
				f.isHeader[header] = true
				pending = append(pending, g.source[e])
			}
		}
		for len(pending) > 0 {
			b := collapsed.find(pop(&pending))
			if b == header {
				continue
			}
			f.around[b] = header
			collapsed[b] = header
			for _, e := range into.of(b) {
				if w.reaches(g.source[e]) {
					pending = append(pending, g.source[e])
				}
			}
		}
	}
	f.number(w)

	// Without its back edges, a reducible graph has no edge that leads back.
	passed := make([]bool, n)
	for _, b := range w.forward {
		passed[b] = true
		for _, to := range g.successors(b) {
			if passed[to] && !f.Contains(to, b) {
				f.irreducible = true
			}
		}
	}
	return f
}

// number fills in all that follows from around.
func (f *LoopForest) number(w walk) {
	n := len(f.around)
	size := make([]int, n)
	for _, b := range slices.Backward(w.forward) {
		size[b]++
		if outer := f.around[b]; outer != none {
			size[outer] += size[b]
		}
	}
	f.depth = make([]int, n)
	f.nested = make([]int, len(w.forward))
	f.position = filled(n, none)
	f.end = filled(n, none) // it grows as the loop's blocks are placed
	topLevelEnd := 0
	for _, b := range w.forward {
		next := &topLevelEnd
		if outer := f.around[b]; outer != none {
			next = &f.end[outer]
			f.depth[b] = f.depth[outer]
		}
		f.nested[*next] = b
		f.position[b] = *next
		if f.isHeader[b] {
			f.depth[b]++
			f.end[b] = *next + 1
		}
		*next += size[b]
	}
}

// Headers yields the header of each loop, before those of the loops inside it.
func (f *LoopForest) Headers() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, b := range f.nested {
			if f.isHeader[b] && !yield(b) {
				return
			}
		}
	}
}

// Header returns the innermost loop that has the block, or -1. A header returns itself.
func (f *LoopForest) Header(block int) int {
	if f.isHeader[block] {
		return block
	}
	return f.around[block]
}

// Parent returns the loop just outside the one that [LoopForest.Header] gives, or -1.
func (f *LoopForest) Parent(block int) int {
	if header := f.Header(block); header != none {
		return f.around[header]
	}
	return none
}

// Depth returns the number of loops that have the block.
func (f *LoopForest) Depth(block int) int { return f.depth[block] }

// Contains reports whether header heads a loop that has the block, at any depth.
func (f *LoopForest) Contains(header, block int) bool {
	return f.position[header] <= f.position[block] && f.position[block] < f.end[header]
}

// Blocks yields the header, and then the other blocks of its loop and of those inside
// it. It yields nothing for a block that heads no loop.
func (f *LoopForest) Blocks(header int) iter.Seq[int] {
	var blocks []int
	if f.isHeader[header] {
		blocks = f.nested[f.position[header]:f.end[header]]
	}
	return slices.Values(blocks)
}

// IsBackEdge reports whether e leads to the header of a loop from inside that loop.
func (f *LoopForest) IsBackEdge(e Edge) bool {
	return f.Contains(f.graph.Successor(e.Block, e.Slot), e.Block)
}

// Reducible reports whether every cycle of reachable blocks has a back edge.
func (f *LoopForest) Reducible() bool { return !f.irreducible }

type disjointSets dense.Sets

func newDisjointSets(items int) disjointSets { return disjointSets(dense.NewSets(items)) }

func (s disjointSets) find(item int) int { return dense.Sets(s).Find(item) }
