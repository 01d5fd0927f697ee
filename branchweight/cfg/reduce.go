package cfg

// A way is a part of a network, crossed in one direction: twice the part's index,
// plus one if it is crossed backwards.
type way int

func (w way) part() int     { return int(w >> 1) }
func (w way) backward() way { return w & 1 }
func (w way) reverse() way  { return w ^ 1 }

type shape uint8

const (
	single   shape = iota // one arc, which has the part's index
	series                // two parts, one after the other
	parallel              // two parts, side by side
)

// A part is a piece of a network that touches the rest at two nodes only. While
// the flow within it is the cheapest for its total, it acts as one convex arc.
type part struct {
	// prices holds the cost per unit of one more step forwards and backwards.
	prices   [2]price
	children [2]way
	shape    shape
}

// A link is a part that is not within another, with the nodes that it joins.
type link struct {
	way      way
	from, to int
}

// A reduction is a network whose arcs are folded into series and parallel parts.
// Structured code folds away altogether, and leaves no core.
type reduction struct {
	parts    []part
	loops    []way // parts whose two nodes are one
	deadEnds []way // parts whose total cannot change
	core     []link
}

type reducer struct {
	reduction
	width []int  // per part, how many lie side by side in it
	links []link // the way is none once a link is folded
	// The links at each node, as lists of twice the link's index, plus one at its "to" end.
	first, next []int
	degree      []int
	between     map[[2]int]int
	pending     []int
}

func reduce(nodes int, arcs []arc) reduction {
	r := reducer{
		reduction: reduction{parts: make([]part, len(arcs), 2*len(arcs))},
		width:     make([]int, len(arcs), 2*len(arcs)),
		links:     make([]link, 0, 2*len(arcs)), next: make([]int, 0, 4*len(arcs)),
		first: filled(nodes, none), degree: make([]int, nodes), between: make(map[[2]int]int, len(arcs)),
	}
	for i := range arcs {
		r.add(link{way(2 * i), arcs[i].from, arcs[i].to})
	}
	for node := range nodes {
		for r.pending = append(r.pending, node); len(r.pending) > 0; {
			r.fold(pop(&r.pending))
		}
	}
	for _, l := range r.links {
		if l.way != none {
			r.core = append(r.core, l)
		}
	}
	return r.reduction
}

func (r *reducer) add(l link) {
	if l.from == l.to {
		r.loops = append(r.loops, l.way)
		return
	}
	if l.from > l.to {
		l = link{l.way.reverse(), l.to, l.from}
	}
	if i, ok := r.between[[2]int{l.from, l.to}]; ok {
		r.links[i].way = r.beside(r.links[i].way, l.way)
		return
	}
	r.between[[2]int{l.from, l.to}] = len(r.links)
	r.links = append(r.links, l)
	for _, node := range [...]int{l.from, l.to} {
		r.next = append(r.next, r.first[node])
		r.first[node] = len(r.next) - 1
		r.degree[node]++
	}
}

// fold removes a node that has one or two links.
func (r *reducer) fold(node int) {
	if r.degree[node] == 0 || r.degree[node] > 2 {
		return
	}
	outward := make([]link, 0, 2)
	for end := r.first[node]; end != none; end = r.next[end] {
		l := r.links[end/2]
		if l.way == none {
			continue
		}
		r.links[end/2].way = none
		delete(r.between, [2]int{l.from, l.to})
		if l.to == node {
			l = link{l.way.reverse(), node, l.from}
		}
		r.degree[l.to]--
		outward, r.pending = append(outward, l), append(r.pending, l.to)
	}
	r.degree[node] = 0
	if len(outward) == 1 {
		r.deadEnds = append(r.deadEnds, outward[0].way)
		return
	}
	a, b := outward[0], outward[1]
	r.add(link{r.join(series, a.way.reverse(), b.way), a.to, b.to})
}

func (r *reducer) join(s shape, a, b way) way {
	r.parts, r.width = append(r.parts, part{children: [2]way{a, b}, shape: s}), append(r.width, 0)
	return way(2 * (len(r.parts) - 1))
}

// beside puts a new part in parallel with an old one. It keeps the tree of a wide
// switch balanced, so that its own depth is logarithmic.
func (r *reducer) beside(old, added way) way {
	p := old.part()
	if r.parts[p].shape != parallel {
		both := r.join(parallel, old, added)
		r.width[both.part()] = 2
		return both
	}
	side := r.width[p] % 2
	r.width[p]++
	child := r.beside(r.parts[p].children[side], added^old.backward())
	r.parts[p].children[side] = child
	return old
}
