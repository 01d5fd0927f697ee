package cfg

import (
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

// none stands for no block, edge or item.
const none = dense.None

// incoming lists the edges into each block.
func (g *Graph) incoming() dense.Groups { return dense.GroupBy(g.NumBlocks(), g.target) }

// A walk is a depth-first search from the entry, which takes slots in order.
type walk struct {
	preorder []int
	// forward is the reverse postorder, in which only the edges that close a
	// cycle lead back.
	forward  []int
	position []int32 // each block's index in forward, or none if it is unreachable
	parent   []int32
}

func (w *walk) reaches(block int) bool { return w.position[block] != none }

func (g *Graph) walk() walk {
	n := g.NumBlocks()
	if n == 0 {
		return walk{}
	}
	w := walk{preorder: make([]int, 1, n), forward: make([]int, 0, n), parent: make([]int32, n)}
	nextSlot := dense.Filled[int32](n, none) // by block, once it is found
	nextSlot[0] = 0
	w.parent[0] = none
	for b := 0; b != none; {
		e := g.start[b] + int(nextSlot[b])
		if e == g.start[b+1] {
			w.forward = append(w.forward, b)
			b = int(w.parent[b])
			continue
		}
		nextSlot[b]++
		if to := g.target[e]; nextSlot[to] == none {
			nextSlot[to] = 0
			w.parent[to] = int32(b)
			w.preorder = append(w.preorder, to)
			b = to
		}
	}
	slices.Reverse(w.forward)
	w.position = nextSlot
	for i, b := range w.forward {
		w.position[b] = int32(i)
	}
	return w
}

// A region is a strongly connected component of the reachable blocks.
type region struct {
	blocks []int // the first is the head: the one that the walk reached first
	// endless is set for a cycle that no edge leaves.
	endless bool
}

// regions returns the regions in an order in which no edge leads back, and each
// block's index among them, or none. This is Kosaraju's algorithm.
func (g *Graph) regions(w walk, incoming dense.Groups) ([]region, []int) {
	var regions []region
	index := dense.Filled(g.NumBlocks(), none)
	blocks := make([]int, 0, len(w.forward))
	for _, head := range w.forward {
		if index[head] != none {
			continue
		}
		// The region is all that leads to its head, and is not in an earlier one.
		current := len(regions)
		first := len(blocks)
		index[head] = current
		blocks = append(blocks, head)
		for i := first; i < len(blocks); i++ {
			for _, e := range incoming.Of(blocks[i]) {
				from := g.source[e]
				if w.reaches(from) && index[from] == none {
					index[from] = current
					blocks = append(blocks, from)
				} else if index[from] != none && index[from] != current {
					regions[index[from]].endless = false
				}
			}
		}
		regions = append(regions, region{blocks: blocks[first:], endless: g.NumSlots(head) > 0})
	}
	return regions, index
}

// spread marks every node that can be reached from a marked one. The function
// next calls visit for each neighbour of a node.
func spread(marked []bool, next func(node int, visit func(int))) {
	var stack []int
	for node, m := range marked {
		if m {
			stack = append(stack, node)
		}
	}
	visit := func(node int) {
		if !marked[node] {
			marked[node] = true
			stack = append(stack, node)
		}
	}
	for len(stack) > 0 {
		next(dense.Pop(&stack), visit)
	}
}
