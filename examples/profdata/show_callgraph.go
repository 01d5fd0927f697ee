package main

import (
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func (p *printer) showCallGraph(g *profile.CallGraph) {
	edges := slices.Collect(g.Edges())
	functions := map[string]bool{}
	for _, e := range edges {
		functions[e.Caller] = true
		functions[e.Callee] = true
	}
	hot := slices.Collect(g.HotEdges(profile.DefaultHotPercent))

	p.field("Functions", "%d", len(functions))
	p.field("Edges", "%d", len(edges))
	p.field("Hot edges", "%d", len(hot))
	p.field("Total weight", "%d", g.Total())
	p.showEdges("Hottest edges", edges)
}

// showEdges prints the first few edges as a table, or nothing if there are none.
func (p *printer) showEdges(title string, edges []profile.CallEdge) {
	edges = firstOf(edges, p.top)
	if len(edges) > 0 {
		p.printf("\n%16s %7s  %s\n", "Weight", "Offset", title)
	}
	for _, e := range edges {
		caller := p.name(funcref.Name(e.Caller))
		callee := p.name(funcref.Name(e.Callee))
		p.printf("%16d %7d  %s -> %s\n", e.Weight, e.Offset, caller, callee)
	}
}

// showCalls prints the edges from and to one function, the heaviest first.
func (p *printer) showCalls(in *input, function funcref.Ref) error {
	g, err := serialize.ReadCallGraph(in.content, in.opts)
	if err != nil {
		return err
	}
	var calls, callers []profile.CallEdge
	found := function // by its name, if it was asked for by its GUID
	for e := range g.Edges() {
		if caller := funcref.Name(e.Caller); caller.Same(function) {
			found = caller
			calls = append(calls, e)
		}
		if callee := funcref.Name(e.Callee); callee.Same(function) {
			found = callee
			callers = append(callers, e)
		}
	}
	if len(calls) == 0 && len(callers) == 0 {
		return fmt.Errorf("%v: %w", function, funcref.ErrNotFound)
	}

	p.printf("%s:\n", p.name(found))
	for _, e := range calls {
		p.printf("  %d: calls %s: weight %d\n", e.Offset, p.name(funcref.Name(e.Callee)), e.Weight)
	}
	for _, e := range callers {
		p.printf("  called by %s at %d: weight %d\n", p.name(funcref.Name(e.Caller)), e.Offset, e.Weight)
	}
	return nil
}
