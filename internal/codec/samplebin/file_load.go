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
		var err error
		if indexes[i], err = f.names.find(frame.Function); err != nil {
			return nil, err
		}
	}
	if !f.hasContexts() {
		return f.LoadAll(stack[0].Function)
	}
	return f.load(stack[len(stack)-1].Function, func(key uint32) bool {
		frames := f.tables.contexts[key].frames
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

func (f *File) load(function funcref.Ref, wanted func(key uint32) bool) (*samples.Handle, error) {
	leaves, err := f.names.find(function)
	if err != nil {
		return nil, err
	}
	l := loader{file: f, decoder: f.tables, numbers: map[uint32]uint32{}}
	l.draft = samples.NewDraft()
	l.draft.Flags = f.Flags
	for _, leaf := range leaves {
		for rest := samples.EqualRange(f.records, func(e extent) int { return cmp.Compare(e.leaf, leaf) }); len(rest) > 0; {
			repeats := ofKey(rest, rest[0].key)
			if rest = rest[len(repeats):]; !wanted(repeats[0].key) {
				continue
			}
			if err := l.add(repeats); err != nil {
				return nil, err
			}
		}
	}
	return l.draft.Finish(1, nil), nil
}

func ofKey(sorted []extent, key uint32) []extent {
	return samples.EqualRange(sorted, func(e extent) int { return cmp.Compare(e.key, key) })
}

// open returns a cursor over an extent.
func (f *File) open(e extent) (*cursor.Cursor, error) {
	offset := e.in.offset + e.start
	switch {
	case e.in.flags&compressed != 0:
		c := cursor.Inflated(e.in.plain[:e.end], int64(e.in.offset))
		c.Bytes(e.start)
		return c, nil
	case e.in.plain != nil:
		return cursor.New(e.in.plain[e.start:e.end], int64(offset)), nil
	}
	data, err := f.parts.Read(offset, e.end-e.start)
	return cursor.New(data, int64(offset)), err
}

// A loader is the state of one lookup.
type loader struct {
	decoder
	file    *File
	numbers map[uint32]uint32 // the draft's symbol for each index of the name table
}

// add adds the records of one key to the draft. Most keys have one.
func (l *loader) add(records []extent) error {
	key := records[0].key
	meta, err := l.loadMetadata(key)
	if err != nil {
		return err
	}
	l.entries = l.entries[:0]
	for _, e := range records {
		c, err := l.file.open(e)
		if err != nil {
			return err
		}
		head := c.Uvarint()
		if stored, _ := l.file.readKey(c); stored != key {
			c.Fail(fault.ErrMalformed, "the table of offsets points to the record of another function")
		}
		l.readRecord(c, samples.Entry{Key: samples.Record, Sym: e.leaf, Count: c.Uvarint()}, head, meta)
		if c.Len() > 0 {
			c.Fail(fault.ErrMalformed, "the table of offsets leaves out the %d bytes after a record", c.Len())
		}
		if c.Err() != nil {
			return c.Err()
		}
	}

	for i := range l.entries {
		if e := &l.entries[i]; e.Key.HasSym() {
			e.Sym = l.number(e.Sym)
		}
	}
	var frames []samples.Frame
	if l.file.hasContexts() {
		for _, frame := range l.contexts[key].frames {
			frames = append(frames, samples.Frame{Sym: l.number(frame.Sym), Loc: frame.Loc})
		}
	}
	l.draft.Add(frames, l.entries)
	return nil
}

func (l *loader) loadMetadata(key uint32) (*metadataNode, error) {
	l.metadata = metadata{}
	root := new(metadataNode)
	for _, e := range ofKey(l.file.metadata, key) {
		c, _ := l.file.open(e) // it is in memory
		if l.file.hasContexts() {
			root.read(c, e.in.flags)
		} else {
			l.readMetadataTree(c, e.in.flags, root, 0)
		}
		if c.Err() != nil {
			return nil, c.Err()
		}
	}
	return root, nil
}

func (l *loader) number(index uint32) uint32 {
	sym, ok := l.numbers[index]
	if !ok {
		sym = l.file.names.intern(l.draft.Table, index)
		l.numbers[index] = sym
	}
	return sym
}
