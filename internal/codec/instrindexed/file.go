package instrindexed

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
)

// A File finds functions through the hash table of a file that it never reads
// whole. It is safe for concurrent use.
type File struct {
	header
	parts   *source.Parts
	buckets uint64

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
	if f.header, err = readHeader(c); err != nil {
		return nil, err
	}
	if c, err = f.read(f.table, 16); err != nil {
		return nil, err
	}
	if f.buckets, _ = readTableSize(c, f.parts.Size-f.table-16); c.Err() != nil {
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

// An item is a name, and where its records are.
type item struct {
	name         funcref.Ref
	offset, size uint64
}

// find returns the items of a GUID, which are several only if names collide.
func (f *File) find(guid funcref.GUID) ([]item, error) {
	c, err := f.read(f.table+16+8*(uint64(guid)&(f.buckets-1)), 8)
	if err != nil {
		return nil, err
	}
	offset := c.Uint64()
	if offset == 0 {
		return nil, nil
	}
	if c, err = f.read(offset, 2); err != nil {
		return nil, err
	}
	offset += 2
	var items []item
	for range binary.LittleEndian.Uint16(c.Rest()) {
		if c, err = f.read(offset, itemHeaderSize); err != nil {
			return nil, err
		}
		stored, nameSize, dataSize, err := readItemHeader(c.Rest(), offset, f.parts.Size, f.parts.MaxNameLength)
		if err != nil {
			return nil, err
		}
		if offset += itemHeaderSize; stored == guid {
			if c, err = f.read(offset, nameSize); err != nil {
				return nil, err
			}
			name := funcref.Name(string(c.Rest()))
			if name.GUID() != guid {
				return nil, fault.AtOffset(int64(offset), fault.ErrMalformed, "%s is filed under %v, which is not its GUID", fault.Quote(c.Rest()), guid)
			}
			items = append(items, item{name, offset + nameSize, dataSize})
		}
		offset += nameSize + dataSize
	}
	return items, nil
}

// Load returns a profile of the records of the functions that could be the given
// one, with the names of their targets.
func (f *File) Load(function funcref.Ref) (*instr.Handle, error) {
	items, err := f.find(function.GUID())
	if err != nil {
		return nil, err
	}
	var sum instr.Merger
	var traits instr.Traits
	targets := map[funcref.GUID]bool{}
	for _, it := range items {
		if !it.name.Same(function) {
			continue
		}
		c, err := f.read(it.offset, it.size)
		if err != nil {
			return nil, err
		}
		traits |= sum.AddEntries(1, func(yield func(*instr.Entry) bool) {
			name, _ := it.name.Name()
			r, d := encodedRecord{name: []byte(name), item: c.Rest(), offset: c.Offset()}, decoder{version: f.version}
			_, err = r.each(f.version, func(r *encodedRecord) bool {
				e := d.decode(r)
				for _, guid := range e.Targets {
					targets[guid] = true
				}
				return yield(e)
			})
		}, 1)
		if err != nil {
			return nil, err
		}
	}

	h := instr.Header{Flags: f.Flags(), Version: f.version}
	for _, guid := range slices.Sorted(maps.Keys(targets)) {
		names, err := f.namesOf(guid)
		if err != nil {
			return nil, err
		}
		h.Symbols = append(h.Symbols, names...)
	}
	sum.AddHeader("", 1, &h, traits)
	return sum.Result(1, nil)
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
	if c, err = f.read(f.vtables+8, c.Uint64()); err != nil {
		return nil, err
	}
	names, err := instrwire.ReadNames(c, source.New(strings.NewReader(""), f.parts.Limits), 1)
	if err != nil {
		return nil, err
	}
	f.vtableNames = map[funcref.GUID][]funcref.Ref{}
	for _, name := range names {
		f.vtableNames[name.GUID()] = append(f.vtableNames[name.GUID()], name)
	}
	return f.vtableNames, nil
}
