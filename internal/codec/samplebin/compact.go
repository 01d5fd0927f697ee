package samplebin

import (
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
)

// ReadCompact adds the functions of a compact-binary profile to the draft. That
// is plain binary with GUIDs for names, and a table of offsets after the records.
func ReadCompact(src *source.Source, draft *samples.Draft) (err error) {
	if draft.Input, err = src.ReadAll(draft.Input); err != nil {
		return err
	}
	d := decoder{limits: src.Limits, draft: draft}
	c := cursor.New(draft.Input, 0)
	readPreamble(c)
	skipSummary(c)
	d.readNames(c, namesGUIDs)
	table, start := c.Uint64(), uint64(c.Pos())
	if table < start {
		c.Fail(fault.ErrMalformed, "the offset table, at %d, is before the records", table)
	}
	records := c.Sub(table - start)
	if d.readFunctions(records); records.Err() != nil {
		return records.Err()
	}

	// The table adds nothing, but shows whether the file is whole.
	for range c.Count(c.Uvarint(), 2, "offsets") {
		d.readSymbol(c)
		if offset := c.Uvarint(); offset < start || offset >= table {
			c.Fail(fault.ErrMalformed, "offset %d is outside the records", offset)
		}
	}
	if c.Len() > 0 {
		c.Fail(fault.ErrMalformed, "%d bytes are left over after the offset table", c.Len())
	}
	return c.Err()
}
