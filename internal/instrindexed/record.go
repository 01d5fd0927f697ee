package instrindexed

import (
	"encoding/binary"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/instr"
	"github.com/pgokit/pgokit/internal/instrwire"
)

// An encodedRecord is the parts of a record, checked but not decoded.
type encodedRecord struct {
	name               []byte
	guid               funcref.GUID // as the file has it
	hash               uint64
	counters           []byte
	bitmap, uniformity []byte
	values             instrwire.Block
}

// bitmapWidth returns how many bytes the version spends on each byte of a bitmap.
func bitmapWidth(version int) int {
	if version < instr.VersionUniformity {
		return 8
	}
	return 1
}

// read consumes a record from the data of an item. On failure, c has the error.
func (r *encodedRecord) read(c *cursor.Cursor, version int) {
	list := func(width int, items string) []byte {
		size := uint64(c.Count(c.Uint64(), width, items) * width)
		data := c.Bytes(size)
		c.Bytes(instrwire.Padding(size))
		return data
	}
	r.hash = c.Uint64()
	if version < versionRecordLists {
		r.counters = c.Bytes(uint64(c.Len() &^ 7))
	} else {
		r.counters = list(8, "counters")
	}
	if len(r.counters) == 0 {
		c.Fail(fault.ErrMalformed, "a record of %s has no counters", fault.Quote(r.name))
	}
	if version >= instr.VersionBitmaps {
		r.bitmap = list(bitmapWidth(version), "bitmap bytes")
	}
	if version >= instr.VersionUniformity {
		counters := len(r.counters) / 8
		if r.uniformity = list(1, "uniformity bytes"); len(r.uniformity) != 0 && len(r.uniformity) != (counters+7)/8 {
			c.Fail(fault.ErrMalformed, "%s has %d counters, but %d bytes of uniformity", fault.Quote(r.name), counters, len(r.uniformity))
		}
	}
	if version >= versionValues {
		r.values.Read(c)
	}
}

// A decoder turns records into one entry, whose memory it reuses.
type decoder struct {
	version int
	entry   instr.Entry
	extra   instr.Extra
	values  [instr.NumKinds][]instr.Value
}

func (d *decoder) decode(r *encodedRecord) *instr.Entry {
	e := &d.entry
	e.Name, e.GUID, e.Hash, e.Extra = r.name, r.guid, r.hash, &d.extra
	e.Counters = slices.Grow(e.Counters[:0], len(r.counters)/8)[:len(r.counters)/8]
	for i := range e.Counters {
		e.Counters[i] = binary.LittleEndian.Uint64(r.counters[8*i:])
	}
	e.DecodeMark()

	d.extra.Bitmap, d.extra.Uniformity = d.extra.Bitmap[:0], r.uniformity
	for at, width := 0, bitmapWidth(d.version); at < len(r.bitmap); at += width {
		d.extra.Bitmap = append(d.extra.Bitmap, r.bitmap[at])
	}
	for kind := range r.values {
		group := &r.values[kind]
		if len(group.Lengths) == 0 && len(d.extra.Sites[kind]) == 0 {
			continue
		}
		d.values[kind] = d.values[kind][:0]
		for i := range group.Len() {
			d.values[kind] = append(d.values[kind], group.Value(i, instrwire.Order{}))
		}
		sites, values := d.extra.Sites[kind][:0], d.values[kind]
		for _, length := range group.Lengths {
			sites, values = append(sites, values[:length]), values[length:]
		}
		d.extra.Sites[kind] = sites
	}
	return e
}

// readItem consumes the data of an item, and gives each record to yield, which
// may stop it. r.name must be set.
func (r *encodedRecord) readItem(c *cursor.Cursor, version int, yield func(*encodedRecord) bool) (more bool, err error) {
	for {
		if r.read(c, version); c.Err() != nil {
			return false, c.Err()
		}
		if more = yield(r); !more || c.Len() == 0 {
			return more, nil
		}
	}
}
