package mincost

import (
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

// anyArcs draws a network without flow, whose targets have at most so many bits.
func anyArcs(t *rapid.T, bits int) (nodes int, arcs []Arc) {
	nodes = rapid.SampledFrom([]int{1, 2, 4, 8, 20, 150}).Draw(t, "nodes")
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	hubs := rapid.IntRange(0, min(nodes, 3)).Draw(t, "hubs")
	pricedQuarters := rapid.IntRange(1, 3).Draw(t, "priced quarters")
	shift := 63 - random.IntN(bits)
	arcs = make([]Arc, random.IntN((3+hubs)*nodes))
	for i := range arcs {
		a := Arc{From: random.IntN(nodes), To: random.IntN(nodes), Required: random.IntN(8) == 0}
		if random.IntN(4) < pricedQuarters {
			a.Aim(random.Uint64() >> shift >> random.IntN(8))
			a.Weight = random.Float64()
		}
		if hubs > 0 && i%2 == 0 {
			a.From %= hubs
		}
		// Hub 0 only sends, so that it has much to settle with the others.
		if a.From != 0 && i%4 == 0 {
			a.From, a.To = a.To, a.From
		}
		arcs[i] = a
	}
	return nodes, arcs
}

// checkCheapest relies on this: a circulation is the cheapest exactly when no cycle of
// unit changes lowers its cost. That can be checked where brute force cannot.
func checkCheapest(t *rapid.T, nodes int, arcs []Arc) {
	checkConserved(t, nodes, arcs)
	distance := make([]price, nodes)
	for range nodes + 1 {
		changed := false
		for _, a := range arcs {
			for d, ends := range [][2]int{forward: {a.From, a.To}, backward: {a.To, a.From}} {
				if via := distance[ends[0]].and(a.prices(1)[d]); via.less(distance[ends[1]]) {
					distance[ends[1]] = via
					changed = true
				}
			}
		}
		if !changed {
			return
		}
	}
	t.Fatalf("a cycle lowers the cost of %v", arcs)
}

func TestNetworkLeavesNoCheaperCycle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes, arcs := anyArcs(t, 64)
		newNetwork(nodes, arcs).minimize()
		checkCheapest(t, nodes, arcs)
	})
}

func checkConserved(t rapid.TB, nodes int, arcs []Arc) {
	surplus := make([]uint64, nodes)
	for _, a := range arcs {
		surplus[a.From] -= a.Flow
		surplus[a.To] += a.Flow
	}
	for node, s := range surplus {
		if s != 0 {
			t.Fatalf("node %d gains %d", node, int64(s))
		}
	}
}
