package instrindexed

import (
	"encoding/binary"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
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

// list consumes a count and that many items, padded. It reports whether they fit.
func (r *encodedRecord) list(s *span, width int) bool {
	room := len(r.item) - r.end - 8
	if room < 0 {
		return false
	}
	count := binary.LittleEndian.Uint64(r.item[r.end:])
	if count > uint64(room) || count*uint64(width) > uint64(room&^7) {
		return false
	}
	*s = span{r.end + 8, int(count) * width}
	r.end = s.start + s.size + instrwire.Padding(s.size)
	return true
}

// next moves to the item's next record.
func (r *encodedRecord) next(version int) (err error) {
	start := r.end
	fits := len(r.item)-start >= 8
	if fits {
		r.hash, r.end = binary.LittleEndian.Uint64(r.item[start:]), start+8
	}
	if version < versionRecordLists {
		r.counters = span{r.end, (len(r.item) - r.end) &^ 7}
		r.end += r.counters.size
	} else {
		fits = fits && r.list(&r.counters, 8) &&
			(version < instr.VersionBitmaps || r.list(&r.bitmap, bitmapWidth(version))) &&
			(version < instr.VersionUniformity || r.list(&r.uniformity, 1))
	}
	var problem string
	switch {
	case !fits:
		problem = "overruns the size of its data"
	case r.counters.size == 0:
		problem = "has no counters"
	case r.uniformity.size != 0 && r.uniformity.size != (r.counters.size/8+7)/8:
		problem = "does not have one bit of uniformity for each counter"
	case version >= versionValues:
		r.end, err = r.values.Read(r.item, r.end, r.offset, instrwire.Order{})
	}
	if problem != "" {
		return fault.AtOffset(r.offset+int64(start), fault.ErrMalformed, "a record of %s %s", fault.Quote(r.name), problem)
	}
	return err
}

// A decoder turns records into one entry, whose memory it reuses.
type decoder struct {
	version int
	entry   instr.Entry
	extra   instr.Extra
	values  []instr.Value
}

func (d *decoder) decode(r *encodedRecord) *instr.Entry {
	e := &d.entry
	e.Name, e.GUID, e.Hash = r.name, r.guid, r.hash
	e.Counters = slices.Grow(e.Counters[:0], r.counters.size/8)[:r.counters.size/8]
	counters := r.bytes(r.counters)
	for i := range e.Counters {
		e.Counters[i] = binary.LittleEndian.Uint64(counters[8*i:])
	}
	e.DecodeMark()
	if e.Extra = nil; r.bitmap.size == 0 && r.uniformity.size == 0 && r.values == (instrwire.Block{}) {
		return e
	}

	e.Extra = &d.extra
	d.extra.Bitmap, d.extra.Uniformity = d.extra.Bitmap[:0], r.bytes(r.uniformity)
	for item := range slices.Chunk(r.bytes(r.bitmap), bitmapWidth(d.version)) {
		d.extra.Bitmap = append(d.extra.Bitmap, item[0])
	}
	d.values = d.values[:0]
	for kind, group := range r.values {
		sites, data := d.extra.Sites[kind][:0], group.Values(r.item)
		for _, length := range group.Lengths(r.item) {
			for range length {
				d.values, data = append(d.values, instrwire.Order{}.Value(data)), data[instrwire.ValueSize:]
			}
			sites = append(sites, d.values[len(d.values)-int(length):])
		}
		d.extra.Sites[kind] = sites
	}
	return e
}

// each gives each record of r.item to yield, which may stop it.
func (r *encodedRecord) each(version int, yield func(*encodedRecord) bool) (more bool, err error) {
	for r.end = 0; ; {
		if err := r.next(version); err != nil {
			return false, err
		}
		if more = yield(r); !more || r.end == len(r.item) {
			return more, nil
		}
	}
}
