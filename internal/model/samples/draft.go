package samples

import "slices"

// A Draft collects functions in any order, with unsorted and repeated entries.
// Its producer keeps the rules stated on the kinds of entry, gives a record at
// most one Checksum, and sets ContextSensitive and ProbeBased.
type Draft struct {
	Table      *Table
	Flags      Flags
	SymbolList []string
	Clock      Clock // for a Merger
	Thresholds Thresholds
	// Functions may be changed at will, but none may be added after that.
	Functions []Function

	indexes map[functionKey]int // of the functions that Index made
	arena   arena
	sorter  sorter
	names   nameReader
}

// NewDraft returns an empty draft with a table of its own.
func NewDraft() *Draft { return &Draft{Table: new(Table)} }

// Draft returns a copy of p that can be changed. Symbols keep their numbers.
func (p *Profile) Draft() *Draft {
	d := NewDraft()
	d.AddProfile(p)
	return d
}

// Fork returns an empty draft that another goroutine can fill for [Draft.Join].
func (d *Draft) Fork() *Draft { return &Draft{Table: d.Table, Thresholds: d.Thresholds} }

// Join takes over the flags and functions of a fork.
func (d *Draft) Join(fork *Draft) {
	d.Flags |= fork.Flags
	d.Functions = append(d.Functions, fork.Functions...)
}

// NextName returns the number of the next name of a file's table.
func (d *Draft) NextName(name []byte) uint32 { return d.names.name(d.Table, name) }

// Index returns the place in Functions of the function with that context and
// symbol. A new one has no entries, and the caller must give it some.
func (d *Draft) Index(context []Frame, sym uint32) int {
	key := keyOf(context, sym)
	if function, ok := d.indexes[key]; ok {
		return function
	}
	if d.indexes == nil {
		d.indexes = map[functionKey]int{}
	}
	d.indexes[key] = len(d.Functions)
	d.Functions = append(d.Functions, Function{Context: slices.Clone(context)})
	return len(d.Functions) - 1
}

// Add adds a copy of the entries to their function, and returns its index.
func (d *Draft) Add(context []Frame, entries []Entry) int {
	function := d.Index(context, entries[0].Sym)
	d.addTo(function, entries)
	return function
}

// addTo lays a function's repeats end to end, and adds them up whenever they
// fill their slice. So memory follows the size of their sum, not their number.
func (d *Draft) addTo(function int, entries []Entry) {
	f := &d.Functions[function]
	if f.Entries == nil {
		f.Entries = d.arena.clone(entries)
		return
	}
	if len(f.Entries)+len(entries) > cap(f.Entries) {
		d.sorter.sortInPlace(f)
		// Room for as much again lets the additions that fill it pay for the next sort.
		f.Entries = slices.Grow(f.Entries, len(f.Entries)+len(entries))
	}
	f.Entries = append(f.Entries, entries...)
}

// AddProfile appends a copy of all that p holds.
func (d *Draft) AddProfile(p *Profile) {
	d.Flags |= p.Flags
	d.SymbolList = append(d.SymbolList, p.SymbolList...)
	numbers := make([]uint32, len(p.Symbols))
	for i, symbol := range p.Symbols {
		numbers[i] = d.Table.Add(symbol)
	}
	d.Functions = slices.Grow(d.Functions, len(p.Functions))
	for _, f := range p.Functions {
		entries := d.arena.clone(f.Entries)
		renumber(entries, numbers)
		d.Functions = append(d.Functions, Function{Context: renumberedContext(f.Context, numbers), Entries: entries})
	}
}

// reset empties the draft but keeps its memory.
func (d *Draft) reset() {
	d.Flags = 0
	d.Clock = Clock{}
	d.SymbolList = nil
	clear(d.Functions)
	d.Functions = d.Functions[:0]
	clear(d.indexes)
	d.arena.reset()
}

// renumber replaces each entry's symbol by its new number.
func renumber(entries []Entry, numbers []uint32) {
	for i := range entries {
		e := &entries[i]
		// An entry without a symbol keeps its 0. A branch on that could not be predicted.
		onesIfHasSym := -uint32(e.Key & 1)
		e.Sym = numbers[e.Sym] & onesIfHasSym
	}
}

// renumberedContext returns a copy of a context, with the new numbers.
func renumberedContext(context []Frame, numbers []uint32) []Frame {
	context = slices.Clone(context)
	for i := range context {
		context[i].Sym = numbers[context[i].Sym]
	}
	return context
}
