package rematch

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// disabled ends a name that no program has. See [profile.CallGraph.NoInline].
const disabled = "!"

// CallGraph returns a Go profile repaired for today's code, or g itself if it fits.
//
// An edge with no call to go to keeps its weight, so that the total and the hot
// cut-off stay put. If its line now makes other calls, it moves to a negative offset,
// where it cannot make them hot. A callee whose name ends in "!" is matched without
// that mark, and keeps it. The weight of a name with "[...]" for its type arguments is
// shared evenly among the instances, unless its caller shows which one it is.
//
// All edges are repaired, and the report weighs those that are hot by
// [profile.DefaultHotPercent]. The only error is that of the context.
func CallGraph(
	ctx context.Context, g *profile.CallGraph, program *Program, opts *Options,
) (*profile.CallGraph, *Report, error) {
	g = cmp.Or(g, &profile.CallGraph{})
	program = cmp.Or(program, &Program{})
	m := newGraphMatcher(g, program)
	if err := m.matchGraph(ctx); err != nil {
		return nil, nil, err
	}

	hot := map[*function][]profile.CallEdge{}
	for e := range g.HotEdges(profile.DefaultHotPercent) {
		caller, _ := m.endsOf(e)
		hot[caller] = append(hot[caller], e)
	}
	report := m.tally(func(f *function) ([]item, uint64) { return m.edgeItems(hot[f]) })

	var b profile.CallGraphBuilder
	b.SetSampling(g.Sampling())
	for e := range g.Edges() {
		m.addRepaired(&b, e)
	}
	repaired, err := b.Build(opts.merging())
	if err != nil || repaired.Equal(g) {
		return g, report, err
	}
	return repaired, report, nil
}

// A graphMatcher is a matcher with what is particular to Go's call edges.
type graphMatcher struct {
	*matcher
	alias func(funcref.Ref) funcref.Ref // as in Program
	// families has today's functions with a body, by goName.family.
	families map[string][]*function
}

func newGraphMatcher(g *profile.CallGraph, program *Program) *graphMatcher {
	m := &graphMatcher{matcher: newMatcher(observeGraph(g, program), program), alias: program.Alias}
	m.families = map[string][]*function{}
	for _, f := range m.today.functions {
		if f.hasBody() {
			family := goNameOf(f.ref).family()
			m.families[family] = append(m.families[family], f)
		}
	}
	return m
}

func (m *graphMatcher) matchGraph(ctx context.Context) error {
	m.pairRespelled()
	if err := m.match(ctx); err != nil {
		return err
	}
	// The new pairs lead to others, and let their callers be aligned better.
	if m.pairSuccessors() {
		if err := m.match(ctx); err != nil {
			return err
		}
	}
	// An edge is vouched for by its callee, however much else of its caller has changed.
	for _, p := range m.plans {
		p.doubted = false
	}
	return nil
}

func graphRef(name string) funcref.Ref { return funcref.Name(strings.TrimSuffix(name, disabled)) }

// locationOf returns false for an offset that no function is long enough for.
func locationOf(e profile.CallEdge) (profile.Location, bool) {
	return profile.Location{Offset: uint16(e.Offset)}, e.Offset >= math.MinInt16 && e.Offset <= math.MaxUint16
}

// observeGraph returns the old version. It leaves out the calls of a function that the
// Program knows nothing of, or that could be taken for a lookalike which it does know.
// Negative offsets are left out too: they are after a //line directive, or were parked there.
func observeGraph(g *profile.CallGraph, program *Program) *version {
	var described funcref.Map[bool]
	for _, f := range program.Functions {
		_ = described.Set(f.Name, true) // only a bare GUID can be refused, and Go has none
	}
	isKnown := map[*function]bool{}
	old := &version{}
	for e := range g.Edges() {
		caller := old.function(graphRef(e.Caller))
		callee := old.function(graphRef(e.Callee))
		known, asked := isKnown[caller]
		if !asked {
			_, err := described.Lookup(caller.ref)
			known = err == nil || program.Covers == nil || program.Covers(caller.ref)
			isKnown[caller] = known
		}
		if at, ok := locationOf(e); ok && known && e.Offset >= 0 {
			s := site{at: at, count: uint64(max(e.Weight, 0)), calls: []*function{callee}}
			caller.sites = append(caller.sites, s)
		}
	}
	old.finish()
	return old
}

func (m *matcher) endsOf(e profile.CallEdge) (caller, callee *function) {
	return m.old.function(graphRef(e.Caller)), m.old.function(graphRef(e.Callee))
}

// destinationOfEdge returns a place only if today's code can make the call there.
func (m *graphMatcher) destinationOfEdge(e profile.CallEdge) destination {
	caller, callee := m.endsOf(e)
	p := m.plans[caller]
	at, ok := locationOf(e)
	if p == nil || !ok {
		return destination{}
	}
	to := destination{to: at, known: true}
	if e.Offset >= 0 && caller.hasBody() {
		to = p.destinationOfCall(at, callee)
	}
	to.known = to.known && (callee.implicit || m.makesCall(p.today.siteAt(to.to), callee))
	return to
}

// makesCall reports whether one of today's sites, which may be nil, can call an old function.
func (m *graphMatcher) makesCall(now *site, callee *function) bool {
	if callee.match == nil {
		return now != nil && now.indirect && !m.isLost(callee)
	}
	return now.mayCall(callee.match) || isElided(callee) && len(instancesCalled(now, callee.match)) > 0
}

// isLost reports whether an old function is known to exist no more.
func (m *graphMatcher) isLost(f *function) bool {
	return f.match == nil && !f.implicit && (m.displaced[f] || m.covers != nil && m.covers(f.ref))
}

func (m *graphMatcher) offsetOf(e profile.CallEdge) int64 {
	if e.Offset < 0 {
		return e.Offset
	}
	if to := m.destinationOfEdge(e); to.known {
		return int64(to.to.Offset)
	}
	caller, _ := m.endsOf(e)
	parked := -1 - e.Offset // which keeps the edge apart from every other
	if m.displaced[caller] && caller.match == nil {
		return parked // another closure has its name now
	}
	at, ok := locationOf(e)
	if p := m.plans[caller]; ok && p != nil && !p.unchanged {
		if now := p.today.siteAt(at); now != nil && (now.indirect || len(now.calls) > 0) {
			return parked
		}
	}
	return e.Offset
}

// addRepaired adds an edge as it is today, which may be several.
func (m *graphMatcher) addRepaired(b *profile.CallGraphBuilder, e profile.CallEdge) {
	calls := m.callsOf(e)
	offset := m.offsetOf(e)
	parts := int64(len(calls))
	for i, c := range calls {
		weight := e.Weight / parts
		if rest := e.Weight % parts; int64(i) < max(rest, -rest) {
			weight += int64(cmp.Compare(rest, 0))
		}
		if weight == 0 && i > 0 {
			break
		}
		b.AddEdge(profile.CallEdge{
			Caller: edgeName(c.caller, e.Caller),
			Callee: edgeName(c.callee, e.Callee),
			Offset: offset,
			Weight: weight,
		})
	}
}

// edgeName returns the name of one of today's functions, in place of an old name. With none, that stays.
func edgeName(today *function, old string) string {
	if today == nil {
		return old
	}
	name, _ := today.ref.Name()
	if strings.HasSuffix(old, disabled) {
		name += disabled
	}
	return name
}

// edgeItems returns the weights of some edges of one caller.
func (m *graphMatcher) edgeItems(edges []profile.CallEdge) (items []item, implicit uint64) {
	for _, e := range edges {
		caller, callee := m.endsOf(e)
		weight := uint64(max(e.Weight, 0))
		if callee.implicit {
			addTo(&implicit, weight)
			continue
		}
		at, _ := locationOf(e)
		it := item{at: at, weight: weight, destination: m.destinationOfEdge(e)}
		it.after = it.destination.known
		it.before = it.after && it.destination.to == at && !m.isRenamed(caller) && !m.isRenamed(callee)
		items = append(items, it)
	}
	return items, implicit
}
