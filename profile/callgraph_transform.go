package profile

import (
	"strings"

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
			function := funcref.Name(names[caller])
			opts.onLoss().Report(loss.Removed, function, count, "%d of its calls were filtered out", count)
		}
	}
	sums := callgraph.Builder{Sampling: g.data().Sampling()}
	sums.AddEdges(kept, sums.IDs(names), 1)
	return (*CallGraph)(sums.Graph(nil))
}

// Rename returns g with each function, as caller and as callee, replaced by what
// rename returns for it. Edges that then coincide are added up. Go has no use for
// a bare GUID, so a function keeps its name in place of one, and is reported.
//
// The compiler finds no calls in a function that has a name which the program
// lacks. To stop only its inlining, use [CallGraph.NoInline].
func (g *CallGraph) Rename(rename func(funcref.Ref) funcref.Ref, opts *TransformOptions) *CallGraph {
	sums := callgraph.Builder{Sampling: g.data().Sampling()}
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

// NoInline returns g with "!" after the name of each callee that match accepts,
// so that the compiler neither inlines it for being hot, nor devirtualizes calls
// to it. The calls that the function itself makes keep their weights, and so does
// the whole graph, which leaves the hot cut-off where it was. Names break ties at
// the cut-off, and "!" leaves a Go symbol in its place among the others.
//
// A function that is small enough is inlined with or without a profile.
func (g *CallGraph) NoInline(match func(callee string) bool, opts *TransformOptions) *CallGraph {
	names := g.data().Names()
	sums := callgraph.Builder{Sampling: g.data().Sampling()}
	ids := sums.IDs(names)
	asCallee := map[callgraph.ID]callgraph.ID{}
	for _, e := range g.data().Edges() {
		callee, asked := asCallee[e.Callee]
		if !asked {
			callee = ids[e.Callee]
			if name := names[e.Callee]; !strings.HasSuffix(name, "!") && match(name) {
				callee = sums.ID(name + "!")
			}
			asCallee[e.Callee] = callee
		}
		sums.Add(callgraph.Key{Caller: ids[e.Caller], Callee: callee, Offset: e.Offset}, callgraph.Product(e.Weight, 1))
	}
	return (*CallGraph)(sums.Graph(opts.onLoss()))
}
