package instrindexed

import (
	"math"
	"strings"

	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
)

// encodeHead returns all that comes before the buckets.
func (e *encoder) encodeHead() []byte {
	b := e.appendTo(nil)
	for _, s := range e.summaries {
		b = appendSummary(b, s)
	}
	return b
}

// recordsSize returns the number of bytes that appendRecord appends for the records.
func (e *encoder) recordsSize(records []instr.Record) (uint64, error) {
	var size uint64
	for i := range records {
		r := &records[i]
		extra := r.Parts()
		values := instrwire.BlockSize(extra.Sites[:e.kinds])
		if values > math.MaxUint32 {
			return 0, fault.Refuse("the value sites of %v take more than 4 GiB", r.Function)
		}
		size += 8 + listSize(len(r.Counters), 8) + values
		if e.version >= instr.VersionBitmaps {
			size += listSize(len(extra.Bitmap), bitmapWidth(e.version))
		}
		if e.version >= instr.VersionUniformity {
			size += listSize(len(extra.Uniformity), 1)
		}
	}
	return size, nil
}

// listSize returns the bytes of a count and that many items, padded.
func listSize(items, width int) uint64 {
	size := uint64(items) * uint64(width)
	return 8 + size + instrwire.Padding(size)
}

func (e *encoder) appendRecord(b []byte, r *instr.Record) []byte {
	extra := r.Parts()
	b = instrwire.AppendWords(b, r.Hash, uint64(len(r.Counters)), r.EncodedFirst())
	b = instrwire.AppendWords(b, r.Counters[1:]...)
	switch {
	case e.version >= instr.VersionUniformity:
		b = appendSized(b, extra.Bitmap)
		b = appendSized(b, extra.Uniformity)
	case e.version >= instr.VersionBitmaps:
		b = instrwire.AppendWords(b, uint64(len(extra.Bitmap)))
		for _, bits := range extra.Bitmap {
			b = instrwire.AppendWords(b, uint64(bits))
		}
	}
	return instrwire.AppendBlock(b, extra.Sites[:e.kinds])
}

// appendSized appends a length and that many bytes, padded.
func appendSized[T string | []byte](b []byte, data T) []byte {
	b = instrwire.AppendWords(b, uint64(len(data)))
	return instrwire.AppendPadded(b, data)
}

// encodeSections returns the sections that follow the table at an offset, and
// puts the offset of each in the header.
func (e *encoder) encodeSections(offset uint64) ([]byte, error) {
	var b []byte
	if e.version >= instr.VersionBinaryIDs {
		var ids []byte
		for _, id := range e.p.BinaryIDs {
			ids = appendSized(ids, id)
		}
		e.binaryIDs = offset
		b = appendSized(b, ids)
	}
	if e.version >= instr.VersionVTables {
		for _, vtable := range e.p.VTables {
			name, _ := vtable.Name()
			if name == "" || strings.Contains(name, instrwire.NameSeparator) {
				return nil, fault.Refuse("the name of vtable %s is empty or holds the byte 0x01", fault.Quote(name))
			}
		}
		e.vtables = offset + uint64(len(b))
		b = appendSized(b, instrwire.AppendNames(nil, e.p.VTables))
	}
	if e.flags&instr.Temporal != 0 {
		e.traces = offset + uint64(len(b))
		b = instrwire.AppendWords(b, uint64(len(e.p.Traces)), e.p.TraceStream)
		for _, trace := range e.p.Traces {
			b = instrwire.AppendWords(b, trace.Weight, uint64(len(trace.Functions)))
			for _, guid := range trace.Functions {
				b = instrwire.AppendWords(b, uint64(guid))
			}
		}
	}
	return b, nil
}
