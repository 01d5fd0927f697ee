package cfg

import (
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
	"github.com/pgokit/pgokit/internal/solve/mincost"
)

// doubts returns the Guessed and Open fields of a Flow.
func (in *inference) doubts(arcs []mincost.Arc, flows []uint64) (guessed, open []bool) {
	guessed = in.unsampledBranches()
	open = slices.Clone(guessed)
	movable := in.movableArcs(arcs, flows)
	var unbounded []bool // found when it is first needed
	for _, b := range in.order.preorder {
		if !in.splitCanMove(b, movable, flows) {
			continue
		}
		open[b] = true
		if unbounded == nil {
			unbounded = in.unboundedArcs(arcs)
		}
		inOpenLoop := false
		certain := 0
		for e := range in.edgesFrom(b) {
			a := in.arcOf[e]
			inOpenLoop = inOpenLoop || unbounded[a]
			if !movable[a] && flows[a] > 0 {
				certain++
			}
		}
		// Two slots with certain counts are worth having, whatever the others get.
		guessed[b] = guessed[b] || inOpenLoop && certain < 2
	}
	return guessed, open
}

// unboundedArcs marks the arcs of loops that pass no priced arc, and so may go round
// any number of times.
func (in *inference) unboundedArcs(arcs []mincost.Arc) []bool {
	from := make([]int, 0, 2*len(arcs))
	to := make([]int, 0, 2*len(arcs))
	for i, a := range arcs {
		if !a.Priced && i != in.callsArc() {
			from = append(from, a.From)
			to = append(to, a.To)
		}
	}
	component := strongComponents(in.outside()+1, from, to)
	unbounded := make([]bool, len(arcs))
	for i, a := range arcs {
		unbounded[i] = !a.Priced && component[a.From] == component[a.To]
	}
	return unbounded
}

// splitCanMove reports whether one successor's flow can change, while another has
// some or can get some. A block that can only ever go one way has a certain split,
// however often it runs.
func (in *inference) splitCanMove(b int, movable []bool, flows []uint64) bool {
	moves := false
	several := false
	taken := none
	for e := range in.edgesFrom(b) {
		a := in.arcOf[e]
		if !movable[a] && flows[a] == 0 {
			continue
		}
		moves = moves || movable[a]
		several = several || taken != none && taken != in.target[e]
		taken = in.target[e]
	}
	return moves && several
}

// movableArcs marks the arcs whose flow differs in some other flow of the same cost.
//
// Two such flows differ by cycles of free arcs, each crossed forwards or, if it has
// flow to give up, backwards. An arc lies on such a cycle exactly if its ends can
// reach each other that way, and it is not the only thing that joins them.
func (in *inference) movableArcs(arcs []mincost.Arc, flows []uint64) []bool {
	// Slots with one target count as one arc: no samples could tell them apart.
	first := in.firstOfTwins(arcs)
	hasFlow := make([]bool, len(arcs))
	for i := range arcs {
		hasFlow[first[i]] = hasFlow[first[i]] || flows[i] > 0
	}

	nodes := in.outside() + 1
	from := make([]int, 0, 2*len(arcs))
	to := make([]int, 0, 2*len(arcs))
	for i, a := range arcs {
		if a.Priced {
			continue
		}
		from = append(from, a.From)
		to = append(to, a.To)
		if hasFlow[i] {
			from = append(from, a.To)
			to = append(to, a.From)
		}
	}
	component := strongComponents(nodes, from, to)

	// mincost.Arc i has its ends at 2i and 2i+1.
	ends := dense.Filled(2*len(arcs), none)
	for i, a := range arcs {
		if !a.Priced && first[i] == i && component[a.From] == component[a.To] {
			ends[2*i] = a.From
			ends[2*i+1] = a.To
		}
	}
	movable := onCycles(nodes, ends)
	for i := range movable {
		movable[i] = movable[first[i]]
	}
	return movable
}

// firstOfTwins returns, for the arc of a slot, that of the block's first free slot
// with the same target. Any other arc stands for itself.
func (in *inference) firstOfTwins(arcs []mincost.Arc) []int {
	first := make([]int, len(arcs))
	for i := range first {
		first[i] = i
	}
	firstInto := dense.Filled(in.NumBlocks(), none) // an edge, from the latest block that has one
	for _, b := range in.order.preorder {
		for e := range in.edgesFrom(b) {
			if arcs[in.arcOf[e]].Priced {
				continue
			}
			if twin := firstInto[in.target[e]]; twin != none && in.source[twin] == b {
				first[in.arcOf[e]] = in.arcOf[twin]
			} else {
				firstInto[in.target[e]] = e
			}
		}
	}
	return first
}

// strongComponents numbers the nodes so that two have the same number if each can
// reach the other. Edge i leads from from[i] to to[i]. A node without edges has none.
func strongComponents(nodes int, from, to []int) []int {
	// A new entry leads to every node that has a way on.
	g := emptyGraph(nodes+1, nodes+len(from))
	leaving := dense.GroupBy(nodes, from)
	var targets []int
	for node := range nodes {
		if len(leaving.Of(node)) > 0 {
			targets = append(targets, node+1)
		}
	}
	g.addBlock(targets...)
	for node := range nodes {
		targets = targets[:0]
		for _, e := range leaving.Of(node) {
			targets = append(targets, to[e]+1)
		}
		g.addBlock(targets...)
	}
	_, regionOf := g.regions(g.walk(), g.incoming())
	return regionOf[1:]
}

// onCycles marks the edges of an undirected graph that are not bridges. Edge i joins
// the nodes ends[2i] and ends[2i+1], and is absent if those are none. This is Tarjan's
// search: an edge of the tree is a bridge if no other edge leaves the subtree below it.
func onCycles(nodes int, ends []int) []bool {
	onCycle := make([]bool, len(ends)/2)
	for i := range onCycle {
		onCycle[i] = ends[2*i] != none
	}
	type visit struct {
		node    int
		via     int   // the edge that led here
		untried []int // the ends at this node
		highest int   // the least depth that an edge from the subtree leads to
	}
	at := dense.GroupBy(nodes, ends)
	depth := dense.Filled(nodes, none)
	var path []visit
	enter := func(node, via int) {
		depth[node] = len(path)
		path = append(path, visit{node: node, via: via, untried: at.Of(node), highest: len(path)})
	}
	for root := range nodes {
		if depth[root] == none {
			enter(root, none)
		}
		for len(path) > 0 {
			v := &path[len(path)-1]
			if len(v.untried) > 0 {
				end := dense.Pop(&v.untried)
				other := ends[end^1]
				if depth[other] == none {
					enter(other, end/2)
				} else if end/2 != v.via {
					v.highest = min(v.highest, depth[other])
				}
				continue
			}
			done := dense.Pop(&path)
			if len(path) > 0 {
				onCycle[done.via] = done.highest < depth[done.node]
				parent := &path[len(path)-1]
				parent.highest = min(parent.highest, done.highest)
			}
		}
	}
	return onCycle
}

// unsampledBranches marks those whose paths all meet again before any passes a known
// count. In a graph where the top of every known block leads straight out, they are
// the ones that have a post-dominator.
func (in *inference) unsampledBranches() []bool {
	// That graph is built reversed. Node 0 is the way out, node 1 is the end of
	// a call, and the blocks' nodes follow.
	const shift = 2
	exits := []int{1}
	for b, c := range in.counts {
		if c.Known {
			exits = append(exits, shift+top(b))
		}
	}
	var ends []int
	for _, b := range in.ends {
		ends = append(ends, shift+bottom(b))
	}
	reversed := emptyGraph(shift+in.outside(), len(in.target)+2*in.NumBlocks())
	reversed.addBlock(exits...)
	reversed.addBlock(ends...)
	var sources []int
	for b, c := range in.counts {
		sources = sources[:0]
		for _, e := range in.into.Of(b) {
			sources = append(sources, shift+bottom(in.source[e]))
		}
		reversed.addBlock(sources...)
		if c.Known {
			reversed.addBlock()
		} else {
			reversed.addBlock(shift + top(b))
		}
	}
	meeting := reversed.immediateDominators(reversed.walk(), reversed.incoming())
	guessed := make([]bool, in.NumBlocks())
	for b := range guessed {
		guessed[b] = in.NumSlots(b) > 1 && meeting[shift+bottom(b)] != 0
	}
	return guessed
}
