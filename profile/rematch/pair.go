package rematch

import (
	"cmp"
	"context"
	"slices"

	"github.com/pgokit/pgokit/funcref"
)

// A matcher pairs old functions with today's. It starts from the names that are
// the same, or the same but for a version, and works outwards along calls.
//
// The steps of a repair, and their files, are:
//
//  1. Each version of the code becomes functions, made of spots (side.go).
//  2. Functions are paired: by name (here), by number (closure.go), by calls (spread.go).
//  3. Each pair gets a plan for its spots (plan.go), from an alignment (align.go).
//  4. The profile is copied to where the plans say (rebuild.go, callgraph.go).
type matcher struct {
	old, today *side
	covers     func(funcref.Ref) bool // as in Program
	// existed has those of today's functions that the profiled binary is known to have had.
	existed map[*function]bool
	// oldUnits has the source files that the profile's names stand for.
	oldUnits map[string]bool

	pending  []*function // old functions, matched, whose neighbours are still to be looked at
	searches map[*function]*search
	leads    map[*function]score // of each old function that has another name now
	// gone has the old functions that were called from code that no longer calls them.
	gone map[*function]bool
	// callsRenamed has the old functions that call one which has another name now.
	callsRenamed map[*function]bool
	// anyKeptItsName says so of a function that is both sampled and described.
	anyKeptItsName bool
	// displaced has the old closures whose numbers others have taken.
	displaced map[*function]bool

	plans map[*function]*plan // by old function, once all are paired
}

func newMatcher(old *side, program *Program) *matcher {
	for _, f := range old.functions {
		f.implicit = program.Implicit != nil && program.Implicit(f.ref)
	}
	return &matcher{
		old:          old,
		today:        describe(program.Functions, old),
		covers:       program.Covers,
		existed:      map[*function]bool{},
		searches:     map[*function]*search{},
		leads:        map[*function]score{},
		gone:         map[*function]bool{},
		callsRenamed: map[*function]bool{},
		displaced:    map[*function]bool{},
		plans:        map[*function]*plan{},
	}
}

// match pairs the functions, and makes their plans.
func (m *matcher) match(ctx context.Context) error {
	m.pairSameNames()
	m.pairVersions()
	m.pairClosures()
	// Namesakes come last, when callers have told apart all that they can.
	for range 2 {
		if err := m.spread(ctx); err != nil {
			return err
		}
		m.pairNamesakes()
	}
	if err := m.spread(ctx); err != nil {
		return err
	}
	if err := m.planAll(ctx, nil); err != nil {
		return err
	}
	if h := findHabit(m.plans); h != nil {
		if err := m.planAll(ctx, h); err != nil {
			return err
		}
	}
	m.ignoreNoise()
	m.reprieve()
	return nil
}

func (m *matcher) planAll(ctx context.Context, h habit) error {
	for _, f := range m.old.functions {
		if err := ctx.Err(); err != nil {
			return err
		}
		if f.match != nil && f.match.hasBody() {
			m.plans[f] = newPlan(f, f.match, h)
		}
	}
	return nil
}

func (m *matcher) pair(old, today *function, lead score) {
	old.match = today
	today.match = cmp.Or(today.match, old)
	delete(m.leads, old)
	if !old.ref.Same(today.ref) {
		m.leads[old] = lead
		for _, caller := range old.callers {
			m.callsRenamed[caller] = true
		}
	}
	m.pending = append(m.pending, old)
}

func (m *matcher) pairSameNames() {
	for _, f := range m.old.functions {
		if same, err := m.today.byRef.Lookup(f.ref); err == nil && f.match == nil {
			m.pair(f, same, 0)
			m.anyKeptItsName = m.anyKeptItsName || f.hasBody() && same.hasBody()
		}
	}
}

// A group is the functions of both sides that share a key.
type group struct{ old, today []*function }

// groups returns the groups that have functions of both sides, by key. It leaves
// out a function whose key is empty.
func groups(old, today []*function, key func(*function) string) []*group {
	byKey := map[string]*group{}
	var all []*group
	for _, f := range today {
		if k := key(f); k != "" {
			if byKey[k] == nil {
				byKey[k] = &group{}
				all = append(all, byKey[k])
			}
			byKey[k].today = append(byKey[k].today, f)
		}
	}
	if len(all) == 0 {
		return nil // and spare the work of the old keys
	}
	for _, f := range old {
		if g := byKey[key(f)]; g != nil {
			g.old = append(g.old, f)
		}
	}
	return slices.DeleteFunc(all, func(g *group) bool { return len(g.old) == 0 })
}

// unmatchedStems groups by stem the functions that have a body today and no match.
func (m *matcher) unmatchedStems() []*group {
	today := slices.DeleteFunc(slices.Clone(m.today.functions), func(f *function) bool {
		return !f.hasBody() || m.existed[f]
	})
	return groups(m.old.functions, today, func(f *function) string {
		if f.match != nil {
			return ""
		}
		return f.name().stem
	})
}

// pairVersions pairs the functions whose full names are the same.
func (m *matcher) pairVersions() {
	for _, stem := range m.unmatchedStems() {
		for _, g := range groups(stem.old, stem.today, func(f *function) string { return f.name().full() }) {
			if len(g.old) == 1 && len(g.today) == 1 && !m.inOtherFiles(g.old[0], g.today[0]) {
				m.pair(g.old[0], g.today[0], sameFullName)
			}
		}
	}
}

// inOtherFiles reports whether two static functions are in two files that the
// profiled binary had both of. Their names are then alike only by chance.
func (m *matcher) inOtherFiles(old, today *function) bool {
	if m.oldUnits == nil {
		m.oldUnits = map[string]bool{}
		for _, f := range m.old.functions {
			m.oldUnits[f.name().unit] = true
		}
	}
	unit := today.name().unit
	return unit != "" && unit != old.name().unit && m.oldUnits[unit]
}

func (m *matcher) isRenamed(f *function) bool {
	_, ok := m.leads[f]
	return ok
}

// isDropped reports whether an old function's counts would mislead: it is doubted,
// or its name is now another function's.
func (m *matcher) isDropped(f *function) bool {
	if p := m.plans[f]; p != nil {
		return p.doubted
	}
	return m.displaced[f] && f.match == nil
}

// isGone reports whether an old function has no match, and no caller left that may still call it.
func (m *matcher) isGone(f *function) bool {
	return f.match == nil && (m.gone[f] || m.displaced[f])
}

// reprieve takes out of gone the functions that code outside the program calls too.
func (m *matcher) reprieve() {
	var stack []*function
	for _, f := range m.old.functions {
		if !m.gone[f] && m.plans[f] == nil {
			stack = append(stack, f)
		}
	}
	for len(stack) > 0 {
		f := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for callee := range f.callees() {
			if m.gone[callee] && m.plans[callee] == nil {
				delete(m.gone, callee)
				stack = append(stack, callee)
			}
		}
	}
}
