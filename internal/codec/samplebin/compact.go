package samplebin

import (
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
)

// ReadCompact adds the functions of a compact-binary profile to the draft. That
// is plain binary with GUIDs for names, and a table of offsets after the records.
func ReadCompact(in *samplewire.Input, draft *samples.Draft) error {
	file, err := in.Bytes()
	if err != nil {
		return err
	}
	c := cursor.New(file, 0)
	t, records := readCompactHead(c, in.Source, draft)
	start := uint64(records.Offset())
	end := start + uint64(records.Len())
	newDecoder(t, draft).readFunctions(records)
	if records.Err() != nil {
		return records.Err()
	}

	// The table adds nothing, but shows whether the file is whole.
	for n := c.Count(c.Uvarint(), leastOffsetSize, "offsets"); n > 0 && t.more(c); n-- {
		t.readSymbol(c)
		if offset := c.Uvarint(); offset < start || offset >= end {
			c.Fail(fault.ErrMalformed, "offset %d is outside the records", offset)
		}
	}
	if c.Len() > 0 {
		c.Fail(fault.ErrMalformed, "%d bytes are left over after the offset table", c.Len())
	}
	return c.Err()
}

// readCompactHead leaves c at the table of offsets, and returns a cursor over the records.
func readCompactHead(c *cursor.Cursor, src *source.Source, draft *samples.Draft) (*tables, *cursor.Cursor) {
	t := readHead(c, src, namesGUIDs, draft)
	end := c.Uint64() // of the records
	start := uint64(c.Pos())
	if end < start {
		c.Fail(fault.ErrMalformed, "the offset table, at %d, is before the records", end)
	}
	return t, c.Sub(end - start)
}
