package samplebin

import (
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
)

// CheckExtOffsets returns an error unless the tables of offsets in an ext-binary
// file lead a compiler to every record. Reading a whole file does not rely on them.
func CheckExtOffsets(parts *source.Parts) error {
	f, err := Open(parts, nil)
	if err != nil {
		return err
	}
	// Open has seen that the extents cover the records, so each must hold just its own.
	d := newDecoder(&f.tables, samples.NewDraft())
	for i, e := range f.records {
		if i > 0 && f.records[i-1].key == e.key {
			return twoRecords(int64(e.in.offset))
		}
		if err := f.readExtent(d, e); err != nil {
			return err
		}
		d.function.Discard()
	}
	return nil
}

func twoRecords(offset int64) error {
	return fault.AtOffset(offset, fault.ErrMalformed, "a function has two records, of which a lookup finds only one")
}

// CheckCompactOffsets is like [CheckExtOffsets] for a compact-binary file.
func CheckCompactOffsets(src *source.Source) error {
	file, err := src.ReadAll(nil)
	if err != nil {
		return err
	}
	c := cursor.New(file, 0)
	draft := samples.NewDraft()
	t, records := readCompactHead(c, src, draft)

	d := newDecoder(t, draft)
	unlisted := map[uint32]int64{} // the offset of each function's record
	for records.Len() > 0 {
		offset := records.Offset()
		key := d.readFunction(records)
		d.function.Discard()
		if _, repeated := unlisted[key]; repeated && records.Err() == nil {
			return twoRecords(offset)
		}
		unlisted[key] = offset
	}
	if records.Err() != nil {
		return records.Err()
	}
	for n := c.Count(c.Uvarint(), leastOffsetSize, "offsets"); n > 0 && t.more(c); n-- {
		key := t.readSymbol(c)
		if offset, found := unlisted[key]; !found || c.Uvarint() != uint64(offset) {
			c.Fail(fault.ErrMalformed, "the table of offsets does not point to the function's record")
		}
		delete(unlisted, key)
	}
	if len(unlisted) > 0 {
		c.Fail(fault.ErrMalformed, "the table of offsets leaves out %d records", len(unlisted))
	}
	return c.Err()
}
