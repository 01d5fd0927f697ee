package cfg

import "github.com/pgokit/pgokit/internal/solve/mincost"

// openArcs are the free arcs whose flow may not follow from that of the priced ones: those
// that lie on a cycle of free arcs, whichever way they lead, or between two such cycles.
// Where most blocks have counts they are few, and all work on what is left open is spared
// the rest.
type openArcs struct {
	arcs []int // indexes in the whole network
	// Open arc i leads from ends[2i] to ends[2i+1]. Its nodes are numbered afresh.
	ends  []int
	nodes int
}

// findOpenArcs removes each free arc that is the last at one of its nodes.
func findOpenArcs(nodes int, arcs []mincost.Arc) openArcs {
	degree := make([]int32, nodes)
	sum := make([]int, nodes) // of the indexes of its arcs, so a leaf's one arc
	left := 0
	count := func(i, sign int) {
		for _, node := range [...]int{arcs[i].From, arcs[i].To} {
			degree[node] += int32(sign)
			sum[node] += sign * i
		}
		left += sign
	}
	for i := range arcs {
		if !arcs[i].Priced {
			count(i, 1)
		}
	}
	for leaf := range nodes {
		for degree[leaf] == 1 {
			i := sum[leaf]
			count(i, -1)
			leaf = arcs[i].From + arcs[i].To - leaf
		}
	}

	open := openArcs{arcs: make([]int, 0, left), ends: make([]int, 0, 2*left)}
	number := sum // which is no longer needed
	for node := range nodes {
		if degree[node] > 0 {
			number[node] = open.nodes
			open.nodes++
		}
	}
	for i := range arcs {
		if a := &arcs[i]; !a.Priced && degree[a.From] > 0 && degree[a.To] > 0 {
			open.arcs = append(open.arcs, i)
			open.ends = append(open.ends, number[a.From], number[a.To])
		}
	}
	return open
}

// of returns a copy of the open arcs, as a network of their own.
func (o *openArcs) of(arcs []mincost.Arc) []mincost.Arc {
	own := make([]mincost.Arc, len(o.arcs))
	for i, a := range o.arcs {
		own[i] = arcs[a]
		own[i].From = o.ends[2*i]
		own[i].To = o.ends[2*i+1]
	}
	return own
}
