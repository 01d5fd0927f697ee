package rematch

import (
	"cmp"
	"context"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// Instr returns an instrumentation profile under today's names, or p itself if none
// has changed. Today's build is given as any profile of it, whose counts are ignored.
// That must list the functions that did not run too, so it may not be sparse.
//
// Three things rename a function without changing its code: another path for its
// source file, if it is static; another hash in its symbol, if it is Rust; and another
// ABI tag or inline namespace. A function moves only if a record of it has the hash and
// the number of counters of today's, and no other function could be meant. Call targets,
// vtables and traces follow. No count is changed or dropped. A file that was replaced by
// one with the same base name and like static functions can be mistaken for one that moved.
//
// In the report, a function is [Repaired] if it was renamed, and [Doubted] if its hash
// or counters have changed, so that the compiler ignores it. If only one of the two
// profiles has context-sensitive records, or plain ones, those are Outside.
//
// Profiles whose counters are placed in different ways give a *[profile.MixError].
func Instr(ctx context.Context, p, today *profile.Instr, opts *Options) (*profile.Instr, *Report, error) {
	p = cmp.Or(p, &profile.Instr{})
	today = cmp.Or(today, &profile.Instr{})
	if err := checkSameInstrumentation(p, today); err != nil {
		return nil, nil, err
	}
	m := instrMatcher{old: newInstrBuild(p), today: newInstrBuild(today)}
	if err := m.match(ctx); err != nil {
		return nil, nil, err
	}
	report := m.report()
	renames := m.renames()
	if len(renames) == 0 {
		return p, report, nil
	}
	rename := func(ref funcref.Ref) funcref.Ref {
		move, found := renames[ref.GUID()]
		if found && move.from.Same(ref) {
			return move.to
		}
		return ref
	}
	repaired := p.Rename(rename, &profile.TransformOptions{OnLoss: cmp.Or(opts, &Options{}).OnLoss})
	if repaired.Equal(p) {
		return p, report, nil
	}
	return repaired, report, nil
}

// checkSameInstrumentation refuses profiles whose hashes and counters say nothing of each other.
func checkSameInstrumentation(old, today *profile.Instr) error {
	const placement = profile.InstrIR | profile.InstrEntryFirst | profile.InstrLoopEntries |
		profile.InstrByteCoverage | profile.InstrEntryOnly
	if old.Len() == 0 || today.Len() == 0 || (old.Flags()^today.Flags())&placement == 0 {
		return nil
	}
	describe := func(p *profile.Instr) string {
		if p.Flags()&profile.InstrIR == 0 {
			return "front-end instrumentation (flags: " + (p.Flags() & placement).String() + ")"
		}
		return "IR-level instrumentation (flags: " + (p.Flags() & placement).String() + ")"
	}
	return &profile.MixError{
		Inputs: [2]string{"the old profile", "today's build"},
		Kinds:  [2]string{describe(old), describe(today)},
	}
}

// An instrMove is a new name.
type instrMove struct{ from, to funcref.Ref }

// renames returns the moves by the GUID of the old name.
func (m *instrMatcher) renames() map[funcref.GUID]instrMove {
	moves := map[funcref.GUID]instrMove{}
	// llvm-profdata keeps only the GUIDs of vtables, so either profile may lack their
	// names. A static one then follows its file.
	for _, v := range m.today.vtables {
		if from, moved := v.nameInOtherBuild(); moved {
			moves[from.GUID()] = instrMove{from: from, to: v.ref}
		}
	}
	for _, v := range m.old.vtables {
		if to, moved := v.nameInOtherBuild(); moved {
			moves[v.ref.GUID()] = instrMove{from: v.ref, to: to}
		}
	}
	for _, s := range slices.Concat(m.old.functions, m.old.vtables) {
		if s.renamed {
			moves[s.ref.GUID()] = instrMove{from: s.ref, to: s.match.ref}
		}
	}
	return moves
}

// nameInOtherBuild returns false unless s has no match, but its unit has one with another name.
func (s *instrSymbol) nameInOtherBuild() (funcref.Ref, bool) {
	if s.match != nil || s.unit == nil || s.unit.match == nil || s.unit.match.name == s.unit.name {
		return funcref.Ref{}, false
	}
	return funcref.Name(s.unit.match.name + s.separator + s.symbol), true
}

func (m *instrMatcher) report() *Report {
	r := &Report{}
	for _, f := range m.old.functions {
		sum, judged := m.judge(f, &r.Outside)
		if f.renamed {
			r.Renames = append(r.Renames, Rename{From: f.ref, To: f.match.ref, Weight: sum.Weight, Confidence: 1})
		}
		if !judged {
			continue
		}
		addTo(&r.Total, sum.Weight)
		addTo(&r.Before, sum.Before)
		addTo(&r.After, sum.After)
		if sum.Before < sum.Weight {
			r.Leftovers = append(r.Leftovers, sum)
		}
	}
	slices.SortStableFunc(r.Renames, func(a, b Rename) int { return cmp.Compare(b.Weight, a.Weight) })
	slices.SortStableFunc(r.Leftovers, func(a, b Leftover) int {
		return cmp.Compare(b.Weight-b.After, a.Weight-a.After)
	})
	return r
}

// judge returns what becomes of an old function's counts. Those that today's build
// says nothing of are added to outside, and it reports whether there are others.
func (m *instrMatcher) judge(f *instrSymbol, outside *uint64) (sum Leftover, judged bool) {
	sum.Function = f.ref
	for _, record := range f.records {
		if !m.today.describes(record.shape) {
			addTo(outside, record.weight)
			continue
		}
		judged = true
		addTo(&sum.Weight, record.weight)
		if f.match != nil && f.match.has(record.shape) {
			addTo(&sum.After, record.weight)
		}
	}
	if !f.renamed {
		sum.Before = sum.After
	}
	switch {
	case sum.After == sum.Weight:
		sum.Reason = Repaired
	case f.match == nil && f.ambiguous:
		sum.Reason = Ambiguous
	case f.match != nil || f.hasNamesake:
		sum.Reason = Doubted
	default:
		sum.Reason = Gone
	}
	return sum, judged
}
