// Package instrindexed reads indexed instrumentation profiles (.profdata) of
// versions 1 to 14, whole or one function at a time, and writes 7 to 14.
//
// A file is a header, the summaries, the buckets of a hash table of names, the
// table of their offsets, and then a section each for binary IDs, vtable names
// and traces. All numbers are little-endian.
package instrindexed

import (
	"encoding/binary"
	"math"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/internal/source"
)

const (
	magic = 0x8169666f72706cff

	versionRecordLists = 2
	versionValues      = 3
	versionSummary     = 4
	versionMemProf     = 8

	// Where the header has some of its fields.
	versionOffset = 8
	tableOffset   = 32
	maxHeaderSize = 72

	summaryHeaderSize = 16 // the numbers of fields and of cutoffs
	cutoffSize        = 24
	tableHeaderSize   = 16 // the numbers of buckets and of names
	bucketHeaderSize  = 2  // the number of items
	itemHeaderSize    = 24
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
	h.version, h.flags, err = instrwire.SplitVersion(word, versionOffset, "indexed", 1, instr.NewestVersion)
	if err != nil {
		return h, err
	}
	c.Uint64() // once the largest count
	if hash := c.Uint64(); hash != 0 {
		c.Fail(fault.ErrUnsupported, "names are hashed by method %d, not by MD5", hash)
	}
	h.table = c.Uint64()
	if h.version >= versionMemProf {
		c.Uint64()
	}
	if h.version >= instr.VersionBinaryIDs {
		h.binaryIDs = c.Uint64()
	}
	if h.version >= instr.VersionTraces {
		h.traces = c.Uint64()
	}
	if h.version >= instr.VersionVTables {
		h.vtables = c.Uint64()
	}
	if h.flags&instr.Temporal == 0 {
		h.traces = 0
	}
	return h, c.Err()
}

// appendTo reverses readHeader.
func (h *header) appendTo(b []byte) []byte {
	const largestCount, md5, memProf = 0, 0, 0
	b = instrwire.AppendWords(b, magic, uint64(h.version)|uint64(h.flags), largestCount, md5, h.table)
	if h.version >= versionMemProf {
		b = instrwire.AppendWords(b, memProf)
	}
	if h.version >= instr.VersionBinaryIDs {
		b = instrwire.AppendWords(b, h.binaryIDs)
	}
	if h.version >= instr.VersionTraces {
		b = instrwire.AppendWords(b, h.traces)
	}
	if h.version >= instr.VersionVTables {
		b = instrwire.AppendWords(b, h.vtables)
	}
	return b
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

// summaryFields lists the fields of a summary in the order of a file.
func summaryFields(s *summary.Summary) []*uint64 {
	return []*uint64{
		&s.NumFunctions, &s.NumCounts, &s.MaxFunctionCount, &s.MaxCount, &s.MaxInternalCount, &s.TotalCount,
	}
}

// readSummary consumes a summary. Old files have other numbers of cutoffs.
func readSummary(c *cursor.Cursor) summary.Summary {
	var s summary.Summary
	fields := c.Uint64()
	cutoffs := c.Uint64()
	known := summaryFields(&s)
	for i := range c.Count(fields, 8, "summary fields") {
		value := c.Uint64()
		if i < len(known) {
			*known[i] = value
		}
	}
	for range c.Count(cutoffs, cutoffSize, "summary cutoffs") {
		s.Cutoffs = append(s.Cutoffs, summary.Cutoff{
			Millionths: uint32(min(c.Uint64(), math.MaxUint32)),
			MinCount:   c.Uint64(),
			NumCounts:  c.Uint64(),
		})
	}
	return s
}

func appendSummary(b []byte, s summary.Summary) []byte {
	fields := summaryFields(&s)
	b = instrwire.AppendWords(b, uint64(len(fields)), uint64(len(s.Cutoffs)))
	for _, field := range fields {
		b = instrwire.AppendWords(b, *field)
	}
	for _, c := range s.Cutoffs {
		b = instrwire.AppendWords(b, uint64(c.Millionths), c.MinCount, c.NumCounts)
	}
	return b
}

// readTableSize consumes the start of the bucket table, given the bytes left after it.
func readTableSize(c *cursor.Cursor, room uint64) (buckets, names uint64) {
	buckets = c.Uint64()
	names = c.Uint64()
	switch {
	case buckets == 0 || buckets&(buckets-1) != 0:
		c.Fail(fault.ErrMalformed, "the number of buckets, %d, is no power of two", buckets)
	case buckets > room/8:
		c.Fail(fault.ErrTruncated, "%d buckets cannot fit in the %d bytes left", buckets, room)
	}
	return buckets, names
}

// An itemHeader comes before a name and its records.
type itemHeader struct {
	guid               funcref.GUID
	nameSize, dataSize uint64
}

// readItemHeader decodes the start of an item that lies at offset, and must end by end.
func readItemHeader(b []byte, offset, end uint64, maxName int) (itemHeader, error) {
	words := (*[itemHeaderSize]byte)(b)
	h := itemHeader{
		guid:     funcref.GUID(binary.LittleEndian.Uint64(words[:])),
		nameSize: binary.LittleEndian.Uint64(words[8:]),
		dataSize: binary.LittleEndian.Uint64(words[16:]),
	}
	room := end - offset - itemHeaderSize
	if h.nameSize > room || h.dataSize > room-h.nameSize {
		return h, fault.AtOffset(int64(offset), fault.ErrMalformed,
			"a name and its records cannot fit in the %d bytes left", room)
	}
	if h.nameSize > uint64(maxName) {
		return h, instrwire.LongName(int64(offset), maxName)
	}
	return h, nil
}

func readVTables(c *cursor.Cursor, src *source.Source) ([]funcref.Ref, error) {
	size := c.Uint64()
	names := c.Sub(size)
	c.Bytes(instrwire.Padding(size))
	if c.Err() != nil {
		return nil, c.Err()
	}
	return instrwire.ReadVTableNames(names, src)
}

func readTraces(c *cursor.Cursor) (traces []instr.Trace, stream uint64, err error) {
	count := c.Uint64()
	stream = c.Uint64()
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
