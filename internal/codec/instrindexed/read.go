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
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/source"
)

// A Reader adds whole files to a merger. Calls of Add may overlap.
type Reader struct {
	Merger *instrmerge.Merger

	buffers sync.Pool // of *[]byte
}

// Add reads a file. If that fails and the merge can skip it, nothing has been added.
func (r *Reader) Add(input string, src *source.Source, weight uint64, dropMemProf bool, onLoss loss.Func) error {
	buffer, ok := r.buffers.Get().(*[]byte)
	if !ok {
		buffer = new([]byte)
	}
	defer r.buffers.Put(buffer)
	f, err := readWhole(src, *buffer)
	if err != nil {
		return err
	}
	*buffer = f.data
	if f.flags&instrwire.FlagMemProf != 0 {
		if !dropMemProf {
			return fault.AtOffset(versionOffset, fault.ErrUnsupported,
				"the file holds a memory profile (memprof), which is dropped only on request")
		}
		onLoss.Report(loss.Unstored, funcref.Ref{}, 1, "the memory profile (memprof) was dropped")
	}
	h, err := f.readSections(src)
	if err != nil {
		return err
	}

	// Where the merge would go on without this input, damage must not stop it halfway.
	if src.Skippable {
		if err := f.walk(func(*encodedRecord) error { return src.Interrupted() }); err != nil {
			return err
		}
	}
	adder := r.Merger.NewAdder(f.flags, weight, f.expectedRecords())
	d := decoder{version: f.version}
	err = f.walk(func(record *encodedRecord) error {
		adder.Add(d.decode(record))
		if src.Skippable {
			return nil
		}
		return src.Interrupted()
	})
	adder.Close()
	if err != nil {
		return err
	}

	adder.Repeats.Report(onLoss)
	h.Flags = instrwire.KeepKnown(f.flags, onLoss)
	r.Merger.AddHeader(input, weight, &h, &adder.Traits)
	return nil
}

type wholeFile struct {
	header
	data    []byte
	maxName int
	buckets int // where the first one starts
	names   uint64
}

// readWhole reads the input, into the buffer if that is large enough, and finds its hash table.
func readWhole(src *source.Source, buffer []byte) (*wholeFile, error) {
	data, err := src.ReadAll(instrwire.Buffer(src, buffer))
	if err != nil {
		return nil, err
	}
	c := cursor.New(data, 0)
	h, err := readHeader(c)
	if err != nil {
		return nil, err
	}
	for range h.summaries() {
		readSummary(c) // and drop it, since it follows from the records
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	f := &wholeFile{header: h, data: data, maxName: src.MaxNameLength, buckets: c.Pos()}
	if f.table < uint64(f.buckets) {
		return nil, fault.AtOffset(tableOffset, fault.ErrMalformed,
			"the hash table, at offset %d, overlaps the header", f.table)
	}
	table := f.at(f.table, "hash table")
	_, f.names = readTableSize(table, uint64(max(table.Len()-tableHeaderSize, 0)))
	return f, table.Err()
}

// expectedRecords is the number of names, since nearly every name has one record.
// The file's size bounds what it can claim.
func (f *wholeFile) expectedRecords() int {
	return int(min(f.names, uint64(len(f.data)/itemHeaderSize)))
}

// at returns a cursor from an offset to the end of the file.
func (f *wholeFile) at(offset uint64, what string) *cursor.Cursor {
	c := cursor.New(f.data, 0)
	c.Bytes(min(offset, uint64(len(f.data))))
	if offset > uint64(len(f.data)) {
		c.Fail(fault.ErrTruncated, "the file ends before its %s, at offset %d", what, offset)
	}
	return c
}

// readSections reads what follows the hash table.
func (f *wholeFile) readSections(src *source.Source) (h instr.Header, err error) {
	h.Version = f.version
	if f.binaryIDs != 0 {
		c := f.at(f.binaryIDs, "binary IDs")
		size := c.Uint64()
		h.BinaryIDs, err = instrwire.ReadBinaryIDs(c.Sub(size))
		if err != nil {
			return h, err
		}
	}
	if f.vtables != 0 {
		h.VTables, err = readVTables(f.at(f.vtables, "vtable names"), src)
		if err != nil {
			return h, err
		}
	}
	if f.traces != 0 {
		h.Traces, h.TraceStream, err = readTraces(f.at(f.traces, "traces"))
	}
	return h, err
}

// walk visits each record in the order of the file, up to the first error. Like
// LLVM, it goes through the buckets end to end, and not by the table's offsets.
func (f *wholeFile) walk(visit func(*encodedRecord) error) error {
	data := f.data[:f.table]
	at := f.buckets
	miscounted := func(than string) error {
		return fault.AtOffset(int64(at), fault.ErrMalformed,
			"the hash table holds %s than the %d names it claims", than, f.names)
	}
	var r encodedRecord
	items := 0 // left in this bucket
	for range f.names {
		if items == 0 && len(data)-at >= bucketHeaderSize {
			items = int(binary.LittleEndian.Uint16(data[at:]))
			at += bucketHeaderSize
		}
		if items == 0 || len(data)-at < itemHeaderSize {
			return miscounted("fewer")
		}
		item, err := readItemHeader(data[at:], uint64(at), uint64(len(data)), f.maxName)
		if err != nil {
			return err
		}
		items--
		nameStart := at + itemHeaderSize
		dataStart := nameStart + int(item.nameSize)
		at = dataStart + int(item.dataSize)

		r.guid = item.guid
		r.name = data[nameStart:dataStart]
		r.item = data[dataStart:at]
		r.offset = int64(dataStart)
		if err := r.each(f.version, visit); err != nil {
			return err
		}
	}
	// Only padding, of less than a word, may come before the table.
	if items > 0 || len(data)-at >= 8 {
		return miscounted("more")
	}
	return nil
}
