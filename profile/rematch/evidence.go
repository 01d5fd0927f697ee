package rematch

import "slices"

// The evidence that two functions of different names are one, besides their plan's fit.
const (
	sameFullName score = 100
	sameInstance score = 30 // only the signature differs
	sameStem     score = 10
	sameBase     score = -10
	otherName    score = -90

	// For each caller that calls the one where it called the other. A caller that is
	// not intact may as well have turned to another function.
	sameCallSite   score = 70
	editedCallSite score = 30
	noCallSite     score = -50

	// leastEvidence is what a pair needs.
	leastEvidence score = 20
)

// evidence weighs whether an old function has become one of today's, given what their callers say.
func (m *matcher) evidence(old, today *function, fromCallers score) score {
	a, b := old.name(), today.name()
	likeness := nameScore(a, b)
	s := likeness
	if a.base == b.base {
		s += score(resemblance(a, b)) / 2
	}
	switch {
	case fromCallers == 0:
		return s + noCallSite + m.fitUnvouched(old, today, likeness)
	case !today.hasBody() && a.stem != b.stem:
		return impossible // a call of another function is as likely as a new name
	case !today.hasBody():
		return s + fromCallers
	}
	fit := newPlan(old, today).fit
	if a.stem == b.stem {
		fit = max(fit, 0) // it is the same function, even if it has been rewritten
	}
	return s + fromCallers + fit
}

func nameScore(a, b *parsedName) score {
	switch {
	case a.stem != b.stem && a.base != b.base:
		return otherName
	case a.stem != b.stem:
		return sameBase
	case a.full() == b.full():
		return sameFullName
	case a.instance() == b.instance():
		return sameInstance
	}
	return sameStem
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
	p := newPlan(old, today)
	if likeness == otherName && p.percent < twinPercent || likeness != sameFullName && p.percent < intactPercent {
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
