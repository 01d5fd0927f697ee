// Package mincost finds the integer circulation of least cost, on arcs whose costs are
// convex. Its results are the same on every machine.
package mincost

import "github.com/pgokit/pgokit/internal/sat"

// LargeCore is the size of core from which shortest paths get slow: they take a
// tenth of a second there, and grow almost with the square.
const LargeCore = 2048

// Minimize changes the arcs' flows to the cheapest.
func Minimize(nodes int, arcs []Arc) { newNetwork(nodes, arcs).minimize() }

// Circulate is Minimize for arcs whose flow is conserved. It reports whether their core
// has at least so many links, and their targets are small enough for Balance.
func Circulate(nodes int, arcs []Arc, largeCore int) (large bool) {
	n := newNetwork(nodes, arcs)
	var total uint64
	for i := range arcs {
		if arcs[i].Priced {
			total = sat.Add(total, arcs[i].Target)
		}
	}
	large = len(n.core) >= largeCore && total < maxRouted
	if large {
		if minimizeByClusters(nodes, arcs, len(n.core)) {
			return true
		}
		for i := range arcs {
			arcs[i].Flow = 0
		}
	}
	n.minimize()
	return large
}

// Balance changes the flows of the free arcs, and reports whether flow is then conserved.
func Balance(nodes int, arcs []Arc) bool {
	return route(nodes, arcs, func(a *Arc) bool { return !a.Priced }).balanced()
}
