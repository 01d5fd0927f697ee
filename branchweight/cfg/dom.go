package cfg

import (
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

// A DomTree is the dominator tree of a graph's reachable blocks. One block
// dominates another if every path from the entry to the other passes through it.
//
// A DomTree is immutable and safe for concurrent use. Its accessors panic if a
// block is out of range.
type DomTree struct {
	graph   *Graph
	idom    []int
	in, out []int
	// ways counts the edges into each block, and the call as one into the entry.
	ways []int
}

// Dominators returns the dominator tree, in time O(edges * log blocks).
func (g *Graph) Dominators() *DomTree { return g.dominators(g.walk(), g.incoming()) }

func (g *Graph) dominators(w walk, incoming dense.Groups) *DomTree {
	n := g.NumBlocks()
	t := &DomTree{
		graph: g,
		idom:  g.immediateDominators(w, incoming),
		in:    dense.Filled(n, none),
		out:   dense.Filled(n, none),
		ways:  make([]int, n),
	}
	size := make([]int, n) // of each subtree, which takes two numbers for each block
	for _, b := range slices.Backward(w.preorder) {
		size[b]++
		if b != 0 {
			size[t.idom[b]] += size[b]
		}
	}
	next := make([]int, n) // the number that a block's next child arrives at
	for _, b := range w.preorder {
		t.ways[b] = len(incoming.Of(b))
		if b == 0 {
			t.in[b] = 0
			t.ways[b]++
		} else {
			t.in[b] = next[t.idom[b]]
			next[t.idom[b]] += 2 * size[b]
		}
		t.out[b] = t.in[b] + 2*size[b] - 1
		next[b] = t.in[b] + 1
	}
	return t
}

// immediateDominators is the simple algorithm of Lengauer and Tarjan, "A Fast
// Algorithm for Finding Dominators in a Flowgraph" (1979).
func (g *Graph) immediateDominators(w walk, incoming dense.Groups) []int {
	n := g.NumBlocks()
	idom := dense.Filled(n, none)
	semi := make([]int, n) // the preorder number of each block's semidominator
	for i, b := range w.preorder {
		semi[b] = i
	}
	// The blocks done so far form a forest, whose paths are compressed as they are used.
	// Best is the block of least semidominator between a block and its ancestor.
	ancestor := dense.Filled(n, none)
	best := make([]int, n)
	// Each block has a list of those whose semidominator it is.
	firstWaiting := dense.Filled(n, none)
	nextWaiting := make([]int, n)
	for b := range best {
		best[b] = b
	}
	var path []int
	// lowest returns the block of least semidominator on the way up from b.
	lowest := func(b int) int {
		for v := b; ancestor[v] != none && ancestor[ancestor[v]] != none; v = ancestor[v] {
			path = append(path, v)
		}
		for len(path) > 0 {
			v := dense.Pop(&path)
			if above := best[ancestor[v]]; semi[above] < semi[best[v]] {
				best[v] = above
			}
			ancestor[v] = ancestor[ancestor[v]]
		}
		return best[b]
	}
	for i := len(w.preorder) - 1; i > 0; i-- {
		b := w.preorder[i]
		for _, e := range incoming.Of(b) {
			if from := g.source[e]; w.reaches(from) {
				semi[b] = min(semi[b], semi[lowest(from)])
			}
		}
		s := w.preorder[semi[b]]
		nextWaiting[b] = firstWaiting[s]
		firstWaiting[s] = b
		parent := int(w.parent[b])
		ancestor[b] = parent
		for v := firstWaiting[parent]; v != none; v = nextWaiting[v] {
			idom[v] = parent
			if u := lowest(v); semi[u] < semi[v] {
				idom[v] = u
			}
		}
		firstWaiting[parent] = none
	}
	// A block whose semidominator is not its dominator has been given one that shares it.
	for _, b := range w.preorder {
		if b != 0 && idom[b] != w.preorder[semi[b]] {
			idom[b] = idom[idom[b]]
		}
	}
	return idom
}

// Reachable reports whether a path leads from the entry to the block.
func (t *DomTree) Reachable(block int) bool { return t.in[block] != none }

// Parent returns a block's immediate dominator, or -1 for the entry and for an
// unreachable block.
func (t *DomTree) Parent(block int) int { return t.idom[block] }

// Interval returns a block's DFS numbers. A walk of the tree counts up from 0 each
// time that it arrives at a block (in) and leaves one (out). It takes siblings in
// the order in which a depth-first search of the graph, slot by slot, finds them.
// An unreachable block has -1 for both.
func (t *DomTree) Interval(block int) (in, out int) { return t.in[block], t.out[block] }

// Dominates reports whether a dominates b. A reachable block dominates itself. An
// unreachable block neither dominates nor is dominated.
func (t *DomTree) Dominates(a, b int) bool {
	return t.Reachable(b) && t.in[a] <= t.in[b] && t.out[b] <= t.out[a]
}
