package cfg

// minimizeTangle is [network.minimize] for a large core, such as an automaton's. It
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
func minimizeTangle(nodes int, arcs []arc, budget int) (solved bool) {
	cluster := connectedBy(nodes, arcs, func(a *arc) bool { return !a.priced })
	for range maxSplits {
		links := solveBetween(cluster, arcs, budget)
		if links > budget {
			return false
		}
		budget -= links

		// Free arcs with flow to spare join nodes of one potential. Among those, moving
		// flow along any free arc leaves the cost as it is.
		plateau := connectedBy(nodes, arcs, func(a *arc) bool {
			return !a.priced && (cluster[a.from] == cluster[a.to] || a.spare() > 0)
		})
		r := route(nodes, arcs, func(a *arc) bool { return !a.priced && plateau[a.from] == plateau[a.to] })
		if r.balanced() {
			return true
		}

		side := r.stuckSides()
		cluster = connectedBy(nodes, arcs, func(a *arc) bool {
			return !a.priced && cluster[a.from] == cluster[a.to] && side[a.from] == side[a.to]
		})
	}
	return false
}

// maxSplits bounds the rounds of minimizeTangle, which usually needs under ten.
const maxSplits = 40

// solveBetween sets the flows of the priced arcs, and of those between clusters, as if
// each cluster were one node. It returns the size of that network's core, and does
// nothing more if that is over the budget.
func solveBetween(cluster []int, arcs []arc, budget int) (links int) {
	var small []arc
	var original []int
	for i, a := range arcs {
		a.from = cluster[a.from]
		a.to = cluster[a.to]
		if a.from != a.to {
			a.flow = 0
			small = append(small, a)
			original = append(original, i)
			continue
		}
		// Within a cluster, an arc can have whatever suits it.
		if a.priced {
			arcs[i].flow = a.target
		}
		if a.required {
			arcs[i].flow = max(arcs[i].flow, 1)
		}
	}
	n := newNetwork(len(cluster), small)
	if len(n.core) <= budget {
		n.minimize()
		for i, a := range small {
			arcs[original[i]].flow = a.flow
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
func connectedBy(nodes int, arcs []arc, chosen func(a *arc) bool) []int {
	// Each node points to a lower one of its set, or to itself.
	lower := make([]int, nodes)
	for node := range lower {
		lower[node] = node
	}
	lowest := func(node int) int {
		for lower[node] != node {
			lower[node] = lower[lower[node]]
			node = lower[node]
		}
		return node
	}
	for i := range arcs {
		if chosen(&arcs[i]) {
			a := lowest(arcs[i].from)
			b := lowest(arcs[i].to)
			lower[max(a, b)] = min(a, b)
		}
	}
	for node := range lower {
		lower[node] = lowest(node)
	}
	return lower
}
