package exttsp

import "slices"

// A jump is an arc as one of its ends sees it.
type jump struct {
	other  int32
	sign   int32 // 1 if the arc leads to the other unit, and -1 if it comes from it
	count  int64
	offset int64
}

// worth returns what the jump earns if the other unit starts so many bytes after this one.
func (j *jump) worth(distance int64) int64 {
	return j.count * jumpWorth(int64(j.sign)*distance+j.offset)
}

// A sifter is an order of units between which nothing falls through.
type sifter struct {
	sizes []int64
	order []int32
	// These are by unit.
	position []int32
	address  []int64
	jumps    lists[jump]
}

// sift moves each unit in turn to where the heavy jumps earn most, and returns the new
// order. Units that have no such jump go last, out of the way.
func sift(g *graph, order []int32) []int32 {
	arcs := g.heavyArcs()
	if len(order) < 3 || len(arcs) == 0 {
		return order
	}
	s := newSifter(g.sizes, arcs)
	idle := order[:0]
	var address int64
	for _, u := range order {
		if u != 0 && len(s.jumps.of(u)) == 0 {
			idle = append(idle, u)
			continue
		}
		s.position[u] = int32(len(s.order))
		s.address[u] = address
		s.order = append(s.order, u)
		address += g.sizes[u]
	}
	for range siftPasses {
		var gain int64
		for _, u := range slices.Clone(s.order[1:]) {
			gain += s.settle(u)
		}
		if gain < g.total*scale/negligible {
			break
		}
	}
	return append(s.order, idle...)
}

func newSifter(sizes []int64, arcs []arc) *sifter {
	s := &sifter{
		sizes:    sizes,
		order:    make([]int32, 0, len(sizes)),
		position: make([]int32, len(sizes)),
		address:  make([]int64, len(sizes)),
		jumps:    newLists[jump](len(sizes)),
	}
	for _, a := range arcs {
		s.jumps.reserve(a.from)
		s.jumps.reserve(a.to)
	}
	s.jumps.allocate()
	for _, a := range arcs {
		s.jumps.add(a.from, jump{other: a.to, sign: 1, count: a.count, offset: a.offset})
		s.jumps.add(a.to, jump{other: a.from, sign: -1, count: a.count, offset: a.offset})
	}
	return s
}

// settle moves a unit to the best position within siftRange, and returns the gain.
func (s *sifter) settle(u int32) int64 {
	at := s.position[u]
	best, gain := s.sweep(u, -1, min(at-1, siftRange))
	if later, laterGain := s.sweep(u, 1, min(int32(len(s.order))-1-at, siftRange)); laterGain > gain {
		best = later
		gain = laterGain
	}
	for s.position[u] > best {
		s.exchange(s.position[u] - 1)
	}
	for s.position[u] < best {
		s.exchange(s.position[u])
	}
	return gain
}

// sweep tries a unit at each of so many positions in one direction, and returns the best.
// A step changes only the jumps of the unit and of the one that it passes.
func (s *sifter) sweep(u, direction, steps int32) (best int32, bestGain int64) {
	best = s.position[u]
	if steps == 0 {
		return best, 0
	}
	addresses := s.address
	address := addresses[u]
	shift := -int64(direction) * s.sizes[u] // of each unit that is passed
	gain := -s.worthAt(u, address)          // without the unit's own jumps
	at := best
	for range steps {
		at += direction
		passed := s.order[at]
		jumps := s.jumps.of(passed)
		for i := range jumps {
			if j := &jumps[i]; j.other != u {
				distance := addresses[j.other] - addresses[passed]
				gain += j.worth(distance-shift) - j.worth(distance)
			}
		}
		addresses[passed] += shift
		address += int64(direction) * s.sizes[passed]
		if total := gain + s.worthAt(u, address); total > bestGain {
			best = at
			bestGain = total
		}
	}
	for ; at != s.position[u]; at -= direction {
		addresses[s.order[at]] -= shift
	}
	return best, bestGain
}

// worthAt returns what a unit's jumps earn if it starts at an address.
func (s *sifter) worthAt(u int32, address int64) (worth int64) {
	jumps := s.jumps.of(u)
	for i := range jumps {
		worth += jumps[i].worth(s.address[jumps[i].other] - address)
	}
	return worth
}

// exchange swaps the units at a position and the next.
func (s *sifter) exchange(at int32) {
	first, second := s.order[at], s.order[at+1]
	s.order[at], s.order[at+1] = second, first
	s.position[second]--
	s.position[first]++
	s.address[second] -= s.sizes[first]
	s.address[first] += s.sizes[second]
}
