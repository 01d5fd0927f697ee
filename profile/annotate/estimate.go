package annotate

import (
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// results estimates the flow through everything that has been assigned samples.
func (m *matcher) results() ([]*Result, error) {
	for _, fam := range m.byName.All() {
		fam.matchClones()
	}
	learnt, err := m.solveSampled()
	if err != nil {
		return nil, err
	}
	if err := m.solveDissolved(learnt); err != nil {
		return nil, err
	}
	if m.err != nil {
		return nil, m.err
	}
	results := make([]*Result, len(m.functions))
	for i, f := range m.functions {
		if len(f.instances) > 0 || f.family.cold {
			results[i] = f.result()
		}
	}
	return results, nil
}

func (m *matcher) solveSampled() (priors, error) {
	var trees []*tree
	for _, f := range m.functions {
		if f.base != nil && f.base.sampled {
			trees = append(trees, newTree(f.base))
		}
	}
	var learnt priors
	for range rounds {
		for _, t := range trees {
			if err := t.refine(learnt); err != nil {
				return priors{}, err
			}
		}
		learnt = learnPriors(m.functions)
	}
	return learnt, nil
}

// refine solves a tree once more.
func (t *tree) refine(learnt priors) error {
	if t.flow == nil {
		return t.solve(nil)
	}
	return t.solve(learnt.hints(t))
}

// solveDissolved accounts for the calls that ran, and of which the profile has neither
// a target nor a copy. Their callees were inlined, and no instruction kept their lines.
// Each such callee gets one more instance, which has only its entries and the hints.
func (m *matcher) solveDissolved(learnt priors) error {
	entries := map[*family]uint64{}
	for _, fam := range m.callersFirst() {
		calls := entries[fam]
		for _, f := range fam.bodies {
			if calls > 0 && f.size < dissolvedSize {
				if err := f.solveUnsampled(calls, learnt); err != nil {
					return err
				}
			}
			for _, c := range f.calls {
				// A function with a record may have been called, even if no target says so.
				if callee := m.calleeOf(c); callee != nil && !callee.hasRecord {
					entries[callee] = sat.Add(entries[callee], f.untracedCount(c))
				}
			}
		}
	}
	return nil
}

func (f *function) solveUnsampled(calls uint64, learnt priors) error {
	in := f.newInstance()
	in.head = calls
	t := newTree(in)
	for range rounds {
		if err := t.refine(learnt); err != nil {
			return err
		}
	}
	return nil
}

// untracedCount returns how often a call ran in the instances that show nothing of it.
func (f *function) untracedCount(c call) uint64 {
	var count uint64
	for _, in := range f.instances {
		if in.blocks != nil && in.callees[c.group] == nil {
			addTo(&count, in.blocks[c.block])
		}
	}
	return count
}

// calleeOf returns nil for an indirect call, and for a function without a body.
func (m *matcher) calleeOf(c call) *family {
	if c.group.indirect {
		return nil
	}
	callee, _ := m.byName.Lookup(c.callee) // a GUID that could be either is neither
	return callee
}

// callersFirst returns the families with each before its callees, recursion aside.
func (m *matcher) callersFirst() []*family {
	var order []*family
	visited := map[*family]bool{nil: true}
	var visit func(fam *family)
	visit = func(fam *family) {
		if visited[fam] {
			return
		}
		visited[fam] = true
		for _, f := range fam.bodies {
			for _, c := range f.calls {
				visit(m.calleeOf(c))
			}
		}
		order = append(order, fam)
	}
	// The order within a cycle depends on where it is entered, so go by name.
	for _, fam := range m.byName.All() {
		visit(fam)
	}
	slices.Reverse(order)
	return order
}
