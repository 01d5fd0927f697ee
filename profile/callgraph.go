package profile

import (
	"iter"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// A CallGraph is a set of weighted call edges: all that the Go compiler takes
// from a profile. Make one with a [CallGraphBuilder], or read one with package
// serialize. The zero CallGraph is empty, and so is a nil one.
//
// Go has no hashed form of a name, so functions are plain strings here. Weights
// are signed, as in pprof, where subtracting profiles makes negative ones.
// [CallGraph.Sampling] says what they measure.
type CallGraph callgraph.Graph

// A CallEdge is the calls from one line of a function to another function.
type CallEdge struct {
	Caller, Callee string // symbol names, such as "net/http.(*conn).serve"
	Offset         int64  // the line of the call, less the line of the caller's func keyword
	Weight         int64
}

// DefaultHotPercent is the share of the total weight that the Go compiler
// treats as hot, unless its flag -d=pgoinlinecdfthreshold says otherwise.
const DefaultHotPercent = 99

func (g *CallGraph) data() *callgraph.Graph {
	if g == nil {
		return new(callgraph.Graph)
	}
	return (*callgraph.Graph)(g)
}

// Kind returns [KindCallGraph].
func (*CallGraph) Kind() Kind { return KindCallGraph }

// Len returns the number of edges.
func (g *CallGraph) Len() int { return len(g.data().Edges()) }

// Total returns the sum of the weights. If it is zero, Go ignores the profile.
func (g *CallGraph) Total() int64 {
	total, _ := g.data().Total().Int()
	return total
}

// Edges yields the edges in the compiler's order: by falling weight, then by
// caller, callee and offset. No two have the same caller, callee and offset.
func (g *CallGraph) Edges() iter.Seq[CallEdge] { return g.yieldEdges(g.data().Edges()) }

// HotEdges yields the edges that the compiler considers for inlining: those of
// [CallGraph.Edges] up to and including the first that takes the sum of weights
// above the percentage, such as [DefaultHotPercent]. The cut may fall between
// edges of equal weight.
func (g *CallGraph) HotEdges(percent float64) iter.Seq[CallEdge] {
	return g.yieldEdges(g.data().Hot(percent))
}

func (g *CallGraph) yieldEdges(edges []callgraph.Edge) iter.Seq[CallEdge] {
	return func(yield func(CallEdge) bool) {
		for _, e := range edges {
			if !yield(g.edge(e)) {
				return
			}
		}
	}
}

func (g *CallGraph) edge(e callgraph.Edge) CallEdge {
	names := g.data().Names()
	return CallEdge{Caller: names[e.Caller], Callee: names[e.Callee], Offset: e.Offset, Weight: e.Weight}
}

// Equal reports whether g and o have the same edges, with the same weights, and
// so guide the compiler alike. Their [Sampling] may differ.
func (g *CallGraph) Equal(o *CallGraph) bool {
	return g == o || g != nil && o != nil && g.data().Equal(o.data())
}

// A CallGraphBuilder makes a [CallGraph]. The zero value is ready for use. It is
// not safe for concurrent use.
type CallGraphBuilder struct {
	sums     callgraph.Builder
	sampling Sampling
}

// AddEdge adds an edge, or adds to the weight of the one with the same caller,
// callee and offset. An edge of weight zero is still an edge.
func (b *CallGraphBuilder) AddEdge(e CallEdge) {
	key := callgraph.Key{Caller: b.sums.ID(e.Caller), Callee: b.sums.ID(e.Callee), Offset: e.Offset}
	b.sums.Add(key, callgraph.Product(e.Weight, 1))
}

// Build returns the graph of the edges added so far, whatever their order was.
// Sums are exact until now; one that does not fit an int64 saturates, and is
// reported. Every set of edges makes a graph, so only a bad [Sampling] is an error.
func (b *CallGraphBuilder) Build(opts *MergeOptions) (*CallGraph, error) {
	sampling, err := b.sampling.stored()
	if err != nil {
		return nil, err
	}
	b.sums.Sampling = sampling
	return (*CallGraph)(b.sums.Graph(lossFunc(orZero(opts).OnLoss))), nil
}

func (*CallGraph) newMerger() merger { return new(callGraphMerger) }

type callGraphMerger struct {
	sums callgraph.Merger
}

func (m *callGraphMerger) add(name string, weight uint64, p Profile) {
	m.sums.Add(name, p.(*CallGraph).data(), weight)
}

func (m *callGraphMerger) result(onLoss loss.Func) (Profile, error) {
	return (*CallGraph)(m.sums.Graph(onLoss)), nil
}
