package instrraw

import (
	"encoding/binary"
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

	versionPadding  = 5
	versionIDsLast  = 6 // which was in no release
	versionIDs      = 7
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
	if f.pointerSize == 4 {
		binary.LittleEndian.PutUint32(b, uint32(address))
	} else {
		binary.LittleEndian.PutUint64(b, address)
	}
	if f.Big {
		slices.Reverse(b[:f.pointerSize])
	}
}

// wrap cuts the result of pointer arithmetic to the size of a pointer.
func (f format) wrap(address uint64) uint64 { return address & (1<<(8*f.pointerSize) - 1) }

// indexedVersion returns the indexed version of the first compilers that write a raw version.
func indexedVersion(raw int) int {
	switch raw {
	case oldestVersion:
		return instr.VersionSecondHashes
	case versionBitmaps:
		return instr.VersionBitmaps
	case versionVTables:
		return instr.VersionVTables
	case versionUniform:
		return instr.VersionUniformity
	}
	return instr.VersionLogicalCounters
}

// vtableSize is the bytes of a vtable record: the GUID, the address, and a size padded to a pointer's.
func (f format) vtableSize() int { return 8 + 2*f.pointerSize }

// A header has the fields that stay the same from one run of a binary to the next.
type header struct {
	format
	flags instr.Flags

	records, counters, bitmapBytes, uniformCounters, vtables uint64
	binaryIDsSize, namesSize, vtableNamesSize                uint64
	beforeCounters, afterCounters, afterBitmap, afterUniform uint64 // padding
	countersDelta, bitmapDelta, uniformDelta                 uint64

	executable *Correlation // has the records that the file lacks; nil in most
}

func (h *header) counterSize() int {
	if h.flags&instr.ByteCoverage != 0 {
		return 1
	}
	return 8
}

// timestampCounters returns how many of a function's counters its timestamp takes up.
func (h *header) timestampCounters() int {
	if h.flags&instr.Temporal == 0 {
		return 0
	}
	return timestampSize / h.counterSize()
}

// formatOf returns the byte order and pointer size that a magic number stands for.
func formatOf(data []byte) (format, bool) {
	if len(data) < 8 {
		return format{}, false
	}
	order := instrwire.Order{Big: data[0] == 0xff}
	switch order.Uint64(data) {
	case magic64:
		return format{Order: order, pointerSize: 8}, true
	case magic32:
		return format{Order: order, pointerSize: 4}, true
	}
	return format{}, false
}

// readHeader consumes a header.
func readHeader(c *cursor.Cursor) (h header, err error) {
	start := c.Offset()
	format, known := formatOf(c.Bytes(8))
	if !known && c.Err() == nil {
		return h, fault.AtOffset(start, fault.ErrMalformed, "no raw profile starts here")
	}
	h.format = format
	c.BigEndian = h.Big
	word := c.Uint64()
	if c.Err() != nil {
		return h, c.Err()
	}
	h.version, h.flags, err = instrwire.SplitVersion(word, start+8, "raw", oldestVersion, newestVersion)
	if err != nil {
		return h, err
	}

	since := func(version int) uint64 {
		if h.version < version {
			return 0
		}
		return c.Uint64()
	}
	h.binaryIDsSize = since(versionIDs)
	h.records = c.Uint64()
	h.beforeCounters = since(versionPadding)
	h.counters = c.Uint64()
	h.afterCounters = since(versionPadding)
	h.bitmapBytes = since(versionBitmaps)
	h.afterBitmap = since(versionBitmaps)
	h.uniformCounters = since(versionUniform)
	h.afterUniform = since(versionUniform)
	h.uniformDelta = since(versionUniform)
	h.namesSize = c.Uint64()
	h.countersDelta = c.Uint64()
	h.bitmapDelta = since(versionBitmaps)
	c.Uint64() // the address of the names
	h.vtables = since(versionVTables)
	h.vtableNamesSize = since(versionVTables)
	c.Uint64() // the last value kind, which the version implies
	if h.version == versionIDsLast {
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
