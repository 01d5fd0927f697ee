package rematch

import (
	"slices"

	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/profile"
)

// isElided reports whether an old function has "[...]" for its type arguments.
func isElided(old *function) bool {
	name, _ := old.ref.Name()
	return gosym.IsElided(name)
}

// instancesCalled returns the instances of a generic function that a site, which may be nil, calls by name.
func instancesCalled(now *site, instance *function) []*function {
	if now == nil {
		return nil
	}
	family := goNameOf(instance.ref).family()
	return slices.DeleteFunc(slices.Clone(now.calls), func(c *function) bool { return goNameOf(c.ref).family() != family })
}

// instancesOf returns today's functions for an old one, or one nil if it has none. A
// name without type arguments stands for all instances: a profile has the callers of
// only those functions that it sampled, so it cannot rule any out.
func (m *graphMatcher) instancesOf(old *function) []*function {
	if isElided(old) && old.match != nil && old.match.hasBody() {
		return m.families[goNameOf(old.match.ref).family()]
	}
	return []*function{old.match}
}

// A call is the ends of an edge today. Either is nil if it has no match.
type call struct{ caller, callee *function }

// callsOf returns the calls that an edge stands for: one, unless a name lacks its type arguments.
func (m *graphMatcher) callsOf(e profile.CallEdge) []call {
	caller, callee := m.endsOf(e)
	callers := m.instancesOf(caller)
	var calls []call
	if to := m.destinationOfEdge(e); to.known && isElided(callee) && callee.match != nil {
		for _, from := range callers {
			for _, instance := range instancesCalled(from.siteAt(to.to), callee.match) {
				calls = append(calls, call{caller: from, callee: instance})
			}
		}
	}
	if calls != nil {
		return calls
	}
	// The compiler keeps hot sites and hot callees apart, so each need come only once.
	callees := m.instancesOf(callee)
	for i := range max(len(callers), len(callees)) {
		calls = append(calls, call{caller: callers[i%len(callers)], callee: callees[i%len(callees)]})
	}
	return calls
}
