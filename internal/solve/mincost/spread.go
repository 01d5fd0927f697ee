package mincost

import "slices"

// Spread shares the flow of free arcs about evenly among ways that lie side by side, and
// keeps little of it going round in circles there. Each node keeps its surplus. It leaves the
// core alone, so its time is linear. The arcs are left priced.
func Spread(nodes int, arcs []Arc) {
	n := newNetwork(nodes, arcs)
	through := make([]int64, len(n.parts)) // the flow across each, forward
	across := func(c crossing) int64 { return through[c.part()] * c.direction().sign() }
	for _, i := range n.bottomUp {
		a, b := n.parts[i].children[0], n.parts[i].children[1]
		switch shape := n.parts[i].shape; {
		case shape == parallel:
			through[i] = across(a) + across(b)
		case shape == series:
			// The two differ if the node between them has a surplus.
			through[i] = (across(a) + across(b)) / 2
		case arcs[i].From != arcs[i].To:
			through[i] = int64(arcs[i].Flow)
		}
	}
	// Each outermost parallel part aims all its arcs at the flow across it. Ways of one
	// length then cost the least when they have the same.
	canMove := make([]bool, len(n.parts))
	for _, loop := range n.loops {
		canMove[loop.part()] = true
	}
	for _, i := range slices.Backward(n.bottomUp) {
		switch p := &n.parts[i]; {
		case p.shape == single:
			arcs[i].Aim(uint64(max(through[i], -through[i])))
		case p.shape == parallel || canMove[i]:
			canMove[i] = true
			for _, child := range p.children {
				canMove[child.part()] = true
				through[child.part()] = through[i]
			}
		}
	}
	n.bottomUp = slices.DeleteFunc(n.bottomUp, func(i int32) bool { return !canMove[i] })
	n.core = nil
	n.minimize()
}
