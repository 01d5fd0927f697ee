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
	Cancelled    int      // edges dropped because the samples of their caller sum to zero
}

// Analyze derives the call edges, and reports the weights that saturate.
func Analyze(p *Profile, onLoss loss.Func) *Analysis {
	t := newTally(p)
	edges, cancelled := t.graph()
	a := &Analysis{Graph: edges.Graph(onLoss), Cancelled: cancelled}

	noStart, noLine := make([]bool, len(p.Names)), make([]bool, len(p.Names))
	for id, n := range t.nodes {
		if !t.kept(id) {
			continue
		}
		if a.Frames++; n.Name == 0 {
			a.Unnamed++
		}
		if n.Start == 0 {
			noStart[n.Name] = true
		} else {
			a.HasStartLine = true
		}
	}
	for _, l := range t.links {
		if caller := t.nodes[l.from]; l.from != l.to && caller.Line == 0 && t.kept(l.from) {
			noLine[caller.Name] = true
		}
	}
	a.NoStartLine, a.NoLine = p.marked(noStart), p.marked(noLine)
	return a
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
