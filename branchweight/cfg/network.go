package cfg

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
	arcs     []arc
	parts    []part
	bottomUp []int // the parts that can change, each after those within it
	loops    []way
	core     core
	step     uint64
	crossed  []way
}

func newNetwork(nodes int, arcs []arc) *network {
	r := reduce(nodes, arcs)
	n := &network{arcs: arcs, parts: r.parts, loops: r.loops, core: newCore(nodes, r.core)}
	stack := slices.Clone(r.loops)
	for _, w := range r.deadEnds {
		if r.parts[w.part()].shape != single {
			stack = append(stack, w)
		}
	}
	for _, l := range r.core {
		stack = append(stack, l.way)
	}
	for len(stack) > 0 {
		p := pop(&stack).part()
		n.bottomUp = append(n.bottomUp, p)
		if r.parts[p].shape != single {
			stack = append(stack, r.parts[p].children[:]...)
		}
	}
	slices.Reverse(n.bottomUp)
	return n
}

// minimize changes the arcs' flows to the cheapest.
func (n *network) minimize() {
	var all uint64
	for i := range n.arcs {
		all |= n.arcs[i].target | n.arcs[i].flow
	}
	for step := uint64(1) << (bits.Len64(all|1) - 1); step > 0; step /= 2 {
		n.refine(step)
	}
}

// refine moves flow by step at a time, until no such move lowers the cost.
func (n *network) refine(step uint64) {
	n.step = step
	for _, i := range n.bottomUp {
		if p := &n.parts[i]; p.shape == parallel {
			a, b := p.children[0], p.children[1]
			for _, cycle := range [...][2]way{{a, b.reverse()}, {b, a.reverse()}} {
				for n.price(cycle[0]).and(n.price(cycle[1])).negative() {
					n.push(cycle[0])
					n.push(cycle[1])
				}
			}
		}
		n.update(i)
	}
	for _, loop := range n.loops {
		for _, w := range [...]way{loop, loop.reverse()} {
			for n.price(w).negative() {
				n.push(w)
			}
		}
	}
	n.core.refine(n)
}

func (n *network) price(w way) price { return n.parts[w.part()].prices[w.backward()] }

// update works out a part's prices from those within it.
func (n *network) update(i int) {
	p := &n.parts[i]
	if p.shape == single {
		p.prices = n.arcs[i].prices(n.step)
		return
	}
	for direction := range way(2) {
		a, b := p.children[0]^direction, p.children[1]^direction
		if p.shape == series {
			p.prices[direction] = n.price(a).and(n.price(b))
		} else {
			p.prices[direction] = n.price(n.cheaper(a, b))
		}
	}
}

func (n *network) cheaper(a, b way) way {
	if n.price(b).less(n.price(a)) {
		return b
	}
	return a
}

// push sends one step of flow across a part, by its cheapest path.
func (n *network) push(w way) {
	crossed := n.crossed[:0]
	crossed = append(crossed, w)
	for i := 0; i < len(crossed); i++ {
		w := crossed[i]
		p := &n.parts[w.part()]
		a, b := p.children[0]^w.backward(), p.children[1]^w.backward()
		switch {
		case p.shape == series:
			crossed = append(crossed, a, b)
		case p.shape == parallel:
			crossed = append(crossed, n.cheaper(a, b))
		case w.backward() == 0:
			n.arcs[w.part()].flow += n.step
		default:
			n.arcs[w.part()].flow -= n.step
		}
	}
	for _, w := range slices.Backward(crossed) {
		n.update(w.part())
	}
	n.crossed = crossed
}
