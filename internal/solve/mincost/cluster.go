package mincost

import "github.com/pgokit/pgokit/internal/dense"

// minimizeByClusters is [network.minimize] for a large core, such as an automaton's. It
// finds a flow that is just as cheap. The counts must add up to less than maxRouted.
//
// Where there are many ways from anywhere to anywhere, free arcs can carry nearly any
// flow that the priced ones ask for. So suppose that they can: treat each cluster of
// nodes that free arcs join as one node, and solve the small network that results. If a
// router can then balance the real nodes, the flow is the cheapest, since it is so even
// under looser rules. If not, the places where it got stuck show how to split the
// clusters. This is the cut pursuit of Landrieu and Obozinski (2017).
//
// It gives up, with flows that are not conserved, once the small networks have had
// more than so many links in their cores.
func minimizeByClusters(nodes int, arcs []Arc, budget int) (solved bool) {
	cluster := connectedBy(nodes, arcs, func(a *Arc) bool { return !a.Priced })
	for range maxSplits {
		links := solveBetween(cluster, arcs, budget)
		if links > budget {
			return false
		}
		budget -= links

		// Free arcs with flow to spare join nodes of one potential. Among those, moving
		// flow along any free arc leaves the cost as it is.
		plateau := connectedBy(nodes, arcs, func(a *Arc) bool {
			return !a.Priced && (cluster[a.From] == cluster[a.To] || a.spare() > 0)
		})
		r := route(nodes, arcs, func(a *Arc) bool { return !a.Priced && plateau[a.From] == plateau[a.To] })
		if r.balanced() {
			return true
		}

		side := r.stuckSides()
		cluster = connectedBy(nodes, arcs, func(a *Arc) bool {
			return !a.Priced && cluster[a.From] == cluster[a.To] && side[a.From] == side[a.To]
		})
	}
	return false
}

// maxSplits bounds the rounds of minimizeByClusters, which usually needs under ten.
const maxSplits = 40

// solveBetween sets the flows of the priced arcs, and of those between clusters, as if
// each cluster were one node. It returns the size of that network's core, and does
// nothing more if that is over the budget.
func solveBetween(cluster []int, arcs []Arc, budget int) (links int) {
	var small []Arc
	var original []int
	for i, a := range arcs {
		a.From = cluster[a.From]
		a.To = cluster[a.To]
		if a.From != a.To {
			a.Flow = 0
			small = append(small, a)
			original = append(original, i)
			continue
		}
		// Within a cluster, an arc can have whatever suits it.
		if a.Priced {
			arcs[i].Flow = a.Target
		}
		if a.Required {
			arcs[i].Flow = max(arcs[i].Flow, 1)
		}
	}
	n := newNetwork(len(cluster), small)
	if len(n.core) <= budget {
		n.minimize()
		for i, a := range small {
			arcs[original[i]].Flow = a.Flow
		}
	}
	return len(n.core)
}

// stuckSides returns 1 for each node that a surplus can still reach, -1 for each that
// can reach a node in need, and 0 for the rest.
func (r *router) stuckSides() []int64 {
	side := make([]int64, len(r.level))
	for d := forward; d <= backward; d++ {
		r.label(d)
		for _, node := range r.queue {
			side[node] = d.sign()
		}
	}
	return side
}

// connectedBy returns, for each node, the lowest one that the chosen arcs join it to,
// whichever way they lead.
func connectedBy(nodes int, arcs []Arc, chosen func(a *Arc) bool) []int {
	sets := dense.NewSets(nodes)
	for i := range arcs {
		if chosen(&arcs[i]) {
			a := sets.Find(arcs[i].From)
			b := sets.Find(arcs[i].To)
			sets[max(a, b)] = min(a, b)
		}
	}
	for node := range sets {
		sets[node] = sets.Find(node)
	}
	return sets
}
