package pprof

import (
	"slices"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// An Analysis is what the Go toolchain makes of a profile. Its facts are about
// the frames that Go counts: those in the two innermost locations of a sample.
type Analysis struct {
	Graph *callgraph.Graph

	Frames       int      // distinct frames
	Unnamed      int      // those with no function name
	HasStartLine bool     // whether any has a start line
	NoStartLine  []string // the functions that lack one, sorted
	NoLine       []string // the callers that lack the line of a call, sorted
	PlacesCall   bool     // whether any call has a caller with a name, a start line and a line
	Cancelled    int      // edges dropped because the samples of their caller sum to zero
}

// Analyze derives the call edges, and reports the weights that saturate. It
// fails only if the context that the profile was read under ends.
func Analyze(p *Profile, onLoss loss.Func) (*Analysis, error) {
	t, err := newTally(p)
	if err != nil {
		return nil, err
	}
	edges, cancelled, err := t.edges()
	if err != nil {
		return nil, err
	}
	a := &Analysis{Graph: edges.Graph(onLoss), Cancelled: cancelled}
	a.countFrames(t)
	a.findCallsWithoutLine(t)
	return a, nil
}

func (a *Analysis) countFrames(t *tally) {
	noStart := make([]bool, len(t.p.Names))
	for id, n := range t.nodes {
		if !t.kept(id) {
			continue
		}
		a.Frames++
		if n.Name == unnamed {
			a.Unnamed++
		}
		if n.Start == 0 {
			noStart[n.Name] = true
		} else {
			a.HasStartLine = true
		}
	}
	a.NoStartLine = t.p.marked(noStart)
}

func (a *Analysis) findCallsWithoutLine(t *tally) {
	noLine := make([]bool, len(t.p.Names))
	for _, l := range t.links {
		caller := t.nodes[l.from]
		if !l.isCall() || !t.kept(l.from) {
			continue
		}
		if caller.Line == 0 {
			noLine[caller.Name] = true
		} else if caller.Start != 0 && caller.Name != unnamed {
			a.PlacesCall = true
		}
	}
	a.NoLine = t.p.marked(noLine)
}

// marked returns the marked names, but for the empty one, sorted.
func (p *Profile) marked(marks []bool) []string {
	var names []string
	for id, name := range p.Names {
		if marks[id] && name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// HasStacks reports whether a profile has more than WriteGraph would write of it.
func (p *Profile) HasStacks() bool {
	isSampledLine := func(s Stack) bool { return s.Caller != None && p.Locations[s.Leaf].Frames[0].Offset() != 0 }
	return p.Deeper > 0 || p.Labelled > 0 || p.HasInlineFrames() || slices.ContainsFunc(p.Stacks, isSampledLine)
}

// mostWithoutInlining is how many functions a profile of Go code may have with no inlined
// call among them. A small program can have none, at any number of locations.
const mostWithoutInlining = 32

// LacksInlineFrames reports whether a profiler seems to have left out inlined calls.
func (p *Profile) LacksInlineFrames() bool {
	return len(p.Names)-1 > mostWithoutInlining && p.HasStacks() && !p.HasInlineFrames()
}

// HasInlineFrames reports whether any location has an inlined call.
func (p *Profile) HasInlineFrames() bool {
	return slices.ContainsFunc(p.Locations, func(l Location) bool { return len(l.Frames) > 1 })
}
