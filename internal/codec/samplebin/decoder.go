package samplebin

import (
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
)

// ReadBinary adds the functions of a plain binary profile to the draft.
func ReadBinary(in *samplewire.Input, draft *samples.Draft) error {
	file, err := in.Bytes()
	if err != nil {
		return err
	}
	c := cursor.New(file, 0)
	t := readHead(c, in.Source, 0, draft)
	newDecoder(t, draft).readFunctions(c)
	return c.Err()
}

// readHead reads what precedes the records in the formats without sections.
func readHead(c *cursor.Cursor, src *source.Source, nameFlags uint64, draft *samples.Draft) *tables {
	t := &tables{src: src}
	readPreamble(c)
	t.skipSummary(c)
	t.readNames(c, nameFlags, draft)
	return t
}

// A decoder reads records, which the binary formats share, into a draft.
type decoder struct {
	*tables
	draft    *samples.Draft
	function *samples.Collector // the one being read

	// For the key of a context, its index in the draft. Finding that anew would
	// make a repeat of a few bytes cost a pass over a long context.
	indexes map[uint32]int
}

func newDecoder(t *tables, draft *samples.Draft) *decoder {
	return &decoder{tables: t, draft: draft, function: samples.NewCollector(draft), indexes: map[uint32]int{}}
}

// readFunctions reads top-level records up to the end of c.
func (d *decoder) readFunctions(c *cursor.Cursor) {
	d.function.Poll = func() { samplewire.Poll(c, d.src) }
	for c.Len() > 0 {
		key := d.readFunction(c)
		if d.more(c) {
			d.function.Flush(d.indexOf(key))
		}
	}
}

// readFunction reads one top-level record into the collector, and returns its key.
func (d *decoder) readFunction(c *cursor.Cursor) uint32 {
	head := c.Uvarint()
	key, sym := d.readKey(c)
	root := samples.Entry{Key: samples.Record, Sym: sym, Count: c.Uvarint()}
	d.readRecord(c, root, head, d.metadata.root(key))
	return key
}

// indexOf returns the place in the draft of the function with a key.
func (d *decoder) indexOf(key uint32) int {
	if !d.hasContexts() {
		return d.draft.Index(nil, key)
	}
	index, ok := d.indexes[key]
	if !ok {
		frames := d.contexts[key]
		index = d.draft.Index(frames, frames[len(frames)-1].Sym)
		d.indexes[key] = index
	}
	return index
}

// readRecord reads what follows a record's total. A number of items is checked
// only by running out of input, since nothing is allocated for it.
func (d *decoder) readRecord(c *cursor.Cursor, record samples.Entry, head uint64, meta *metadataNode) {
	function := d.function
	depth := record.Depth + 1
	function.Add(record)
	// These three are in the order of their keys, which spares a sort.
	if meta != nil && meta.checksum != 0 {
		function.Add(samples.Entry{Key: samples.Checksum, Count: meta.checksum, Depth: depth})
	}
	if head != 0 {
		function.Add(samples.Entry{Key: samples.Head, Count: head, Depth: depth})
	}
	if meta != nil && meta.attributes != 0 {
		function.Add(samples.Entry{Key: samples.Attributes, Count: meta.attributes, Depth: depth})
	}

	for lines := c.Uvarint(); lines > 0 && c.Err() == nil; lines-- {
		at := readLocation(c)
		function.Add(samples.Entry{Key: samples.Line.At(at), Count: c.Uvarint(), Depth: depth})
		if targets := c.Uvarint(); targets > 0 {
			d.readCountedNames(c, targets, samples.Target.At(at), depth)
		}
	}
	for inlinees := c.Uvarint(); inlinees > 0 && samplewire.CheckDepth(c, d.src, int(depth)); inlinees-- {
		inlinee := samples.Entry{
			Key:   samples.Record.At(readLocation(c)),
			Sym:   d.readSymbol(c),
			Count: c.Uvarint(),
			Depth: depth,
		}
		d.readRecord(c, inlinee, 0, d.metadata.child(meta, inlinee))
	}
	if d.vtables {
		for sites := c.Uvarint(); sites > 0 && d.more(c); sites-- {
			at := readLocation(c)
			d.readCountedNames(c, c.Uvarint(), samples.VTable.At(at), depth)
		}
	}
}

// readCountedNames reads n call targets or vtables.
func (d *decoder) readCountedNames(c *cursor.Cursor, n uint64, key samples.Key, depth uint32) {
	for ; n > 0 && c.Err() == nil; n-- {
		sym := d.readSymbol(c)
		d.function.Add(samples.Entry{Key: key, Sym: sym, Count: c.Uvarint(), Depth: depth})
	}
}
