package profile

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/funcref"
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
	names, pairs := pairEdges(g.data(), test.data())
	c := edgeComparer{
		totals:  sumEdges(pairs),
		baseHot: len(g.data().Hot(percent)),
		testHot: len(test.data().Hot(percent)),
	}
	for rest := pairs; len(rest) > 0; {
		calls := callsOfFirst(rest)
		rest = rest[len(calls):]
		c.addFunction(names[calls[0].Caller], calls)
	}

	o := c.overlap
	o.Similarity = edgeSimilarity(pairs)
	o.Common = c.common.ratio()
	o.Moved = byFallingDrift(o.Moved, opts)
	o.Left = g.edgesAt(c.left)
	o.Entered = test.edgesAt(c.entered)
	return o, nil
}

// callsOfFirst returns the sorted pairs that have the caller of the first.
func callsOfFirst(pairs []edgePair) []edgePair {
	n := 1
	for n < len(pairs) && pairs[n].Caller == pairs[0].Caller {
		n++
	}
	return pairs[:n]
}

// An edgeComparer fills in an Overlap, one function at a time.
type edgeComparer struct {
	totals           bothSides
	baseHot, testHot int // how many edges are hot in each graph

	overlap       Overlap
	common        commonCounts
	left, entered []int // the ranks of the edges that are hot only in the base, and only in the test
}

func (c *edgeComparer) addFunction(name string, calls []edgePair) {
	f := FunctionOverlap{Function: funcref.Name(name)}
	f.Similarity = edgeSimilarity(calls)
	var common commonCounts
	var inBase, inTest, hotInBase, hotInTest bool
	for _, p := range calls {
		inBase = inBase || p.base.present
		inTest = inTest || p.test.present
		baseHot, testHot := c.addHeat(p)
		hotInBase = hotInBase || baseHot
		hotInTest = hotInTest || testHot

		counts := sampleedit.LinePair{Base: p.base.weight, Test: p.test.weight, InBoth: p.base.present && p.test.present}
		f.addLine(counts)
		c.overlap.addLine(counts)
		common.add(counts.Base, counts.Test)
		c.common.add(counts.Base, counts.Test)
		f.Drift += p.weights().over(c.totals).gap()
	}
	f.Drift /= 2 // what one edge loses, another gains
	if inBase && inTest {
		f.Common = common.ratio()
	}
	c.overlap.Functions.add(inBase, inTest)
	c.overlap.HotFunctions.add(hotInBase, hotInTest)
	c.overlap.Moved = append(c.overlap.Moved, f)
}

// addHeat notes in which graphs an edge is hot, and returns that.
func (c *edgeComparer) addHeat(p edgePair) (inBase, inTest bool) {
	inBase = p.base.present && p.base.rank < c.baseHot
	inTest = p.test.present && p.test.rank < c.testHot
	c.overlap.HotCounts.add(inBase, inTest)
	switch {
	case inBase && !inTest:
		c.left = append(c.left, p.base.rank)
	case inTest && !inBase:
		c.entered = append(c.entered, p.test.rank)
	}
	return inBase, inTest
}

// edgesAt returns the edges of these ranks, in the graph's order.
func (g *CallGraph) edgesAt(ranks []int) []CallEdge {
	var edges []CallEdge
	for _, rank := range slices.Sorted(slices.Values(ranks)) {
		edges = append(edges, g.edge(g.data().Edges()[rank]))
	}
	return edges
}

func sumEdges(pairs []edgePair) bothSides {
	var totals bothSides
	for _, p := range pairs {
		totals = totals.plus(p.weights())
	}
	return totals
}

// edgeSimilarity adds up the smaller of each edge's two shares among these edges.
func edgeSimilarity(pairs []edgePair) float64 {
	totals := sumEdges(pairs)
	if totals.sum() == 0 {
		return 1
	}
	// Adding up weights rather than shares makes equal graphs give exactly 1.
	var smaller bothSides
	for _, p := range pairs {
		weights := p.weights()
		if share := weights.over(totals); share.base > share.test {
			smaller.test += weights.test
		} else {
			smaller.base += weights.base
		}
	}
	return min(smaller.over(totals).sum(), 1)
}
