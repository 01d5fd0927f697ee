// Package callgraph is the storage of profile.CallGraph. Edges refer to names
// by number, so that a long name costs its length once, not once per edge.
package callgraph

import (
	"cmp"
	"slices"
)

// An ID is the number of a name, in one Graph or one Builder.
type ID int

// A Key identifies an edge.
type Key struct {
	Caller, Callee ID
	Offset         int64
}

// Compare orders keys by caller, callee and offset.
func (k Key) Compare(o Key) int {
	return cmp.Or(cmp.Compare(k.Caller, o.Caller), cmp.Compare(k.Callee, o.Callee), cmp.Compare(k.Offset, o.Offset))
}

// Renumbered returns the key with each ID looked up in ids.
func (k Key) Renumbered(ids []ID) Key { return Key{ids[k.Caller], ids[k.Callee], k.Offset} }

// An Edge is a key and its weight.
type Edge struct {
	Key
	Weight int64
}

// A Graph is immutable. The zero Graph is empty.
type Graph struct {
	names []string
	edges []Edge
}

// Names returns the names that the edges use, sorted. An ID indexes them.
func (g *Graph) Names() []string { return g.names }

// Edges returns the edges by falling weight, then by caller, callee and offset.
func (g *Graph) Edges() []Edge { return g.edges }

// Equal reports whether g and o have the same edges.
func (g *Graph) Equal(o *Graph) bool {
	return slices.Equal(g.edges, o.edges) && slices.Equal(g.names, o.names)
}

// Total returns the sum of the weights.
func (g *Graph) Total() Sum {
	var total Sum
	for _, e := range g.edges {
		total.Add(e.Weight)
	}
	return total
}

// Hot returns the edges up to the first that takes the running sum above a
// percentage of the total. It rounds as the Go compiler does.
func (g *Graph) Hot(percent float64) []Edge {
	total := g.Total().Float()
	if total == 0 {
		return nil
	}
	var sum Sum
	for i, e := range g.edges {
		if sum.Add(e.Weight); sum.Float()/total*100 > percent {
			return g.edges[:i+1]
		}
	}
	return g.edges
}
