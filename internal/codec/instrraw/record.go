package instrraw

import (
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
)

// timestampSize is the bytes that come before a function's counters in a temporal profile.
const timestampSize = 8

// recordFields are the offsets in a data record, which starts with the GUID and
// the hash. A field that the version lacks is at 0.
type recordFields struct {
	counterPointer, uniformPointer, bitmapPointer int
	address                                       int // and then the values pointer
	counterCount, siteCounts, bitmapSize          int
	kinds                                         instr.Kind // how many have a site count
	size                                          int
}

func (f format) recordFields() recordFields {
	r := recordFields{size: 16, kinds: instr.VTable}
	next := func(size int) int {
		r.size += size
		return r.size - size
	}
	r.counterPointer = next(f.pointerSize)
	if f.version >= versionUniform {
		r.uniformPointer = next(f.pointerSize)
	}
	if f.version >= versionBitmaps {
		r.bitmapPointer = next(f.pointerSize)
	}
	r.address = next(2 * f.pointerSize)
	r.counterCount = next(4)
	r.siteCounts = next(4)
	if f.version >= versionVTables {
		r.kinds = instr.NumKinds
		next(4) // the third site count, and the size of a GPU's wave
	}
	if f.version >= versionBitmaps {
		r.bitmapSize = next(4)
	}
	next(instrwire.Padding(r.size))
	return r
}

func (f format) siteCounts(record []byte, fields *recordFields) siteCounts {
	var counts siteCounts
	for kind := range fields.kinds {
		counts[kind] = f.Uint16(record[fields.siteCounts+2*int(kind):])
	}
	return counts
}

// A recordReader decodes data records, and notes in a layout where their data is.
type recordReader struct {
	layout   *layout
	sections *sections
	fields   recordFields
	starts   []int // where each record's counters are in their section

	index  int
	record []byte
}

func (r *recordReader) offset() int64 {
	return r.sections.records.offset + int64(r.index*r.fields.size)
}

func (r *recordReader) malformed(problem string) error {
	return fault.AtOffset(r.offset(), fault.ErrMalformed, "data record %d: %s", r.index, problem)
}

func (r *recordReader) read(index int) error {
	r.index = index
	r.record = r.layout.records[index*r.fields.size:][:r.fields.size]
	f := &r.layout.functions[index]
	f.hash = r.layout.header.Uint64(r.record[8:])
	if err := r.readCounters(f); err != nil {
		return err
	}
	if err := r.readBitmap(f); err != nil {
		return err
	}
	r.readSiteCounts(f)
	return nil
}

// locate follows a pointer field to size bytes, and reports whether they lie inside the section.
func (r *recordReader) locate(field int, delta, size uint64, in section) (start int, ok bool) {
	h := &r.layout.header
	offset := h.pointer(r.record[field:]) - delta
	if h.version >= versionRelative {
		offset += uint64(r.index * r.fields.size)
	}
	offset = h.wrap(offset)
	room := uint64(len(in.data))
	return int(offset), offset <= room && size <= room-offset
}

func (r *recordReader) readCounters(f *function) error {
	l := r.layout
	h := &l.header
	count := uint64(h.Uint32(r.record[r.fields.counterCount:]))
	width := h.counterSize()
	start, ok := r.locate(r.fields.counterPointer, h.countersDelta, count*uint64(width), r.sections.counters)
	if !ok {
		return r.malformed("its counters lie outside their section")
	}
	r.starts[r.index] = start
	if !l.addCounters(f, start, int(count)) {
		return r.malformed("it has no counters")
	}

	f.uniform = h.uniformCounters > 0 && h.pointer(r.record[r.fields.uniformPointer:]) != 0
	if !f.uniform {
		return nil
	}
	start, ok = r.locate(r.fields.uniformPointer, h.uniformDelta, count*8, r.sections.uniform)
	if !ok {
		return r.malformed("its uniform counters lie outside their section")
	}
	l.uniform.add(start+h.timestampCounters()*8, f.counters, 8)
	return nil
}

func (r *recordReader) readBitmap(f *function) error {
	h := &r.layout.header
	if h.version < versionBitmaps {
		return nil
	}
	size := h.Uint32(r.record[r.fields.bitmapSize:])
	if size == 0 {
		return nil // and the pointer means nothing
	}
	start, ok := r.locate(r.fields.bitmapPointer, h.bitmapDelta, uint64(size), r.sections.bitmap)
	if !ok {
		return r.malformed("its bitmap lies outside its section")
	}
	f.bitmap = int(size)
	r.layout.bitmap.add(start, f.bitmap, 1)
	return nil
}

func (r *recordReader) readSiteCounts(f *function) {
	l := r.layout
	f.sites = l.header.siteCounts(r.record, &r.fields)
	for kind, count := range f.sites {
		for range count {
			l.siteKinds = append(l.siteKinds, instr.Kind(kind))
		}
	}
	if f.sites.total() > 0 {
		l.valued = append(l.valued, valuedFunction{index: r.index, sites: f.sites})
	}
}

// markDroppedCopies finds the records that repeat an earlier one's name and counters.
// Each object file with a weak function has a record for it, and the linker points
// them all at the counters of the first. LLVM adds them up, and so multiplies the counts.
func (r *recordReader) markDroppedCopies() {
	if isRising(r.starts) {
		return
	}
	type claim struct {
		guid  uint64
		start int
	}
	l := r.layout
	claimed := make(map[claim]bool, len(r.starts))
	for i, start := range r.starts {
		c := claim{guid: l.header.Uint64(l.records[i*r.fields.size:]), start: start}
		l.functions[i].dropped = claimed[c]
		claimed[c] = true
	}
}

func isRising(offsets []int) bool {
	for i := 1; i < len(offsets); i++ {
		if offsets[i] <= offsets[i-1] {
			return false
		}
	}
	return true
}
