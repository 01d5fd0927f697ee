package rematch

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// disabled ends a name that no program has. See [profile.CallGraph.Rename].
const disabled = "!"

// CallGraph returns a Go profile repaired for today's code, or g itself if it fits.
//
// An edge with no call to go to keeps its weight, so that the total and the hot
// cut-off stay put. If its line now makes other calls, it moves to a negative offset,
// where it cannot make them hot. A callee whose name ends in "!" is matched without
// that mark, and keeps it.
//
// All edges are repaired, and the report weighs those that are hot by
// [profile.DefaultHotPercent]. The only error is that of the context.
func CallGraph(
	ctx context.Context, g *profile.CallGraph, program *Program, opts *Options,
) (*profile.CallGraph, *Report, error) {
	g = cmp.Or(g, &profile.CallGraph{})
	program = cmp.Or(program, &Program{})
	m := newMatcher(observeGraph(g), program)
	if err := m.match(ctx); err != nil {
		return nil, nil, err
	}
	// An edge is vouched for by its callee, however much else of its caller has changed.
	for _, p := range m.plans {
		p.doubted = false
	}

	hot := map[*function][]profile.CallEdge{}
	for e := range g.HotEdges(profile.DefaultHotPercent) {
		caller, _ := m.endsOf(e)
		hot[caller] = append(hot[caller], e)
	}
	report := m.tally(func(f *function) ([]item, uint64) { return m.edgeItems(hot[f]) })

	var transform profile.TransformOptions
	if opts != nil {
		transform.OnLoss = opts.OnLoss
	}
	repaired := g.Relocate(m.offsetOf, &transform).Rename(m.graphName, &transform)
	if repaired.Equal(g) {
		return g, report, nil
	}
	return repaired, report, nil
}

func graphRef(name string) funcref.Ref { return funcref.Name(strings.TrimSuffix(name, disabled)) }

// locationOf returns false for an offset that no function is long enough for.
func locationOf(e profile.CallEdge) (profile.Location, bool) {
	return profile.Location{Offset: uint16(e.Offset)}, e.Offset >= math.MinInt16 && e.Offset <= math.MaxInt16
}

func observeGraph(g *profile.CallGraph) *side {
	old := &side{}
	for e := range g.Edges() {
		caller := old.function(graphRef(e.Caller))
		callee := old.function(graphRef(e.Callee))
		if at, ok := locationOf(e); ok {
			s := spot{at: at, count: uint64(max(e.Weight, 0)), calls: []*function{callee}}
			caller.spots = append(caller.spots, s)
		}
	}
	old.finish()
	return old
}

func (m *matcher) endsOf(e profile.CallEdge) (caller, callee *function) {
	return m.old.function(graphRef(e.Caller)), m.old.function(graphRef(e.Callee))
}

// placeOfEdge returns a place only if today's code can make the call there.
func (m *matcher) placeOfEdge(e profile.CallEdge) place {
	caller, callee := m.endsOf(e)
	p := m.plans[caller]
	at, ok := locationOf(e)
	if p == nil || !ok {
		return place{}
	}
	to := p.placeOfCall(at, callee)
	to.known = to.known && (callee.implicit || p.today.spotAt(to.to).mayCall(callee.match))
	return to
}

func (m *matcher) offsetOf(e profile.CallEdge) int64 {
	if to := m.placeOfEdge(e); to.known {
		return int64(line(to.to))
	}
	caller, _ := m.endsOf(e)
	at, ok := locationOf(e)
	if p := m.plans[caller]; ok && p != nil && !p.unchanged && e.Offset >= 0 {
		if now := p.today.spotAt(at); now != nil && (now.indirect || len(now.calls) > 0) {
			return -1 - e.Offset // which keeps the edge apart from every other
		}
	}
	return e.Offset
}

func (m *matcher) graphName(ref funcref.Ref) funcref.Ref {
	old, _ := ref.Name()
	f := m.old.function(graphRef(old))
	name, _ := m.nameOf(f).Name()
	if strings.HasSuffix(old, disabled) || m.isDropped(f) {
		name += disabled
	}
	return funcref.Name(name)
}

// edgeItems returns the weights of some edges of one caller.
func (m *matcher) edgeItems(edges []profile.CallEdge) (items []item, implicit uint64) {
	for _, e := range edges {
		caller, callee := m.endsOf(e)
		weight := uint64(max(e.Weight, 0))
		if callee.implicit {
			addTo(&implicit, weight)
			continue
		}
		at, _ := locationOf(e)
		it := item{at: at, weight: weight, place: m.placeOfEdge(e)}
		it.after = it.place.known
		it.before = it.after && it.place.to == at && !m.isRenamed(caller) && !m.isRenamed(callee)
		items = append(items, it)
	}
	return items, implicit
}
