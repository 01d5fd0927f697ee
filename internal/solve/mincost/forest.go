package mincost

import (
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

// balanceAlongForest takes one pass to balance nodes that are nearly so. It passes each
// surplus up a spanning forest of the usable arcs with the most flow, which small changes
// harm least. Where an arc cannot give up enough, a surplus is left for a router.
func balanceAlongForest(arcs []Arc, surplus []int64, usable func(*Arc) bool) {
	nodes := len(surplus)
	// Kruskal's algorithm needs only a rough order: by the number of bits in the flow.
	// A change costs nothing on a free arc, so a priced one needs 64 times its flow to match it.
	const pricedRanks = 6
	const ranks = 64 + pricedRanks
	rank := make([]int, len(arcs))
	for i := range arcs {
		a := &arcs[i]
		rank[i] = dense.None
		if !usable(a) || a.spare() == 0 {
			continue
		}
		rank[i] = bits.LeadingZeros64(a.Flow)
		if a.Priced {
			rank[i] += pricedRanks
		}
	}
	joined := dense.NewSets(nodes)
	degree := make([]int32, nodes)
	sum := make([]int, nodes) // of the indexes of its arcs in the forest, so a leaf's one arc
	for _, i := range dense.GroupBy(ranks, rank).Members {
		a := &arcs[i]
		from := joined.Find(a.From)
		to := joined.Find(a.To)
		if from == to {
			continue
		}
		joined.Join(max(from, to), min(from, to))
		for _, node := range [...]int{a.From, a.To} {
			degree[node]++
			sum[node] += i
		}
	}
	for leaf := range nodes {
		for degree[leaf] == 1 {
			i := sum[leaf]
			a := &arcs[i]
			inner, change := a.To, surplus[leaf]
			if leaf == a.To {
				inner, change = a.From, -change
			}
			change = max(change, -int64(a.spare()))
			a.Flow += uint64(change)
			surplus[a.From] -= change
			surplus[a.To] += change
			degree[leaf] = 0
			degree[inner]--
			sum[inner] -= i
			leaf = inner
		}
	}
}

func allZero(surplus []int64) bool {
	return !slices.ContainsFunc(surplus, func(s int64) bool { return s != 0 })
}
