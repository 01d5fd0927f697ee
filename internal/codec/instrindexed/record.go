package instrindexed

import (
	"encoding/binary"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
)

// An encodedRecord is the parts of a record, checked but not decoded.
type encodedRecord struct {
	name []byte
	guid funcref.GUID // as the file has it

	item   []byte // the data of all the name's records
	offset int64  // of the item, in the file
	end    int    // of this record, in the item

	hash                         uint64
	counters, bitmap, uniformity span
	values                       instrwire.Block
}

// A span is a part of an item.
type span struct{ start, size int }

func (r *encodedRecord) bytes(s span) []byte { return r.item[s.start : s.start+s.size] }

// bitmapWidth returns how many bytes the version spends on each byte of a bitmap.
func bitmapWidth(version int) int {
	if version < instr.VersionUniformity {
		return 8
	}
	return 1
}

// each visits the records of r.item, of which there is at least one, up to the first error.
func (r *encodedRecord) each(version int, visit func(*encodedRecord) error) error {
	r.end = 0
	for {
		if err := r.next(version); err != nil {
			return err
		}
		if err := visit(r); err != nil || r.end == len(r.item) {
			return err
		}
	}
}

// next moves to the item's next record.
func (r *encodedRecord) next(version int) (err error) {
	start := r.end
	switch {
	case !r.takeLists(version):
		return r.malformed(start, "overruns the size of its data")
	case r.counters.size == 0:
		return r.malformed(start, "has no counters")
	case r.uniformity.size != 0 && r.uniformity.size != (r.counters.size/8+7)/8:
		return r.malformed(start, "does not have one bit of uniformity for each counter")
	case version >= versionValues:
		r.end, err = r.values.Read(r.item, r.end, r.offset, instrwire.Order{})
	}
	return err
}

func (r *encodedRecord) malformed(start int, problem string) error {
	return fault.AtOffset(r.offset+int64(start), fault.ErrMalformed, "a record of %s %s", fault.Quote(r.name), problem)
}

// takeLists consumes a record up to its value data, and reports whether that fits.
func (r *encodedRecord) takeLists(version int) bool {
	if len(r.item)-r.end < 8 {
		return false
	}
	r.hash = binary.LittleEndian.Uint64(r.item[r.end:])
	r.end += 8
	if version < versionRecordLists {
		// The counters have no length: they are the whole words that are left.
		r.counters = span{start: r.end, size: (len(r.item) - r.end) / 8 * 8}
		r.end += r.counters.size
		return true
	}
	if !r.takeList(&r.counters, 8) {
		return false
	}
	if version >= instr.VersionBitmaps && !r.takeList(&r.bitmap, bitmapWidth(version)) {
		return false
	}
	return version < instr.VersionUniformity || r.takeList(&r.uniformity, 1)
}

// takeList consumes a count and that many items, padded. It reports whether they fit.
func (r *encodedRecord) takeList(s *span, width int) bool {
	room := len(r.item) - r.end - 8
	if room < 0 {
		return false
	}
	count := binary.LittleEndian.Uint64(r.item[r.end:])
	wholeWords := uint64(room) / 8 * 8
	// The first test keeps the product from overflowing.
	if count > wholeWords || count*uint64(width) > wholeWords {
		return false
	}
	*s = span{start: r.end + 8, size: int(count) * width}
	r.end = s.start + s.size + instrwire.Padding(s.size)
	return true
}

// A decoder turns records into one entry, whose memory it reuses.
type decoder struct {
	version int
	entry   instrmerge.Entry
	extra   instr.Extra
	values  instr.Site // of all the record's sites, end to end
}

func (d *decoder) decode(r *encodedRecord) *instrmerge.Entry {
	e := &d.entry
	e.NameBytes = r.name
	e.GUID = r.guid
	e.Hash = r.hash
	counters := r.bytes(r.counters)
	e.Counters = slices.Grow(e.Counters[:0], len(counters)/8)[:len(counters)/8]
	for i := range e.Counters {
		e.Counters[i] = binary.LittleEndian.Uint64(counters[8*i:])
	}
	e.DecodeMark()
	e.Extra = nil
	if r.bitmap.size > 0 || r.uniformity.size > 0 || r.values != (instrwire.Block{}) {
		d.decodeExtra(r)
		e.Extra = &d.extra
	}
	return e
}

func (d *decoder) decodeExtra(r *encodedRecord) {
	d.extra.Uniformity = r.bytes(r.uniformity)
	d.extra.Bitmap = d.extra.Bitmap[:0]
	for item := range slices.Chunk(r.bytes(r.bitmap), bitmapWidth(d.version)) {
		d.extra.Bitmap = append(d.extra.Bitmap, item[0])
	}
	d.values = d.values[:0]
	for kind, group := range r.values {
		sites := d.extra.Sites[kind][:0]
		data := group.Values(r.item)
		for _, length := range group.Lengths(r.item) {
			start := len(d.values)
			d.values, data = instrwire.Order{}.AppendValues(d.values, data, int(length))
			sites = append(sites, d.values[start:])
		}
		d.extra.Sites[kind] = sites
	}
}
