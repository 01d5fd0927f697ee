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
	if len(in.open.arcs) == 0 {
		return guessed, open
	}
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
	ends := slices.Clone(in.open.ends)
	if i, ok := slices.BinarySearch(in.open.arcs, in.callsArc()); ok {
		ends = slices.Delete(ends, 2*i, 2*i+2)
	}
	component := strongComponents(in.open.nodes, ends)
	unbounded := make([]bool, len(arcs))
	for i, a := range in.open.arcs {
		unbounded[a] = component[in.open.ends[2*i]] == component[in.open.ends[2*i+1]]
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
	// An arc with flow can be crossed both ways, so its ends are as good as one node.
	joined := dense.NewSets(in.open.nodes)
	for i, a := range in.open.arcs {
		if flows[a] > 0 {
			joined.Join(joined.Find(in.open.ends[2*i+1]), joined.Find(in.open.ends[2*i]))
		}
	}
	var oneWay []int
	for i := range in.open.arcs {
		from := joined.Find(in.open.ends[2*i])
		to := joined.Find(in.open.ends[2*i+1])
		if from != to {
			oneWay = append(oneWay, from, to)
		}
	}
	component := strongComponents(in.open.nodes, oneWay)

	ends := slices.Clone(in.open.ends)
	for i, a := range in.open.arcs {
		if int(first[a]) != a || component[joined.Find(ends[2*i])] != component[joined.Find(ends[2*i+1])] {
			ends[2*i] = none
			ends[2*i+1] = none
		}
	}
	onCycle := onCycles(in.open.nodes, ends)
	movable := make([]bool, len(arcs))
	for i, a := range in.open.arcs {
		movable[a] = onCycle[i] || movable[first[a]]
	}
	return movable
}

// firstOfTwins returns, for the arc of a slot, that of the block's first free slot
// with the same target. Any other arc stands for itself.
func (in *inference) firstOfTwins(arcs []mincost.Arc) []int32 {
	first := make([]int32, len(arcs))
	for i := range first {
		first[i] = int32(i)
	}
	firstInto := dense.Filled(in.NumBlocks(), none) // an edge, from the latest block that has one
	for _, b := range in.order.preorder {
		for e := range in.edgesFrom(b) {
			if arcs[in.arcOf[e]].Priced {
				continue
			}
			if twin := firstInto[in.target[e]]; twin != none && in.source[twin] == b {
				first[in.arcOf[e]] = int32(in.arcOf[twin])
			} else {
				firstInto[in.target[e]] = e
			}
		}
	}
	return first
}

// strongComponents numbers the nodes so that two have the same number if each can
// reach the other. Edge i leads from ends[2i] to ends[2i+1].
func strongComponents(nodes int, ends []int) []int {
	// Node n is block n+1, and a new entry leads to every node.
	edges := nodes + len(ends)/2
	g := &Graph{start: make([]int, nodes+2), source: make([]int, edges), target: make([]int, edges)}
	g.start[0] = nodes
	for i := 0; i < len(ends); i += 2 {
		g.start[ends[i]+1]++
	}
	// Each start is first the end of its block's edges, and moves down as they are added.
	for b := range nodes + 1 {
		g.start[b+1] += g.start[b]
	}
	add := func(from, to int) {
		g.start[from]--
		g.source[g.start[from]] = from
		g.target[g.start[from]] = to
	}
	for node := range nodes {
		add(0, node+1)
	}
	for i := 0; i < len(ends); i += 2 {
		add(ends[i]+1, ends[i+1]+1)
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

// unsampledBranches marks those whose paths all meet again before any passes a known count.
func (in *inference) unsampledBranches() []bool {
	last := in.lastMeetings()
	guessed := make([]bool, in.NumBlocks())
	for b := range guessed {
		guessed[b] = in.NumSlots(b) > 1
		meeting := none
		if in.canEnd[b] {
			meeting = in.NumBlocks()
		}
		for _, to := range in.successors(b) {
			if meeting == none {
				meeting = last[to]
			} else if last[to] != none && last[to] != meeting {
				guessed[b] = false
			}
		}
	}
	return guessed
}

// lastMeetings returns, for each block, the last that all paths from it come to, if they stop
// at the first known block. That is its outermost post-dominator, and may be itself, or
// NumBlocks for the end of a call. It is none if no path stops.
func (in *inference) lastMeetings() []int {
	// The graph is built reversed. Node 0 leads to the end of a call, which is node 1, and to
	// the known blocks. Only the unknown blocks and their successors have nodes.
	last := dense.Filled(in.NumBlocks(), none)
	node := make([]int32, in.NumBlocks())
	blockOf := []int{none, in.NumBlocks()}
	stops := []int{1}
	var ends []int
	isUnknown := func(e int) bool { return !in.counts[in.source[e]].Known }
	for b, c := range in.counts {
		if c.Known {
			last[b] = b
			if !slices.ContainsFunc(in.into.Of(b), isUnknown) {
				continue
			}
			stops = append(stops, len(blockOf))
		} else if in.canEnd[b] {
			ends = append(ends, len(blockOf))
		}
		node[b] = int32(len(blockOf))
		blockOf = append(blockOf, b)
	}
	reversed := emptyGraph(len(blockOf), 2*len(blockOf))
	reversed.addBlock(stops...)
	reversed.addBlock(ends...)
	var sources []int
	for _, b := range blockOf[2:] {
		sources = sources[:0]
		for _, e := range in.into.Of(b) {
			if isUnknown(e) {
				sources = append(sources, int(node[in.source[e]]))
			}
		}
		reversed.addBlock(sources...)
	}

	order := reversed.walk()
	outermost := reversed.immediateDominators(order, reversed.incoming())
	for _, n := range order.preorder[1:] {
		if outermost[n] == 0 {
			outermost[n] = n
		} else {
			outermost[n] = outermost[outermost[n]]
		}
		if n > 1 {
			last[blockOf[n]] = blockOf[outermost[n]]
		}
	}
	return last
}
