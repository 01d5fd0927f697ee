package rematch

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// pairClosures pairs anew the closures of each function in which some closure no
// longer fits the one that has its number.
func (m *matcher) pairClosures() {
	stem := func(f *function) string {
		if !mayBeClosure(f) || !f.name().closure || f.implicit {
			return ""
		}
		return f.name().stem
	}
	// Closures at different depths are numbered apart.
	family := func(f *function) string {
		name := f.name().full()
		return closureNumber.ReplaceAllLiteralString(name, "#") + f.name().unit + strconv.Itoa(strings.Count(name, "."))
	}
	today := slices.DeleteFunc(slices.Clone(m.today.functions), func(f *function) bool { return !f.hasBody() })
	var families []*group
	for _, stems := range groups(m.old.functions, today, stem) {
		families = append(families, groups(stems.old, stems.today, family)...)
	}
	called := closuresCalledNow(families)
	for _, g := range families {
		if slices.ContainsFunc(g.old, called.isMisfit) {
			m.renumber(g, called)
		}
	}
}

// mayBeClosure spares most names the cost of demangling.
func mayBeClosure(f *function) bool {
	name, _ := f.ref.Name()
	return !strings.HasPrefix(name, "_Z") || strings.Contains(name, "$") || strings.Contains(name, "Ul")
}

// calledNow has, for an old closure, those of its stem that are called by name where it was.
type calledNow map[*function]map[*function]bool

func closuresCalledNow(families []*group) calledNow {
	// The callers are aligned as if no closure had a match, or its number would sway them.
	matches := map[*function]*function{}
	var callers []*function
	for _, g := range families {
		for _, closure := range g.old {
			matches[closure] = closure.match
			closure.match = nil
			callers = append(callers, closure.callers...)
		}
	}
	slices.SortFunc(callers, byRank)
	called := calledNow{}
	for _, caller := range slices.Compact(callers) {
		if today := caller.match; today != nil && today.hasBody() && !today.partial {
			called.add(newPlan(caller, today), matches)
		}
	}
	for closure, match := range matches {
		closure.match = match
	}
	return called
}

func (called calledNow) add(p *plan, closures map[*function]*function) {
	for _, s := range p.old.sites {
		for _, old := range s.calls {
			if _, isClosure := closures[old]; !isClosure {
				continue
			}
			to := p.destinationOfCall(s.at, old)
			now := p.today.siteAt(to.to)
			if !to.known || now == nil || now.indirect || len(now.calls) > mostCallsCompared {
				continue
			}
			for _, today := range now.calls {
				if today.name().stem != old.name().stem {
					continue
				}
				if called[old] == nil {
					called[old] = map[*function]bool{}
				}
				called[old][today] = true
			}
		}
	}
}

func (called calledNow) isMisfit(old *function) bool {
	if old.match == nil || called[old] != nil && !called[old][old.match] {
		return true
	}
	if !old.match.hasBody() {
		return false
	}
	p := newPlan(old, old.match)
	return !p.unchanged || p.lostCalls
}

// evidence weighs whether an old closure is one of today's, whatever their numbers.
// It is above zero, since even a closure that was rewritten is better paired than not.
func (called calledNow) evidence(old, today *function) score {
	s := score(1)
	if old.hasBody() {
		s += max(newPlan(old, today).fit, 0)
	}
	if called[old][today] {
		s += sameCallSite
	}
	return s
}

// renumber pairs the closures of one family so that they keep their order, as they do
// when others come and go. Judged one at a time, two that are alike could be swapped.
func (m *matcher) renumber(g *group, called calledNow) {
	byNumber := func(a, b *function) int {
		x, y := a.name().full(), b.name().full()
		return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
	}
	slices.SortStableFunc(g.old, byNumber)
	slices.SortStableFunc(g.today, byNumber)

	rows := make([]renumberRow, len(g.old))
	for i, old := range g.old {
		row := &rows[i]
		row.home, _ = slices.BinarySearchFunc(g.today, old, byNumber)
		if i > 0 {
			row.home = max(row.home, rows[i-1].home+1)
		}
		for k := range row.evidence {
			if j := row.index(k); 0 <= j && j < len(g.today) {
				row.evidence[k] = called.evidence(old, g.today[j])
			}
		}
	}

	hadMatch := make([]bool, len(g.old))
	for i, old := range g.old {
		hadMatch[i] = old.match != nil
		m.unpair(old)
	}
	for i, j := range bestRenumbering(rows) {
		if j >= 0 {
			m.pair(g.old[i], g.today[j], leastEvidence)
		} else if hadMatch[i] {
			m.displaced[g.old[i]] = true
		}
	}
}

func (m *matcher) unpair(old *function) {
	if old.match != nil {
		old.match.match = nil
		old.match = nil
		delete(m.margins, old)
	}
}
