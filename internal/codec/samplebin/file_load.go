package samplebin

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// LoadAll returns a profile of just the top-level records of a function. An error
// is funcref.ErrNotFound, funcref.ErrAmbiguous or a *fault.ReadError.
func (f *File) LoadAll(function funcref.Ref) (*samples.Handle, error) {
	return f.load(function, func(uint32) bool { return true })
}

// A Frame is a function of a stack, and where it calls the next.
type Frame struct {
	Function funcref.Ref
	Loc      samples.Loc
}

// LoadStack is like LoadAll for the one record that holds a context or inline stack.
func (f *File) LoadStack(stack []Frame) (*samples.Handle, error) {
	if len(stack) == 0 {
		return nil, funcref.ErrNotFound
	}
	// Only the whole table of names can tell that a GUID is ambiguous.
	indexes := make([][]uint32, len(stack))
	for i, frame := range stack {
		found, err := f.names.find(frame.Function)
		if err != nil {
			return nil, err
		}
		indexes[i] = found
	}
	if !f.tables.hasContexts() {
		return f.LoadAll(stack[0].Function)
	}
	return f.load(stack[len(stack)-1].Function, func(key uint32) bool {
		frames := f.tables.contexts[key]
		if len(frames) != len(stack) {
			return false
		}
		for i, frame := range frames[:len(frames)-1] {
			if frame.Loc != stack[i].Loc || !slices.Contains(indexes[i], frame.Sym) {
				return false
			}
		}
		return true
	})
}

// load returns a profile of those records of a function whose keys are wanted.
func (f *File) load(function funcref.Ref, wanted func(key uint32) bool) (*samples.Handle, error) {
	syms, err := f.names.find(function)
	if err != nil {
		return nil, err
	}
	draft := samples.NewDraft()
	draft.Flags = f.Flags
	own := f.tables // a copy, to hold the metadata of this lookup
	own.metadata = metadata{}
	d := newDecoder(&own, draft)
	for _, sym := range syms {
		rest := samples.EqualRange(f.records, func(e extent) int { return cmp.Compare(e.sym, sym) })
		for len(rest) > 0 {
			key := rest[0].key
			records := ofKey(rest, key)
			rest = rest[len(records):]
			if !wanted(key) {
				continue
			}
			if err := f.loadKey(d, key, records); err != nil {
				return nil, err
			}
		}
	}
	f.internSymbols(draft)
	return draft.Finish(1, nil), nil
}

func ofKey(sorted []extent, key uint32) []extent {
	return samples.EqualRange(sorted, func(e extent) int { return cmp.Compare(e.key, key) })
}

// loadKey decodes the metadata of a key, and then its records. Most keys have one.
func (f *File) loadKey(d *decoder, key uint32, records []extent) error {
	for _, e := range ofKey(f.metadata, key) {
		c, err := f.open(e)
		if err != nil {
			return err
		}
		d.readMetadataTree(c, e.in.flags, metadataEdge{id: key}, 0)
		if c.Err() != nil {
			return c.Err()
		}
	}
	for _, e := range records {
		if err := f.readExtent(d, e); err != nil {
			return err
		}
		d.function.Flush(d.indexOf(key))
	}
	return nil
}

// readExtent reads a record into the decoder's collector.
func (f *File) readExtent(d *decoder, e extent) error {
	c, err := f.open(e)
	if err != nil {
		return err
	}
	if d.readFunction(c) != e.key {
		c.Fail(fault.ErrMalformed, "the table of offsets points to the record of another function")
	}
	if c.Len() > 0 {
		c.Fail(fault.ErrMalformed, "the table of offsets leaves out the %d bytes after a record", c.Len())
	}
	return c.Err()
}

// open returns a cursor over an extent.
func (f *File) open(e extent) (*cursor.Cursor, error) {
	offset := e.in.offset + e.start
	switch {
	case e.in.flags&compressed != 0:
		// Skipping to the start makes an error give its place in the whole block.
		c := cursor.Inflated(e.in.plain[:e.end], int64(e.in.offset))
		c.Bytes(e.start)
		return c, nil
	case e.in.plain != nil:
		return cursor.New(e.in.plain[e.start:e.end], int64(offset)), nil
	}
	data, err := f.parts.Read(offset, e.end-e.start)
	return cursor.New(data, int64(offset)), err
}

// internSymbols replaces each index of the file's name table, in a draft, by a
// number of the draft's own table.
func (f *File) internSymbols(draft *samples.Draft) {
	numbers := map[uint32]uint32{}
	number := func(index uint32) uint32 {
		sym, ok := numbers[index]
		if !ok {
			sym = f.names.intern(draft.Table, index)
			numbers[index] = sym
		}
		return sym
	}
	for i := range draft.Functions {
		function := &draft.Functions[i]
		for j, frame := range function.Context {
			function.Context[j].Sym = number(frame.Sym)
		}
		for j, e := range function.Entries {
			if e.Key.HasSym() {
				function.Entries[j].Sym = number(e.Sym)
			}
		}
	}
}
