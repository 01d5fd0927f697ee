package annotate

import "slices"

// rounds is how often a tree may be solved. The first has only the samples. The
// second has hints, and the third those that follow from the second's.
const rounds = 3

// results estimates the flow through everything that has been dealt samples.
func (m *matcher) results() ([]*Result, error) {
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
		if len(f.instances) > 0 || f.cold {
			results[i] = f.result()
		}
	}
	return results, nil
}

func (m *matcher) solveSampled() (habits, error) {
	var trees []*tree
	for _, f := range m.functions {
		if f.base != nil && f.base.sampled {
			trees = append(trees, newTree(f.base))
		}
	}
	var learnt habits
	for range rounds {
		for _, t := range trees {
			if err := t.refine(learnt); err != nil {
				return habits{}, err
			}
		}
		learnt = learnHabits(m.functions)
	}
	return learnt, nil
}

// refine solves a tree once more.
func (t *tree) refine(learnt habits) error {
	if t.flow == nil {
		return t.solve(nil)
	}
	return t.solve(learnt.hints(t))
}

// dissolvedSize bounds the blocks and sites of a function that can vanish into its
// caller. If a larger one has no samples, the profile is more likely to be stale.
const dissolvedSize = 200

// solveDissolved accounts for the calls that ran, and of which the profile has neither
// a target nor a copy. Their callees were inlined, and no instruction kept their lines.
// Each such callee gets one more instance, which has only its entries and the hints.
func (m *matcher) solveDissolved(learnt habits) error {
	entries := map[*function]uint64{}
	for _, f := range m.callersFirst() {
		if entries[f] > 0 {
			in := f.newInstance()
			in.head = entries[f]
			t := newTree(in)
			for range rounds {
				if err := t.refine(learnt); err != nil {
					return err
				}
			}
		}
		for _, c := range f.calls {
			for _, callee := range m.calleesOf(c) {
				// A function with a record may have been called, even if no target says so.
				if !callee.hasRecord && callee.size < dissolvedSize {
					count := entries[callee]
					addTo(&count, f.untracedCount(c))
					entries[callee] = count
				}
			}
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

func (m *matcher) calleesOf(c call) []*function {
	if c.group.indirect {
		return nil
	}
	callees, _ := m.byName.Lookup(c.callee) // a GUID that could be either is neither
	return callees
}

// callersFirst returns the functions with each before its callees, recursion aside.
func (m *matcher) callersFirst() []*function {
	var order []*function
	visited := map[*function]bool{}
	var visit func(f *function)
	visit = func(f *function) {
		if visited[f] {
			return
		}
		visited[f] = true
		for _, c := range f.calls {
			for _, callee := range m.calleesOf(c) {
				visit(callee)
			}
		}
		order = append(order, f)
	}
	// The order within a cycle depends on where it is entered, so go by name.
	for _, clones := range m.byName.All() {
		for _, f := range clones {
			visit(f)
		}
	}
	slices.Reverse(order)
	return order
}
