package profile

import (
	"github.com/pgokit/pgokit/internal/callgraph"
)

// Rename returns the graph with each function called what rename returns for it,
// as caller and as callee. Edges that become one are added up.
//
// Renaming a function to a name that the program lacks stops the compiler from
// inlining it for being hot. Unlike removing its edges, that keeps the total,
// and so the hot cut-off. Names also break ties at the cut-off: appending "!" to
// a Go symbol leaves it in its place among the others.
func (g *CallGraph) Rename(rename func(name string) string, opts *MergeOptions) *CallGraph {
	var sums callgraph.Builder
	ids := make([]callgraph.ID, len(g.data().Names()))
	for i, name := range g.data().Names() {
		ids[i] = sums.ID(rename(name))
	}
	sums.AddEdges(g.data().Edges(), ids, 1)
	return (*CallGraph)(sums.Graph(lossFunc(orZero(opts).OnLoss)))
}
