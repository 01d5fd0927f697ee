package pprof

import (
	"io"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// WriteGraph writes a profile from which Go derives exactly the edges of g.
func WriteGraph(w io.Writer, g *callgraph.Graph, compress bool) error {
	if len(g.Edges()) > 0 && g.Total().IsZero() {
		return fault.Refuse("the weights sum to zero, and such a profile reads back with no edges")
	}
	starts := startLines(g)
	return Encode(w, Header{Sampling: g.Sampling(), Compress: compress}, func(e *Encoder) {
		describeGraph(e, g, starts)
	})
}

// startLines makes up a start line for each function. It is never zero, which
// means none, and leaves room for the calls above it.
func startLines(g *callgraph.Graph) []int64 {
	starts := make([]int64, len(g.Names()))
	for _, edge := range g.Edges() {
		starts[edge.Caller] = min(starts[edge.Caller], edge.Offset)
	}
	for id, leastOffset := range starts {
		starts[id] = 1 - leastOffset
	}
	return starts
}

// describeGraph gives each edge a sample: the callee's first line, called from the caller's.
func describeGraph(e *Encoder, g *callgraph.Graph, starts []int64) {
	functions := make([]uint64, len(starts))
	for id, name := range g.Names() {
		functions[id] = e.Function(name, starts[id])
	}
	location := func(function callgraph.ID, offset int64) uint64 {
		return e.Location(Line{Function: functions[function], Number: starts[function] + offset})
	}

	entries := make([]uint64, len(starts)) // the location of each first line; 0 until it is needed
	for _, edge := range g.Edges() {
		if entries[edge.Callee] == 0 {
			entries[edge.Callee] = location(edge.Callee, 0)
		}
		entry := entries[edge.Callee]
		// Edges from one line do not share a location: Go would drop it if their weights cancelled.
		call := location(edge.Caller, edge.Offset)
		if edge.Weight != 0 {
			e.Sample(edge.Weight, entry, call)
			continue
		}
		// Go skips a sample of value zero, but keeps an edge whose samples
		// cancel, provided that the caller has some of its own.
		e.Sample(1, entry, call)
		e.Sample(-1, entry, call)
		e.Sample(1, call)
	}
}
