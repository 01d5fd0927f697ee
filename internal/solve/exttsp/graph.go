package exttsp

import (
	"cmp"
	"math/bits"
	"slices"
)

// A graph is a problem as the search sees it. Its units are runs of nodes that stay
// together, of which real functions have a third as many. Unit 0 starts with node 0.
type graph struct {
	sizes []int64 // by unit
	arcs  []arc   // the heaviest first
	total int64   // of the counts, with those inside units
}

// An arc is an edge from one unit to another.
type arc struct {
	from, to int32
	count    int64
	// offset is the length of the jump, less the distance between the units' starts.
	offset int64
	// bonus is what the arc earns by falling through, above what the shortest jump does.
	// It is 0 unless the arc leads from the end of a unit to the start of another.
	bonus int64
}

// weight ranks arcs by bonus, and takes those that have none as conditional branches.
func (a *arc) weight() int64 { return cmp.Or(a.bonus, a.count*(conditionalWorth-shortestJumpWorth)) }

// totalBits bounds the sum of the counts, which leaves room in an int64 for their worths.
const totalBits = 45

func newGraph(p *Problem) (*graph, contraction) {
	runs := newContraction(p.runs(), func(node int32) int64 { return int64(p.Nodes[node].size) })
	var largest uint64
	crossing := 0
	for _, e := range p.Edges {
		if e.From != e.To {
			largest = max(largest, e.Count)
		}
		if runs.parts[e.From].whole != runs.parts[e.To].whole {
			crossing++
		}
	}
	shift := max(0, bits.Len64(largest)+bits.Len(uint(len(p.Edges)))-totalBits)

	g := &graph{sizes: runs.sizes}
	arcs := make([]arc, 0, crossing)
	// Only the start of a unit has an arc that can fall through, so only there must
	// repeated edges be added up. This holds the last arc into each, plus 1.
	latest := make([]int32, len(g.sizes))
	for _, e := range p.Edges {
		if e.From == e.To {
			continue // it earns the same in any order
		}
		count := int64(max(e.Count>>shift, 1))
		g.total += count
		a, crosses := runs.lift(p.arcOf(e, count))
		if !crosses {
			continue
		}
		if i := latest[a.to] - 1; a.bonus > 0 && i != none && arcs[i].from == a.from {
			arcs[i].count += a.count
			arcs[i].bonus += a.bonus
			continue
		}
		arcs = append(arcs, a)
		if a.bonus > 0 {
			latest[a.to] = int32(len(arcs))
		}
	}
	g.arcs = sortedArcs(arcs)
	return g, runs
}

// arcOf returns an edge as an arc between nodes.
func (p *Problem) arcOf(e Edge, count int64) arc {
	source := p.Nodes[e.From]
	a := arc{from: e.From, to: e.To, count: count, offset: -int64(source.size)}
	if e.To == 0 || source.ending == AlwaysJumps {
		return a
	}
	a.bonus = count * (source.ending.worth() - shortestJumpWorth)
	if source.ending == Switch {
		a.bonus -= count * switchDiscount
	}
	if e.To == e.From+1 {
		a.bonus++ // so that the given order wins a tie
	}
	return a
}

// sortedArcs puts the heaviest first, and keeps the order of equal ones.
func sortedArcs(arcs []arc) []arc {
	// Plain numbers sort several times faster than structures. So each key holds the
	// leading bits of a weight, inverted, and then an index.
	var heaviest int64
	for i := range arcs {
		heaviest = max(heaviest, arcs[i].weight())
	}
	indexBits := bits.Len(uint(len(arcs)))
	dropped := max(0, bits.Len64(uint64(heaviest))+indexBits-64)
	keys := make([]uint64, len(arcs))
	for i := range arcs {
		keys[i] = ^uint64(arcs[i].weight()>>dropped)<<indexBits | uint64(i)
	}
	slices.Sort(keys)
	sorted := make([]arc, len(keys))
	for i, key := range keys {
		sorted[i] = arcs[key&(1<<indexBits-1)]
	}
	return sorted
}

// heavyArcs returns the sorted arcs without the lightest, which are negligible together.
func (g *graph) heavyArcs() []arc {
	spare := g.total / negligible
	for i := len(g.arcs) - 1; i >= 0; i-- {
		spare -= g.arcs[i].count
		if spare < 0 {
			return g.arcs[:i+1]
		}
	}
	return nil
}
