package cfg

import "slices"

// StaticWeights guesses branch weights from the graph's shape alone, by block and
// slot. A slot is less likely than its siblings if it leaves a loop, or if it ends the
// function in a block of its own, as a failed check does. It is more likely if it
// enters a loop.
//
// A block has nil where the shape says nothing, which [Graph.Frequencies] takes as an
// even split. Later releases may guess better; plans do not depend on these weights.
func (g *Graph) StaticWeights() [][]uint32 {
	const (
		usual        = 1 << 8
		leavingOdds  = 8 // a loop is left once for this many times that it is not
		endingOdds   = 8
		enteringOdds = 2
	)
	order := g.walk()
	into := g.incoming()
	loops := g.loops(order, into)
	entersLoop := func(from, to int) bool { return loops.Header(to) == to && !loops.Contains(to, from) }

	all := make([]uint32, len(g.target))
	weights := make([][]uint32, g.NumBlocks())
	for _, b := range order.preorder {
		slots := slices.Clip(all[g.start[b]:g.start[b+1]])
		loop := loops.Header(b)
		for slot, to := range g.successors(b) {
			slots[slot] = usual
			switch {
			case loop != none && !loops.Contains(loop, to):
				slots[slot] /= leavingOdds
			case g.NumSlots(to) == 0 && len(into.Of(to)) == 1:
				slots[slot] /= endingOdds
			case entersLoop(b, to), g.NumSlots(to) == 1 && entersLoop(to, g.Successor(to, 0)):
				slots[slot] *= enteringOdds
			}
		}
		if len(slots) > 1 && slices.Min(slots) != slices.Max(slots) {
			weights[b] = slots
		}
	}
	return weights
}
