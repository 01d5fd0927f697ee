package samplebin

import (
	"math"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
)

// A decoder reads the parts that the binary formats share.
type decoder struct {
	limits source.Limits
	draft  *samples.Draft

	names    []uint32 // the symbol of each index of the name table
	contexts []context
	metadata metadata
	vtables  bool // records end with vtables

	entries []samples.Entry // of the function being read
}

// ReadBinary adds the functions of a plain binary profile to the draft.
func ReadBinary(src *source.Source, draft *samples.Draft) (err error) {
	if draft.Input, err = src.ReadAll(draft.Input); err != nil {
		return err
	}
	d := decoder{limits: src.Limits, draft: draft}
	c := cursor.New(draft.Input, 0)
	readPreamble(c)
	skipSummary(c)
	d.readNames(c, 0)
	d.readFunctions(c)
	return c.Err()
}

// readPreamble skips the magic number, which detection has checked, and checks the version.
func readPreamble(c *cursor.Cursor) {
	c.Uvarint()
	if v := c.Uvarint(); v != version {
		c.Fail(fault.ErrUnsupported, "sample profile version %d; only %d is read", v, version)
	}
}

// skipSummary passes over the stored summary, which is recomputed when needed.
func skipSummary(c *cursor.Cursor) {
	for range 5 {
		c.Uvarint()
	}
	for range 3 * c.Count(c.Uvarint(), 3, "summary cutoffs") {
		c.Uvarint()
	}
}

func (d *decoder) readNames(c *cursor.Cursor, flags uint64) {
	d.names = make([]uint32, countNames(c, flags))
	d.draft.Table.Reserve(min(len(d.names), c.Len()/8)) // shorter names are few, or repeats
	for i := 0; i < len(d.names) && c.Err() == nil; i++ {
		if flags&(namesGUIDs|namesFixedWidth) != 0 {
			d.names[i] = d.draft.Table.Add(samples.Symbol{GUID: readGUID(c, flags)})
		} else {
			d.names[i] = d.draft.Table.Name(d.readString(c))
		}
	}
}

func countNames(c *cursor.Cursor, flags uint64) int {
	if flags&namesFixedWidth != 0 {
		return c.Count(c.Uvarint(), 8, "names")
	}
	return c.Count(c.Uvarint(), 1, "names")
}

func readGUID(c *cursor.Cursor, flags uint64) funcref.GUID {
	if flags&namesFixedWidth != 0 {
		return funcref.GUID(c.Uint64())
	}
	return funcref.GUID(c.Uvarint())
}

func (d *decoder) readString(c *cursor.Cursor) []byte {
	text := c.CString()
	if len(text) > d.limits.MaxNameLength {
		c.Fail(fault.ErrLimit, "name is longer than %d bytes", d.limits.MaxNameLength)
		return nil
	}
	return text
}

// readIndex reads an index into a table. It returns false on failure.
func readIndex(c *cursor.Cursor, size int, table string) (int, bool) {
	i := c.Uvarint()
	if i >= uint64(size) {
		c.Fail(fault.ErrMalformed, "index %d is outside the table of %d %s", i, size, table)
	}
	return int(i), c.Err() == nil
}

func (d *decoder) readSymbol(c *cursor.Cursor) uint32 {
	return d.symbol(c, c.Uvarint())
}

func (d *decoder) symbol(c *cursor.Cursor, i uint64) uint32 {
	if i >= uint64(len(d.names)) {
		c.Fail(fault.ErrMalformed, "index %d is outside the table of %d names", i, len(d.names))
		return 0
	}
	return d.names[i]
}

func readLocation(c *cursor.Cursor) samples.Loc {
	return location(c, c.Uvarint(), c.Uvarint())
}

func location(c *cursor.Cursor, offset, discriminator uint64) samples.Loc {
	if offset > math.MaxUint16 || discriminator > math.MaxUint32 {
		c.Fail(fault.ErrMalformed, "location %d.%d is out of range", offset, discriminator)
	}
	return samples.MakeLoc(uint16(offset), uint32(discriminator))
}

func (d *decoder) checkDepth(c *cursor.Cursor, depth int) bool {
	if depth > d.limits.MaxInlineDepth {
		c.Fail(fault.ErrLimit, "calls are nested more than %d deep", d.limits.MaxInlineDepth)
	}
	return c.Err() == nil
}

// readKey reads what identifies a top-level record: its symbol, and its context if it has one.
func (d *decoder) readKey(c *cursor.Cursor) (sym uint32, _ *context) {
	if d.draft.Flags&samples.ContextSensitive == 0 {
		return d.readSymbol(c), nil
	}
	i, ok := readIndex(c, len(d.contexts), "contexts")
	if !ok {
		return 0, nil
	}
	frames := d.contexts[i].frames
	return frames[len(frames)-1].Sym, &d.contexts[i]
}

// readFunctions reads top-level records up to the end of c.
func (d *decoder) readFunctions(c *cursor.Cursor) {
	for c.Len() > 0 {
		d.readFunction(c)
	}
}

func (d *decoder) readFunction(c *cursor.Cursor) {
	head := c.Uvarint()
	sym, ctx := d.readKey(c)
	d.entries = d.entries[:0]
	d.readRecord(c, samples.Entry{Key: samples.Record, Sym: sym, Count: c.Uvarint()}, head, d.metadata.root(sym, ctx))
	switch {
	case c.Err() != nil:
	case ctx == nil:
		d.draft.Add(nil, d.entries)
	case ctx.function == 0:
		d.draft.Add(ctx.frames, d.entries)
		ctx.function = len(d.draft.Functions)
	default: // a repeat, which must not cost another copy of a long context
		f := &d.draft.Functions[ctx.function-1]
		f.Entries = append(f.Entries, d.entries...)
	}
}

// readRecord reads what follows a record's total. A number of items is checked
// only by running out of input, since nothing is allocated for it.
func (d *decoder) readRecord(c *cursor.Cursor, record samples.Entry, head uint64, meta *metadataNode) {
	depth := record.Depth + 1
	entries := append(d.entries, record) //nolint:gocritic // stored back below
	if meta != nil && meta.checksum != 0 {
		entries = append(entries, samples.Entry{Key: samples.Checksum, Count: meta.checksum, Depth: depth})
	}
	if head != 0 {
		entries = append(entries, samples.Entry{Key: samples.Head, Count: head, Depth: depth})
	}
	if meta != nil && meta.attributes != 0 {
		entries = append(entries, samples.Entry{Key: samples.Attributes, Count: meta.attributes, Depth: depth})
	}
	for n := c.Uvarint(); n > 0 && c.Err() == nil; n-- {
		offset, discriminator, count, targets := c.Uvarint4()
		at := location(c, offset, discriminator)
		entries = append(entries, samples.Entry{Key: samples.Line.At(at), Count: count, Depth: depth})
		if targets > 0 {
			entries = d.readCountedNames(c, entries, targets, samples.Target.At(at), depth)
		}
	}
	d.entries = entries

	for n := c.Uvarint(); n > 0 && d.checkDepth(c, int(depth)); n-- {
		offset, discriminator, name, total := c.Uvarint4()
		inlinee := samples.Entry{Key: samples.Record.At(location(c, offset, discriminator)), Count: total, Sym: d.symbol(c, name), Depth: depth}
		d.readRecord(c, inlinee, 0, d.metadata.child(meta, inlinee))
	}
	if d.vtables {
		for n := c.Uvarint(); n > 0 && c.Err() == nil; n-- {
			at := readLocation(c)
			d.entries = d.readCountedNames(c, d.entries, c.Uvarint(), samples.VTable.At(at), depth)
		}
	}
}

func (d *decoder) readCountedNames(c *cursor.Cursor, entries []samples.Entry, n uint64, key samples.Key, depth uint32) []samples.Entry {
	for ; n > 0 && c.Err() == nil; n-- {
		entries = append(entries, samples.Entry{Key: key, Sym: d.readSymbol(c), Count: c.Uvarint(), Depth: depth})
	}
	return entries
}
