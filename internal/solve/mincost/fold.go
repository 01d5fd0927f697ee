package mincost

import "github.com/pgokit/pgokit/internal/dense"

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
}

type direction int

const (
	forward direction = iota
	backward
)

// A crossing is a part with a direction: twice the part's index, plus the direction.
type crossing int

func cross(part int) crossing { return crossing(2 * part) }

func (c crossing) part() int            { return int(c >> 1) }
func (c crossing) direction() direction { return direction(c & 1) }
func (c crossing) reversed() crossing   { return c ^ 1 }

// facing returns c itself for forward, and its reverse for backward.
func (c crossing) facing(d direction) crossing { return c ^ crossing(d) }

// A link is a part that is not within another, with the nodes that it joins.
type link struct {
	crossing crossing
	from, to int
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
	width []int  // by part, how many lie side by side in it
	links []link // the crossing is none once a link is folded
	// Link i has the ends 2i and 2i+1. Each node has a list of the ends at it.
	firstEnd, nextEnd []int
	degree            []int
	between           map[[2]int]int // the links that are left, by lower and higher node
	pending           []int          // nodes that have lost a link
}

func fold(nodes int, arcs []Arc) folding {
	f := folder{
		folding:  folding{parts: make([]part, len(arcs), 2*len(arcs))},
		width:    make([]int, len(arcs), 2*len(arcs)),
		links:    make([]link, 0, 2*len(arcs)),
		firstEnd: dense.Filled(nodes, dense.None),
		nextEnd:  make([]int, 0, 4*len(arcs)),
		degree:   make([]int, nodes),
		between:  make(map[[2]int]int, len(arcs)),
	}
	for i := range arcs {
		f.add(link{crossing: cross(i), from: arcs[i].From, to: arcs[i].To})
	}
	for node := range nodes {
		f.remove(node)
		for len(f.pending) > 0 {
			f.remove(dense.Pop(&f.pending))
		}
	}
	for _, l := range f.links {
		if l.crossing != dense.None {
			f.core = append(f.core, l)
		}
	}
	return f.folding
}

func (f *folder) add(l link) {
	if l.from == l.to {
		f.loops = append(f.loops, l.crossing)
		return
	}
	if l.from > l.to {
		l = l.reversed()
	}
	nodes := [2]int{l.from, l.to}
	if i, ok := f.between[nodes]; ok {
		f.links[i].crossing = f.beside(f.links[i].crossing, l.crossing)
		return
	}
	f.between[nodes] = len(f.links)
	f.links = append(f.links, l)
	for _, node := range nodes {
		f.nextEnd = append(f.nextEnd, f.firstEnd[node])
		f.firstEnd[node] = len(f.nextEnd) - 1
		f.degree[node]++
	}
}

// remove folds a node away, if it has one or two links.
func (f *folder) remove(node int) {
	if f.degree[node] == 0 || f.degree[node] > 2 {
		return
	}
	outward := make([]link, 0, 2)
	for end := f.firstEnd[node]; end != dense.None; end = f.nextEnd[end] {
		l := f.links[end/2]
		if l.crossing == dense.None {
			continue
		}
		f.links[end/2].crossing = dense.None
		delete(f.between, [2]int{l.from, l.to})
		if l.to == node {
			l = l.reversed()
		}
		f.degree[l.to]--
		f.pending = append(f.pending, l.to)
		outward = append(outward, l)
	}
	f.degree[node] = 0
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
	f.width = append(f.width, 0)
	return cross(len(f.parts) - 1)
}

// beside puts a new part in parallel with an old one. It keeps the tree of a wide
// switch balanced, so that its own depth is logarithmic.
func (f *folder) beside(old, added crossing) crossing {
	p := old.part()
	if f.parts[p].shape != parallel {
		both := f.join(parallel, old, added)
		f.width[both.part()] = 2
		return both
	}
	side := f.width[p] % 2
	f.width[p]++
	child := f.beside(f.parts[p].children[side], added.facing(old.direction()))
	f.parts[p].children[side] = child
	return old
}
