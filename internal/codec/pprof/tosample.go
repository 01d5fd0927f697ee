package pprof

import (
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/sat"
)

// A site is what the samples say of one location.
type site struct {
	count   uint64          // the samples that end there
	targets []samples.Entry // the calls made from there
}

type converter struct {
	p     *Profile
	draft *samples.Draft
	syms  []uint32 // by name, plus one; 0 until it is needed

	noStart []bool // by name
	unnamed int
	entries []samples.Entry // scratch
}

// HasPlacedSample reports whether a positive sample ends in a frame with a start line.
func (p *Profile) HasPlacedSample() bool {
	return slices.ContainsFunc(p.Stacks, func(s Stack) bool { return s.Positive > 0 && p.Locations[s.Leaf].Frames[0].Start != 0 })
}

// AddSamples adds the profile to a draft. A sample counts at the innermost line
// of its leaf, under the functions that the line was inlined into, and as a call
// from the next location. With heads, the calls also count as head samples.
func (p *Profile) AddSamples(draft *samples.Draft, heads bool, onLoss loss.Func) {
	c := converter{p: p, draft: draft, syms: make([]uint32, len(p.Names)), noStart: make([]bool, len(p.Names))}
	sites := make([]site, len(p.Locations))
	for _, stack := range p.Stacks {
		if stack.Positive == 0 {
			continue
		}
		sites[stack.Leaf].count = sat.Add(sites[stack.Leaf].count, stack.Positive)
		frames := p.Locations[stack.Leaf].Frames
		if callee := frames[len(frames)-1].Name; stack.Caller != None && callee != 0 {
			caller := &sites[stack.Caller]
			caller.targets = append(caller.targets, samples.Entry{Sym: c.sym(callee), Count: stack.Positive})
		}
	}
	for i, s := range sites {
		if s.count > 0 || len(s.targets) > 0 {
			c.addSite(p.Locations[i].Frames, s, heads)
		}
	}

	for _, name := range p.marked(c.noStart) {
		onLoss.Report(loss.Unstored, funcref.Name(name), 1, "no start line, so its lines and calls cannot be placed")
	}
	report := func(count int, what string) {
		onLoss.Report(loss.Unstored, funcref.Ref{}, count, "%s: %d", what, count)
	}
	report(c.unnamed, "locations with a frame that has no function name")
	report(p.Negative, "samples dropped for their negative value")
	report(p.Stackless, "samples dropped for having no location")
	report(p.Deeper, "samples cut after their first caller")
	report(p.Labelled, "samples stripped of their labels")
	report(p.OtherNonZero, "samples stripped of values of other types")
	onLoss.Report(loss.Unstored, funcref.Ref{}, min(len(p.Stacks), 1), "addresses, file names, columns, the unit and the period")
}

func (c *converter) sym(name int) uint32 {
	if c.syms[name] == 0 {
		c.syms[name] = 1 + c.draft.Table.Add(samples.Symbol{Name: c.p.Names[name], Named: true})
	}
	return c.syms[name] - 1
}

func (c *converter) addSite(frames []Frame, s site, heads bool) {
	entries := c.entries[:0]
	var at samples.Loc
	for _, frame := range slices.Backward(frames) {
		// The samples of an inlinee that cannot be placed stay on the line that calls it.
		if frame.Name == 0 {
			c.unnamed++
			break
		}
		if frame.Start == 0 {
			c.noStart[frame.Name] = true
			break
		}
		entries = append(entries, samples.Entry{Key: samples.Record.At(at), Sym: c.sym(frame.Name), Count: s.count, Depth: uint32(len(entries))})
		at = samples.MakeLoc(uint16(frame.Offset()), 0)
	}
	depth := uint32(len(entries))
	if len(entries) < len(frames) {
		s.targets = nil
	}
	if depth == 0 || s.count == 0 && len(s.targets) == 0 {
		return
	}
	entries = append(entries, samples.Entry{Key: samples.Line.At(at), Count: s.count, Depth: depth})
	for _, target := range s.targets {
		entries = append(entries, samples.Entry{Key: samples.Target.At(at), Sym: target.Sym, Count: target.Count, Depth: depth})
		if heads {
			c.draft.Add(nil, []samples.Entry{{Key: samples.Record, Sym: target.Sym}, {Key: samples.Head, Count: target.Count, Depth: 1}})
		}
	}
	c.draft.Add(nil, entries)
	c.entries = entries
}
