package rematch

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/profile"
)

// Sample returns a sample profile repaired for today's code, or p itself if it fits.
//
// Lines, call targets, inlined copies and contexts all move. A line with no place
// today, or with several plausible ones, is dropped. So are all the lines of a function that is [Doubted], which
// also leaves the symbol list, lest it be taken for cold. An inlined copy whose call
// is gone moves to where its host now reaches it, or else to the top level.
//
// The repaired profile has the [profile.Sample.Summary] of p, which depends on no module.
//
// A probe-based profile has only its versioned names repaired, since its checksums
// are what tells if a function has changed. The only error is that of the context.
func Sample(ctx context.Context, p *profile.Sample, program *Program, opts *Options) (*profile.Sample, *Report, error) {
	p = cmp.Or(p, &profile.Sample{})
	program = cmp.Or(program, &Program{})
	mask := baseMask(p)
	m := newMatcher(observeSample(p, mask), program)
	for name := range p.SymbolList() {
		if f, err := m.today.byRef.Lookup(funcref.Name(name)); err == nil {
			m.existed[f] = true
		}
	}
	if p.Flags()&profile.SampleProbeBased != 0 {
		m.pairSameNames()
		m.pairVersions()
	} else if err := m.match(ctx); err != nil {
		return nil, nil, err
	}
	report := m.tally(m.sampleItems)
	changed := func(f *function) bool {
		plan := m.plans[f]
		return m.isRenamed(f) || m.isDropped(f) || plan != nil && (!plan.unchanged || plan.lostCalls)
	}
	if !slices.ContainsFunc(m.old.functions, changed) {
		return p, report, nil
	}
	repaired, err := rebuild(ctx, p, m, mask, opts)
	if err != nil {
		return nil, nil, err
	}
	if repaired.Equal(p) {
		return p, report, nil
	}
	(*samples.Handle)(repaired).SetOriginal((*samples.Handle)(p))
	return repaired, report, nil
}

// baseMask returns the bits of a profile's discriminators that a front end assigns.
func baseMask(p *profile.Sample) uint32 {
	if p.Flags()&profile.SampleFlowSensitive != 0 {
		return math.MaxUint8
	}
	return math.MaxUint32
}

func masked(at profile.Location, mask uint32) profile.Location {
	at.Discriminator &= mask
	return at
}

// observeSample returns the old version.
func observeSample(p *profile.Sample, mask uint32) *version {
	old := &version{}
	hasTargets := false
	var lines, zeros int
	addCall := func(caller *function, at profile.Location, callee funcref.Ref) {
		calls := []*function{old.function(callee)}
		caller.sites = append(caller.sites, site{at: masked(at, mask), calls: calls})
	}
	for top := range p.Records() {
		frames := top.Context()
		for i := 1; i < len(frames); i++ {
			addCall(old.function(frames[i-1].Function), frames[i-1].Location, frames[i].Function)
		}
		for stack := []profile.SampleRecord{top}; len(stack) > 0; {
			record := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			f := old.function(record.Function())
			for at, count := range record.Lines() {
				lines++
				if count == 0 {
					zeros++
				}
				if record.Attributes()&profile.AttributeDuplicatedInBase != 0 {
					count = 0
				}
				f.sites = append(f.sites, site{at: masked(at, mask), count: count})
				for target := range record.CallTargets(at) {
					addCall(f, at, target)
					hasTargets = true
				}
			}
			for at := range record.VTableSites() {
				f.sites = append(f.sites, site{at: masked(at, mask)})
			}
			for at, inlinee := range record.Inlinees() {
				addCall(f, at, inlinee.Function())
				stack = append(stack, inlinee)
			}
		}
	}
	old.finish()
	for _, f := range old.functions {
		f.complete = 100*zeros > completePercent*lines
		f.showsCalls = hasTargets
	}
	return old
}

// sampleItems returns the counts of an old function's lines.
func (m *matcher) sampleItems(f *function) (items []item, implicit uint64) {
	p := m.plans[f]
	for i, s := range f.sites {
		it := item{at: s.at, weight: s.count}
		if p != nil && !p.doubted {
			it.destination = p.moves[i].destination
			it.after = it.destination.known && p.today.siteAt(it.destination.to) != nil
			it.before = it.after && it.destination.to == s.at && !m.isRenamed(f)
		}
		if !it.after && (p == nil && line(s.at) > f.lastLine() || p != nil && p.isOutsideBody(i)) {
			addTo(&implicit, s.count)
			continue
		}
		items = append(items, it)
	}
	return items, implicit
}
