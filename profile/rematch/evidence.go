package rematch

import "slices"

// evidence weighs whether an old function has become one of today's, given what their callers say.
func (m *matcher) evidence(old, today *function, fromCallers score) score {
	likeness := nameScore(old.name(), today.name())
	switch {
	case fromCallers == 0:
		return likeness + noCallSite + m.fitUnvouched(old, today, likeness)
	case today.hasBody():
		return likeness + fromCallers + newPlan(old, today).fit
	case likeness == otherName:
		return impossible // a call of another function is as likely as a new name
	}
	return likeness + fromCallers
}

// nameScore is 0 for two instances of one template, or for two closures of one function.
func nameScore(a, b *parsedName) score {
	switch {
	case a.stem != b.stem:
		return otherName
	case a.instance() == b.instance():
		return sameInstance
	}
	return 0
}

// fitUnvouched returns the fit of a pair that no caller vouches for, or impossible.
//
// The danger is a Program that is only a part of what was profiled. Then the old
// function may be alive in another part, and today's be a lookalike that never ran.
func (m *matcher) fitUnvouched(old, today *function, likeness score) score {
	if !old.hasBody() || !today.hasBody() {
		return impossible
	}
	// A virtual function has no caller to vouch for it, when a type in its signature changes.
	followsOthers := likeness == sameInstance && m.newWords[newWords(old.name(), today.name())]
	if !followsOthers && !m.hasCeasedToExist(old) {
		return impossible
	}
	// The less the names say, the closer the lines have to fit.
	p := newPlan(old, today)
	if p.percent < intactPercent || likeness == otherName && p.percent < twinPercent {
		return impossible
	}
	return p.fit
}

// hasCeasedToExist reports whether the Program shows that an old function is no more:
// it says so, or no code is left that may call the function.
func (m *matcher) hasCeasedToExist(old *function) bool {
	if m.isCovered(old) {
		return true
	}
	mayStillCall := func(caller *function) bool {
		isDescribed := caller.match != nil && caller.match.hasBody()
		return caller != old && !isDescribed && !m.gone[caller]
	}
	return m.gone[old] && !slices.ContainsFunc(old.callers, mayStillCall)
}
