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
	graph  *Graph
	blocks []loopBlock
	// In nested, a header is followed by the rest of its loop, in forward order but for
	// the loops inside it.
	nested      []int32
	irreducible bool
}

type loopBlock struct {
	// around is the innermost loop that has the block but is not headed by it, or none.
	around   int32
	depth    int32
	position int32 // in nested, or none
	size     int32 // the blocks of its loop, or 0 if it heads none
}

// Loops returns the natural loops, in about linear time however deeply they nest.
func (g *Graph) Loops() *LoopForest { return g.loops(g.walk(), g.incoming()) }

func (g *Graph) loops(w walk, into dense.Groups) *LoopForest {
	f := &LoopForest{graph: g, blocks: make([]loopBlock, g.NumBlocks())}
	// Nearly every graph is reducible. Each edge that leads back is then a back edge, and
	// there is no need of the dominators, which cost more than all the rest.
	leadsBack := func(header, from int) bool { return w.position[from] >= w.position[header] }
	if !f.find(w, into, leadsBack) {
		f.irreducible = true
		f.find(w, into, g.dominators(w, into).Dominates)
	}
	f.number(w)
	return f
}

// find fills in around and size. It gives up, and returns false, at an edge that was
// taken for a back edge though its target does not dominate it.
func (f *LoopForest) find(w walk, into dense.Groups, isBackEdge func(header, from int) bool) bool {
	for b := range f.blocks {
		f.blocks[b] = loopBlock{around: none, position: none}
	}
	// Inner loops are found first. Each then stands in the search as its header alone.
	collapsed := dense.NewSets(len(f.blocks))
	var pending []int
	for _, header := range slices.Backward(w.forward) {
		for _, e := range into.Of(header) {
			if from := f.graph.source[e]; isBackEdge(header, from) {
				f.blocks[header].size = 1
				pending = append(pending, from)
			}
		}
		for len(pending) > 0 {
			b := collapsed.Find(dense.Pop(&pending))
			if b == header {
				continue
			}
			if w.position[b] < w.position[header] {
				return false
			}
			f.blocks[b].around = int32(header)
			f.blocks[header].size += max(f.blocks[b].size, 1)
			collapsed.Join(b, header)
			for _, e := range into.Of(b) {
				if from := f.graph.source[e]; w.reaches(from) {
					pending = append(pending, from)
				}
			}
		}
	}
	return true
}

// number fills in nested, and each block's position and depth.
func (f *LoopForest) number(w walk) {
	f.nested = make([]int32, len(w.forward))
	free := make([]int32, len(w.forward)+1) // by 1 more than a header's position, where its next block goes
	for _, b := range w.forward {
		block := &f.blocks[b]
		next := &free[0]
		if block.around != none {
			outer := f.blocks[block.around]
			next = &free[outer.position+1]
			block.depth = outer.depth
		}
		block.position = *next
		f.nested[block.position] = int32(b)
		*next += max(block.size, 1)
		if block.size > 0 {
			block.depth++
			free[block.position+1] = block.position + 1
		}
	}
}

func (f *LoopForest) isHeader(block int) bool { return f.blocks[block].size > 0 }

// body returns the blocks of a header's loop, with those of the loops inside it.
func (f *LoopForest) body(header int) []int32 {
	start := max(f.blocks[header].position, 0)
	return f.nested[start : start+f.blocks[header].size]
}

// Headers yields the header of each loop, before those of the loops inside it.
func (f *LoopForest) Headers() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, b := range f.nested {
			if f.isHeader(int(b)) && !yield(int(b)) {
				return
			}
		}
	}
}

// Header returns the innermost loop that has the block, or -1. A header returns itself.
func (f *LoopForest) Header(block int) int {
	if f.isHeader(block) {
		return block
	}
	return int(f.blocks[block].around)
}

// Parent returns the loop just outside the one that [LoopForest.Header] gives, or -1.
func (f *LoopForest) Parent(block int) int {
	if header := f.Header(block); header != none {
		return int(f.blocks[header].around)
	}
	return none
}

// Depth returns the number of loops that have the block.
func (f *LoopForest) Depth(block int) int { return int(f.blocks[block].depth) }

// Contains reports whether header heads a loop that has the block, at any depth.
func (f *LoopForest) Contains(header, block int) bool {
	loop, position := f.blocks[header], f.blocks[block].position
	return loop.position <= position && position < loop.position+loop.size
}

// Blocks yields the header, and then the other blocks of its loop and of those inside
// it. It yields nothing for a block that heads no loop.
func (f *LoopForest) Blocks(header int) iter.Seq[int] {
	body := f.body(header)
	return func(yield func(int) bool) {
		for _, b := range body {
			if !yield(int(b)) {
				return
			}
		}
	}
}

// IsBackEdge reports whether e leads to the header of a loop from inside that loop.
func (f *LoopForest) IsBackEdge(e Edge) bool {
	return f.Contains(f.graph.Successor(e.Block, e.Slot), e.Block)
}

// Reducible reports whether every cycle of reachable blocks has a back edge.
func (f *LoopForest) Reducible() bool { return !f.irreducible }
