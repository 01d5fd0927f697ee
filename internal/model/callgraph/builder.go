package callgraph

import (
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
)

// A Builder sums edges. The zero Builder is ready for use.
type Builder struct {
	Sampling Sampling // of the result

	ids   map[string]ID
	names []string
	sums  map[Key]Sum
}

// ID returns the builder's number for a name.
func (b *Builder) ID(name string) ID {
	if id, ok := b.ids[name]; ok {
		return id
	}
	// No key can be made without an ID, so this is the first use of both maps.
	if b.ids == nil {
		b.ids = map[string]ID{}
		b.sums = map[Key]Sum{}
	}
	id := ID(len(b.names))
	b.ids[name] = id
	b.names = append(b.names, name)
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
	names, ranks := b.usedNames()
	edges := make([]Edge, 0, len(b.sums))
	saturated := make([]int, len(names)) // by caller
	for key, sum := range b.sums {
		weight, exact := sum.Int()
		edge := Edge{Key: key.Renumbered(ranks), Weight: weight}
		edges = append(edges, edge)
		if !exact {
			saturated[edge.Caller]++
		}
	}
	slices.SortFunc(edges, compareEdges)

	for caller, count := range saturated {
		// A Ref costs an MD5, so none is made for the usual zero.
		if count > 0 {
			onLoss.Report(loss.Saturated, funcref.Name(names[caller]), count,
				"the weights of %d of its calls do not fit 64 bits", count)
		}
	}
	return &Graph{names: names, edges: edges, sampling: b.Sampling}
}

// usedNames returns the names that some edge has, sorted, and each one's place among them by its ID.
func (b *Builder) usedNames() (names []string, ranks []ID) {
	used := make([]bool, len(b.names))
	for key := range b.sums {
		used[key.Caller] = true
		used[key.Callee] = true
	}
	for id, name := range b.names {
		if used[id] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	ranks = make([]ID, len(b.names))
	for rank, name := range names {
		ranks[b.ids[name]] = ID(rank)
	}
	return names, ranks
}
