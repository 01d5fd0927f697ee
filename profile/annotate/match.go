package annotate

import (
	"errors"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// A matcher assigns a profile's records to the code that they describe. Both are
// trees of inlined calls. A record follows a body's tree as far as that goes, and
// from there starts again at the top of the callee's own body.
type matcher struct {
	functions []*function
	byName    funcref.Map[*family]
	err       error
}

// A binding is the instance that gets a record's samples, and the scope that has its
// lines. With the zero binding the samples go nowhere.
type binding struct {
	*instance
	scope *scope
}

func (in *instance) top() binding { return binding{instance: in, scope: in.function.root} }

// line returns nil if the binding has no site at a location.
func (p binding) line(at profile.Location) *line { return p.scope.lines[p.function.key(at)] }

func newMatcher(flags profile.SampleFlags, bodies []Body) (*matcher, error) {
	hasProbes := slices.ContainsFunc(bodies, func(b Body) bool { return b.Checksum != 0 })
	if flags&profile.SampleProbeBased != 0 && !hasProbes {
		return nil, ErrProbeBased
	}
	m := &matcher{}
	for _, body := range bodies {
		if err := body.check(); err != nil {
			return nil, failed(body.Function, err)
		}
		f := newFunction(body, flags)
		m.functions = append(m.functions, f)
		fam := m.named(body.Function)
		if fam == nil {
			fam = &family{}
		} else if fam.sums == nil {
			fam.sums = map[uint64]*recordSum{}
		}
		fam.bodies = append(fam.bodies, f)
		f.family = fam
		if err := m.byName.Set(body.Function, fam); err != nil {
			return nil, failed(body.Function, err)
		}
	}
	return m, nil
}

// named returns nil if there is no body of that name.
func (m *matcher) named(name funcref.Ref) *family {
	fam, err := m.byName.Lookup(name)
	if errors.Is(err, funcref.ErrAmbiguous) && m.err == nil {
		m.err = failed(name, err)
	}
	return fam
}

// add assigns a top-level record.
func (m *matcher) add(record profile.SampleRecord) {
	root := record.Function()
	var calls []InlinedCall
	if context := record.Context(); len(context) > 0 {
		root = context[0].Function
		for i, frame := range context[1:] {
			calls = append(calls, InlinedCall{Location: context[i].Location, Callee: frame.Function})
		}
	}
	p := m.startAt(root, calls, record)
	var caller binding // of the last call, unless it has that call inlined
	for i, call := range calls {
		caller = p
		if p = caller.enter(call); p.instance != nil {
			caller = binding{}
		} else {
			p = m.startAt(call.Callee, calls[i+1:], record)
		}
	}
	if p.instance != nil && p.scope == p.function.root && p.function.accepts(record.Checksum()) {
		addTo(&p.head, record.Head())
	}
	assigned := m.assign(record, p)
	if caller.instance != nil {
		caller.addOutlined(calls[len(calls)-1], summary{entries: max(assigned.entries, record.Head())})
	}
}

// startAt returns the binding for a function's own records, from which some calls lead to a record.
func (m *matcher) startAt(function funcref.Ref, calls []InlinedCall, record profile.SampleRecord) binding {
	fam := m.named(function)
	if fam == nil {
		return binding{}
	}
	fam.hasRecord = true
	fam.addToClones(calls, record)
	return fam.bodies[0].baseInstance().top()
}

// enter returns the binding one level down, if p has a call inlined.
func (p binding) enter(call InlinedCall) binding {
	if p.instance == nil {
		return binding{}
	}
	inner := p.scope.inlinee(p.function.key(call.Location), call.Callee)
	if inner == nil {
		return binding{}
	}
	return binding{instance: p.instance, scope: inner}
}

// accepts reports whether the probes of a function's record, if it has any, are those of the binding.
func (p binding) accepts(function funcref.Ref, checksum uint64) bool {
	if p.scope == p.function.root || !p.function.probed {
		return p.function.accepts(checksum)
	}
	// A profile need not give a checksum for an inlined copy.
	want := p.function.InlinedChecksums[function.GUID()]
	return want == 0 || checksum == 0 || checksum == want
}

func (f *function) accepts(checksum uint64) bool {
	return !f.probed || f.Checksum != 0 && f.Checksum == checksum
}

// assign gives a record's lines to a binding, and finds bindings for its inlinees.
func (m *matcher) assign(record profile.SampleRecord, p binding) summary {
	if p.instance != nil && !p.accepts(record.Function(), record.Checksum()) {
		// Its samples count against the match, but its inlinees may still be right.
		stale := m.assign(record, binding{})
		addTo(&p.function.samples, stale.samples)
		return stale
	}
	var s summarizer
	for at, count := range record.Lines() {
		s.addLine(at, count)
		if p.instance != nil {
			p.addLine(record, at, count)
		}
	}
	for at, inlinee := range record.Inlinees() {
		s.addInlinee(at, m.assignInlinee(at, inlinee, p))
	}
	if p.instance != nil {
		p.sampled = p.sampled || s.samples > 0 || p.head > 0
	}
	return s.summary()
}

func (m *matcher) assignInlinee(at profile.Location, inlinee profile.SampleRecord, caller binding) summary {
	call := InlinedCall{Location: at, Callee: inlinee.Function()}
	inner := caller.enter(call)
	if inner.instance != nil {
		return m.assign(inlinee, inner)
	}
	// A copy that the callee's own record holds too must not count twice.
	if inlinee.Attributes()&profile.AttributeDuplicatedInBase == 0 {
		if fam := m.named(call.Callee); fam != nil {
			fam.hasCopies = true
			fam.addToClones(nil, inlinee)
			inner = caller.bindCopy(at, inlinee, fam.bodies[0])
		}
	}
	assigned := m.assign(inlinee, inner)
	if caller.instance != nil {
		caller.addOutlined(call, assigned)
	}
	return assigned
}

// bindCopy returns the binding for a copy of f that only the profile has inlined
// at a location of p. It is spliced in there if one direct call can be its caller.
func (p binding) bindCopy(at profile.Location, record profile.SampleRecord, f *function) binding {
	if p.instance == nil {
		return f.pool()
	}
	// Splicing ties the copy's entries and exits to the flow of one block.
	group := p.line(at).callsOf(f.Function)
	if group == nil || group.indirect || group.size > 1 || !f.returns {
		return f.pool()
	}
	budget := freeSites
	for range record.Lines() {
		budget += sitesPerLine
	}
	for range record.Inlinees() {
		budget += sitesPerLine
	}
	if f.size > budget || !f.accepts(record.Checksum()) {
		return f.pool()
	}
	return p.splice(group, f).top()
}

// pool returns the binding where the copies of f that are not spliced are added up.
func (f *function) pool() binding {
	base := f.baseInstance()
	base.hasCopies = true
	return base.top()
}

func (p binding) addLine(record profile.SampleRecord, at profile.Location, count uint64) {
	addTo(&p.function.samples, count)
	if l := p.line(at); l != nil {
		p.addCount(l, count)
		for target, calls := range record.CallTargets(at) {
			p.addTarget(l, target, calls)
		}
	}
}

func (in *instance) addCount(l *line, count uint64) {
	addTo(&in.function.matched, count)
	in.counts[l] = sat.Add(in.counts[l], count)
}

func (in *instance) addTarget(l *line, target funcref.Ref, calls uint64) {
	if group := l.callsOf(target); group != nil {
		addTo(&in.callee(group, target).calls, calls)
	}
}

// addOutlined notes a call that the profile has a record for, and p has not inlined.
func (p binding) addOutlined(call InlinedCall, record summary) {
	addTo(&p.function.samples, record.samples)
	p.addCopy(p.line(call.Location), call.Callee, record)
}

// addCopy notes such a call on a line, which may be nil.
func (in *instance) addCopy(l *line, callee funcref.Ref, record summary) {
	group := l.callsOf(callee)
	if group == nil {
		return
	}
	addTo(&in.function.matched, record.samples)
	c := in.callee(group, callee)
	c.inlined = true
	c.doubtful = c.doubtful || record.doubtful
	addTo(&c.entries, record.entries)
}

// markCold marks the functions that were in the profiled binary, and that the profile
// does not mention even as a call's target. A partial profile proves no such thing.
func (m *matcher) markCold(p *profile.Sample) {
	if p.Flags()&profile.SamplePartial != 0 {
		return
	}
	found := false
	for name := range p.SymbolList() {
		if fam := m.named(funcref.Name(name)); fam != nil {
			fam.cold = true
			found = true
		}
	}
	if !found {
		return
	}
	for name := range p.Refs() {
		// An ambiguous target is no fault of a body.
		if fam, err := m.byName.Lookup(name); err == nil {
			fam.cold = false
		}
	}
}
