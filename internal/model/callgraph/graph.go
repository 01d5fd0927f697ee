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
func (k Key) Renumbered(ids []ID) Key {
	return Key{Caller: ids[k.Caller], Callee: ids[k.Callee], Offset: k.Offset}
}

// An Edge is a key and its weight.
type Edge struct {
	Key
	Weight int64
}

// compareEdges is the Go compiler's order: by falling weight, then by key.
func compareEdges(a, b Edge) int {
	if a.Weight != b.Weight {
		return cmp.Compare(b.Weight, a.Weight)
	}
	return a.Compare(b.Key)
}

// A Graph is immutable. The zero Graph is empty.
type Graph struct {
	names    []string
	edges    []Edge
	sampling Sampling
}

// Sampling returns what the weights measure.
func (g *Graph) Sampling() Sampling { return g.sampling }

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

// fewestForDivisor is how many edges make a common divisor of their weights more
// than chance: that many counts are all even once in a million times.
const fewestForDivisor = 20

// WeightOfSample returns what one sample weighs. Where the graph has no period,
// and so no record of weighting either, a common divisor of the weights shows it.
func (g *Graph) WeightOfSample() float64 {
	recorded := g.sampling.Period > 0 || g.sampling.SampleWeight > 0
	if recorded || len(g.edges) < fewestForDivisor {
		return float64(g.sampling.OneSample())
	}
	var divisor int64
	for _, e := range g.edges {
		for rest := max(e.Weight, 0); rest != 0; {
			divisor, rest = rest, divisor%rest
		}
	}
	return float64(max(divisor, g.sampling.OneSample()))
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
		sum.Add(e.Weight)
		if sum.Float()/total*100 > percent {
			return g.edges[:i+1]
		}
	}
	return g.edges
}
