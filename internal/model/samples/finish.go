package samples

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/parallel"
)

// Finish makes the canonical profile: it gives GUIDs their names, sorts, adds up
// repeats and settles conflicts. It uses up to that many goroutines, or all
// cores for 0. The result takes over the draft's functions, but not its table.
func (d *Draft) Finish(workers int, onLoss loss.Func) *Handle {
	h := new(Handle)
	p := h.Profile()
	if d.size() < 1<<14 {
		workers = 1 // not worth a goroutine
	}
	workers = parallel.Workers(workers)
	used, attributes := d.survey(workers)
	var numbers []uint32
	var ambiguous []Symbol
	p.Symbols, numbers, ambiguous = sortSymbols(d.Table.symbols(), used, workers)
	p.Functions = sortFunctions(d.Functions, numbers)
	p.SymbolList = slices.Compact(slices.Sorted(slices.Values(d.SymbolList)))
	p.Flags = canonicalFlags(d.Flags, p, attributes)

	sorters := make([]sorter, workers)
	conflicts := make([][]conflict, len(p.Functions))
	inBatches(len(p.Functions), workers, func(worker, start, end int) {
		s := sorters[worker] // a copy, so that workers share no cache line
		s.settle = true
		for i := start; i < end; i++ {
			renumber(p.Functions[i].Entries, numbers)
			s.sortInPlace(&p.Functions[i])
			conflicts[i] = append(conflicts[i], s.conflicts...)
		}
		sorters[worker] = s
	})

	for _, symbol := range ambiguous {
		onLoss.Report(loss.Ambiguous, symbol.Ref(), 1, "two names have this GUID, so its counts were added to neither")
	}
	dropped := false
	for i := range p.Functions {
		p.report(&p.Functions[i], conflicts[i], onLoss)
		p.Functions[i].Saturated = false
		dropped = dropped || len(conflicts[i]) > 0
	}
	if dropped {
		return p.Draft().Finish(workers, nil) // some symbols may have lost their last use
	}
	return h
}

// inBatches spreads n functions over the workers, a few at a time.
func inBatches(n, workers int, work func(worker, start, end int)) {
	const batch = 32
	parallel.For((n+batch-1)/batch, workers, func(worker, b int) { work(worker, b*batch, min((b+1)*batch, n)) })
}

func (d *Draft) size() (entries int) {
	for i := range d.Functions {
		entries += len(d.Functions[i].Entries)
	}
	return entries
}

// survey returns which symbols are in use, and the union of the attributes.
func (d *Draft) survey(workers int) (used []uint8, attributes uint64) {
	symbols := len(d.Table.symbols())
	marks := make([][]uint8, workers)
	var union atomic.Uint64
	inBatches(len(d.Functions), workers, func(worker, start, end int) {
		if marks[worker] == nil {
			marks[worker] = make([]uint8, symbols)
		}
		used := marks[worker]
		var attributes uint64
		for _, f := range d.Functions[start:end] {
			for _, frame := range f.Context {
				used[frame.Sym] = 1
			}
			for i := range f.Entries {
				e := &f.Entries[i]
				used[e.Sym] |= uint8(e.Key & 1) // see renumber
				if e.Key == Attributes {
					attributes |= e.Count
				}
			}
		}
		union.Or(attributes)
	})
	used = make([]uint8, symbols)
	for _, part := range marks {
		for sym, mark := range part {
			used[sym] |= mark
		}
	}
	return used, union.Load()
}

// sortSymbols returns the used symbols in order, and each old number's new one.
// A bare GUID takes the number of its name, unless it is ambiguous.
func sortSymbols(symbols []Symbol, used []uint8, workers int) (sorted []Symbol, numbers []uint32, ambiguous []Symbol) {
	var order []uint32
	named := make([]uint32, 0, len(symbols))
	bare := map[funcref.GUID][]uint32{} // the names of each bare GUID
	for sym, symbol := range symbols {
		switch {
		case used[sym] == 0:
		case symbol.Named:
			named = append(named, uint32(sym))
		default:
			order, bare[symbol.GUID] = append(order, uint32(sym)), nil
		}
	}
	slices.SortFunc(order, func(a, b uint32) int { return cmp.Compare(symbols[a].GUID, symbols[b].GUID) })
	parallel.SortByName(named, workers, func(sym uint32) string { return symbols[sym].Name }, nil)
	order = append(order, named...)
	if len(bare) > 0 {
		for _, sym := range order[len(bare):] {
			guid := symbols[sym].Ref().GUID()
			if names, ok := bare[guid]; ok {
				bare[guid] = append(names, sym)
			}
		}
	}

	sorted, numbers = make([]Symbol, 0, len(order)), make([]uint32, len(symbols))
	for _, sym := range order {
		symbol := symbols[sym]
		if !symbol.Named && len(bare[symbol.GUID]) == 1 {
			continue
		}
		if !symbol.Named && len(bare[symbol.GUID]) > 1 {
			ambiguous = append(ambiguous, symbol)
		}
		numbers[sym], sorted = uint32(len(sorted)), append(sorted, symbol)
	}
	for _, sym := range order[:len(bare)] {
		if names := bare[symbols[sym].GUID]; len(names) == 1 {
			numbers[sym] = numbers[names[0]]
		}
	}
	return sorted, numbers, ambiguous
}

// sortFunctions renumbers the contexts, though not yet the entries, and returns
// the functions in order, with those of one key laid end to end.
func sortFunctions(functions []Function, numbers []uint32) []Function {
	type ranked struct {
		first uint32 // the outermost symbol
		index int
	}
	ranks := make([]ranked, len(functions))
	for i := range functions {
		f := &functions[i]
		ranks[i] = ranked{numbers[f.Root().Sym], i}
		if f.Context = renumberContext(f.Context, numbers); len(f.Context) > 0 {
			ranks[i].first = f.Context[0].Sym
		}
	}
	compare := func(a, b ranked) int {
		if a.first != b.first {
			return cmp.Compare(a.first, b.first)
		}
		return slices.CompareFunc(functions[a.index].Context, functions[b.index].Context, compareFrames)
	}
	slices.SortFunc(ranks, compare)

	sorted := make([]Function, 0, len(functions))
	for i, r := range ranks {
		f := functions[r.index]
		if i == 0 || compare(ranks[i-1], r) != 0 {
			f.Entries = slices.Clip(f.Entries)
			sorted = append(sorted, f)
			continue
		}
		last := &sorted[len(sorted)-1]
		last.Entries, last.Saturated = append(last.Entries, f.Entries...), last.Saturated || f.Saturated
	}
	return sorted
}

// canonicalFlags makes the flags that the content implies agree with it.
func canonicalFlags(flags Flags, p *Profile, attributes uint64) Flags {
	if len(p.Functions) == 0 {
		flags &^= ContextSensitive | ProbeBased // so that an empty profile merges with any other
	}
	if attributes&ShouldBeInlined != 0 {
		flags |= PreInlined
	}
	if len(p.BareGUIDs()) == 0 {
		flags &^= UniqueNames // every name can be seen
	}
	if slices.ContainsFunc(p.Symbols, func(s Symbol) bool { return strings.Contains(s.Name, ".__uniq.") }) {
		flags |= UniqueNames
	}
	return flags
}

func (p *Profile) report(f *Function, conflicts []conflict, onLoss loss.Func) {
	if onLoss == nil || !f.Saturated && len(conflicts) == 0 {
		return
	}
	function := p.Symbols[f.Root().Sym].Ref()
	if f.Saturated {
		n := 0
		for _, e := range f.Entries {
			if e.Count == math.MaxUint64 && e.Key.IsCount() {
				n++
			}
		}
		onLoss.Report(loss.Saturated, function, n, "counts that stopped at 2^64-1: %d", n)
	}
	for _, c := range conflicts {
		what := "the variant"
		if c.inlined {
			what += " of inlinee " + p.Symbols[c.sym].Ref().String()
		}
		onLoss.Report(loss.Conflict, function, 1, "dropped %s with checksum %d (total %d) for that with checksum %d (total %d)",
			what, c.checksum, c.total, c.bestChecksum, c.bestTotal)
	}
}
