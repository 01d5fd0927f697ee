package samplebin

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/internal/source"
)

// A File is an ext-binary profile with its tables in memory and its records left
// where they are, unless compressed. It is safe for concurrent use.
//
// Until a function is loaded, a symbol is just its index in the name table. So
// opening costs no hashing of names.
type File struct {
	Flags   samples.Flags
	Summary summary.Summary

	parts  *source.Parts
	tables tables // without the metadata, which is read for each lookup
	names  nameTable

	records  []extent // sorted by symbol, then by key
	metadata []extent // sorted by key
}

// A block is the payload of a section.
type block struct {
	section
	plain []byte // nil if it stays in the file
}

// An extent is where a block holds the record, or the metadata, of one key.
type extent struct {
	key, sym   uint32 // as tables.readKey gives them
	in         *block
	start, end uint64
}

// Open reads all but the records and the symbol list.
func Open(parts *source.Parts, onLoss loss.Func) (*File, error) {
	sections, err := readHeader(parts, onLoss)
	if err != nil {
		return nil, err
	}
	f := &File{parts: parts, tables: tables{src: source.New(nil, parts.Limits)}}
	for _, kind := range tableSections() {
		i := slices.IndexFunc(sections, func(s section) bool { return s.kind == kind })
		if i < 0 {
			continue
		}
		if err := f.readTable(sections[i]); err != nil {
			return nil, err
		}
	}
	if err := f.indexRecords(sections); err != nil {
		return nil, err
	}
	f.Flags = f.tables.flags
	return f, nil
}

// readHeader reads the start of the file twice: first to learn how long its section table is.
func readHeader(parts *source.Parts, onLoss loss.Func) ([]section, error) {
	const longestPreamble = 2*binary.MaxVarintLen64 + 8 // the magic number, the version and the count
	head, err := parts.Read(0, min(longestPreamble, parts.Size))
	if err != nil {
		return nil, err
	}
	c := cursor.New(head, 0)
	readPreamble(c)
	// A count too large for the file is refused without reading the table.
	if n := c.Uint64(); n <= parts.Size/sectionEntrySize {
		head, err = parts.Read(0, min(longestPreamble+n*sectionEntrySize, parts.Size))
		if err != nil {
			return nil, err
		}
	}
	return readSectionTable(cursor.New(head, 0), parts.Size, onLoss)
}

// fetch returns a cursor over the whole payload of a section.
func (f *File) fetch(s section) (*cursor.Cursor, error) {
	stored, err := f.parts.Read(s.offset, s.size)
	if err != nil {
		return nil, err
	}
	return s.open(stored, f.tables.src)
}

func (f *File) readTable(s section) error {
	c, err := f.fetch(s)
	if err != nil {
		return err
	}
	f.tables.takeFlags(s)
	switch s.kind {
	case summarySection:
		f.Summary = readSummary(c)
	case namesSection:
		f.tables.symbols = upTo(countNames(c, s.flags))
		f.names.read(c, &f.tables, s.flags)
	case contextsSection:
		f.tables.readContexts(c)
	case metadataSection:
		f.indexMetadata(c, s)
	}
	return s.finish(c)
}

// indexMetadata finds where each entry is, since the section has no table of offsets.
func (f *File) indexMetadata(c *cursor.Cursor, s section) {
	in := &block{section: s, plain: c.Rest()}
	for c.Len() > 0 {
		key, sym := f.tables.readKey(c)
		start := c.Pos()
		f.tables.readMetadataTree(c, s.flags, metadataEdge{id: key}, 0)
		f.metadata = append(f.metadata, extent{key: key, sym: sym, in: in, start: uint64(start), end: uint64(c.Pos())})
	}
	slices.SortStableFunc(f.metadata, func(a, b extent) int { return cmp.Compare(a.key, b.key) })
}

// indexRecords reads the offset tables. Each is listed just before its records.
func (f *File) indexRecords(sections []section) error {
	rest := slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return !s.kind.holdsOrFindsRecords() })
	for len(rest) > 0 {
		offsets := rest[0]
		rest = rest[1:]
		if offsets.kind != offsetsSection {
			return fault.AtOffset(int64(offsets.offset), fault.ErrUnsupported,
				"the records have no table of offsets to look up functions in")
		}
		var records section // an empty one is not among the sections
		if len(rest) > 0 && rest[0].kind == recordsSection {
			records = rest[0]
			rest = rest[1:]
		}
		if err := f.indexSection(records, offsets); err != nil {
			return err
		}
	}
	slices.SortFunc(f.records, func(a, b extent) int {
		return cmp.Or(cmp.Compare(a.sym, b.sym), cmp.Compare(a.key, b.key))
	})
	return nil
}

// indexSection adds the extents of one section of records.
func (f *File) indexSection(records, offsets section) error {
	in := &block{section: records}
	size := records.size
	if records.flags&compressed != 0 {
		c, err := f.fetch(records)
		if err != nil {
			return err
		}
		in.plain = c.Rest()
		size = uint64(len(in.plain))
	}
	c, err := f.fetch(offsets)
	if err != nil {
		return err
	}
	f.readOffsets(c, in, size)
	return offsets.finish(c)
}

// readOffsets adds the extents of a block of that size.
func (f *File) readOffsets(c *cursor.Cursor, records *block, size uint64) {
	first := len(f.records)
	n := c.Count(c.Uvarint(), leastOffsetSize, "offsets")
	f.records = slices.Grow(f.records, n)
	for range n {
		key, sym := f.tables.readKey(c)
		f.records = append(f.records, extent{key: key, sym: sym, in: records, start: c.Uvarint()})
	}

	// Each ends where the next starts.
	added := f.records[first:]
	slices.SortFunc(added, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	end := size
	for i := range slices.Backward(added) {
		e := &added[i]
		if e.start >= end {
			c.Fail(fault.ErrMalformed, "offset %d is repeated, or outside the %d bytes of records", e.start, size)
		}
		e.end = end
		end = e.start
	}
	if end != 0 {
		c.Fail(fault.ErrUnsupported, "the table of offsets leaves out the first record")
	}
}
