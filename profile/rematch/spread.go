package rematch

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// A search is what is known of an old function that has no match yet.
type search struct {
	// candidates has the evidence from callers for each function that it may be.
	candidates map[*function]score
	tries      int
}

// spread pairs the callees and callers of the pending functions, then theirs, and so on.
func (m *matcher) spread(ctx context.Context) error {
	for len(m.pending) > 0 {
		touched := map[*function]bool{}
		for _, f := range m.pending {
			if err := ctx.Err(); err != nil {
				return err
			}
			if f.match == nil {
				continue // a closure that has lost its number
			}
			m.proposeCallees(f, touched)
			m.proposeCallers(f, touched)
		}
		m.pending = nil
		m.settle(slices.SortedFunc(maps.Keys(touched), byRank))
	}
	return nil
}

// proposeCallees looks at what is now called where an old function called one without a match.
func (m *matcher) proposeCallees(old *function, touched map[*function]bool) {
	isLost := func(callee *function) bool { return callee.match == nil && !callee.implicit }
	if !old.match.hasBody() || !slices.ContainsFunc(slices.Collect(old.callees()), isLost) {
		return
	}
	p := newPlan(old, old.match)
	for i, s := range old.sites {
		for k, c := range s.calls {
			if !isLost(c) {
				continue
			}
			var now *site
			if to := p.moves[i].calls[k]; to.known {
				now = old.match.siteAt(to.to)
			}
			// A hole in an optimized copy, or an indirect call, may still be a call of the old function.
			if now == nil && old.match.partial || now != nil && now.indirect {
				continue
			}
			m.markGone(c)
			if now == nil {
				continue
			}
			for _, successor := range now.calls[:min(len(now.calls), mostCallsCompared)] {
				m.propose(c, successor, sameCallSite, touched)
			}
		}
	}
}

// markGone marks a function, and those without a match that it leads to.
func (m *matcher) markGone(f *function) {
	for stack := []*function{f}; len(stack) > 0; {
		f = stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if f.match != nil || m.gone[f] {
			continue
		}
		m.gone[f] = true
		stack = slices.AppendSeq(stack, f.callees())
	}
}

// proposeCallers proposes the callers of today's function for those of the old one.
func (m *matcher) proposeCallers(old *function, touched map[*function]bool) {
	if old.match.match != old {
		return // its callers were looked at with the first function that it matched
	}
	isMatched := func(f *function) bool { return f.match != nil }
	olds := slices.DeleteFunc(slices.Clone(old.callers), isMatched)
	todays := slices.DeleteFunc(slices.Clone(old.match.callers), isMatched)
	if len(olds)*len(todays) > 2*mostCandidates {
		return // a popular function says little of who calls it
	}
	for _, caller := range olds {
		for _, candidate := range todays {
			m.propose(caller, candidate, 0, touched)
		}
	}
}

func (m *matcher) propose(old, today *function, evidence score, touched map[*function]bool) {
	if !m.isFree(today) {
		return
	}
	s := m.searches[old]
	if s == nil {
		s = &search{candidates: map[*function]score{}}
		m.searches[old] = s
	}
	known, ok := s.candidates[today]
	// Callers are better evidence than callees, and so have room of their own.
	if !ok && len(s.candidates) >= mostCandidates && (evidence == 0 || len(s.candidates) >= 2*mostCandidates) {
		return
	}
	// Callers are often copies of one template, so many say no more than one.
	s.candidates[today] = max(known, evidence)
	touched[old] = true
}

// isFree reports whether one of today's functions can be an old one's new name. One
// that the profiled binary had too cannot.
func (m *matcher) isFree(today *function) bool { return today.match == nil && !m.existed[today] }

// An offer is a pair of functions, and the evidence for it.
type offer struct {
	old, today *function
	evidence   score
}

// settle pairs each of some old functions with its best candidate, if that is good enough.
func (m *matcher) settle(olds []*function) {
	var offers []offer
	for _, old := range olds {
		s := m.searches[old]
		s.tries++
		if old.match != nil || s.tries > mostTries {
			continue
		}
		for today, fromCallers := range s.candidates {
			if m.isFree(today) {
				offers = append(offers, offer{old: old, today: today, evidence: m.evidence(old, today, fromCallers)})
			}
		}
	}
	m.accept(offers)
}

// accept takes the offers that are good enough, and clearly the best for both their functions.
func (m *matcher) accept(offers []offer) {
	slices.SortFunc(offers, func(a, b offer) int {
		return cmp.Or(cmp.Compare(b.evidence, a.evidence), byRank(a.old, b.old), byRank(a.today, b.today))
	})
	rivals := map[*function][]offer{} // by either function, best first
	for _, o := range offers {
		rivals[o.old] = append(rivals[o.old], o)
		rivals[o.today] = append(rivals[o.today], o)
	}
	isOpen := func(o offer) bool { return o.old.match == nil && m.isFree(o.today) }
	for _, o := range offers {
		if o.evidence < leastEvidence || !isOpen(o) {
			continue
		}
		margin := o.evidence
		for _, f := range []*function{o.old, o.today} {
			for _, rival := range rivals[f][:min(len(rivals[f]), mostNamesakes)] {
				if rival != o && isOpen(rival) {
					margin = min(margin, o.evidence-rival.evidence)
				}
			}
		}
		// A tie is left open, since a later caller may break it.
		if margin > 0 {
			m.pair(o.old, o.today, margin)
			if a, b := o.old.name(), o.today.name(); a.stem == b.stem && newWords(a, b) != "" {
				m.newWords[newWords(a, b)] = true
			}
		}
	}
}

// pairNamesakes pairs functions of one stem that no caller has led to.
func (m *matcher) pairNamesakes() {
	var offers []offer
	isCrowded := func(g *group) bool { return len(g.old)*len(g.today) > mostNamesakes/4*(len(g.old)+len(g.today)) }
	var few []*group
	for _, g := range m.unmatchedStems() {
		if isCrowded(g) {
			few = append(few, groups(g.old, g.today, func(f *function) string { return f.name().instance() })...)
		} else {
			few = append(few, g)
		}
	}
	for _, g := range slices.DeleteFunc(few, isCrowded) {
		for _, old := range g.old {
			for _, today := range g.today {
				offers = append(offers, offer{old: old, today: today, evidence: m.evidence(old, today, 0)})
			}
		}
	}
	m.accept(offers)
}
