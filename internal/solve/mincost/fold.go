package mincost

import (
	"math/bits"

	"github.com/pgokit/pgokit/internal/dense"
)

type shape uint8

const (
	single   shape = iota // one arc, which has the part's index
	series                // two parts, one after the other
	parallel              // two parts, side by side
)

// A part is a piece of a network that touches the rest at two nodes only. While
// the flow within it is the cheapest for its total, it acts as one convex arc.
type part struct {
	// prices holds, by direction, the cost per unit of one more step.
	prices [2]price
	// children says how the two parts within are crossed, when this one is crossed forward.
	children [2]crossing
	shape    shape
	// idle is set while it has no flow, and no arc that asks for any. Its prices are then
	// the same for every step.
	idle  bool
	width int32 // how many parts lie side by side in it, if it is parallel
}

type direction int

const (
	forward direction = iota
	backward
)

// A crossing is a part with a direction: twice the part's index, plus the direction.
type crossing int32

func cross(part int) crossing { return crossing(2 * part) }

func (c crossing) part() int            { return int(c >> 1) }
func (c crossing) direction() direction { return direction(c & 1) }
func (c crossing) reversed() crossing   { return c ^ 1 }

// facing returns c itself for forward, and its reverse for backward.
func (c crossing) facing(d direction) crossing { return c ^ crossing(d) }

// A link is a part that is not within another, with the nodes that it joins.
type link struct {
	crossing crossing
	from, to int32
}

func (l link) reversed() link { return link{crossing: l.crossing.reversed(), from: l.to, to: l.from} }

// A folding is a network whose arcs are folded into series and parallel parts.
// Structured code folds away altogether, and leaves no core.
type folding struct {
	parts    []part
	loops    []crossing // parts whose two nodes are one
	deadEnds []crossing // parts whose total cannot change
	core     []link
}

// A folder removes nodes of one or two links, and joins links that have the same nodes.
type folder struct {
	folding
	links []listedLink // the crossing is dense.None once a link is folded
	nodes []foldedNode
	// buckets is a hash table of the links by their nodes. A Go map would take most of the time.
	buckets []int32
	pending []int32 // nodes that have lost a link
}

// A listedLink leads from its lower node to its higher. Link i has the ends 2i and 2i+1 there.
type listedLink struct {
	link
	nextEnd      [2]int32 // in the list of each node
	nextInBucket int32
}

type foldedNode struct{ firstEnd, degree int32 }

func fold(nodes int, arcs []Arc) folding {
	f := folder{
		// Each part that is not an arc joins two others.
		folding: folding{parts: make([]part, len(arcs), 2*len(arcs))},
		links:   make([]listedLink, 0, 2*len(arcs)),
		nodes:   dense.Filled(nodes, foldedNode{firstEnd: dense.None}),
		buckets: dense.Filled[int32](1<<bits.Len(uint(len(arcs))), dense.None),
	}
	for i := range arcs {
		f.add(link{crossing: cross(i), from: int32(arcs[i].From), to: int32(arcs[i].To)})
	}
	for node := range int32(nodes) {
		f.remove(node)
		for len(f.pending) > 0 {
			f.remove(dense.Pop(&f.pending))
		}
	}
	var ends int32
	for _, node := range f.nodes {
		ends += node.degree
	}
	f.core = make([]link, 0, ends/2)
	for i := range f.links {
		if l := f.links[i].link; l.crossing != dense.None {
			f.core = append(f.core, l)
		}
	}
	return f.folding
}

// bucket returns the head of the list that has any link between the same nodes as l. Folded
// links stay in the lists, since no new link has a node that is gone.
func (f *folder) bucket(l link) *int32 {
	const golden = 0x9e3779b97f4a7c15 // Fibonacci hashing
	i, _ := bits.Mul64((uint64(l.from)<<32|uint64(l.to))*golden, uint64(len(f.buckets)))
	return &f.buckets[i]
}

func (f *folder) add(l link) {
	if l.from == l.to {
		f.loops = append(f.loops, l.crossing)
		return
	}
	if l.from > l.to {
		l = l.reversed()
	}
	bucket := f.bucket(l)
	for i := *bucket; i != dense.None; i = f.links[i].nextInBucket {
		if old := &f.links[i]; old.from == l.from && old.to == l.to {
			old.crossing = f.beside(old.crossing, l.crossing)
			return
		}
	}
	added := listedLink{link: l, nextInBucket: *bucket}
	*bucket = int32(len(f.links))
	for side, node := range [...]*foldedNode{&f.nodes[l.from], &f.nodes[l.to]} {
		added.nextEnd[side] = node.firstEnd
		node.firstEnd = int32(2*len(f.links) + side)
		node.degree++
	}
	f.links = append(f.links, added)
}

// remove folds a node away, if it has one or two links.
func (f *folder) remove(node int32) {
	if f.nodes[node].degree == 0 || f.nodes[node].degree > 2 {
		return
	}
	outward := make([]link, 0, 2)
	for end := f.nodes[node].firstEnd; end != dense.None; end = f.links[end/2].nextEnd[end%2] {
		l := f.links[end/2].link
		if l.crossing == dense.None {
			continue
		}
		f.links[end/2].crossing = dense.None
		if l.to == node {
			l = l.reversed()
		}
		f.nodes[l.to].degree--
		f.pending = append(f.pending, l.to)
		outward = append(outward, l)
	}
	f.nodes[node].degree = 0
	if len(outward) == 1 {
		f.deadEnds = append(f.deadEnds, outward[0].crossing)
		return
	}
	in := outward[0].reversed()
	out := outward[1]
	f.add(link{crossing: f.join(series, in.crossing, out.crossing), from: in.from, to: out.to})
}

func (f *folder) join(s shape, a, b crossing) crossing {
	f.parts = append(f.parts, part{children: [2]crossing{a, b}, shape: s})
	return cross(len(f.parts) - 1)
}

// beside puts a new part in parallel with an old one. It keeps the tree of a wide
// switch balanced, so that its own depth is logarithmic.
func (f *folder) beside(old, added crossing) crossing {
	p := old.part()
	if f.parts[p].shape != parallel {
		both := f.join(parallel, old, added)
		f.parts[both.part()].width = 2
		return both
	}
	side := f.parts[p].width % 2
	f.parts[p].width++
	child := f.beside(f.parts[p].children[side], added.facing(old.direction()))
	f.parts[p].children[side] = child
	return old
}
