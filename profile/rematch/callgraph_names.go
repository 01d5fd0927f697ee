package rematch

import (
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
)

// A goName is a Go symbol in the parts that change apart from each other, without major
// versions. Those of "p.G[go.shape.int].func1" are "p.G", "[go.shape.int]" and ".func1".
type goName struct{ declared, typeArgs, steps string }

func goNameOf(ref funcref.Ref) goName {
	name, _ := ref.Name()
	name = gosym.Unversioned(name)
	plain := gosym.WithoutTypeArgs(name)
	declared := gosym.TrimSteps(plain)
	return goName{declared: declared, typeArgs: gosym.TypeArgs(name), steps: plain[len(declared):]}
}

// family returns what all the instances of a generic function share.
func (n goName) family() string { return n.declared + n.steps }

func (m *graphMatcher) aliasOf(old *function) funcref.Ref {
	if m.alias == nil {
		return old.ref
	}
	return m.alias(old.ref)
}

// pairRespelled pairs the functions that the profile only spells in another way. One
// without its type arguments gets any instance, which stands for all of them.
func (m *graphMatcher) pairRespelled() {
	for _, old := range m.old.functions {
		ref := m.aliasOf(old)
		if today, err := m.today.byRef.Lookup(ref); err == nil {
			if !ref.Same(old.ref) {
				m.pair(old, today, namedMargin)
			}
		} else if instances := m.families[goNameOf(ref).family()]; isElided(old) && len(instances) > 0 {
			m.pair(old, instances[0], namedMargin)
		}
	}
}

// pairSuccessors pairs functions that are known to be gone, and reports whether it
// found any. A call graph has no lines of a function that calls nothing, and those are
// the ones that inlining is for. So it goes by calls and names alone.
func (m *graphMatcher) pairSuccessors() bool {
	lost := slices.DeleteFunc(slices.Clone(m.old.functions), func(f *function) bool {
		return !m.isLost(f) || m.displaced[f]
	})
	if len(lost) == 0 {
		return false
	}
	m.pairByCallSites(lost)
	m.followRenames(lost)
	m.pairSoleInstances(lost)
	return slices.ContainsFunc(lost, func(f *function) bool { return f.match != nil })
}

// pairByCallSites pairs a function with the one new function that all its call sites call now.
func (m *graphMatcher) pairByCallSites(lost []*function) {
	successors := map[*function][]*function{}
	for _, f := range lost {
		successors[f] = nil
	}
	for _, caller := range m.old.functions {
		p := m.plans[caller]
		if p == nil {
			continue
		}
		for _, s := range caller.sites {
			for _, callee := range s.calls {
				known, isLost := successors[callee]
				if isLost && len(known) < 2 {
					successors[callee] = slices.Compact(append(known, newCallees(p, s, callee)...))
				}
			}
		}
	}
	rivals := map[*function]int{}
	for _, candidates := range successors {
		if len(candidates) == 1 {
			rivals[candidates[0]]++
		}
	}
	for _, f := range lost {
		if candidates := successors[f]; len(candidates) == 1 && rivals[candidates[0]] == 1 {
			m.pair(f, candidates[0], leastEvidence)
		}
	}
}

// newCallees returns the functions without a match that are called where an old call is now.
func newCallees(p *plan, old site, callee *function) []*function {
	to := p.destinationOfCall(old.at, callee)
	if !to.known {
		return nil
	}
	now := p.today.siteAt(to.to)
	if now == nil || now.indirect || len(now.calls) > mostCallsCompared {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(now.calls), func(c *function) bool { return c.match != nil || !c.hasBody() })
}

// followRenames applies what the renames so far show to other functions: a function's
// closures and instances take its new name, and a type's new shape is so in every function.
func (m *graphMatcher) followRenames(lost []*function) {
	declared := map[string]string{}
	typeArgs := map[string]string{}
	for _, f := range m.old.functions {
		if !m.isRenamed(f) {
			continue
		}
		from := goNameOf(m.aliasOf(f))
		to := goNameOf(f.match.ref)
		if from.declared != to.declared {
			declared[from.declared] = to.declared
		}
		if from.typeArgs != to.typeArgs && !isElided(f) {
			typeArgs[from.typeArgs] = to.typeArgs
		}
	}
	today := map[goName]*function{}
	for _, f := range m.today.functions {
		if f.hasBody() {
			today[goNameOf(f.ref)] = f
		}
	}
	for _, f := range lost {
		name := goNameOf(m.aliasOf(f))
		if to, ok := declared[name.declared]; ok {
			name.declared = to
		}
		if to, ok := typeArgs[name.typeArgs]; ok && today[name] == nil {
			name.typeArgs = to
		}
		successor := today[name]
		if instances := m.families[name.family()]; isElided(f) && len(instances) > 0 {
			successor = instances[0]
		}
		if f.match == nil && successor != nil && successor.match == nil {
			m.pair(f, successor, leastEvidence)
		}
	}
}

// pairSoleInstances pairs the only instance of a function that is gone with the only one that is new.
func (m *graphMatcher) pairSoleInstances(lost []*function) {
	gone := map[string][]*function{}
	for _, f := range lost {
		if name := goNameOf(m.aliasOf(f)); f.match == nil && name.typeArgs != "" {
			gone[name.family()] = append(gone[name.family()], f)
		}
	}
	for _, f := range lost {
		family := goNameOf(m.aliasOf(f)).family()
		if olds := gone[family]; len(olds) != 1 || olds[0] != f {
			continue
		}
		free := slices.DeleteFunc(slices.Clone(m.families[family]), func(c *function) bool { return c.match != nil })
		if len(free) == 1 {
			m.pair(f, free[0], leastEvidence)
		}
	}
}
