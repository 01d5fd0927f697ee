package instrindexed

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/internal/source"
)

// A File finds functions through the hash table of a file that it never reads
// whole. It is safe for concurrent use.
type File struct {
	header
	parts       *source.Parts
	buckets     uint64
	summariesAt uint64

	mu          sync.Mutex
	vtableNames map[funcref.GUID][]funcref.Ref // read when first needed
}

// Open reads the header of a file.
func Open(parts *source.Parts) (*File, error) {
	f := &File{parts: parts}
	c, err := f.read(0, min(maxHeaderSize, f.parts.Size))
	if err != nil {
		return nil, err
	}
	f.header, err = readHeader(c)
	if err != nil {
		return nil, err
	}
	f.summariesAt = uint64(c.Pos())
	c, err = f.read(f.table, tableHeaderSize)
	if err != nil {
		return nil, err
	}
	f.buckets, _ = readTableSize(c, f.parts.Size-f.table-tableHeaderSize)
	if c.Err() != nil {
		return nil, c.Err()
	}
	return f, nil
}

// Version returns the version in the file's header.
func (f *File) Version() int { return f.version }

// Flags returns the known flags in the file's header.
func (f *File) Flags() instr.Flags { return f.flags & instr.KnownFlags }

func (f *File) read(offset, size uint64) (*cursor.Cursor, error) {
	data, err := f.parts.Read(offset, size)
	return cursor.New(data, int64(offset)), err
}

// Summaries returns the main summary that the file stores, and that of the
// context-sensitive records, which is zero if there are none.
func (f *File) Summaries() (summaries [2]summary.Summary, err error) {
	if f.version < versionSummary {
		return summaries, fault.AtOffset(versionOffset, fault.ErrUnsupported,
			"indexed version %d stores no summary", f.version)
	}
	offset := f.summariesAt
	for i := range f.summaries() {
		c, err := f.read(offset, summaryHeaderSize)
		if err != nil {
			return summaries, err
		}
		// Counts cut to the size of the file still overrun it, but cannot overflow.
		fields := min(c.Uint64(), f.parts.Size)
		cutoffs := min(c.Uint64(), f.parts.Size)
		size := summaryHeaderSize + 8*fields + cutoffSize*cutoffs
		c, err = f.read(offset, size)
		if err != nil {
			return summaries, err
		}
		summaries[i] = readSummary(c)
		offset += size
	}
	return summaries, nil
}

// An item is a name, and where its records are.
type item struct {
	name         funcref.Ref
	offset, size uint64
}

// bucket returns where the items of a GUID's bucket start, and how many there are.
func (f *File) bucket(guid funcref.GUID) (offset uint64, items int, err error) {
	number := uint64(guid) & (f.buckets - 1)
	c, err := f.read(f.table+tableHeaderSize+8*number, 8)
	if err != nil {
		return 0, 0, err
	}
	offset = c.Uint64()
	if offset == 0 {
		return 0, 0, nil
	}
	c, err = f.read(offset, bucketHeaderSize)
	if err != nil {
		return 0, 0, err
	}
	return offset + bucketHeaderSize, int(binary.LittleEndian.Uint16(c.Rest())), nil
}

// find returns the items of a GUID, which are several only if names collide.
func (f *File) find(guid funcref.GUID) ([]item, error) {
	offset, count, err := f.bucket(guid)
	if err != nil {
		return nil, err
	}
	var items []item
	for range count {
		c, err := f.read(offset, itemHeaderSize)
		if err != nil {
			return nil, err
		}
		h, err := readItemHeader(c.Rest(), offset, f.parts.Size, f.parts.MaxNameLength)
		if err != nil {
			return nil, err
		}
		offset += itemHeaderSize
		if h.guid == guid {
			name, err := f.readName(offset, h)
			if err != nil {
				return nil, err
			}
			items = append(items, item{name: name, offset: offset + h.nameSize, size: h.dataSize})
		}
		offset += h.nameSize + h.dataSize
	}
	return items, nil
}

func (f *File) readName(offset uint64, h itemHeader) (funcref.Ref, error) {
	c, err := f.read(offset, h.nameSize)
	if err != nil {
		return funcref.Ref{}, err
	}
	name := funcref.Name(string(c.Rest()))
	if name.GUID() != h.guid {
		return funcref.Ref{}, fault.AtOffset(int64(offset), fault.ErrMalformed,
			"%s is filed under %v, which is not its GUID", fault.Quote(c.Rest()), h.guid)
	}
	return name, nil
}

// Load returns a profile of the records of the functions that could be the given
// one, with the names of their targets.
func (f *File) Load(function funcref.Ref) (*instr.Handle, error) {
	items, err := f.find(function.GUID())
	if err != nil {
		return nil, err
	}
	found := instr.Profile{Header: instr.Header{Flags: f.Flags(), Version: f.version}}
	for _, it := range items {
		if !it.name.Same(function) {
			continue
		}
		records, err := f.readRecords(it)
		if err != nil {
			return nil, err
		}
		found.Records = append(found.Records, records...)
	}
	for _, guid := range slices.Compact(slices.Sorted(found.UsedGUIDs)) {
		names, err := f.namesOf(guid)
		if err != nil {
			return nil, err
		}
		found.Symbols = append(found.Symbols, names...)
	}
	var sum instrmerge.Merger
	sum.AddProfile("", 1, &found)
	return sum.Result(1, nil)
}

func (f *File) readRecords(it item) ([]instr.Record, error) {
	c, err := f.read(it.offset, it.size)
	if err != nil {
		return nil, err
	}
	name, _ := it.name.Name()
	encoded := encodedRecord{name: []byte(name), item: c.Rest(), offset: c.Offset()}
	d := decoder{version: f.version}
	var records []instr.Record
	err = encoded.each(f.version, func(r *encodedRecord) error {
		record := d.decode(r).Clone()
		record.Function = it.name
		records = append(records, record)
		return nil
	})
	return records, err
}

// namesOf returns the functions and vtables that have a GUID.
func (f *File) namesOf(guid funcref.GUID) ([]funcref.Ref, error) {
	items, err := f.find(guid)
	if err != nil {
		return nil, err
	}
	var names []funcref.Ref
	for _, it := range items {
		names = append(names, it.name)
	}
	vtables, err := f.loadVTables()
	return append(names, vtables[guid]...), err
}

func (f *File) loadVTables() (map[funcref.GUID][]funcref.Ref, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.vtableNames != nil || f.vtables == 0 {
		return f.vtableNames, nil
	}
	c, err := f.read(f.vtables, 8)
	if err != nil {
		return nil, err
	}
	c, err = f.read(f.vtables+8, c.Uint64())
	if err != nil {
		return nil, err
	}
	names, err := instrwire.ReadNames(c, source.New(strings.NewReader(""), f.parts.Limits), 0, 1)
	if err != nil {
		return nil, err
	}
	f.vtableNames = map[funcref.GUID][]funcref.Ref{}
	for _, name := range names {
		f.vtableNames[name.GUID()] = append(f.vtableNames[name.GUID()], name)
	}
	return f.vtableNames, nil
}
