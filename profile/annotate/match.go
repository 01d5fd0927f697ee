package annotate

import (
	"errors"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// A matcher deals a profile's records out to the code that they describe. The two
// sides are trees of inlined calls. A record follows a body's tree as far as that
// goes, and from there starts again at the top of the callee's own body.
type matcher struct {
	functions []*function
	byName    funcref.Map[[]*function] // clones of a function share its name
	err       error
}

// A place is where a record's samples go.
type place struct {
	*instance
	scope *scope
}

func (in *instance) top() place { return place{instance: in, scope: in.function.root} }

// line returns nil if the place has no site at a location.
func (p place) line(at profile.Location) *line { return p.scope.lines[p.function.key(at)] }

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
		if err := m.byName.Set(body.Function, append(m.named(body.Function), f)); err != nil {
			return nil, failed(body.Function, err)
		}
	}
	return m, nil
}

func (m *matcher) named(name funcref.Ref) []*function {
	functions, err := m.byName.Lookup(name)
	if errors.Is(err, funcref.ErrAmbiguous) && m.err == nil {
		m.err = failed(name, err)
	}
	return functions
}

// basesOf returns the places for a function's own records.
func (m *matcher) basesOf(name funcref.Ref) []place {
	var places []place
	for _, f := range m.named(name) {
		f.hasRecord = true
		places = append(places, f.baseInstance().top())
	}
	return places
}

// add deals out a top-level record.
func (m *matcher) add(record profile.SampleRecord) {
	context := record.Context()
	if len(context) == 0 {
		context = []profile.Frame{{Function: record.Function()}}
	}
	places := m.basesOf(context[0].Function)
	var callers []place
	var last InlinedCall
	for i, frame := range context[1:] {
		last = InlinedCall{Location: context[i].Location, Callee: frame.Function}
		places, callers = enter(places, last)
		if len(places) == 0 {
			places = m.basesOf(last.Callee)
		}
	}
	for _, p := range places {
		if p.scope == p.function.root && p.accepts(record) {
			addTo(&p.head, record.Head())
		}
	}
	dealt := m.deal(record, places)
	for _, caller := range callers {
		caller.addOutlined(last, summary{entries: max(dealt.entries, record.Head())})
	}
}

// enter follows a call from each place. It returns the places that have the call
// inlined, one level down, and those that do not.
func enter(places []place, call InlinedCall) (inlined, callers []place) {
	for _, p := range places {
		if inner := p.scope.inlinee(p.function.key(call.Location), call.Callee); inner != nil {
			inlined = append(inlined, place{instance: p.instance, scope: inner})
		} else {
			callers = append(callers, p)
		}
	}
	return inlined, callers
}

// accepts reports whether a record's probes, if it has any, are those of the place.
func (p place) accepts(record profile.SampleRecord) bool {
	if p.scope == p.function.root || !p.function.probed {
		return p.function.accepts(record)
	}
	// A profile need not give a checksum for an inlined copy.
	want := p.function.InlinedChecksums[record.Function().GUID()]
	return want == 0 || record.Checksum() == 0 || record.Checksum() == want
}

func (f *function) accepts(record profile.SampleRecord) bool {
	return !f.probed || f.Checksum != 0 && f.Checksum == record.Checksum()
}

// A summary is what a caller needs to know of a record.
type summary struct {
	entries  uint64 // how often it seems to have been entered
	doubtful bool   // entries may be far too low
	samples  uint64 // the sum of its counts, at all depths
}

// deal gives a record's lines to the places, and deals out its inlinees.
func (m *matcher) deal(record profile.SampleRecord, places []place) summary {
	var accepting, stale []place
	for _, p := range places {
		if p.accepts(record) {
			accepting = append(accepting, p)
		} else {
			stale = append(stale, p)
		}
	}
	var first firstLines
	var samples uint64
	for at, count := range record.Lines() {
		first.add(at, count)
		addTo(&samples, count)
		for _, p := range accepting {
			p.addLine(record, at, count)
		}
	}
	var firstCalls firstLines
	for at, inlinee := range record.Inlinees() {
		dealt := m.dealInlinee(at, inlinee, accepting)
		firstCalls.add(at, dealt.entries)
		addTo(&samples, dealt.samples)
	}
	for _, p := range stale {
		addTo(&p.function.samples, samples)
	}
	for _, p := range accepting {
		p.sampled = p.sampled || samples > 0 || p.head > 0
	}
	entries, doubtful := first.entries(firstCalls)
	return summary{entries: entries, doubtful: doubtful, samples: samples}
}

func (m *matcher) dealInlinee(at profile.Location, inlinee profile.SampleRecord, places []place) summary {
	call := InlinedCall{Location: at, Callee: inlinee.Function()}
	inner, callers := enter(places, call)
	if len(inner) == 0 && inlinee.Attributes()&profile.AttributeDuplicatedInBase == 0 {
		for i, f := range m.named(call.Callee) {
			// A call has one callee, so the first of several clones stands for it.
			if i == 0 && len(callers) > 0 {
				inner = append(inner, callers[0].placeForCopy(at, inlinee, f))
			} else {
				inner = append(inner, f.pool())
			}
		}
	}
	dealt := m.deal(inlinee, inner)
	for _, caller := range callers {
		caller.addOutlined(call, dealt)
	}
	return dealt
}

// A copy costs time in proportion to its function's size. It is solved apart only
// if its record has a line for about every sitesPerLine sites beyond the first
// freeSites. That keeps the whole job in proportion to the profile.
const (
	sitesPerLine = 64
	freeSites    = 256
)

// placeForCopy returns the place for a copy of f that only the profile has inlined
// at a location of p. It is spliced in there if one direct call can be its caller.
func (p place) placeForCopy(at profile.Location, record profile.SampleRecord, f *function) place {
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
	if f.size > budget || !f.accepts(record) {
		return f.pool()
	}
	return p.splice(group, f).top()
}

// pool returns the place where the copies of f that are not spliced are added up.
func (f *function) pool() place {
	base := f.baseInstance()
	base.hasCopies = true
	return base.top()
}

func (p place) addLine(record profile.SampleRecord, at profile.Location, count uint64) {
	addTo(&p.function.samples, count)
	l := p.line(at)
	if l == nil {
		return
	}
	addTo(&p.function.matched, count)
	p.counts[l] = sat.Add(p.counts[l], count)
	for target, calls := range record.CallTargets(at) {
		if group := l.callsOf(target); group != nil {
			addTo(&p.callee(group, target).calls, calls)
		}
	}
}

// addOutlined notes a call that the profile has a record for, and p has not inlined.
func (p place) addOutlined(call InlinedCall, record summary) {
	addTo(&p.function.samples, record.samples)
	group := p.line(call.Location).callsOf(call.Callee)
	if group == nil {
		return
	}
	addTo(&p.function.matched, record.samples)
	c := p.callee(group, call.Callee)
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
		for _, f := range m.named(funcref.Name(name)) {
			f.cold = true
			found = true
		}
	}
	if !found {
		return
	}
	for name := range p.Refs() {
		functions, _ := m.byName.Lookup(name) // an ambiguous target is no fault of a body
		for _, f := range functions {
			f.cold = false
		}
	}
}
