// Package sampleedit transforms sample profiles, and pairs the lines of two.
// Package profile documents what each transform does.
//
// A transform puts entries in a draft, in whatever order they arise, and leaves
// sorting, adding up and conflicts to [samples.Draft.Finish]. So its result is
// as independent of order as a merge.
package sampleedit

import (
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/sat"
)

// Share returns a new profile with the slices of p. They may be replaced, but
// not changed in place.
func Share(p *samples.Profile) *samples.Handle {
	h := new(samples.Handle)
	q := h.Profile()
	q.Flags = p.Flags
	q.Symbols = p.Symbols
	q.Functions = p.Functions
	q.SymbolList = p.SymbolList
	return h
}

// emptyDraft returns a draft with all of p but its functions.
func emptyDraft(p *samples.Profile) *samples.Draft {
	q := Share(p).Profile()
	q.Functions = nil
	return q.Draft()
}

// Filter keeps the functions whose indexes keep accepts.
func Filter(p *samples.Profile, keep func(function int) bool, onLoss loss.Func) *samples.Handle {
	var kept []samples.Function
	for i, f := range p.Functions {
		if keep(i) {
			kept = append(kept, f)
		} else if onLoss != nil {
			reportRemoved(p, f, onLoss)
		}
	}
	h := Share(p)
	if len(kept) == len(p.Functions) {
		return h
	}
	h.Profile().Functions = kept
	return h.Profile().Draft().Finish(0, onLoss) // which drops the symbols that are no longer used
}

func reportRemoved(p *samples.Profile, f samples.Function, onLoss loss.Func) {
	what := "its record"
	if len(f.Context) > 1 {
		caller := f.Context[len(f.Context)-2]
		what += " when called from " + p.Symbols[caller.Sym].Ref().String()
	}
	onLoss.Report(loss.Removed, p.Symbols[f.Root().Sym].Ref(), 1, "%s (total %d)", what, f.Root().Count)
}

// reportCount reports a number of things that a transform took from the profile as a whole.
func reportCount(onLoss loss.Func, format string, count int) {
	onLoss.Report(loss.Removed, funcref.Ref{}, count, format, count)
}

// add returns the saturated sum of two counts of f, and marks f if that overflowed.
func add(f *samples.Function, a, b uint64) uint64 {
	if a > math.MaxUint64-b {
		f.Saturated = true
	}
	return sat.Add(a, b)
}

// Rename replaces each symbol, and each name in the symbol list.
func Rename(p *samples.Profile, rename func(funcref.Ref) funcref.Ref, onLoss loss.Func) *samples.Handle {
	q := Share(p).Profile()
	q.Symbols = slices.Clone(p.Symbols)
	q.SymbolList = slices.Clone(p.SymbolList)
	for i, ref := range p.Refs() {
		q.Symbols[i] = samples.SymbolOf(rename(ref))
	}
	for i, old := range p.SymbolList {
		if name, ok := rename(funcref.Name(old)).Name(); ok {
			q.SymbolList[i] = name
		}
	}
	return q.Draft().Finish(0, onLoss)
}

// RestoreNames replaces each bare GUID that just one name has.
func RestoreNames(p *samples.Profile, names iter.Seq[string], onLoss loss.Func) *samples.Handle {
	bare := p.BareGUIDs()
	if len(bare) == 0 {
		return Share(p)
	}
	wanted := make(map[funcref.GUID]bool, len(bare))
	for _, symbol := range bare {
		wanted[symbol.GUID] = true
	}
	// Where p has both a GUID and a name for it, it has two such names.
	for _, ref := range p.Refs()[len(bare):] {
		delete(wanted, ref.GUID())
	}
	var found funcref.Map[string]
	for name := range names {
		if ref := funcref.Name(name); wanted[ref.GUID()] {
			_ = found.Set(ref, name) // only a bare GUID can fail
		}
	}

	q := Share(p).Profile()
	q.Symbols = slices.Clone(p.Symbols)
	for i, symbol := range bare {
		name, err := found.Lookup(symbol.Ref())
		switch {
		case err == nil:
			q.Symbols[i] = samples.Symbol{Name: name, Named: true}
		case errors.Is(err, funcref.ErrAmbiguous):
			onLoss.Report(loss.Ambiguous, symbol.Ref(), 1, "two of the names have this GUID, so it was given neither")
		}
	}
	return q.Draft().Finish(0, onLoss)
}

// Mask keeps the low bits of each discriminator of a flow-sensitive profile.
func Mask(p *samples.Profile, bits int, onLoss loss.Func) *samples.Handle {
	if p.Flags&samples.FlowSensitive == 0 || bits >= 32 {
		return Share(p)
	}
	changed := 0
	mask := func(at samples.Loc) samples.Loc {
		masked := samples.MakeLoc(at.Offset(), at.Discriminator()&(1<<bits-1))
		if masked != at {
			changed++
		}
		return masked
	}
	d := p.Draft()
	for _, f := range d.Functions {
		for j := range f.Context {
			f.Context[j].Loc = mask(f.Context[j].Loc)
		}
		for j := range f.Entries {
			e := &f.Entries[j]
			e.Key = e.Key.Kind().At(mask(e.Key.Loc()))
		}
	}
	onLoss.Report(loss.Removed, funcref.Ref{}, changed, "all but the low %d bits of %d discriminators", bits, changed)
	return d.Finish(0, onLoss)
}
