package cfg

import (
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

// none stands for no block, edge or item.
const none = dense.None

func filled[T any](n int, value T) []T { return dense.Filled(n, value) }

type groups struct{ dense.Groups }

func groupBy(n int, keys []int) groups { return groups{dense.GroupBy(n, keys)} }

func (g groups) of(key int) []int { return g.Of(key) }

// incoming lists the edges into each block.
func (g *Graph) incoming() groups { return groupBy(g.NumBlocks(), g.target) }

// A walk is a depth-first search from the entry, which takes slots in order.
type walk struct {
	preorder []int
	// forward is the reverse postorder, in which only the edges that close a
	// cycle lead back.
	forward []int
	number  []int // each block's index in preorder, or none if it is unreachable
	parent  []int
}

func (w *walk) reaches(block int) bool { return w.number[block] != none }

func (g *Graph) walk() walk {
	n := g.NumBlocks()
	if n == 0 {
		return walk{}
	}
	w := walk{preorder: make([]int, 1, n), forward: make([]int, 0, n), number: filled(n, none), parent: filled(n, none)}
	w.number[0] = 0
	next := slices.Clone(g.start) // by block, the edge to try next
	for b := 0; b != none; {
		if next[b] == g.start[b+1] {
			w.forward = append(w.forward, b)
			b = w.parent[b]
			continue
		}
		to := g.target[next[b]]
		next[b]++
		if w.number[to] == none {
			w.number[to] = len(w.preorder)
			w.parent[to] = b
			w.preorder = append(w.preorder, to)
			b = to
		}
	}
	slices.Reverse(w.forward)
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
func (g *Graph) regions(w walk, incoming groups) ([]region, []int) {
	var regions []region
	index := filled(g.NumBlocks(), none)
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
			for _, e := range incoming.of(blocks[i]) {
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
		next(pop(&stack), visit)
	}
}

func pop[T any](stack *[]T) T { return dense.Pop(stack) }
