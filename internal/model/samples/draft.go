package samples

import "slices"

// A Draft collects functions in any order, with unsorted and repeated entries.
// Its producer keeps the rules stated on the kinds of entry, gives a record at
// most one Checksum, and sets ContextSensitive and ProbeBased.
type Draft struct {
	Table      *Table
	Flags      Flags
	Functions  []Function
	SymbolList []string

	// Input is a decoder's buffer for the whole input, kept for the next one.
	Input []byte
	// Workers is how many goroutines a decoder may use; 0 means one per core.
	Workers int

	chunks [][]Entry // where Add puts entries
	filled int       // chunks before this one take no more
}

// NewDraft returns an empty draft with a table of its own.
func NewDraft() *Draft { return &Draft{Table: new(Table)} }

// Draft returns a copy of p that can be changed. Symbols keep their numbers.
func (p *Profile) Draft() *Draft {
	d := NewDraft()
	d.AddProfile(p)
	return d
}

// Add appends a function. It copies the entries but keeps the context, which is
// never changed in place.
func (d *Draft) Add(context []Frame, entries []Entry) {
	d.Functions = append(d.Functions, Function{Context: context, Entries: d.store(entries)})
}

// store copies entries into a chunk. Chunks spare a large input both the
// regrowing of one slice and an allocation for each function.
func (d *Draft) store(entries []Entry) []Entry {
	const smallest, doublings = 256, 8
	const largest = smallest << doublings
	if len(entries) > largest/2 {
		return slices.Clone(entries)
	}
	// Trying the previous chunk too keeps one large function from wasting its end.
	for i := max(d.filled-1, 0); ; i++ {
		if i == len(d.chunks) {
			d.chunks = append(d.chunks, make([]Entry, 0, max(smallest<<min(i, doublings), len(entries))))
		}
		if chunk := d.chunks[i]; len(entries) <= cap(chunk)-len(chunk) {
			d.filled = max(d.filled, i)
			d.chunks[i] = append(chunk, entries...)
			return slices.Clip(d.chunks[i][len(chunk):])
		}
	}
}

// AddProfile appends a copy of all that p holds.
func (d *Draft) AddProfile(p *Profile) {
	d.Flags |= p.Flags
	d.SymbolList = append(d.SymbolList, p.SymbolList...)
	numbers := make([]uint32, len(p.Symbols))
	for i, symbol := range p.Symbols {
		numbers[i] = d.Table.Add(symbol)
	}
	for _, f := range p.Functions {
		d.Add(renumberContext(f.Context, numbers), f.Entries)
		renumber(d.Functions[len(d.Functions)-1].Entries, numbers)
	}
}

// reset empties the draft but keeps its memory.
func (d *Draft) reset() {
	clear(d.Functions)
	d.Flags, d.Functions, d.SymbolList, d.filled = 0, d.Functions[:0], nil, 0
	for i := range d.chunks {
		d.chunks[i] = d.chunks[i][:0]
	}
}

func renumber(entries []Entry, numbers []uint32) {
	for i := range entries {
		// A mask, because a branch on the kind cannot be predicted.
		e := &entries[i]
		e.Sym = numbers[e.Sym] & -uint32(e.Key&1)
	}
}

func renumberContext(context []Frame, numbers []uint32) []Frame {
	context = slices.Clone(context)
	for i := range context {
		context[i].Sym = numbers[context[i].Sym]
	}
	return context
}
