package exttsp

// improve makes each heavy jump fall through, if a swap can do so at a gain.
func (s *sequence) improve() {
	heavy := s.heavyArcs()
	budget := swapBudget * int64(len(s.arcs)+len(s.order))
	// An arc is tried again only if one of its ends has had a new neighbour.
	due := make([]int32, len(s.order)) // by unit, the last pass in which that is so
	for pass := range int32(swapPasses) {
		for i := range heavy {
			a := &heavy[i]
			if a.bonus == 0 || s.position[a.to] == s.position[a.from]+1 || max(due[a.from], due[a.to]) < pass {
				continue
			}
			if s.work > budget {
				return
			}
			if m, found := s.bestSwap(a); found {
				for _, cut := range [...]int32{m.i, m.j, m.k} {
					due[s.order[cut-1]] = pass + 1
					due[s.order[min(cut, s.end()-1)]] = pass + 1
				}
				s.apply(m)
			}
		}
	}
}

// A choice is the best swap so far of those that make one arc fall through.
type choice struct {
	after, before int32 // the two cuts that the arc needs: after its source, and before its target
	affordable    int64 // the loss of bonuses that shorter jumps might make up for
	best          swap
	gain          int64
}

// bestSwap returns a swap that makes an arc fall through, if it finds one that gains.
func (s *sequence) bestSwap(a *arc) (best swap, found bool) {
	c := choice{after: s.position[a.from] + 1, before: s.position[a.to], affordable: a.count * maxBonusLoss}
	if a.bonus+c.affordable < s.held[c.after]+s.held[c.before] {
		return swap{}, false
	}
	// The third cut costs nothing where the target's chain ends, or the source's starts.
	start, end := c.after-1, c.before+1
	for s.held[start] > 0 {
		start--
	}
	for s.held[end] > 0 {
		end++
	}
	s.work += int64(c.after - start + end - c.before)
	s.try(&c, end)
	if start != end {
		s.try(&c, start)
	}
	return c.best, c.gain > 0
}

// try prices the swap that has a third cut. If the arc leads back, that cut must open the loop
// which it closes. If it leads forward, the units that it passes move to that cut.
func (s *sequence) try(c *choice, cut int32) {
	var m swap
	switch {
	case c.before < c.after:
		m = swap{c.before, cut, c.after}
	case cut < c.after:
		m = swap{cut, c.after, c.before}
	default:
		m = swap{c.after, c.before, cut}
	}
	if m.i == 0 || m.i >= m.j || m.j >= m.k || m.k-m.i > maxSwapSpan {
		return
	}
	gain := s.bonusGain(m)
	if gain+c.affordable < c.gain {
		return
	}
	gain += s.jumpGain(m)
	if gain > c.gain {
		c.best = m
		c.gain = gain
	}
}
