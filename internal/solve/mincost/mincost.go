// Package mincost finds the integer circulation of least cost, on arcs whose costs are
// convex. Its results are the same on every machine.
//
// Arcs in series or side by side are folded into parts (fold.go). Flow then moves in ever
// smaller steps, within the parts (network.go) and along shortest paths through the core
// that is left (core.go). That is exact, but slow in a large core whose nodes are all close
// to one another. There, real-valued flows are improved in sweeps (relax.go) and rounded
// (forest.go, route.go), until they are provably near the best (approximate.go, bound.go).
package mincost

import (
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// LargeCore is the number of links from which shortest paths can get slow: they take a
// tenth of a second there, and grow almost with the square.
const LargeCore = 2048

// An Outcome says how a circulation was found.
type Outcome int

const (
	// Exact is the cheapest circulation.
	Exact Outcome = iota
	// ExactOnLargeCore is too, but the network is one for [Redirect], not [Minimize].
	ExactOnLargeCore
	// Approximate is on a large core too, whose targets cannot all be met. Its cost exceeds the
	// least by at most 2%, plus what it would cost to miss each target by 1 and 0.5% of itself.
	Approximate
)

// Minimize changes the arcs' flows to the cheapest that leave each node the same surplus.
func Minimize(nodes int, arcs []Arc) { newNetwork(nodes, arcs).minimize() }

// Circulate gives the arcs, whose flow must be conserved, the cheapest circulation. It
// may approximate if their core has at least so many links.
func Circulate(nodes int, arcs []Arc, largeCore int) Outcome {
	n := newNetwork(nodes, arcs)
	if len(n.core) < largeCore || sumOfTargets(arcs) >= maxRouted {
		n.minimize()
		return Exact
	}
	// Sweeps are slow on long chains of arcs, where paths are quick. If they do not finish
	// within their head start, the two methods take turns, and the first to finish wins.
	const (
		headStart = 80 // rounds
		// arcsPerScan is how many arcs have a round in the time that a search takes for a link.
		arcsPerScan = 2
	)
	a := newApproximation(nodes, arcs)
	done := false
	n.overtaken = func(scanned int64) bool {
		for !done && int64(a.rounds-headStart)*int64(len(arcs)) < arcsPerScan*scanned {
			done = a.advance()
		}
		return done
	}
	if !n.overtaken(0) {
		a.arcs = slices.Clone(arcs)
		for i := range arcs {
			arcs[i].Flow = 0
		}
		n.minimize()
		if done {
			copy(arcs, a.arcs)
		}
	}
	if !done || a.metTargets {
		return ExactOnLargeCore
	}
	return Approximate
}

func sumOfTargets(arcs []Arc) (total uint64) {
	for i := range arcs {
		if arcs[i].Priced {
			total = sat.Add(total, arcs[i].Target)
		}
	}
	return total
}

// Balance makes flows that are nearly conserved wholly so, with little regard to cost, and
// reports whether it could. It is for a network that [Circulate] found to have a large core.
func Balance(nodes int, arcs []Arc) bool { return mend(nodes, arcs, func(*Arc) bool { return true }) }

// Redirect gives free arcs about the wanted flows, yet leaves each node the same surplus.
// It is a rough [Minimize] for a large core, and mends the difference along the shortest
// paths. If hasty, it gives up where that goes slowly, as it does when few flows would do.
// It then returns false, and the flows are of no use.
func Redirect(nodes int, arcs []Arc, wanted []uint64, hasty bool) bool {
	owed := make([]int64, nodes)
	for i := range arcs {
		a := &arcs[i]
		flow := max(wanted[i], a.least())
		change := int64(flow) - int64(a.Flow)
		a.Flow = flow
		owed[a.From] -= change
		owed[a.To] += change
	}
	if balanced := route(arcs, owed, isFree, hasty); balanced || hasty {
		return balanced
	}
	// Too much is required. Without that, the arcs' first flow shows that there is a way.
	for i := range arcs {
		arcs[i].Required = false
	}
	return route(arcs, owed, isFree, false)
}

// mend balances the nodes by changing the usable arcs, and reports whether it could.
func mend(nodes int, arcs []Arc, usable func(*Arc) bool) bool {
	surplus := make([]int64, nodes)
	for i := range arcs {
		surplus[arcs[i].From] -= int64(arcs[i].Flow)
		surplus[arcs[i].To] += int64(arcs[i].Flow)
	}
	balanceAlongForest(arcs, surplus, usable)
	return allZero(surplus) || route(arcs, surplus, usable, false)
}

func isFree(a *Arc) bool { return !a.Priced }
