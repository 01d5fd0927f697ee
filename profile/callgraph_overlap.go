package profile

import (
	"github.com/pgokit/pgokit/internal/callgraph"
)

// A CallGraphOverlap compares a base graph with a test graph.
type CallGraphOverlap struct {
	// Similarity is the sum, over the edges, of the smaller of an edge's two
	// shares of its graph's weight. It is 1 for graphs that differ only in
	// scale, and 0 for those with no edge in common. Negative weights count as zero.
	Similarity float64
	// Entered is the edges that are hot only in the test graph, with their
	// weights and order there. Left is the same for the base graph.
	Entered, Left []CallEdge
}

// Overlap compares g, the base, with test. The hot sets are those of
// [CallGraph.HotEdges] for the percentage.
func (g *CallGraph) Overlap(test *CallGraph, percent float64) CallGraphOverlap {
	var shared callgraph.Builder
	baseSide, testSide := newGraphSide(g, &shared, percent), newGraphSide(test, &shared, percent)
	o := CallGraphOverlap{Entered: testSide.hotOnly(baseSide), Left: baseSide.hotOnly(testSide)}
	if baseSide.total == 0 || testSide.total == 0 {
		if baseSide.total == testSide.total {
			o.Similarity = 1
		}
		return o
	}
	// Adding up weights rather than shares makes equal graphs give exactly 1.
	var smallerInBase, smallerInTest callgraph.Sum
	for _, e := range g.data().Edges() {
		rank, ok := testSide.ranks[e.Renumbered(baseSide.ids)]
		if !ok {
			continue
		}
		ours, theirs := max(e.Weight, 0), max(test.data().Edges()[rank].Weight, 0)
		if float64(ours)/baseSide.total <= float64(theirs)/testSide.total {
			smallerInBase.Add(ours)
		} else {
			smallerInTest.Add(theirs)
		}
	}
	o.Similarity = min(smallerInBase.Float()/baseSide.total+smallerInTest.Float()/testSide.total, 1)
	return o
}

// A graphSide is one of two graphs, with names numbered alike in both.
type graphSide struct {
	graph *CallGraph
	ids   []callgraph.ID
	ranks map[callgraph.Key]int // each edge's place in the graph
	hot   []callgraph.Edge
	total float64 // of the positive weights
}

func newGraphSide(g *CallGraph, shared *callgraph.Builder, percent float64) graphSide {
	s := graphSide{graph: g, ids: shared.IDs(g.data().Names()), ranks: make(map[callgraph.Key]int, g.Len()), hot: g.data().Hot(percent)}
	var total callgraph.Sum
	for rank, e := range g.data().Edges() {
		s.ranks[e.Renumbered(s.ids)] = rank
		total.Add(max(e.Weight, 0))
	}
	s.total = total.Float()
	return s
}

func (s graphSide) hotOnly(other graphSide) []CallEdge {
	var edges []CallEdge
	for _, e := range s.hot {
		if rank, ok := other.ranks[e.Renumbered(s.ids)]; !ok || rank >= len(other.hot) {
			edges = append(edges, s.graph.edge(e))
		}
	}
	return edges
}
