package callgraph

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
)

// A Builder sums edges. The zero Builder is ready for use.
type Builder struct {
	ids   map[string]ID
	names []string
	sums  map[Key]Sum
}

// ID returns the builder's number for a name.
func (b *Builder) ID(name string) ID {
	id, ok := b.ids[name]
	if !ok {
		if b.ids == nil {
			b.ids, b.sums = map[string]ID{}, map[Key]Sum{}
		}
		id = ID(len(b.names))
		b.ids[name] = id
		b.names = append(b.names, name)
	}
	return id
}

// BytesID is like ID, and copies the name only if it is new.
func (b *Builder) BytesID(name []byte) ID {
	if id, ok := b.ids[string(name)]; ok {
		return id
	}
	return b.ID(string(name))
}

// IDs returns the builder's number for each of the names.
func (b *Builder) IDs(names []string) []ID {
	ids := make([]ID, len(names))
	for i, name := range names {
		ids[i] = b.ID(name)
	}
	return ids
}

// Add adds to the weight of an edge, and reports whether the edge is new.
func (b *Builder) Add(key Key, weight Sum) bool {
	sum, seen := b.sums[key]
	sum.AddSum(weight)
	b.sums[key] = sum
	return !seen
}

// Has reports whether an edge has been added.
func (b *Builder) Has(key Key) bool {
	_, ok := b.sums[key]
	return ok
}

// AddGraph adds every edge of g, with its weight multiplied by factor.
func (b *Builder) AddGraph(g *Graph, factor uint64) {
	b.AddEdges(g.edges, b.IDs(g.names), factor)
}

// AddEdges is like AddGraph for edges whose names have these numbers in b.
func (b *Builder) AddEdges(edges []Edge, ids []ID, factor uint64) {
	for _, e := range edges {
		b.Add(e.Renumbered(ids), Product(e.Weight, factor))
	}
}

// Graph returns what has been added so far, and reports the weights that saturate.
func (b *Builder) Graph(onLoss loss.Func) *Graph {
	used := make([]bool, len(b.names))
	for key := range b.sums {
		used[key.Caller], used[key.Callee] = true, true
	}
	g := &Graph{edges: make([]Edge, 0, len(b.sums))}
	for id, name := range b.names {
		if used[id] {
			g.names = append(g.names, name)
		}
	}
	slices.Sort(g.names)
	ranks := make([]ID, len(b.names))
	for rank, name := range g.names {
		ranks[b.ids[name]] = ID(rank)
	}

	saturated := make([]int, len(g.names))
	for key, sum := range b.sums {
		weight, exact := sum.Int()
		key = key.Renumbered(ranks)
		if g.edges = append(g.edges, Edge{key, weight}); !exact {
			saturated[key.Caller]++
		}
	}
	slices.SortFunc(g.edges, func(a, b Edge) int {
		if a.Weight != b.Weight {
			return cmp.Compare(b.Weight, a.Weight)
		}
		return a.Compare(b.Key)
	})
	for caller, count := range saturated {
		if count > 0 {
			onLoss.Report(loss.Saturated, funcref.Name(g.names[caller]), count, "the weights of %d of its calls do not fit 64 bits", count)
		}
	}
	return g
}
