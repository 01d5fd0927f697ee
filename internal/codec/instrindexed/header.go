// Package instrindexed reads indexed instrumentation profiles (.profdata) of
// versions 1 to 14, whole or one function at a time, and writes 7 to 14.
//
// A file is a header, the summaries, the buckets of a hash table of names, the
// table of their offsets, and then a section each for binary IDs, vtable names
// and traces. All numbers are little-endian.
package instrindexed

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
)

const (
	magic = 0x8169666f72706cff

	versionRecordLists = 2
	versionValues      = 3
	versionSummary     = 4
	versionMemProf     = 8

	maxHeaderSize  = 72
	itemHeaderSize = 24
)

type header struct {
	version int
	flags   instr.Flags
	// Offsets in the file; 0 for a section that is absent.
	table, binaryIDs, traces, vtables uint64
}

func readHeader(c *cursor.Cursor) (h header, err error) {
	if c.Uint64() != magic {
		c.Fail(fault.ErrMalformed, "not an indexed profile")
	}
	word := c.Uint64()
	if c.Err() != nil {
		return h, c.Err()
	}
	if h.version, h.flags, err = instrwire.SplitVersion(word, 8, "indexed", 1, instr.NewestVersion); err != nil {
		return h, err
	}
	c.Uint64() // once the largest count
	if hash := c.Uint64(); hash != 0 {
		c.Fail(fault.ErrUnsupported, "names are hashed by method %d, not by MD5", hash)
	}
	h.table = c.Uint64()
	var memProf uint64
	for _, field := range h.optionalFields(&memProf) {
		*field = c.Uint64()
	}
	if h.flags&instr.Temporal == 0 {
		h.traces = 0
	}
	return h, c.Err()
}

// optionalFields returns the offsets at the end of the header that the version has.
func (h *header) optionalFields(memProf *uint64) []*uint64 {
	fields := []*uint64{memProf, &h.binaryIDs, &h.traces, &h.vtables}
	for i, since := range [...]int{versionMemProf, instr.VersionBinaryIDs, instr.VersionTraces, instr.VersionVTables} {
		if h.version < since {
			return fields[:i]
		}
	}
	return fields
}

// summaries returns how many summaries follow the header.
func (h *header) summaries() int {
	switch {
	case h.version < versionSummary:
		return 0
	case h.flags&instr.Context != 0:
		return 2
	}
	return 1
}

// readTableSize consumes the start of the bucket table, given the bytes left after it.
func readTableSize(c *cursor.Cursor, room uint64) (buckets, names uint64) {
	buckets, names = c.Uint64(), c.Uint64()
	switch {
	case buckets == 0 || buckets&(buckets-1) != 0:
		c.Fail(fault.ErrMalformed, "the number of buckets, %d, is no power of two", buckets)
	case buckets > room/8:
		c.Fail(fault.ErrTruncated, "%d buckets cannot fit in the %d bytes left", buckets, room)
	}
	return buckets, names
}

// readItemHeader decodes the start of an item that lies at offset, and must end by end.
func readItemHeader(b []byte, offset, end uint64, maxName int) (guid funcref.GUID, nameSize, dataSize uint64, err error) {
	words := (*[itemHeaderSize]byte)(b)
	guid = funcref.GUID(binary.LittleEndian.Uint64(words[:]))
	nameSize, dataSize = binary.LittleEndian.Uint64(words[8:]), binary.LittleEndian.Uint64(words[16:])
	if room := end - offset - itemHeaderSize; nameSize > room || dataSize > room-nameSize {
		err = fault.AtOffset(int64(offset), fault.ErrMalformed, "a name and its records cannot fit in the %d bytes left", room)
	} else if nameSize > uint64(maxName) {
		err = instrwire.LongName(int64(offset), maxName)
	}
	return guid, nameSize, dataSize, err
}

// readSized consumes a length and that many bytes, which it returns as a cursor.
func readSized(c *cursor.Cursor) *cursor.Cursor { return c.Sub(c.Uint64()) }

func readVTables(c *cursor.Cursor, src *source.Source) ([]funcref.Ref, error) {
	size := c.Uint64()
	names := c.Sub(size)
	if c.Bytes(instrwire.Padding(size)); c.Err() != nil {
		return nil, c.Err()
	}
	return instrwire.ReadNames(names, src, 1)
}

func readTraces(c *cursor.Cursor) (traces []instr.Trace, stream uint64, err error) {
	count, stream := c.Uint64(), c.Uint64()
	traces = make([]instr.Trace, c.Count(count, 16, "traces"))
	for i := range traces {
		traces[i].Weight = c.Uint64()
		traces[i].Functions = make([]funcref.GUID, c.Count(c.Uint64(), 8, "functions of a trace"))
		for j := range traces[i].Functions {
			traces[i].Functions[j] = funcref.GUID(c.Uint64())
		}
	}
	return traces, stream, c.Err()
}
