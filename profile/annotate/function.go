package annotate

import (
	"math"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// A function is a body, indexed by its source positions, and the samples that it
// has been assigned.
type function struct {
	Body
	family *family
	root   *scope
	lines  []*line // in the order of their first sites
	calls  []call  // in the order of their sites
	size   int     // the number of blocks and sites
	// mask selects the bits of a discriminator that a front end assigns.
	mask uint32
	// probed says that the sites are pseudo-probes. A probe's count is the sum over
	// its copies, where a line's is the largest count of any of its instructions.
	probed bool
	// loopsToEntry says that an edge leads to block 0, whose count is then more
	// than the calls.
	loopsToEntry bool
	// returns says that every block leads to one without successors.
	returns    bool
	loopBodies map[int]int // see topTests

	instances []*instance
	// base is the instance that has the function's own records, and any inlined
	// copy that is not spliced into its caller. It may be nil.
	base             *instance
	samples, matched uint64
}

// A scope is a body's own code, or that of one call inlined into it.
type scope struct {
	lines   map[profile.Location]*line
	inlined map[profile.Location]*byFunction[scope]
}

// A line is one location of a scope.
type line struct {
	uses     []use // by rising block, one for each
	jumps    []use // the same for the sites that are jumps
	direct   *byFunction[callGroup]
	indirect *callGroup
}

// A use is the sites that one block has on a line, the borrowed ones aside.
type use struct {
	block       int
	duplication uint64
}

// A callGroup is the calls on one line that a profile cannot tell apart: those of
// one callee, or all the indirect ones.
type callGroup struct {
	indirect bool
	block    int // of the first call
	size     int
}

// A call is a site that calls a function.
type call struct {
	block, site int
	callee      funcref.Ref
	group       *callGroup
}

func newFunction(body Body, flags profile.SampleFlags) *function {
	f := &function{Body: body, root: &scope{}, mask: math.MaxUint32, probed: flags&profile.SampleProbeBased != 0}
	if flags&profile.SampleFlowSensitive != 0 {
		f.mask = math.MaxUint8
	}
	for block, sites := range body.Sites {
		f.size += 1 + len(sites)
		for i := range sites {
			f.addSite(block, i)
		}
	}
	predecessors := body.Graph.Predecessors()
	f.loopsToEntry = len(predecessors[0]) > 0
	f.returns = allReturn(body.Graph, predecessors)
	return f
}

func (f *function) key(at profile.Location) profile.Location {
	at.Discriminator &= f.mask
	return at
}

func (f *function) addSite(block, index int) {
	site := &f.Sites[block][index]
	s := f.root
	for _, step := range site.Inlined {
		s = s.addInlinee(f.key(step.Location), step.Callee)
	}
	at := f.key(site.Location)
	l := s.lines[at]
	if l == nil {
		l = &line{}
		f.lines = append(f.lines, l)
		if s.lines == nil {
			s.lines = map[profile.Location]*line{}
		}
		s.lines[at] = l
	}
	if site.isCall() {
		f.calls = append(f.calls, call{block: block, site: index, callee: site.Callee, group: l.addCall(block, site)})
	}
	switch {
	case site.Borrowed:
	case site.Jump:
		l.jumps = f.addUse(l.jumps, block, site)
	default:
		l.uses = f.addUse(l.uses, block, site)
	}
}

func (f *function) addUse(uses []use, block int, site *Site) []use {
	if len(uses) == 0 || uses[len(uses)-1].block != block {
		uses = append(uses, use{block: block})
	}
	u := &uses[len(uses)-1]
	duplication := uint64(max(site.Duplication, 1))
	if f.probed {
		u.duplication += duplication
	} else {
		u.duplication = max(u.duplication, duplication)
	}
	return uses
}

func (s *scope) inlinee(at profile.Location, callee funcref.Ref) *scope {
	return s.inlined[at].find(callee)
}

func (s *scope) addInlinee(at profile.Location, callee funcref.Ref) *scope {
	if inner := s.inlinee(at, callee); inner != nil {
		return inner
	}
	if s.inlined == nil {
		s.inlined = map[profile.Location]*byFunction[scope]{}
	}
	if s.inlined[at] == nil {
		s.inlined[at] = &byFunction[scope]{}
	}
	return s.inlined[at].findOrAdd(callee)
}

func (l *line) addCall(block int, site *Site) *callGroup {
	var group *callGroup
	if site.Indirect {
		if l.indirect == nil {
			l.indirect = &callGroup{indirect: true}
		}
		group = l.indirect
	} else {
		if l.direct == nil {
			l.direct = &byFunction[callGroup]{}
		}
		group = l.direct.findOrAdd(site.Callee)
	}
	if group.size == 0 {
		group.block = block
	}
	group.size++
	return group
}

// callsOf returns the calls on a line that can reach a function, or nil. The line
// may be nil too.
func (l *line) callsOf(callee funcref.Ref) *callGroup {
	if l == nil {
		return nil
	}
	if group := l.direct.find(callee); group != nil {
		return group
	}
	return l.indirect
}

func allReturn(g *cfg.Graph, predecessors [][]cfg.Edge) bool {
	returns := make([]bool, g.NumBlocks())
	var found []int
	for block := range returns {
		if g.NumSlots(block) == 0 {
			returns[block] = true
			found = append(found, block)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, edge := range predecessors[found[i]] {
			if !returns[edge.Block] {
				returns[edge.Block] = true
				found = append(found, edge.Block)
			}
		}
	}
	return len(found) == g.NumBlocks()
}

// topTests returns the loops that test at the top and jump back from the bottom: for
// each header, the successor that stays in the loop.
func (f *function) topTests() map[int]int {
	if f.loopBodies != nil || f.probed || f.Graph.NumBlocks() == 1 {
		return f.loopBodies
	}
	f.loopBodies = map[int]int{}
	g := f.Graph
	loops := g.Loops()
	for latch := range g.NumBlocks() {
		if g.NumSlots(latch) != 1 {
			continue
		}
		header := g.Successor(latch, 0)
		if g.NumSlots(header) != 2 || !loops.Contains(header, latch) {
			continue
		}
		for slot, to := range g.Successors(header) {
			if !loops.Contains(header, g.Successor(header, 1-slot)) {
				f.loopBodies[header] = to
			}
		}
	}
	return f.loopBodies
}
