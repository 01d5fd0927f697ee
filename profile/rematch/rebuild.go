package rematch

import (
	"context"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// A rebuilder copies a sample profile, record by record, to where the plans say.
type rebuilder struct {
	*matcher
	out      profile.SampleBuilder
	mask     uint32
	contexts bool
	routes   map[routeKey][]hop
}

// A target is a record of the new profile. Its total is added last, when it is
// known what the record has lost and gained.
type target struct {
	*profile.SampleRecordBuilder
	parent *target
	total  uint64
	// again makes the same record once more, which adds to its total.
	again func(total uint64) *profile.SampleRecordBuilder
}

// A host is the nearest record above an inlinee that is itself in the new profile.
type host struct {
	*target
	today *function
	near  destination // where the call that led to the inlinee is now
}

func rebuild(ctx context.Context, p *profile.Sample, m *matcher, mask uint32, opts *Options) (*profile.Sample, error) {
	b := &rebuilder{matcher: m, mask: mask, routes: map[routeKey][]hop{}}
	b.contexts = p.Flags()&profile.SampleContextSensitive != 0
	b.out.AddFlags(p.Flags())
	for name := range p.SymbolList() {
		// A function that is listed and has no samples is taken to be cold.
		f, err := m.old.byRef.Lookup(funcref.Name(name))
		if err != nil {
			b.out.AddToSymbolList(name)
		} else if today, ok := b.nameOf(f).Name(); ok && !b.isDropped(f) {
			b.out.AddToSymbolList(today)
		}
	}
	for record := range p.Records() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if b.isDropped(b.functionOf(record.Function())) {
			b.dissolve(record, host{})
			continue
		}
		b.fill(b.topLevel(b.contextOf(record), record.Head()), record)
	}
	return b.out.Build(opts.merging())
}

func (b *rebuilder) functionOf(ref funcref.Ref) *function {
	f, err := b.old.byRef.Lookup(ref)
	if err != nil {
		return &function{ref: ref} // a GUID that two names share
	}
	return f
}

// nameOf returns today's name for an old function, in the form that the profile had it.
func (m *matcher) nameOf(f *function) funcref.Ref {
	if !m.isRenamed(f) {
		return f.ref
	}
	return inFormOf(f.ref, f.match.ref)
}

func inFormOf(model, ref funcref.Ref) funcref.Ref {
	if _, named := model.Name(); named {
		return ref
	}
	return funcref.FromGUID(ref.GUID())
}

// destinationOfCall returns where an old function's call is now, with any late bits of its discriminator.
func (b *rebuilder) destinationOfCall(caller *function, at profile.Location, callee *function) (profile.Location, bool) {
	p := b.plans[caller]
	if p == nil {
		return at, !b.isDropped(caller)
	}
	to := p.destinationOfCall(masked(at, b.mask), callee)
	to.to.Discriminator |= at.Discriminator &^ b.mask
	return to.to, to.known && !p.doubted
}

// contextOf returns as much of the end of a record's context as is still a chain of calls.
func (b *rebuilder) contextOf(record profile.SampleRecord) []profile.Frame {
	callee := b.functionOf(record.Function())
	frames := []profile.Frame{{Function: b.nameOf(callee)}}
	old := record.Context()
	for i := len(old) - 2; i >= 0; i-- {
		caller := b.functionOf(old[i].Function)
		at, ok := b.destinationOfCall(caller, old[i].Location, callee)
		if !ok {
			break
		}
		frames = append(frames, profile.Frame{Function: b.nameOf(caller), Location: at})
		callee = caller
	}
	slices.Reverse(frames)
	return frames
}

func (b *rebuilder) topLevel(frames []profile.Frame, head uint64) *target {
	add := func(total, head uint64) *profile.SampleRecordBuilder {
		if b.contexts {
			return b.out.AddContext(frames, total, head)
		}
		return b.out.AddFunction(frames[0].Function, total, head)
	}
	again := func(total uint64) *profile.SampleRecordBuilder { return add(total, 0) }
	return &target{SampleRecordBuilder: add(0, head), again: again}
}

func (t *target) inlinee(at profile.Location, callee funcref.Ref) *target {
	again := func(total uint64) *profile.SampleRecordBuilder { return t.AddInlinee(at, callee, total) }
	return &target{SampleRecordBuilder: again(0), parent: t, again: again}
}

// close gives a record its total, and adds that to its parent's.
func (t *target) close(checksum uint64) {
	t.SetChecksum(checksum)
	t.again(t.total).SetChecksum(checksum)
	if t.parent != nil {
		addTo(&t.parent.total, t.total)
	}
}

// fill copies a record of a function that is not doubted, and closes the copy.
func (b *rebuilder) fill(t *target, record profile.SampleRecord) {
	f := b.functionOf(record.Function())
	t.AddAttributes(record.Attributes())
	all, kept := b.copyLines(t, record, f)
	var inlined uint64
	for at, inlinee := range record.Inlinees() {
		addTo(&inlined, inlinee.Total())
		b.copyInlinee(t, f, at, inlinee)
	}
	// A total need not be the sum of its parts, so it loses what they lost.
	if inlined > record.Total() {
		t.total = scale(record.Total(), min(t.total, inlined), inlined)
	} else {
		addTo(&t.total, scale(record.Total()-inlined, kept, all))
	}
	t.close(record.Checksum())
}

// scale returns n * part / whole, for part <= whole, and n if they are equal.
func scale(n, part, whole uint64) uint64 {
	if part == whole {
		return n
	}
	high, low := bits.Mul64(n, part)
	scaled, _ := bits.Div64(high, low, whole)
	return scaled
}

// copyLines returns the sum of the record's own counts, and of those that it could place.
func (b *rebuilder) copyLines(t *target, record profile.SampleRecord, f *function) (all, kept uint64) {
	for at, count := range record.Lines() {
		addTo(&all, count)
		to, placed := b.destinationOfCall(f, at, nil)
		for ref, calls := range record.CallTargets(at) {
			callee := b.functionOf(ref)
			site, ok := b.destinationOfCall(f, at, callee)
			if ok && !placed {
				to, placed = site, true
			}
			// A call target brings a line with it, which would say that the site never ran.
			if ok && site == to {
				t.AddCallTarget(site, b.nameOf(callee), calls)
			}
		}
		if placed {
			t.AddCount(to, count)
			addTo(&kept, count)
		}
	}
	for at := range record.VTableSites() {
		if to, ok := b.destinationOfCall(f, at, nil); ok {
			for vtable, count := range record.VTables(at) {
				t.AddVTable(to, vtable, count)
			}
		}
	}
	return all, kept
}

// copyInlinee copies a record that was inlined at a location of f, whose record is t.
func (b *rebuilder) copyInlinee(t *target, f *function, at profile.Location, inlinee profile.SampleRecord) {
	callee := b.functionOf(inlinee.Function())
	to, placed := b.destinationOfCall(f, at, callee)
	var h host
	if p := b.plans[f]; p != nil {
		h = host{target: t, today: p.today, near: destination{to: masked(to, b.mask), known: placed}}
		placed = placed && (b.isUntouched(p, at, callee) || p.today.siteAt(masked(to, b.mask)).mayCall(callee.match))
	}
	if placed && !b.isDropped(callee) {
		b.fill(t.inlinee(to, b.nameOf(callee)), inlinee)
		return
	}
	b.rehome(inlinee, h)
}

// isUntouched reports whether there is no sign that a call has changed, though the
// description may not show it.
func (b *rebuilder) isUntouched(p *plan, at profile.Location, callee *function) bool {
	if !p.unchanged || b.isGone(callee) || b.isRenamed(callee) {
		return false
	}
	i, _ := p.old.search(masked(at, b.mask))
	now := p.today.siteAt(masked(at, b.mask))
	return p.today.partial || p.isOutsideBody(i) || now != nil && callScore(callee, now) >= possibleCallee
}

// rehome finds a place for an inlined copy whose call is gone. That is under its
// host, if the host still reaches it by other calls, and else at the top level.
func (b *rebuilder) rehome(record profile.SampleRecord, h host) {
	f := b.functionOf(record.Function())
	if b.isDropped(f) || b.isGone(f) {
		b.dissolve(record, h)
		return
	}
	route := b.route(h, f.match)
	if route == nil {
		if record.Attributes()&profile.AttributeDuplicatedInBase == 0 {
			b.fill(b.topLevel([]profile.Frame{{Function: b.nameOf(f)}}, entries(record)), record)
		}
		return
	}
	t := h.target
	for _, hop := range route {
		t = t.inlinee(hop.at, inFormOf(f.ref, hop.callee.ref))
	}
	b.fill(t, record)
	for t = t.parent; t != h.target; t = t.parent {
		t.close(0)
	}
}

// dissolve drops a record's own counts, and keeps its inlinees.
func (b *rebuilder) dissolve(record profile.SampleRecord, h host) {
	if record.Attributes()&profile.AttributeDuplicatedInBase != 0 {
		return
	}
	for _, inlinee := range record.Inlinees() {
		b.rehome(inlinee, h)
	}
}

// entries estimates how often an inlined copy was entered, as [profile.Sample.Flatten] does.
func entries(record profile.SampleRecord) uint64 {
	var first profile.Location
	var count uint64
	found := false
	for first, count = range record.Lines() {
		found = true
		break
	}
	for at, inlinee := range record.Inlinees() {
		if !found || at.Compare(first) < 0 {
			return entries(inlinee)
		}
		break
	}
	return count
}
