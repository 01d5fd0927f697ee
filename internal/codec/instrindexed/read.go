package instrindexed

import (
	"encoding/binary"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
)

// A Reader adds whole files to a merger. Calls of Add may overlap.
type Reader struct {
	Merger *instr.Merger

	buffers sync.Pool // of *[]byte
}

// Add reads a file. If that fails, nothing has been added.
func (r *Reader) Add(input string, src *source.Source, weight uint64, dropMemProf bool, onLoss loss.Func) (err error) {
	buffer, ok := r.buffers.Get().(*[]byte)
	if !ok {
		buffer = new([]byte)
	}
	defer r.buffers.Put(buffer)
	if *buffer, err = src.ReadAll(instrwire.Buffer(src, *buffer)); err != nil {
		return err
	}
	f := wholeFile{data: *buffer, maxName: src.MaxNameLength}
	if err := f.locateBuckets(); err != nil {
		return err
	}
	if f.flags&instrwire.FlagMemProf != 0 && !dropMemProf {
		return fault.AtOffset(8, fault.ErrUnsupported, "the file holds a memory profile (memprof), which is dropped only on request")
	}
	h, err := f.readSections(src)
	if err != nil {
		return err
	}
	// The first walk checks, so that the second cannot fail halfway.
	records := 0
	if err := f.walk(func(*encodedRecord) bool { records++; return true }); err != nil {
		return err
	}
	traits := r.Merger.AddEntries(weight, func(yield func(*instr.Entry) bool) {
		d := decoder{version: f.version}
		err = f.walk(func(r *encodedRecord) bool { return yield(d.decode(r)) })
	}, records)

	if f.flags&instrwire.FlagMemProf != 0 {
		onLoss.Report(loss.Unstored, funcref.Ref{}, 1, "the memory profile (memprof) was dropped")
	}
	h.Flags = instrwire.KeepKnown(f.flags, onLoss)
	r.Merger.AddHeader(input, weight, &h, traits)
	return err
}

type wholeFile struct {
	header
	data    []byte
	maxName int
	buckets int // where the first one starts
	names   uint64
}

// at returns a cursor from an offset to the end of the file.
func (f *wholeFile) at(offset uint64, what string) *cursor.Cursor {
	c := cursor.New(f.data, 0)
	if offset > uint64(len(f.data)) {
		c.Bytes(uint64(len(f.data)))
		c.Fail(fault.ErrTruncated, "the file ends before its %s, at offset %d", what, offset)
	}
	c.Bytes(offset)
	return c
}

func (f *wholeFile) locateBuckets() (err error) {
	c := cursor.New(f.data, 0)
	if f.header, err = readHeader(c); err != nil {
		return err
	}
	// The summaries follow from the records, so they are skipped.
	for range f.summaries() {
		fields, cutoffs := c.Uint64(), c.Uint64()
		c.Bytes(uint64(8 * c.Count(fields, 8, "summary fields")))
		c.Bytes(uint64(24 * c.Count(cutoffs, 24, "summary cutoffs")))
	}
	if f.buckets = c.Pos(); c.Err() != nil {
		return c.Err()
	}
	if f.table < uint64(f.buckets) {
		return fault.AtOffset(32, fault.ErrMalformed, "the hash table, at offset %d, overlaps the header", f.table)
	}
	c = f.at(f.table, "hash table")
	_, f.names = readTableSize(c, uint64(max(c.Len()-16, 0)))
	return c.Err()
}

func (f *wholeFile) readSections(src *source.Source) (h instr.Header, err error) {
	h.Version = f.version
	if f.binaryIDs != 0 {
		if h.BinaryIDs, err = instrwire.ReadBinaryIDs(readSized(f.at(f.binaryIDs, "binary IDs"))); err != nil {
			return h, err
		}
	}
	if f.vtables != 0 {
		if h.VTables, err = readVTables(f.at(f.vtables, "vtable names"), src); err != nil {
			return h, err
		}
	}
	if f.traces != 0 {
		h.Traces, h.TraceStream, err = readTraces(f.at(f.traces, "traces"))
	}
	return h, err
}

// walk gives each record to yield, in the order of the file.
func (f *wholeFile) walk(yield func(*encodedRecord) bool) error {
	data, at := f.data[:f.table], f.buckets
	miscounted := func(than string) error {
		return fault.AtOffset(int64(at), fault.ErrMalformed, "the hash table holds %s than the %d names it claims", than, f.names)
	}
	var r encodedRecord
	items := 0 // left in this bucket
	for range f.names {
		if items == 0 && len(data)-at >= 2 {
			items, at = int(binary.LittleEndian.Uint16(data[at:])), at+2
		}
		if items == 0 || len(data)-at < itemHeaderSize {
			return miscounted("fewer")
		}
		guid, nameSize, dataSize, err := readItemHeader(data[at:], uint64(at), uint64(len(data)), f.maxName)
		if err != nil {
			return err
		}
		name := at + itemHeaderSize
		records := name + int(nameSize)
		items, at = items-1, records+int(dataSize)
		r.guid, r.name, r.item, r.offset = guid, data[name:records], data[records:at], int64(records)
		if more, err := r.each(f.version, yield); !more {
			return err
		}
	}
	if items > 0 || len(data)-at >= 8 {
		return miscounted("more")
	}
	return nil
}
