package annotate

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// A scope is a body's own code, or that of one call inlined into it.
type scope struct {
	function *function
	lines    map[profile.Location]*line
}

// A line is one location of a scope.
type line struct {
	count   cfg.Count
	claimed bool
	callees *funcref.Map[*callee]
	// indirect is worked out once, however many calls share the location.
	indirect *indirectCall
}

type indirectCall struct {
	targets []Target
	entries cfg.Count // of all the callees' copies
}

// A callee is a function that is called from a line.
type callee struct {
	scope *scope // if the body has the call inlined
	calls uint64 // as a call target
	// What the profile has for a copy that the body does not have inlined.
	entries   cfg.Count
	unclaimed uint64
}

func (s *scope) key(at profile.Location) profile.Location {
	at.Discriminator &= s.function.mask
	return at
}

func (s *scope) line(at profile.Location) *line {
	l := s.lines[s.key(at)]
	if l == nil {
		if s.lines == nil {
			s.lines = map[profile.Location]*line{}
		}
		l = &line{}
		s.lines[s.key(at)] = l
	}
	return l
}

// find returns nil if the line has no such callee.
func (l *line) find(function funcref.Ref) *callee {
	if l == nil || l.callees == nil {
		return nil
	}
	c, _ := l.callees.Lookup(function) // a GUID that could be either callee is neither
	return c
}

func (l *line) callee(function funcref.Ref) *callee {
	if l.callees == nil {
		l.callees = &funcref.Map[*callee]{}
	}
	c := cmp.Or(l.find(function), &callee{})
	_ = l.callees.Set(function, c) // as in find
	return c
}

// scopeOf returns the scope that a site lies in, making it if need be.
func (f *function) scopeOf(site Site) *scope {
	s := f.root
	for _, call := range site.Inlined {
		inner := s.inlinee(call)
		if inner == nil {
			inner = &scope{function: f}
			s.line(call.Location).callee(call.Callee).scope = inner
		}
		s = inner
	}
	return s
}

// holds returns the function and those inlined into it, each once.
func (f *function) holds() []funcref.Ref {
	var set funcref.Map[struct{}]
	_ = set.Set(f.Function, struct{}{}) // an ambiguous GUID is there already, by its names
	for _, sites := range f.Sites {
		for _, site := range sites {
			for _, call := range site.Inlined {
				_ = set.Set(call.Callee, struct{}{})
			}
		}
	}
	var refs []funcref.Ref
	for ref := range set.All() {
		refs = append(refs, ref)
	}
	return refs
}

func (s *scope) inlinee(call InlinedCall) *scope {
	if c := s.lines[s.key(call.Location)].find(call.Callee); c != nil {
		return c.scope
	}
	return nil
}

func (s *scope) addLine(record profile.SampleRecord, at profile.Location, count uint64) {
	l := s.line(at)
	l.count.Known = true
	addTo(&l.count.Value, count)
	addTo(&s.function.samples, count)
	for target, calls := range record.CallTargets(at) {
		addTo(&l.callee(target).calls, calls)
	}
}

// addOutlined notes a call that the profile has a record for, and the scope has not inlined.
func (s *scope) addOutlined(call InlinedCall, entries, samples uint64) {
	c := s.line(call.Location).callee(call.Callee)
	c.entries.Known = true
	addTo(&c.entries.Value, entries)
	addTo(&c.unclaimed, samples)
	addTo(&s.function.samples, samples)
}

// claim returns a site's count and, for an indirect call, its targets. It adds to
// matched the samples that no site has claimed before.
func (s *scope) claim(site Site, matched *uint64) (cfg.Count, []Target) {
	l := s.lines[s.key(site.Location)]
	if l == nil {
		return cfg.Count{}, nil
	}
	if !l.claimed {
		l.claimed = true
		addTo(matched, l.count.Value)
	}
	// A call ran at least as often as its callees' copies were entered.
	if site.Indirect && l.callees != nil {
		if l.indirect == nil {
			l.indirect = l.claimCallees(matched)
		}
		return larger(l.count, l.indirect.entries), l.indirect.targets
	}
	if c := l.find(site.Callee); c != nil {
		return larger(l.count, c.claim(matched)), nil
	}
	return l.count, nil
}

func (c *callee) claim(matched *uint64) cfg.Count {
	addTo(matched, c.unclaimed)
	c.unclaimed = 0
	return c.entries
}

func (l *line) claimCallees(matched *uint64) *indirectCall {
	call := &indirectCall{}
	for function, c := range l.callees.All() {
		entries := c.claim(matched)
		call.entries.Known = call.entries.Known || entries.Known
		addTo(&call.entries.Value, entries.Value)
		if count := max(c.calls, entries.Value); count > 0 {
			call.targets = append(call.targets, Target{function, count})
		}
	}
	slices.SortStableFunc(call.targets, func(a, b Target) int { return cmp.Compare(b.Count, a.Count) })
	return call
}

func larger(a, b cfg.Count) cfg.Count {
	return cfg.Count{Value: max(a.Value, b.Value), Known: a.Known || b.Known}
}
