package exttsp

// A port is the exit or the entrance of a unit.
type port struct {
	matched int32 // the arc that falls through here, or none
	arcs    int32 // how many are not yet peeled off
	last    int32 // the exclusive or of their indexes, which is the index once one is left
	cycle   int32 // 1 more than a unit of the cycle that the port is on, or 0
	// price is what the port's other arcs could earn, were it not taken.
	price int64
}

func exitOf(unit int32) int32     { return 2 * unit }
func entranceOf(unit int32) int32 { return 2*unit + 1 }

// A matcher chooses the arcs that fall through: at most one at each port.
type matcher struct {
	arcs    []arc
	ports   []port
	barred  []bool // by arc
	left    []bool // by arc, whether it is still to be peeled off
	history []peeling
}

// A peeling is an arc that was the last at its leaf, and raised the price of its stem.
type peeling struct{ arc, leaf, stem int32 }

// fallThroughs marks the arcs that should fall through. A few may form cycles.
//
// Taking the heaviest arcs first is not enough. In "if c { f() }", where c holds 4 times
// in 10, that takes the one arc of 6 around f, and misses the two of 4 through it.
func fallThroughs(g *graph) []bool {
	m := matcher{
		arcs:    g.arcs,
		ports:   make([]port, 2*len(g.sizes)),
		barred:  make([]bool, len(g.arcs)),
		left:    make([]bool, len(g.arcs)),
		history: make([]peeling, 0, len(g.arcs)),
	}
	m.match()
	if cycles := m.cycles(); len(cycles) > 0 {
		m.open(cycles)
		m.match()
	}
	chosen := make([]bool, len(g.arcs))
	for i := range chosen {
		chosen[i] = m.ports[exitOf(g.arcs[i].from)].matched == int32(i)
	}
	return chosen
}

// match chooses arcs whose bonuses have the largest sum, or nearly.
//
// The ports, joined by the arcs, are almost a forest. A forest is solved exactly by peeling
// off its leaves. Where no leaf is left, the lightest arc is given up.
func (m *matcher) match() {
	for p := range m.ports {
		m.ports[p] = port{matched: none}
	}
	m.history = m.history[:0]
	for i := range m.arcs {
		if m.arcs[i].bonus > 0 && !m.barred[i] {
			m.toggle(int32(i), 1)
		}
	}
	for p := range m.ports {
		m.peel(int32(p))
	}
	for i := int32(len(m.arcs)) - 1; i >= 0; i-- {
		if m.left[i] {
			m.toggle(i, -1)
			m.peel(exitOf(m.arcs[i].from))
			m.peel(entranceOf(m.arcs[i].to))
		}
	}
	// A stem that is still free takes the last leaf that raised its price.
	for i := len(m.history) - 1; i >= 0; i-- {
		if h := m.history[i]; m.ports[h.stem].matched == none {
			m.ports[h.stem].matched = h.arc
			m.ports[h.leaf].matched = h.arc
		}
	}
}

// toggle adds an arc to its ports if the change is 1, and removes it if it is -1.
func (m *matcher) toggle(i, change int32) {
	m.left[i] = change > 0
	exit, entrance := &m.ports[exitOf(m.arcs[i].from)], &m.ports[entranceOf(m.arcs[i].to)]
	exit.arcs += change
	exit.last ^= i
	entrance.arcs += change
	entrance.last ^= i
}

// peel removes a port if it is a leaf, and then each that this leaves as one.
func (m *matcher) peel(leaf int32) {
	for m.ports[leaf].arcs == 1 {
		i := m.ports[leaf].last
		a := &m.arcs[i]
		stem := exitOf(a.from) + entranceOf(a.to) - leaf
		m.toggle(i, -1)
		if price := a.bonus - m.ports[leaf].price; price > m.ports[stem].price {
			m.ports[stem].price = price
			m.history = append(m.history, peeling{i, leaf, stem})
		}
		leaf = stem
	}
}

// held returns the bonus of the arc that a port has.
func (m *matcher) held(port int32) int64 {
	if i := m.ports[port].matched; i != none {
		return m.arcs[i].bonus
	}
	return 0
}

// cycles returns one unit of each cycle in the matching, and marks the ports of them all.
func (m *matcher) cycles() []int32 {
	next := make([]int32, len(m.ports)/2)
	for u := range next {
		next[u] = none
		if i := m.ports[exitOf(int32(u))].matched; i != none {
			next[u] = m.arcs[i].to
		}
	}
	cycles := cyclesOf(next)
	for _, first := range cycles {
		for u := first; m.ports[exitOf(u)].cycle == 0; u = next[u] {
			m.ports[exitOf(u)].cycle = first + 1
			m.ports[entranceOf(u)].cycle = first + 1
		}
	}
	return cycles
}

// open bars one arc of each cycle, which is to choose how a loop is rotated. The best is
// not always the lightest: it frees two ports, where the ways into and out of the loop
// may then fall through.
func (m *matcher) open(cycles []int32) {
	for p := range m.ports {
		m.ports[p].price = 0
	}
	for _, a := range m.arcs {
		exit, entrance := &m.ports[exitOf(a.from)], &m.ports[entranceOf(a.to)]
		if exit.cycle != entrance.cycle {
			exit.price = max(exit.price, a.bonus-m.held(entranceOf(a.to)))
			entrance.price = max(entrance.price, a.bonus-m.held(exitOf(a.from)))
		}
	}
	loss := func(i int32) int64 {
		a := &m.arcs[i]
		return a.bonus - m.ports[exitOf(a.from)].price - m.ports[entranceOf(a.to)].price
	}
	following := func(i int32) int32 { return m.ports[exitOf(m.arcs[i].to)].matched }
	for _, u := range cycles {
		first := m.ports[exitOf(u)].matched
		cheapest := first
		for i := following(first); i != first; i = following(i) {
			if loss(i) < loss(cheapest) {
				cheapest = i
			}
		}
		m.barred[cheapest] = true
	}
}
