package mincost

import (
	"math/bits"
	"slices"
)

// A network finds the integer circulation of least cost on arcs whose costs are
// convex. It scales, after Minoux (1986): the best flow that moves in steps of 2s
// is close to the best that moves in steps of s, so each halving takes few moves.
//
// The arcs' flows must be conserved at first, or differ from that by amounts that
// are to stay as they are.
type network struct {
	folding
	nodes    int
	arcs     []Arc
	bottomUp []int32 // the parts that can change, each after those within it
	step     uint64
	// overtaken, unless nil, is told how many links have been scanned, and stops the search
	// by returning true from then on.
	overtaken func(scanned int64) bool
	crossed   []crossing // for push to reuse
}

func newNetwork(nodes int, arcs []Arc) *network {
	n := &network{folding: fold(nodes, arcs), nodes: nodes, arcs: arcs}
	order := make([]int32, 0, len(n.parts))
	for _, c := range n.loops {
		order = append(order, int32(c.part()))
	}
	for _, c := range n.deadEnds {
		// Its total is fixed, but flow may still shift within it.
		if n.parts[c.part()].shape != single {
			order = append(order, int32(c.part()))
		}
	}
	for _, l := range n.core {
		order = append(order, int32(l.crossing.part()))
	}
	for i := 0; i < len(order); i++ {
		if p := &n.parts[order[i]]; p.shape != single {
			order = append(order, int32(p.children[0].part()), int32(p.children[1].part()))
		}
	}
	n.bottomUp = order
	slices.Reverse(n.bottomUp)
	return n
}

// minimize changes the arcs' flows to the cheapest.
func (n *network) minimize() {
	largest := uint64(1)
	for i := range n.arcs {
		largest = max(largest, n.arcs[i].Target, n.arcs[i].Flow)
	}
	core := newCoreSolver(n)
	for n.step = 1 << (bits.Len64(largest) - 1); n.step > 0 && !core.stopped(); n.step /= 2 {
		n.refineParts()
		core.refine()
	}
}

// refineParts moves flow a step at a time, until no such move within a part or round
// a loop lowers the cost.
func (n *network) refineParts() {
	for _, i := range n.bottomUp {
		p := &n.parts[i]
		if p.idle {
			continue
		}
		if p.shape == parallel {
			n.circulate(p.children[0], p.children[1].reversed())
			n.circulate(p.children[1], p.children[0].reversed())
		}
		n.update(int(i))
	}
	for _, loop := range n.loops {
		for _, c := range [...]crossing{loop, loop.reversed()} {
			for n.price(c).negative() {
				n.push(c)
			}
		}
	}
}

// circulate sends flow round a cycle of two parts, while that pays.
func (n *network) circulate(there, back crossing) {
	for n.price(there).and(n.price(back)).negative() {
		n.push(there)
		n.push(back)
	}
}

func (n *network) price(c crossing) price { return n.parts[c.part()].prices[c.direction()] }

// update works out a part's prices from those within it.
func (n *network) update(i int) {
	p := &n.parts[i]
	if p.shape == single {
		a := &n.arcs[i]
		p.prices = a.prices(n.step)
		p.idle = a.Flow == 0 && a.Target == 0 && !a.Required
		return
	}
	a, b := p.children[0], p.children[1]
	p.idle = n.parts[a.part()].idle && n.parts[b.part()].idle
	if p.shape == series {
		p.prices[forward] = n.price(a).and(n.price(b))
		p.prices[backward] = n.price(a.reversed()).and(n.price(b.reversed()))
	} else {
		p.prices[forward] = n.price(n.cheaper(a, b))
		p.prices[backward] = n.price(n.cheaper(a.reversed(), b.reversed()))
	}
}

func (n *network) cheaper(a, b crossing) crossing {
	if n.price(b).less(n.price(a)) {
		return b
	}
	return a
}

// push sends one step of flow across a part, by its cheapest path.
func (n *network) push(outer crossing) {
	// The list grows as it is read, and has each part before those within it.
	crossed := n.crossed[:0]
	crossed = append(crossed, outer)
	for i := 0; i < len(crossed); i++ {
		c := crossed[i]
		p := &n.parts[c.part()]
		a := p.children[0].facing(c.direction())
		b := p.children[1].facing(c.direction())
		switch {
		case p.shape == series:
			crossed = append(crossed, a, b)
		case p.shape == parallel:
			crossed = append(crossed, n.cheaper(a, b))
		case c.direction() == forward:
			n.arcs[c.part()].Flow += n.step
		default:
			n.arcs[c.part()].Flow -= n.step
		}
	}
	for _, c := range slices.Backward(crossed) {
		n.update(c.part())
	}
	n.crossed = crossed
}
