package exttsp

import "slices"

// A sequence is an order of the units, which can price a swap and make it.
//
// Its score has two parts. Every arc earns what a jump of its length does, and an arc
// from one unit to the next also earns its bonus.
type sequence struct {
	*graph
	order    []int32
	position []int32 // by unit
	// These are by position, and have one more entry for the end.
	address []int64
	held    []int64 // the bonus of the arc that falls through to here

	// Each heavy arc is listed under the end that has fewer, so that pricing a swap next to
	// a wide switch does not visit all its cases.
	owned lists[arc]
	work  int64 // the units and arcs visited so far
}

// A swap exchanges two neighbouring stretches, [i, j) and [j, k), of an order:
//
//	A | B | C | D   becomes   A C B D
//	  i   j   k
//
// That can move a stretch anywhere, or rotate a loop.
type swap struct{ i, j, k int32 }

func newSequence(g *graph, order []int32) *sequence {
	s := &sequence{
		graph:    g,
		order:    order,
		position: make([]int32, len(order)),
		address:  make([]int64, len(order)+1),
		held:     make([]int64, len(order)+1),
	}
	heavy := g.heavyArcs()
	degree := s.position // until renumber fills it in
	for _, a := range heavy {
		degree[a.from]++
		degree[a.to]++
	}
	owner := func(a arc) int32 {
		if degree[a.from] <= degree[a.to] {
			return a.from
		}
		return a.to
	}
	s.owned = newLists[arc](len(order))
	for _, a := range heavy {
		s.owned.reserve(owner(a))
	}
	s.owned.allocate()
	for _, a := range heavy {
		s.owned.add(owner(a), a)
	}
	s.renumber(0, s.end())
	for i := range g.arcs {
		if a := &g.arcs[i]; s.position[a.to] == s.position[a.from]+1 {
			s.held[s.position[a.to]] += a.bonus
		}
	}
	return s
}

func (s *sequence) end() int32 { return int32(len(s.order)) }

func (s *sequence) renumber(start, end int32) {
	for at := start; at < end; at++ {
		u := s.order[at]
		s.position[u] = at
		s.address[at+1] = s.address[at] + s.sizes[u]
	}
}

// bonus returns what is earned if the unit now before one cut comes before the unit now
// after another.
func (s *sequence) bonus(before, after int32) int64 {
	if after == s.end() {
		return 0
	}
	from, to := s.order[before-1], s.order[after]
	for _, owner := range [...]int32{from, to} {
		arcs := s.owned.of(owner)
		s.work += int64(len(arcs))
		for i := range arcs {
			if a := &arcs[i]; a.from == from && a.to == to && a.bonus > 0 {
				return a.bonus
			}
		}
	}
	return 0
}

// bonusGain returns what a swap adds to the bonuses.
func (s *sequence) bonusGain(m swap) int64 {
	return s.bonus(m.i, m.j) + s.bonus(m.k, m.i) + s.bonus(m.j, m.k) - s.held[m.i] - s.held[m.j] - s.held[m.k]
}

// jumpGain returns what a swap adds to the worth of the jumps. A jump changes length only
// if it crosses a cut, and then earns something only if both its ends are near a cut.
func (s *sequence) jumpGain(m swap) (gain int64) {
	shiftB := s.address[m.k] - s.address[m.j]
	shiftC := s.address[m.i] - s.address[m.j]
	shift := func(at int32) (bytes int64) {
		if at >= m.i {
			bytes = shiftB
		}
		if at >= m.j {
			bytes = shiftC
		}
		if at >= m.k {
			bytes = 0
		}
		return bytes
	}
	var at int32 // all before it are done
	for _, cut := range [...]int32{m.i, m.j, m.k} {
		start := cut
		for start > at && s.address[cut]-s.address[start] < forwardReach {
			start--
		}
		for at = max(at, start); at < s.end() && s.address[at]-s.address[cut] < forwardReach; at++ {
			arcs := s.owned.of(s.order[at])
			s.work += int64(1 + len(arcs))
			for i := range arcs {
				a := &arcs[i]
				from, to := s.position[a.from], s.position[a.to]
				length := s.address[to] - s.address[from] + a.offset
				gain += a.count * (jumpWorth(length+shift(to)-shift(from)) - jumpWorth(length))
			}
		}
	}
	return gain
}

func (s *sequence) apply(m swap) {
	beforeC, beforeB, beforeD := s.bonus(m.i, m.j), s.bonus(m.k, m.i), s.bonus(m.j, m.k)
	rotate(s.order[m.i:m.k], m.j-m.i)
	rotate(s.held[m.i:m.k], m.j-m.i)
	s.held[m.i] = beforeC
	s.held[m.i+m.k-m.j] = beforeB
	s.held[m.k] = beforeD
	s.renumber(m.i, m.k)
	s.work += int64(m.k - m.i)
}

// chains returns the unit that each falls through to, or none.
func (s *sequence) chains() []int32 {
	next := make([]int32, len(s.order))
	for at, u := range s.order {
		next[u] = none
		if s.held[at+1] > 0 {
			next[u] = s.order[at+1]
		}
	}
	return next
}

// rotate moves the first n items to the end.
func rotate[T any](items []T, n int32) {
	slices.Reverse(items[:n])
	slices.Reverse(items[n:])
	slices.Reverse(items)
}
