package sampleedit

import (
	"slices"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// MergeCold cuts each context with a total below the threshold to its last frames.
func MergeCold(p *samples.Profile, threshold uint64, frames int, onLoss loss.Func) *samples.Handle {
	if p.Flags&samples.ContextSensitive == 0 {
		return Share(p)
	}
	d := p.Draft()
	var cut contextCutter
	for i := range d.Functions {
		if f := &d.Functions[i]; f.Root().Count < threshold {
			cut.keepLast(f, frames)
		}
	}
	cut.report(onLoss)
	return d.Finish(0, onLoss)
}

// dropContexts adds up the contexts of each function.
func dropContexts(p *samples.Profile, onLoss loss.Func) *samples.Handle {
	d := p.Draft()
	// The decisions that made the profile pre-inlined go with the attributes.
	d.Flags &^= samples.ContextSensitive | samples.PreInlined
	var cut contextCutter
	for i := range d.Functions {
		cut.keepLast(&d.Functions[i], 1)
		d.Functions[i].Context = nil
	}
	cut.report(onLoss)
	return d.Finish(0, onLoss)
}

// A contextCutter shortens contexts, and counts what that removes.
type contextCutter struct{ shortened, attributes int }

// keepLast also removes the function's attributes, which are about its call.
func (c *contextCutter) keepLast(f *samples.Function, frames int) {
	if extra := len(f.Context) - frames; extra > 0 {
		f.Context = f.Context[extra:]
		c.shortened++
	}
	if samples.Field(f.Entries, 0, samples.Attributes) != 0 {
		isOwnAttributes := func(e samples.Entry) bool { return e.Key == samples.Attributes && e.Depth == 1 }
		f.Entries = slices.DeleteFunc(f.Entries, isOwnAttributes)
		c.attributes++
	}
}

func (c *contextCutter) report(onLoss loss.Func) {
	reportCount(onLoss, "the outer callers of %d contexts, whose counts were kept", c.shortened)
	reportCount(onLoss, "the attributes of %d contexts", c.attributes)
}
