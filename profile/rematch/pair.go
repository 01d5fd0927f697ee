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
//  1. Each version of the code becomes functions, made of sites (version.go).
//  2. Functions are paired: by name (here), by number (closure.go), by calls (spread.go).
//  3. Each pair gets a plan for its sites (plan.go), from an alignment (align.go).
//  4. The profile is copied to where the plans say (rebuild.go, callgraph.go).
type matcher struct {
	old, today *version
	covers     func(funcref.Ref) bool // as in Program
	// existed has those of today's functions that the profiled binary is known to have had.
	existed map[*function]bool
	// oldUnits has the source files that the profile's names stand for.
	oldUnits map[string]bool

	pending  []*function // old functions, matched, whose neighbours are still to be looked at
	searches map[*function]*search
	margins  map[*function]score // of each old function that has another name now
	// gone has the old functions that were called from code that no longer calls them.
	gone map[*function]bool
	// newWords has what callers have shown to be new in names that kept their stems.
	newWords map[string]bool
	// displaced has the old closures whose numbers others have taken.
	displaced map[*function]bool
	// ambiguous has the old functions without a match whose names fit today's, but not alone.
	ambiguous map[*function]bool

	plans map[*function]*plan // by old function, once all are paired
}

func newMatcher(old *version, program *Program) *matcher {
	for _, f := range old.functions {
		f.implicit = program.Implicit != nil && program.Implicit(f.ref)
	}
	return &matcher{
		old:       old,
		today:     describe(program.Functions, old),
		covers:    program.Covers,
		existed:   map[*function]bool{},
		searches:  map[*function]*search{},
		margins:   map[*function]score{},
		gone:      map[*function]bool{},
		newWords:  map[string]bool{},
		displaced: map[*function]bool{},
		ambiguous: map[*function]bool{},
		plans:     map[*function]*plan{},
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
		m.pairByFiles()
		m.pairNamesakes()
	}
	if err := m.spread(ctx); err != nil {
		return err
	}
	if err := m.planAll(ctx); err != nil {
		return err
	}
	m.keepExternallyCalled()
	m.markAmbiguous()
	return nil
}

// namedMargin is the margin of a pair that names alone have made. It decides nothing,
// and gives the rename a confidence of 0.999 in the report.
const namedMargin = 10 * bit

func (m *matcher) pair(old, today *function, margin score) {
	old.match = today
	today.match = cmp.Or(today.match, old)
	delete(m.margins, old)
	if !old.ref.Same(today.ref) {
		m.margins[old] = margin
	}
	m.pending = append(m.pending, old)
}

func (m *matcher) pairSameNames() {
	for _, f := range m.old.functions {
		if same, err := m.today.byRef.Lookup(f.ref); err == nil && f.match == nil {
			m.pair(f, same, 0)
		}
	}
}

// A group is the functions of both versions that share a key.
type group struct{ old, today []*function }

func (g *group) isPair() bool { return len(g.old) == 1 && len(g.today) == 1 }

// groups returns the groups that have functions of both versions, by key. It leaves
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

// unmatchedBy splits the groups of unmatchedStems by a key.
func (m *matcher) unmatchedBy(key func(*function) string) []*group {
	var all []*group
	for _, stem := range m.unmatchedStems() {
		all = append(all, groups(stem.old, stem.today, key)...)
	}
	return all
}

func fullName(f *function) string { return f.name().full() }

// pairVersions pairs the functions whose names differ only in a version.
//
// An ABI tag or a reserved namespace leaves the function the same. But v1::parse and
// v2::parse, or the static functions of two files, may be in one program together,
// with the profile's alive in a module that is not described. Such a change needs a
// witness, for any one function that has it, or has to explain most of the profile.
func (m *matcher) pairVersions() {
	var doubtful []offer
	for _, g := range m.unmatchedBy(fullName) {
		if !g.isPair() || m.inOtherFiles(g.old[0], g.today[0]) {
			continue
		}
		o := offer{old: g.old[0], today: g.today[0]}
		if m.isCovered(o.old) || o.old.name().isSameCode(o.today.name()) {
			m.pair(o.old, o.today, namedMargin)
		} else {
			doubtful = append(doubtful, o)
		}
	}
	changeOf := func(o offer) [2]string { return [2]string{o.old.name().variant(), o.today.name().variant()} }
	witnessed := map[[2]string]bool{}
	for _, o := range doubtful {
		if hasSwitchedCaller(o.old, o.today) {
			witnessed[changeOf(o)] = true
		}
	}
	explainsMost := m.wouldExplainMost(doubtful)
	for _, o := range doubtful {
		if explainsMost || witnessed[changeOf(o)] {
			m.pair(o.old, o.today, namedMargin)
		}
	}
}

// pairByFiles pairs the static functions that several files have, where other renames
// have shown what became of their files. A virtual function has no caller to tell.
func (m *matcher) pairByFiles() {
	const several = "?"
	became := map[string]string{}
	for f := range m.margins {
		from, to := f.name(), f.match.name()
		if from.unit == "" || to.unit == "" {
			continue
		}
		if earlier, seen := became[from.unit]; seen && earlier != to.unit {
			became[from.unit] = several
		} else {
			became[from.unit] = to.unit
		}
	}
	if len(became) == 0 {
		return
	}
	key := func(f *function) string { return cmp.Or(became[f.name().unit], f.name().unit) + " " + fullName(f) }
	for _, g := range m.unmatchedBy(key) {
		old, today := g.old[0], g.today[0]
		if g.isPair() && became[old.name().unit] != "" && !m.inOtherFiles(old, today) {
			m.pair(old, today, namedMargin)
		}
	}
}

func (m *matcher) markAmbiguous() {
	for _, g := range m.unmatchedBy(fullName) {
		for _, f := range g.old {
			m.ambiguous[f] = !g.isPair()
		}
	}
}

// hasSwitchedCaller reports whether a caller of an old function now calls one of today's.
func hasSwitchedCaller(old, today *function) bool {
	return slices.ContainsFunc(old.callers, func(caller *function) bool {
		return caller.match != nil && len(caller.match.index().byCallee[today]) > 0
	})
}

// wouldExplainMost reports whether some offers are for over two thirds of the sampled
// functions that have no match.
func (m *matcher) wouldExplainMost(offers []offer) bool {
	var unmatched, offered int
	for _, f := range m.old.functions {
		if f.match == nil && f.hasBody() {
			unmatched++
		}
	}
	for _, o := range offers {
		if o.old.hasBody() {
			offered++
		}
	}
	return 3*offered > 2*unmatched
}

func (m *matcher) isCovered(old *function) bool { return m.covers != nil && m.covers(old.ref) }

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
	_, ok := m.margins[f]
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

// keepExternallyCalled takes out of gone the functions that code outside the program
// calls too. Their inlined copies there still count.
func (m *matcher) keepExternallyCalled() {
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
