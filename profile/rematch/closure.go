package rematch

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// sameNumber is the evidence that a closure is the one that has its number today.
	sameNumber score = 40
	// furthestRenumbering is how many closures may have come or gone above one.
	furthestRenumbering = 8
)

// pairClosures pairs anew the closures of each function in which some closure no
// longer fits the one that has its number.
func (m *matcher) pairClosures() {
	stem := func(f *function) string {
		if !mayBeClosure(f) || !f.name().closure {
			return ""
		}
		return f.name().stem
	}
	family := func(f *function) string {
		return closureNumber.ReplaceAllLiteralString(f.name().full(), "#") + f.name().unit
	}
	today := slices.DeleteFunc(slices.Clone(m.today.functions), func(f *function) bool { return !f.hasBody() })
	for _, stems := range groups(m.old.functions, today, stem) {
		for _, g := range groups(stems.old, stems.today, family) {
			if slices.ContainsFunc(g.old, isMisfit) {
				m.renumber(g)
			}
		}
	}
}

// mayBeClosure spares most names the cost of demangling.
func mayBeClosure(f *function) bool {
	name, _ := f.ref.Name()
	return !strings.HasPrefix(name, "_Z") || strings.Contains(name, "$") || strings.Contains(name, "Ul")
}

func isMisfit(old *function) bool {
	if old.match == nil || !old.match.hasBody() {
		return old.match == nil
	}
	p := newPlan(old, old.match, nil)
	return !p.unchanged || p.lostCalls
}

func (m *matcher) renumber(g *group) {
	byNumber := func(a, b *function) int {
		x, y := a.name().full(), b.name().full()
		return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
	}
	slices.SortStableFunc(g.old, byNumber)
	slices.SortStableFunc(g.today, byNumber)

	// A closure's home is the index in g.today of its own number, or of the next.
	homes := make([]int, len(g.old))
	namesakes := make([]*function, len(g.old))
	var offers []offer
	for i, old := range g.old {
		homes[i], _ = slices.BinarySearchFunc(g.today, old, byNumber)
		namesakes[i] = old.match
		m.unpair(old)
		if !old.hasBody() {
			continue
		}
		first := max(homes[i]-furthestRenumbering, 0)
		end := min(homes[i]+furthestRenumbering+1, len(g.today))
		for _, today := range g.today[first:end] {
			evidence := newPlan(old, today, nil).fit
			if today == namesakes[i] {
				evidence += sameNumber
			}
			offers = append(offers, offer{old: old, today: today, evidence: evidence})
		}
	}
	m.accept(offers)

	// A closure that its lines do not place moves as far as the one above it did.
	moved := 0
	for i, old := range g.old {
		to := homes[i] + moved
		switch {
		case old.match != nil:
			now, _ := slices.BinarySearchFunc(g.today, old.match, byNumber)
			moved = now - homes[i]
		case moved != 0 && to >= 0 && to < len(g.today) && g.today[to].match == nil:
			m.pair(old, g.today[to], leastEvidence)
		case namesakes[i] != nil && namesakes[i].match == nil:
			m.pair(old, namesakes[i], leastEvidence)
		case namesakes[i] != nil:
			m.displaced[old] = true
		}
	}
}

func (m *matcher) unpair(old *function) {
	if old.match != nil {
		old.match.match = nil
		old.match = nil
		delete(m.leads, old)
	}
}
