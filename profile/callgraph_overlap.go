package profile

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/callgraph"
	"github.com/pgokit/pgokit/internal/model/sampleedit"
)

// Overlap compares g, the base, with test. It pairs edges by caller, callee and
// offset, and takes a negative weight for zero. A function is the edges that it
// is the caller of.
//
// The similarity is the sum, over the edges, of the smaller of an edge's two
// shares of its graph's weight. Any two graphs can be compared, so the error is
// nil: it is there to match the other models.
func (g *CallGraph) Overlap(test *CallGraph, opts *OverlapOptions) (Overlap, error) {
	percent := cmp.Or(orZero(opts).HotPercent, DefaultHotPercent)
	names, pairs := pairEdges([2]*callgraph.Graph{g.data(), test.data()})
	numHot := [2]int{len(g.data().Hot(percent)), len(test.data().Hot(percent))}
	all := sumEdges(pairs)

	var o Overlap
	var common commonCounts
	var onlyHot [2][]int
	for rest := pairs; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Caller == rest[0].Caller {
			n++
		}
		calls := rest[:n]
		rest = rest[n:]

		own := sumEdges(calls)
		f := FunctionOverlap{Function: funcref.Name(names[calls[0].Caller]), Drift: all.distance(calls)}
		f.Similarity = own.similarity(calls)
		var present, hot [2]bool
		var ownCommon commonCounts
		for _, p := range calls {
			var isHot [2]bool
			for side, rank := range p.ranks {
				isHot[side] = rank >= 0 && rank < numHot[side]
				present[side], hot[side] = present[side] || rank >= 0, hot[side] || isHot[side]
			}
			for side, rank := range p.ranks {
				if isHot[side] && !isHot[1-side] {
					onlyHot[side] = append(onlyHot[side], rank)
				}
			}
			counts := sampleedit.LinePair{Base: p.weights[0], Test: p.weights[1], InBoth: min(p.ranks[0], p.ranks[1]) >= 0}
			f.addLine(counts)
			o.addLine(counts)
			o.HotCounts.add(isHot[0], isHot[1])
			common.add(counts.Base, counts.Test)
			ownCommon.add(counts.Base, counts.Test)
		}
		if present[0] && present[1] {
			f.Common = ownCommon.ratio()
		}
		o.Functions.add(present[0], present[1])
		o.HotFunctions.add(hot[0], hot[1])
		o.Moved = append(o.Moved, f)
	}
	o.Similarity = all.similarity(pairs)
	o.Common = common.ratio()
	o.Moved = byFallingDrift(o.Moved, opts)
	o.Left, o.Entered = g.edgesAt(onlyHot[0]), test.edgesAt(onlyHot[1])
	return o, nil
}

func (g *CallGraph) edgesAt(ranks []int) []CallEdge {
	slices.Sort(ranks)
	var edges []CallEdge
	for _, rank := range ranks {
		edges = append(edges, g.edge(g.data().Edges()[rank]))
	}
	return edges
}

// An edgePair is one edge as the base and the test graph have it.
type edgePair struct {
	callgraph.Key
	ranks   [2]int // its place in each, or -1
	weights [2]uint64
}

// pairEdges returns the names of both graphs, and their edges sorted by key.
func pairEdges(graphs [2]*callgraph.Graph) (names []string, pairs []edgePair) {
	names = slices.Compact(slices.Sorted(slices.Values(slices.Concat(graphs[0].Names(), graphs[1].Names()))))
	var numbers callgraph.Builder
	numbers.IDs(names)
	places := map[callgraph.Key]int{}
	for side, g := range graphs {
		ids := numbers.IDs(g.Names())
		for rank, e := range g.Edges() {
			key := e.Renumbered(ids)
			i, ok := places[key]
			if !ok {
				i, places[key] = len(pairs), len(pairs)
				pairs = append(pairs, edgePair{Key: key, ranks: [2]int{-1, -1}})
			}
			pairs[i].ranks[side], pairs[i].weights[side] = rank, uint64(max(e.Weight, 0))
		}
	}
	slices.SortFunc(pairs, func(a, b edgePair) int { return a.Compare(b.Key) })
	return names, pairs
}

// edgeTotals is the weight of some edges in the base and in the test graph.
type edgeTotals [2]float64

func sumEdges(pairs []edgePair) (t edgeTotals) {
	for _, p := range pairs {
		t = edgeTotals{t[0] + float64(p.weights[0]), t[1] + float64(p.weights[1])}
	}
	return t
}

// distance returns half of how much the edges' shares of t differ.
func (t edgeTotals) distance(pairs []edgePair) float64 {
	var sum float64
	for _, p := range pairs {
		sum += math.Abs(shareOf(float64(p.weights[0]), t[0]) - shareOf(float64(p.weights[1]), t[1]))
	}
	return sum / 2
}

// similarity compares the edges that t is the sum of.
func (t edgeTotals) similarity(pairs []edgePair) float64 {
	if t == (edgeTotals{}) {
		return 1
	}
	// Adding up weights rather than shares makes equal graphs give exactly 1.
	var least edgeTotals
	for _, p := range pairs {
		side := 0
		if shareOf(float64(p.weights[0]), t[0]) > shareOf(float64(p.weights[1]), t[1]) {
			side = 1
		}
		least[side] += float64(p.weights[side])
	}
	return min(shareOf(least[0], t[0])+shareOf(least[1], t[1]), 1)
}
