package profile

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// Filter returns g with only the edges that keep accepts, and reports the others,
// by caller. Removing weight moves the hot cut-off; [CallGraph.Rename] does not.
func (g *CallGraph) Filter(keep func(CallEdge) bool, opts *TransformOptions) *CallGraph {
	names := g.data().Names()
	var kept []callgraph.Edge
	removed := make([]int, len(names))
	for _, e := range g.data().Edges() {
		if keep(g.edge(e)) {
			kept = append(kept, e)
		} else {
			removed[e.Caller]++
		}
	}
	for caller, count := range removed {
		if count > 0 {
			opts.onLoss().Report(loss.Removed, funcref.Name(names[caller]), count, "%d of its calls were filtered out", count)
		}
	}
	var sums callgraph.Builder
	sums.AddEdges(kept, sums.IDs(names), 1)
	return (*CallGraph)(sums.Graph(nil))
}

// Rename returns g with each function, as caller and as callee, replaced by what
// rename returns for it. Edges that then coincide are added up. Go has no use for
// a bare GUID, so a function keeps its name in place of one, and is reported.
//
// Giving a function a name that the program lacks stops the compiler from
// inlining it for being hot. That keeps the total weight, and so the hot
// cut-off. Names also break ties at the cut-off: appending "!" to a Go symbol
// leaves it in its place among the others.
func (g *CallGraph) Rename(rename func(funcref.Ref) funcref.Ref, opts *TransformOptions) *CallGraph {
	var sums callgraph.Builder
	ids := make([]callgraph.ID, len(g.data().Names()))
	for i, old := range g.data().Names() {
		function := funcref.Name(old)
		name, named := rename(function).Name()
		if !named {
			opts.onLoss().Report(loss.Unstored, function, 1, "a call graph cannot hold a bare GUID, so the name stays")
			name = old
		}
		ids[i] = sums.ID(name)
	}
	sums.AddEdges(g.data().Edges(), ids, 1)
	return (*CallGraph)(sums.Graph(opts.onLoss()))
}
