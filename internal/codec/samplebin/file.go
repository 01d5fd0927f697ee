package samplebin

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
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
	tables decoder // its names map each index to itself
	names  nameTable

	records  []extent // sorted by leaf, then by key
	metadata []extent // sorted by key
}

// A block is the payload of a section.
type block struct {
	section
	plain []byte // nil if it stays in the file
}

// An extent is where a block holds the record, or the metadata, of one key.
type extent struct {
	key, leaf  uint32
	in         *block
	start, end uint64
}

// Open reads all but the records and the symbol list.
func Open(parts *source.Parts) (*File, error) {
	sections, err := readHeader(parts)
	if err != nil {
		return nil, err
	}
	f := &File{parts: parts, tables: decoder{limits: parts.Limits, draft: new(samples.Draft)}}
	inflater := source.New(nil, parts.Limits)
	for _, kind := range [...]sectionType{summarySection, namesSection, contextsSection, metadataSection} {
		if i := slices.IndexFunc(sections, func(s section) bool { return s.kind == kind }); i >= 0 {
			if err := f.readTable(sections[i], inflater); err != nil {
				return nil, err
			}
		}
	}
	if err := f.indexRecords(sections, inflater); err != nil {
		return nil, err
	}
	f.Flags = f.tables.draft.Flags
	return f, nil
}

func readHeader(parts *source.Parts) ([]section, error) {
	const longestPreamble = 2*binary.MaxVarintLen64 + 8
	head, err := parts.Read(0, min(longestPreamble, parts.Size))
	if err != nil {
		return nil, err
	}
	c := cursor.New(head, 0)
	readPreamble(c)
	// A count too large for the file is refused without reading the table.
	if n := c.Uint64(); n <= parts.Size/sectionEntrySize {
		if head, err = parts.Read(0, min(longestPreamble+n*sectionEntrySize, parts.Size)); err != nil {
			return nil, err
		}
	}
	return readSectionTable(cursor.New(head, 0), parts.Size, nil)
}

// fetch returns a cursor over the whole payload of a section.
func (f *File) fetch(s section, inflater *source.Source) (*cursor.Cursor, error) {
	stored, err := f.parts.Read(s.offset, s.size)
	if err != nil {
		return nil, err
	}
	return s.open(stored, inflater)
}

func (f *File) readTable(s section, inflater *source.Source) error {
	c, err := f.fetch(s, inflater)
	if err != nil {
		return err
	}
	f.tables.takeFlags(s)
	switch s.kind {
	case summarySection:
		f.Summary = readSummary(c)
	case namesSection:
		f.names.read(c, &f.tables, s.flags)
	case contextsSection:
		f.tables.readContexts(c)
	case metadataSection:
		f.indexMetadata(c, s)
	}
	return s.finish(c)
}

func readSummary(c *cursor.Cursor) summary.Summary {
	s := summary.Summary{
		TotalCount: c.Uvarint(), MaxCount: c.Uvarint(), MaxFunctionCount: c.Uvarint(),
		NumCounts: c.Uvarint(), NumFunctions: c.Uvarint(),
	}
	for range c.Count(c.Uvarint(), 3, "summary cutoffs") {
		share := uint32(min(c.Uvarint(), math.MaxUint32))
		s.Cutoffs = append(s.Cutoffs, summary.Cutoff{Millionths: share, MinCount: c.Uvarint(), NumCounts: c.Uvarint()})
	}
	return s
}

func (f *File) hasContexts() bool { return f.tables.draft.Flags&samples.ContextSensitive != 0 }

// readKey returns an index of the context table, or else of the name table, and
// that of the function's own name.
func (f *File) readKey(c *cursor.Cursor) (key, leaf uint32) {
	if !f.hasContexts() {
		leaf = f.tables.readSymbol(c)
		return leaf, leaf
	}
	i, ok := readIndex(c, len(f.tables.contexts), "contexts")
	if !ok {
		return 0, 0
	}
	frames := f.tables.contexts[i].frames
	return uint32(i), frames[len(frames)-1].Sym
}

// indexMetadata finds where each entry is, since the section has no table of offsets.
func (f *File) indexMetadata(c *cursor.Cursor, s section) {
	in := &block{s, c.Rest()}
	for c.Len() > 0 {
		key, leaf := f.readKey(c)
		start := c.Pos()
		f.skipMetadata(c, s.flags, 0)
		f.metadata = append(f.metadata, extent{key, leaf, in, uint64(start), uint64(c.Pos())})
	}
	slices.SortStableFunc(f.metadata, func(a, b extent) int { return cmp.Compare(a.key, b.key) })
}

func (f *File) skipMetadata(c *cursor.Cursor, flags uint64, depth int) {
	new(metadataNode).read(c, flags)
	if f.hasContexts() {
		return
	}
	for n := c.Uvarint(); n > 0 && f.tables.checkDepth(c, depth+1); n-- {
		readLocation(c)
		f.tables.readSymbol(c)
		f.skipMetadata(c, flags, depth+1)
	}
}

// indexRecords reads the offset tables. Each is listed just before its records.
func (f *File) indexRecords(sections []section, inflater *source.Source) error {
	sections = slices.DeleteFunc(sections, func(s section) bool { return s.kind != offsetsSection && s.kind != recordsSection })
	for len(sections) > 0 {
		offsets, records := sections[0], new(block)
		if offsets.kind != offsetsSection {
			return fault.AtOffset(int64(offsets.offset), fault.ErrUnsupported, "the records have no table of offsets to look up functions in")
		}
		// An empty section of records is not among the sections.
		if sections = sections[1:]; len(sections) > 0 && sections[0].kind == recordsSection {
			records.section, sections = sections[0], sections[1:]
		}
		size := records.size
		if records.flags&compressed != 0 {
			c, err := f.fetch(records.section, inflater)
			if err != nil {
				return err
			}
			records.plain, size = c.Rest(), uint64(c.Len())
		}
		c, err := f.fetch(offsets, inflater)
		if err != nil {
			return err
		}
		f.readOffsets(c, records, size)
		if err := offsets.finish(c); err != nil {
			return err
		}
	}
	slices.SortFunc(f.records, func(a, b extent) int {
		if a.leaf != b.leaf {
			return cmp.Compare(a.leaf, b.leaf)
		}
		return cmp.Compare(a.key, b.key)
	})
	return nil
}

// readOffsets adds the extents of one block. Each ends where the next starts.
func (f *File) readOffsets(c *cursor.Cursor, records *block, size uint64) {
	first, n := len(f.records), c.Count(c.Uvarint(), 2, "offsets")
	f.records = slices.Grow(f.records, n)
	for range n {
		key, leaf := f.readKey(c)
		f.records = append(f.records, extent{key: key, leaf: leaf, in: records, start: c.Uvarint()})
	}
	added := f.records[first:]
	slices.SortFunc(added, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	end := size
	for i := range slices.Backward(added) {
		if added[i].start >= end {
			c.Fail(fault.ErrMalformed, "offset %d is repeated, or outside the %d bytes of records", added[i].start, size)
		}
		added[i].end, end = end, added[i].start
	}
	if end != 0 {
		c.Fail(fault.ErrUnsupported, "the table of offsets leaves out the first record")
	}
}
