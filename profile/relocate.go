package profile

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// Relocate returns s with each location replaced by what move returns for it, given
// the function that it lies in: those of lines, calls, inlinees and contexts, at
// every depth. What then coincides is added up, by the rules of [Merge].
// A nil move moves nothing.
func (s *Sample) Relocate(move func(function funcref.Ref, at Location) Location, opts *TransformOptions) *Sample {
	if move == nil {
		move = func(_ funcref.Ref, at Location) Location { return at }
	}
	var b SampleBuilder
	b.AddFlags(s.Flags())
	for name := range s.SymbolList() {
		b.AddToSymbolList(name)
	}
	for record := range s.Records() {
		context := record.Context()
		if context == nil {
			relocateRecord(b.AddFunction(record.Function(), record.Total(), record.Head()), record, move)
			continue
		}
		for i, frame := range context[:len(context)-1] {
			context[i].Location = move(frame.Function, frame.Location)
		}
		relocateRecord(b.AddContext(context, record.Total(), record.Head()), record, move)
	}
	// The parts of one valid profile cannot make an invalid one.
	moved, _ := b.Build(&MergeOptions{OnLoss: orZero(opts).OnLoss})
	return moved
}

func relocateRecord(b *SampleRecordBuilder, record SampleRecord, move func(funcref.Ref, Location) Location) {
	function := record.Function()
	b.SetChecksum(record.Checksum())
	b.AddAttributes(record.Attributes())
	for at, count := range record.Lines() {
		to := move(function, at)
		b.AddCount(to, count)
		for target, calls := range record.CallTargets(at) {
			b.AddCallTarget(to, target, calls)
		}
	}
	for at := range record.VTableSites() {
		for vtable, count := range record.VTables(at) {
			b.AddVTable(move(function, at), vtable, count)
		}
	}
	for at, inlinee := range record.Inlinees() {
		relocateRecord(b.AddInlinee(move(function, at), inlinee.Function(), inlinee.Total()), inlinee, move)
	}
}

// Relocate returns g with each edge at the offset that move returns for it. Edges
// that then coincide are added up. A nil move moves nothing.
func (g *CallGraph) Relocate(move func(CallEdge) int64, opts *TransformOptions) *CallGraph {
	if move == nil {
		move = func(e CallEdge) int64 { return e.Offset }
	}
	var moved []callgraph.Edge
	for _, e := range g.data().Edges() {
		e.Offset = move(g.edge(e))
		moved = append(moved, e)
	}
	sums := callgraph.Builder{Sampling: g.data().Sampling()}
	sums.AddEdges(moved, sums.IDs(g.data().Names()), 1)
	return (*CallGraph)(sums.Graph(opts.onLoss()))
}
