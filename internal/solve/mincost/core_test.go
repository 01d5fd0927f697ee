package mincost

import (
	"testing"

	"pgregory.net/rapid"
)

// Searches rely on reduced prices that are not negative. A wrong potential may do no
// harm for long, so this looks after each step size, and not just at the final flow.
func TestDrainingKeepsPricesFromGoingNegative(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A switch whose cases fall through: node 0 leads to each, and each to node 1.
		const nodes = 2 + hubLinks
		var arcs []Arc
		add := func(from, to int) {
			a := Arc{From: from, To: to}
			a.Aim(rapid.Uint64Range(0, 1000).Draw(t, "count"))
			arcs = append(arcs, a)
		}
		add(1, 0)
		for node := 2; node < nodes; node++ {
			add(0, node)
			add(node, 1)
			add(node, 2+(node-1)%hubLinks)
		}

		n := newNetwork(nodes, arcs)
		core := newCoreSolver(n)
		for n.step = 512; n.step > 0; n.step /= 2 {
			n.refineParts()
			core.refine()
			for _, l := range core.links {
				if core.reducedPrice(l).negative() {
					t.Fatalf("at step %d, the link from %d to %d has a negative price", n.step, l.from, l.to)
				}
			}
		}
	})
}
