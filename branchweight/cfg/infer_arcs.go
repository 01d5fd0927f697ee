package cfg

import (
	"slices"

	"github.com/pgokit/pgokit/internal/solve/mincost"
)

// Each block has a node at its top and one at its bottom.
func top(block int) int    { return 2 * block }
func bottom(block int) int { return 2*block + 1 }

// outside is the node that calls come from and return to.
func (in *inference) outside() int { return 2 * in.NumBlocks() }

// The arcs are, in order, the blocks, the calls, the places where a call can end, and
// some of the edges.
func (in *inference) callsArc() int    { return in.NumBlocks() }
func (in *inference) endArc(i int) int { return in.callsArc() + 1 + i }

func (in *inference) findEnds() {
	in.canEnd = make([]bool, in.NumBlocks())
	regions, _ := in.regions(in.order, in.into)
	for _, r := range regions {
		for _, b := range r.blocks {
			if in.NumSlots(b) == 0 || r.endless && slices.Contains(in.successors(b), r.blocks[0]) {
				in.ends = append(in.ends, b)
				in.canEnd[b] = true
			}
		}
	}
}

// reachedBy marks the blocks that the entry leads to by the edges that pass a test.
func (in *inference) reachedBy(passes func(edge int) bool) []bool {
	reached := make([]bool, in.NumBlocks())
	reached[0] = true
	spread(reached, func(b int, visit func(int)) {
		for e := range in.edgesFrom(b) {
			if passes(e) {
				visit(in.target[e])
			}
		}
	})
	return reached
}

// waiveUnlikely clears the mark of the edges that flow cannot avoid.
func (in *inference) waiveUnlikely() {
	// From a block that has no other way to end the call, every edge is ordinary.
	canEnd := slices.Clone(in.canEnd)
	spread(canEnd, func(b int, visit func(int)) {
		for _, e := range in.into.Of(b) {
			if !in.unlikely[e] {
				visit(in.source[e])
			}
		}
	})
	for e, from := range in.source {
		in.unlikely[e] = in.unlikely[e] && canEnd[from]
	}

	// So is every edge on the way to a sampled block that only unlikely edges lead to.
	ordinary := in.reachedBy(func(e int) bool { return !in.unlikely[e] })
	needed := make([]bool, in.NumBlocks())
	for b, c := range in.counts {
		needed[b] = !ordinary[b] && c.Known && c.Value > 0
	}
	spread(needed, func(b int, visit func(int)) {
		for _, e := range in.into.Of(b) {
			in.unlikely[e] = false
			if from := in.source[e]; !ordinary[from] {
				visit(from)
			}
		}
	})
}

func (in *inference) isOnlyWayOut(e int) bool {
	return !in.unlikely[e] && in.NumSlots(in.source[e]) == 1 && !in.canEnd[in.source[e]]
}

func (in *inference) isOnlyWayIn(e int) bool {
	return !in.unlikely[e] && len(in.into.Of(in.target[e])) == 1 && in.target[e] != 0
}

// makeArcs returns the network without flow. The arcs of unreachable blocks are
// free loops, which never get any.
//
// Most edges are the only way out of a block, or into one. Such an edge needs no
// arc: its two nodes become one, and its flow is the block's.
func (in *inference) makeArcs() []mincost.Arc {
	size := in.endArc(len(in.ends))
	for e := range in.target {
		if !in.isOnlyWayOut(e) && !in.isOnlyWayIn(e) {
			size++
		}
	}
	arcs := make([]mincost.Arc, in.NumBlocks(), size)
	arcs = append(arcs, mincost.Arc{From: in.outside(), To: top(0)})
	for _, b := range in.ends {
		arcs = append(arcs, mincost.Arc{From: bottom(b), To: in.outside()})
	}
	// Only ratios matter, and with weights up to 1 no price leaves its range.
	heaviest := 1.0
	for _, c := range in.counts {
		if c.Known {
			heaviest = max(heaviest, c.Confidence)
		}
	}

	merged := make([]int, in.outside()+1) // by node, the one that stands for it
	for node := range merged {
		merged[node] = node
	}
	in.arcOf = slices.Clone(in.source)
	for _, b := range in.order.preorder {
		c := in.counts[b]
		arcs[b] = mincost.Arc{From: top(b), To: bottom(b), Target: c.Value, Priced: c.Known, Weight: c.confidence() / heaviest}
		for e := range in.edgesFrom(b) {
			to := in.target[e]
			switch {
			case in.isOnlyWayOut(e):
				merged[bottom(b)] = top(to)
			case in.isOnlyWayIn(e):
				merged[top(to)] = bottom(b)
				in.arcOf[e] = to
			default:
				// An unlikely edge is priced like a block that was sampled at 0.
				in.arcOf[e] = len(arcs)
				arcs = append(arcs, mincost.Arc{From: bottom(b), To: top(to), Priced: in.unlikely[e], Weight: 1 / heaviest})
			}
		}
	}
	for i := range arcs {
		arcs[i].From = merged[arcs[i].From]
		arcs[i].To = merged[arcs[i].To]
	}
	return arcs
}
