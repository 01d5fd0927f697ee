package rematch

import "slices"

// ignoreNoise leaves in place the functions that only seem to have changed, if
// nearly all the others have not.
func (m *matcher) ignoreNoise() {
	const mostChangedPercent = 2
	var changed []*plan
	for f, p := range m.plans {
		if !p.unchanged && !m.isRenamed(f) {
			changed = append(changed, p)
		}
	}
	if 100*(len(changed)+len(m.leads)) > mostChangedPercent*len(m.plans) {
		return
	}
	for _, p := range changed {
		if p.mayBeNoise() {
			p.keepInPlace()
		}
	}
}

// mayBeNoise reports whether all that speaks for an edit is a few locations that
// today's function lacks, as when the optimizer has gone another way.
func (p *plan) mayBeNoise() bool {
	const mostSigns = 2
	signs := 0
	for i, old := range p.old.spots {
		if p.isAdrift(i) {
			continue
		}
		m := &p.moves[i]
		exists := p.today.spotAt(old.at) != nil
		isMoved := func(to place) bool { return to.known && to.to != old.at }
		if exists && isMoved(m.place) || slices.ContainsFunc(m.calls, isMoved) {
			return false
		}
		if !exists && (isMoved(m.place) || !p.today.partial) {
			signs++
		}
	}
	return signs <= mostSigns && 2*signs < len(p.old.spots)
}
