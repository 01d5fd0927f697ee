package instrraw

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
)

const (
	magic64 = 0xff6c70726f667281
	magic32 = 0xff6c70726f665281

	oldestVersion = 4
	newestVersion = 11

	maxHeaderSize = 152

	versionRelative = 8 // pointers became relative to their records
	versionBitmaps  = 9
	versionVTables  = 10
	versionUniform  = 11
)

// A format is how one kind of runtime spells its fields.
type format struct {
	instrwire.Order
	version     int
	pointerSize int
}

func (f format) pointer(b []byte) uint64 {
	if f.pointerSize == 4 {
		return uint64(f.Uint32(b))
	}
	return f.Uint64(b)
}

func (f format) putPointer(b []byte, address uint64) {
	binary.LittleEndian.PutUint32(b, uint32(address))
	if f.pointerSize == 8 {
		binary.LittleEndian.PutUint64(b, address)
	}
	if f.Big {
		slices.Reverse(b[:f.pointerSize])
	}
}

// wrap cuts the result of pointer arithmetic to the size of a pointer.
func (f format) wrap(address uint64) uint64 { return address & (1<<(8*f.pointerSize) - 1) }

// indexedVersion returns the indexed version of the compilers that write this
// raw version, and whether it could as well be the next.
func (f format) indexedVersion() (version int, guessed bool) {
	switch f.version {
	case oldestVersion:
		return instr.VersionSecondHashes, false
	case versionBitmaps:
		return instr.VersionBitmaps, false
	case versionVTables:
		return instr.VersionVTables, true
	case versionUniform:
		return instr.VersionUniformity, false
	}
	return instr.VersionLogicalCounters, false
}

// recordFields are the offsets in a data record, which starts with two hashes.
// A field that the version lacks is at 0.
type recordFields struct {
	counterPointer, uniformPointer, bitmapPointer int
	address                                       int // and then the values pointer
	counterCount, siteCounts, bitmapSize          int
	kinds                                         instr.Kind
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

func (f format) vtableSize() int { return 8 + 2*f.pointerSize }

// A header has the fields that stay the same from one run of a binary to the next.
type header struct {
	format
	flags instr.Flags

	records, counters, bitmapBytes, uniformCounters, vtables uint64
	binaryIDsSize, namesSize, vtableNamesSize                uint64
	beforeCounters, afterCounters, afterBitmap, afterUniform uint64 // padding
	countersDelta, bitmapDelta, uniformDelta                 uint64
}

func (h *header) counterSize() int {
	if h.flags&instr.ByteCoverage != 0 {
		return 1
	}
	return 8
}

// A section is some bytes of a file, and where they start.
type section struct {
	data   []byte
	offset int64
}

func (s section) cursor(f format) *cursor.Cursor {
	c := cursor.New(s.data, s.offset)
	c.BigEndian = f.Big
	return c
}

// sections are the parts of a profile whose sizes the header gives.
type sections struct {
	binaryIDs, records, counters, bitmap, uniform, names, vtables, vtableNames section
}

// formatOf returns the byte order and pointer size that a magic number stands for.
func formatOf(data []byte) (format, bool) {
	if len(data) < 8 {
		return format{}, false
	}
	var f format
	magic := binary.LittleEndian.Uint64(data)
	if f.Big = data[0] == 0xff; f.Big {
		magic = bits.ReverseBytes64(magic)
	}
	if f.pointerSize = 8; magic == magic32 {
		f.pointerSize = 4
	}
	return f, magic == magic64 || magic == magic32
}

// readHeader consumes a header.
func readHeader(c *cursor.Cursor) (h header, err error) {
	start := c.Offset()
	var known bool
	if h.format, known = formatOf(c.Bytes(8)); !known && c.Err() == nil {
		return h, fault.AtOffset(start, fault.ErrMalformed, "no raw profile starts here")
	}
	c.BigEndian = h.Big
	word := c.Uint64()
	if c.Err() != nil {
		return h, c.Err()
	}
	if h.version, h.flags, err = instrwire.SplitVersion(word, start+8, "raw", oldestVersion, newestVersion); err != nil {
		return h, err
	}

	since := func(version int) uint64 {
		if h.version < version {
			return 0
		}
		return c.Uint64()
	}
	h.binaryIDsSize, h.records = since(7), c.Uint64()
	h.beforeCounters = since(5)
	h.counters = c.Uint64()
	h.afterCounters = since(5)
	h.bitmapBytes = since(versionBitmaps)
	h.afterBitmap = since(versionBitmaps)
	h.uniformCounters = since(versionUniform)
	h.afterUniform = since(versionUniform)
	h.uniformDelta, h.namesSize = since(versionUniform), c.Uint64()
	h.countersDelta, h.bitmapDelta = c.Uint64(), since(versionBitmaps)
	c.Uint64() // the address of the names
	h.vtables, h.vtableNamesSize = since(versionVTables), since(versionVTables)
	c.Uint64() // the last value kind, which the version implies
	if h.version == 6 {
		h.binaryIDsSize = c.Uint64()
	}
	// The delta of an empty section is an address, and differs in each run.
	if h.bitmapBytes == 0 {
		h.bitmapDelta = 0
	}
	if h.uniformCounters == 0 {
		h.uniformDelta = 0
	}
	return h, c.Err()
}

// readSections consumes a profile up to its value data.
func readSections(c *cursor.Cursor) (h header, s sections, err error) {
	start := c.Offset()
	if h, err = readHeader(c); err != nil {
		return h, s, err
	}
	take := func(count uint64, size int, items string, padding uint64) section {
		offset := c.Offset()
		data := c.Bytes(uint64(c.Count(count, size, items) * size))
		c.Bytes(padding)
		return section{data, offset}
	}
	s.binaryIDs = take(h.binaryIDsSize, 1, "bytes of binary IDs", 0)
	s.records = take(h.records, h.recordFields().size, "data records", h.beforeCounters)
	s.counters = take(h.counters, h.counterSize(), "counters", h.afterCounters)
	s.bitmap = take(h.bitmapBytes, 1, "bitmap bytes", h.afterBitmap)
	s.uniform = take(h.uniformCounters, 8, "uniform counters", h.afterUniform)
	s.names = take(h.namesSize, 1, "bytes of names", instrwire.Padding(h.namesSize))
	s.vtables = take(h.vtables, h.vtableSize(), "vtable records", 0)
	s.vtableNames = take(h.vtableNamesSize, 1, "bytes of vtable names", instrwire.Padding(h.vtableNamesSize))
	if c.Err() == nil && h.records == 0 && h.counters > 0 {
		where := "a section of the executable (llvm-profdata merge --binary-file)"
		if h.flags&instrwire.FlagCorrelated != 0 {
			where = "the executable's debug information (llvm-profdata merge --debug-info)"
		}
		return h, s, fault.AtOffset(start, fault.ErrNeedsExecutable, "the file has only counters; their records are in %s", where)
	}
	return h, s, c.Err()
}
