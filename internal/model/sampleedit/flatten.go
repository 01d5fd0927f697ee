package sampleedit

import (
	"slices"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/sat"
)

// Flatten gives each function one record, without contexts or inlinees.
func Flatten(p *samples.Profile, onLoss loss.Func) *samples.Handle {
	if p.Flags&samples.ContextSensitive != 0 {
		h := dropContexts(p, onLoss)
		p = h.Profile()
		if !slices.ContainsFunc(p.Functions, func(f samples.Function) bool { return f.HasInlinees() }) {
			return h
		}
	}
	f := flattener{functions: make([]samples.Function, len(p.Symbols)), inlined: make([]bool, len(p.Symbols))}
	for _, function := range p.Functions {
		f.add(function.Entries, 0)
	}
	reportCount(onLoss, "the callers of %d inlinees, whose counts were kept", f.inlinees)
	d := emptyDraft(p)
	inlined := map[samples.Symbol]bool{} // not by number, which Finish may change
	for sym, function := range f.functions {
		if function.Entries != nil {
			d.Functions = append(d.Functions, function)
			inlined[p.Symbols[sym]] = f.inlined[sym]
		}
	}
	h := d.Finish(0, onLoss)
	flat := h.Profile()
	for i := range flat.Functions {
		function := &flat.Functions[i]
		estimateHead(function, inlined[flat.Symbols[function.Root().Sym]])
	}
	return h
}

// A flattener collects the copies of each function. Its slices are indexed by symbol.
type flattener struct {
	functions []samples.Function
	inlined   []bool
	pending   []samples.Entry // a stack of the copies being made
	inlinees  int
}

// add adds the record at entries[at] and its inlinees, each to its own function.
// It returns an estimate of how often the record was entered, and the index after it.
func (f *flattener) add(entries []samples.Entry, at int) (entered uint64, end int) {
	record := entries[at]
	function := &f.functions[record.Sym]
	// The copy waits on the stack, since an inlinee may be of the same function.
	root := len(f.pending)
	f.pending = append(f.pending, samples.Entry{Key: samples.Record, Sym: record.Sym})

	var first firstLocation
	_, end = samples.Parts(entries, at)
	for _, e := range entries[at+1 : end] {
		e.Depth = 1
		f.pending = append(f.pending, e)
		if e.Key.Kind() == samples.Line {
			first.offer(e.Key, e.Count)
		}
	}

	// Each inlinee becomes a call, which takes its place in the total.
	total := record.Count
	for end < len(entries) && entries[end].Depth > record.Depth {
		inlinee := entries[end]
		var calls uint64
		calls, end = f.add(entries, end)
		f.inlined[inlinee.Sym] = true
		f.inlinees++
		first.offer(inlinee.Key, calls)
		f.pending = append(f.pending,
			samples.Entry{Key: samples.Line.At(inlinee.Key.Loc()), Count: calls, Depth: 1},
			samples.Entry{Key: samples.Target.At(inlinee.Key.Loc()), Sym: inlinee.Sym, Count: calls, Depth: 1})
		total = add(function, sat.Sub(total, inlinee.Count), calls)
	}

	f.pending[root].Count = total
	function.Entries = append(function.Entries, f.pending[root:]...)
	f.pending = f.pending[:root]
	return first.estimate(record.Count), end
}

// A firstLocation is the count at a record's lowest location. It is offered the
// lines in order, and then the inlinees.
type firstLocation struct {
	key   samples.Key // 0 before the first offer
	count uint64
}

func (f *firstLocation) offer(key samples.Key, count uint64) {
	switch {
	case key == f.key: // another target of an indirect call
		f.count = sat.Add(f.count, count)
	case f.key == 0 || key.Loc() <= f.key.Loc(): // an inlinee wins a tie with a line
		f.key = key
		f.count = count
	}
}

// estimate returns how often a record with that total was entered: at least
// once, if it has samples.
func (f *firstLocation) estimate(total uint64) uint64 { return max(f.count, min(total, 1)) }

// estimateHead sets the head of a flat function. A measured head counts only
// calls that were not inlined, so it is the whole truth if there are no others,
// and a lower bound otherwise.
func estimateHead(f *samples.Function, inlined bool) {
	var first firstLocation
	isLine := func(e samples.Entry) bool { return e.Key.Kind() == samples.Line }
	if i := slices.IndexFunc(f.Entries, isLine); i >= 0 {
		first.offer(f.Entries[i].Key, f.Entries[i].Count)
	}
	head := samples.Entry{Key: samples.Head, Count: first.estimate(f.Root().Count), Depth: 1}
	at := 1 // where the head is, or belongs
	if samples.Field(f.Entries, 0, samples.Checksum) != 0 {
		at++
	}
	measured := samples.Field(f.Entries, 0, samples.Head)
	switch {
	case head.Count <= measured:
	case measured == 0:
		f.Entries = slices.Insert(f.Entries, at, head)
	case inlined:
		f.Entries[at] = head
	}
}
