package samples

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/parallel"
)

// Finish makes the canonical profile: it gives GUIDs their names, sorts, adds up
// repeats and settles conflicts. It uses up to that many goroutines, or all
// cores for 0. The result takes over the draft's functions, but not its table.
func (d *Draft) Finish(workers int, onLoss loss.Func) *Handle {
	workers = parallel.Workers(workers)
	if d.numEntries() < d.Thresholds.parallelEntries() {
		workers = 1
	}
	used, found := d.survey(workers)
	order := orderSymbols(d.Table.symbols(), used, workers)

	h := new(Handle)
	p := h.Profile()
	p.Symbols = order.sorted
	p.Functions = groupFunctions(d.Functions, order.numbers)
	p.SymbolList = slices.Compact(slices.Sorted(slices.Values(d.SymbolList)))
	p.Flags = canonicalFlags(d.Flags, p, found.attributes)
	p.isBasic = found.kinds&optionalKinds() == 0
	conflicts := d.settle(p.Functions, order.numbers, workers)

	for _, symbol := range order.ambiguous {
		onLoss.Report(loss.Ambiguous, symbol.Ref(), 1, "two names have this GUID, so its counts were added to neither")
	}
	droppedVariants := false
	for i := range p.Functions {
		f := &p.Functions[i]
		p.report(f, conflicts[i], onLoss)
		f.Saturated = false
		droppedVariants = droppedVariants || len(conflicts[i]) > 0
	}
	if droppedVariants {
		// They may have held the last use of a symbol.
		return p.Draft().Finish(workers, nil)
	}
	return h
}

func (d *Draft) numEntries() int {
	n := 0
	for i := range d.Functions {
		n += len(d.Functions[i].Entries)
	}
	return n
}

// findings are unions over some entries.
type findings struct {
	attributes uint64
	kinds      uint // a bit for each [Key.Number]
}

// survey returns 1 for each symbol that is in use, and what else the entries have.
func (d *Draft) survey(workers int) (used []uint8, all findings) {
	numSymbols := len(d.Table.symbols())
	usedByWorker := make([][]uint8, workers)
	foundByWorker := make([]findings, workers)
	parallel.Batches(len(d.Functions), d.Thresholds.batchFunctions(), workers, func(worker, start, end int) {
		if usedByWorker[worker] == nil {
			usedByWorker[worker] = make([]uint8, numSymbols)
		}
		foundByWorker[worker] = markSymbols(d.Functions[start:end], usedByWorker[worker], foundByWorker[worker])
	})
	used = make([]uint8, numSymbols)
	for worker, part := range usedByWorker {
		for sym, mark := range part {
			used[sym] |= mark
		}
		all.attributes |= foundByWorker[worker].attributes
		all.kinds |= foundByWorker[worker].kinds
	}
	return used, all
}

// markSymbols sets used to 1 for the functions' symbols, and adds to the findings.
func markSymbols(functions []Function, used []uint8, found findings) findings {
	for _, f := range functions {
		for _, frame := range f.Context {
			used[frame.Sym] = 1
		}
		for i := range f.Entries {
			e := &f.Entries[i]
			used[e.Sym] |= uint8(e.Key & 1) // HasSym, without a branch that could not be predicted
			found.kinds |= 1 << e.Key.Number()
			if e.Key == Attributes {
				found.attributes |= e.Count
			}
		}
	}
	return found
}

// groupFunctions renumbers the contexts in place, though not yet the entries. It
// returns the functions in order, with those of one key laid end to end.
func groupFunctions(functions []Function, numbers []uint32) []Function {
	type ranked struct {
		first uint32 // the outermost symbol, which settles most comparisons
		index int
	}
	ranks := make([]ranked, len(functions))
	for i := range functions {
		f := &functions[i]
		f.Context = renumberedContext(f.Context, numbers)
		ranks[i] = ranked{first: numbers[f.Root().Sym], index: i}
		if len(f.Context) > 0 {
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

	grouped := make([]Function, 0, len(functions))
	for i, r := range ranks {
		f := functions[r.index]
		if i == 0 || compare(ranks[i-1], r) != 0 {
			f.Entries = slices.Clip(f.Entries) // what lies beyond may be another function's
			grouped = append(grouped, f)
			continue
		}
		last := &grouped[len(grouped)-1]
		last.Entries = append(last.Entries, f.Entries...)
		last.Saturated = last.Saturated || f.Saturated
	}
	return grouped
}

// settle renumbers and sorts the entries of each function in place, and returns
// the variants that each has lost.
func (d *Draft) settle(functions []Function, numbers []uint32, workers int) [][]conflict {
	conflicts := make([][]conflict, len(functions))
	sorters := make([]*sorter, workers)
	parallel.Batches(len(functions), d.Thresholds.batchFunctions(), workers, func(worker, start, end int) {
		if sorters[worker] == nil {
			sorters[worker] = &sorter{settle: true}
		}
		s := sorters[worker]
		for i := start; i < end; i++ {
			renumber(functions[i].Entries, numbers)
			s.sortInPlace(&functions[i])
			conflicts[i] = slices.Clone(s.conflicts)
		}
	})
	return conflicts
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

// report tells of the counts of a function that overflowed, and of the variants that it lost.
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
		onLoss.Report(loss.Conflict, function, 1,
			"dropped %s with checksum %d (total %d) for that with checksum %d (total %d)",
			what, c.loser.checksum, c.loser.total, c.winner.checksum, c.winner.total)
	}
}
