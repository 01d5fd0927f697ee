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

func (s site) isEmpty() bool { return s.count == 0 && len(s.targets) == 0 }

// A converter turns a Profile into a sample profile.
type converter struct {
	p     *Profile
	draft *samples.Draft
	heads bool
	syms  []uint32 // by name, plus one; 0 until it is needed

	noStart []bool // by name
	unnamed int
	entries []samples.Entry // scratch
}

// HasPlacedSample reports whether a positive sample ends in a frame with a start line.
func (p *Profile) HasPlacedSample() bool {
	return slices.ContainsFunc(p.Stacks, func(s Stack) bool {
		return s.Positive > 0 && p.Locations[s.Leaf].Frames[0].Start != 0
	})
}

// AddSamples adds the profile to a draft. A sample counts at the innermost line
// of its leaf, under the functions that the line was inlined into, and as a call
// from the next location. With heads, the calls also count as head samples.
// It fails only if the context that the profile was read under ends.
func (p *Profile) AddSamples(draft *samples.Draft, heads bool, onLoss loss.Func) error {
	c := converter{
		p:       p,
		draft:   draft,
		heads:   heads,
		syms:    make([]uint32, len(p.Names)),
		noStart: make([]bool, len(p.Names)),
	}
	for i, s := range c.sites() {
		if err := p.interrupted(); err != nil {
			return err
		}
		if !s.isEmpty() {
			c.addSite(p.Locations[i].Frames, s)
		}
	}
	c.report(onLoss)
	return nil
}

// sites returns a site for each location.
func (c *converter) sites() []site {
	sites := make([]site, len(c.p.Locations))
	for _, stack := range c.p.Stacks {
		if stack.Positive == 0 {
			continue
		}
		leaf := &sites[stack.Leaf]
		leaf.count = sat.Add(leaf.count, stack.Positive)

		frames := c.p.Locations[stack.Leaf].Frames
		callee := frames[len(frames)-1].Name
		if stack.Caller != None && callee != unnamed {
			caller := &sites[stack.Caller]
			caller.targets = append(caller.targets, samples.Entry{Sym: c.sym(callee), Count: stack.Positive})
		}
	}
	return sites
}

func (c *converter) sym(name int) uint32 {
	if c.syms[name] == 0 {
		c.syms[name] = 1 + c.draft.Table.Add(samples.Symbol{Name: c.p.Names[name], Named: true})
	}
	return c.syms[name] - 1
}

// addSite adds one function to the draft: a record for each frame, from the
// outermost in, and the site's line in the last.
func (c *converter) addSite(frames []Frame, s site) {
	entries := c.entries[:0]
	var at samples.Loc // the line in the latest record
	var depth uint32
	for _, frame := range slices.Backward(frames) {
		if !c.canPlace(frame) {
			// Its samples stay on the line that calls it, but the calls that it makes are not that line's.
			s.targets = nil
			break
		}
		record := samples.Entry{Key: samples.Record.At(at), Sym: c.sym(frame.Name), Count: s.count, Depth: depth}
		entries = append(entries, record)
		at = samples.MakeLoc(uint16(frame.Offset()), 0)
		depth++
	}
	if depth == 0 || s.isEmpty() {
		return
	}

	entries = append(entries, samples.Entry{Key: samples.Line.At(at), Count: s.count, Depth: depth})
	for _, target := range s.targets {
		target.Key = samples.Target.At(at)
		target.Depth = depth
		entries = append(entries, target)
		if c.heads {
			c.draft.Add(nil, []samples.Entry{
				{Key: samples.Record, Sym: target.Sym},
				{Key: samples.Head, Count: target.Count, Depth: 1},
			})
		}
	}
	c.draft.Add(nil, entries)
	c.entries = entries
}

// canPlace reports whether a frame has a name and a start line, and notes what it lacks.
func (c *converter) canPlace(frame Frame) bool {
	switch {
	case frame.Name == unnamed:
		c.unnamed++
	case frame.Start == 0:
		c.noStart[frame.Name] = true
	default:
		return true
	}
	return false
}

func (c *converter) report(onLoss loss.Func) {
	p := c.p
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
	if len(p.Stacks) > 0 {
		onLoss.Report(loss.Unstored, funcref.Ref{}, 1, "addresses, file names, columns, the unit and the period")
	}
}
