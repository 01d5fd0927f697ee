package profile

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// An edgePair is one edge as the base and the test graph have it.
type edgePair struct {
	callgraph.Key
	base, test edgeSide
}

// An edgeSide is an edge in one graph. It is zero if the graph lacks the edge.
type edgeSide struct {
	present bool
	rank    int    // its place among the graph's edges
	weight  uint64 // zero in place of a negative one
}

func (p edgePair) weights() bothSides {
	return bothSides{base: float64(p.base.weight), test: float64(p.test.weight)}
}

// pairEdges returns the names of both graphs, sorted, and their edges sorted by key.
func pairEdges(base, test *callgraph.Graph) (names []string, pairs []edgePair) {
	names = slices.Concat(base.Names(), test.Names())
	slices.Sort(names)
	names = slices.Compact(names)
	var numbers callgraph.Builder
	numbers.IDs(names)
	side := func(rank int, e callgraph.Edge) edgeSide {
		return edgeSide{present: true, rank: rank, weight: uint64(max(e.Weight, 0))}
	}

	places := map[callgraph.Key]int{}
	ids := numbers.IDs(base.Names())
	for rank, e := range base.Edges() {
		key := e.Renumbered(ids)
		places[key] = len(pairs)
		pairs = append(pairs, edgePair{Key: key, base: side(rank, e)})
	}
	ids = numbers.IDs(test.Names())
	for rank, e := range test.Edges() {
		key := e.Renumbered(ids)
		if place, ok := places[key]; ok {
			pairs[place].test = side(rank, e)
		} else {
			pairs = append(pairs, edgePair{Key: key, test: side(rank, e)})
		}
	}
	slices.SortFunc(pairs, func(a, b edgePair) int { return a.Compare(b.Key) })
	return names, pairs
}

// bothSides is one quantity in the base and in the test graph.
type bothSides struct{ base, test float64 }

func (s bothSides) plus(o bothSides) bothSides {
	return bothSides{base: s.base + o.base, test: s.test + o.test}
}

// over divides each side by that of o, and gives zero where that is zero.
func (s bothSides) over(o bothSides) bothSides {
	return bothSides{base: shareOf(s.base, o.base), test: shareOf(s.test, o.test)}
}

func (s bothSides) swapped() bothSides { return bothSides{base: s.test, test: s.base} }
func (s bothSides) sum() float64       { return s.base + s.test }
func (s bothSides) gap() float64       { return math.Abs(s.base - s.test) }
