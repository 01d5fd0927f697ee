package instrindexed

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
)

// Load returns a profile of the records of the functions that could be the given
// one, with the names of their targets.
func (f *File) Load(function funcref.Ref) (*instr.Handle, error) {
	l, ok := f.loaders.Get().(*loader)
	if !ok {
		l = &loader{File: f, decoder: decoder{version: f.version}}
	}
	defer f.loaders.Put(l)

	h := new(instr.Handle)
	p := h.Profile()
	p.Flags = f.Flags()
	if p.Flags&instr.Context != 0 {
		p.Flags |= instr.IR
	}
	p.Version = f.version
	if err := l.loadRecords(p, function); err != nil {
		return nil, err
	}
	if err := l.loadSymbols(p); err != nil {
		return nil, err
	}
	p.Records = settle(p.Records)
	return h, nil
}

// A loader is the memory for one lookup after another. A compiler looks up every
// function that it compiles, so only the result is allocated.
type loader struct {
	*File
	decoder decoder
	buffer  []byte // what was read last
	items   []item
	names   []byte // of the items, end to end

	targets    []funcref.GUID
	candidates []funcref.Ref // for the name of one target
}

// An item is where a name and its records are.
type item struct {
	itemHeader
	offset uint64 // of the name in the file; the records follow
	name   span   // in loader.names
}

// next returns bytes of the file that are valid until the next call.
func (l *loader) next(offset, size uint64) (data []byte, err error) {
	l.buffer, err = l.parts.Append(l.buffer[:0], offset, size)
	return l.buffer, err
}

// bucket returns where the items of a GUID's bucket start, and how many there are.
func (l *loader) bucket(guid funcref.GUID) (offset uint64, items int, err error) {
	number := uint64(guid) & (l.buckets - 1)
	data, err := l.next(l.table+tableHeaderSize+8*number, 8)
	if err != nil {
		return 0, 0, err
	}
	offset = binary.LittleEndian.Uint64(data)
	if offset == 0 {
		return 0, 0, nil
	}
	data, err = l.next(offset, bucketHeaderSize)
	if err != nil {
		return 0, 0, err
	}
	return offset + bucketHeaderSize, int(binary.LittleEndian.Uint16(data)), nil
}

// find appends the items of a GUID, which are several only if names collide.
func (l *loader) find(guid funcref.GUID) error {
	offset, count, err := l.bucket(guid)
	if err != nil {
		return err
	}
	for range count {
		data, err := l.next(offset, itemHeaderSize)
		if err != nil {
			return err
		}
		h, err := readItemHeader(data, offset, l.parts.Size, l.parts.MaxNameLength)
		if err != nil {
			return err
		}
		offset += itemHeaderSize
		if h.guid == guid {
			name := span{start: len(l.names), size: int(h.nameSize)}
			l.items = append(l.items, item{itemHeader: h, offset: offset, name: name})
			if l.names, err = l.parts.Append(l.names, offset, h.nameSize); err != nil {
				return err
			}
		}
		offset += h.nameSize + h.dataSize
	}
	return nil
}

func (l *loader) forgetItems() {
	l.items = l.items[:0]
	l.names = l.names[:0]
}

// ref hashes the item's name, and checks that it was filed under that.
func (it *item) ref(name string) (funcref.Ref, error) {
	ref := funcref.Name(name)
	if ref.GUID() != it.guid {
		return ref, misfiled(int64(it.offset), name, it.guid)
	}
	return ref, nil
}

func misfiled(offset int64, name string, guid funcref.GUID) error {
	return fault.AtOffset(offset, fault.ErrMalformed,
		"%s is filed under %v, which is not its GUID", fault.Quote(name), guid)
}

func (l *loader) loadRecords(p *instr.Profile, function funcref.Ref) error {
	l.forgetItems()
	err := l.find(function.GUID())
	if err != nil {
		return err
	}
	for _, it := range l.items {
		name := l.names[it.name.start:][:it.name.size]
		owner := function
		if wanted, named := function.Name(); !named || wanted != string(name) {
			if owner, err = it.ref(string(name)); err != nil {
				return err
			}
		}
		if !owner.Same(function) {
			continue
		}
		start := it.offset + it.nameSize
		data, err := l.next(start, it.dataSize)
		if err != nil {
			return err
		}
		// Each name has at least one record.
		encoded := encodedRecord{name: name, item: data, offset: int64(start)}
		for first := true; first || encoded.end < len(data); first = false {
			if err := encoded.next(l.version); err != nil {
				return err
			}
			record := l.decoder.decode(&encoded).Clone()
			record.Function = owner
			p.Records = append(p.Records, record)
		}
	}
	return nil
}

// loadSymbols names each target whose GUID is that of just one function or vtable.
func (l *loader) loadSymbols(p *instr.Profile) error {
	l.targets = l.targets[:0]
	for guid := range p.UsedGUIDs {
		l.targets = append(l.targets, guid)
	}
	if len(l.targets) == 0 {
		return nil
	}
	slices.Sort(l.targets)
	l.targets = slices.Compact(l.targets)
	vtables, err := l.loadVTables()
	if err != nil {
		return err
	}

	l.forgetItems()
	for _, guid := range l.targets {
		if err := l.find(guid); err != nil {
			return err
		}
	}
	names := string(l.names) // one allocation for them all
	items := l.items
	p.Symbols = make([]funcref.Ref, 0, len(l.targets))
	for _, guid := range l.targets {
		l.candidates = append(l.candidates[:0], vtables[guid]...)
		for ; len(items) > 0 && items[0].guid == guid; items = items[1:] {
			function, err := items[0].ref(names[items[0].name.start:][:items[0].name.size])
			if err != nil {
				return err
			}
			l.candidates = append(l.candidates, function)
		}
		if distinct := slices.CompactFunc(l.candidates, funcref.Ref.Equal); len(distinct) == 1 {
			p.Symbols = append(p.Symbols, distinct[0])
		}
	}
	return nil
}

// settle sorts records and their sites in place. What they repeat, as no compiler's
// file does, is added up as in a merge.
func settle(records []instr.Record) []instr.Record {
	if len(records) > 1 {
		sort.Sort(byKey(records))
	}
	settled := records[:0]
	for len(records) > 0 {
		n := 1
		for n < len(records) && !byKey(records).Less(0, n) {
			n++
		}
		if n == 1 && sortSites(&records[0]) {
			settled = append(settled, records[0])
		} else {
			settled = append(settled, instrmerge.Sum(records[:n]))
		}
		records = records[n:]
	}
	return settled
}

// byKey sorts records by function and hash. A generic sort of so large a type would
// add 30 kB to every compiler.
type byKey []instr.Record

func (r byKey) Len() int      { return len(r) }
func (r byKey) Swap(i, j int) { r[i], r[j] = r[j], r[i] }
func (r byKey) Less(i, j int) bool {
	return cmp.Or(r[i].Function.Compare(r[j].Function), cmp.Compare(r[i].Hash, r[j].Hash)) < 0
}

// sortSites gives up, and returns false, at a site that lists a known value twice.
func sortSites(r *instr.Record) bool {
	for kind, sites := range r.Parts().Sites {
		for _, site := range sites {
			slices.SortFunc(site, func(a, b instr.Value) int { return cmp.Compare(a.Value, b.Value) })
			for i := 1; i < len(site); i++ {
				if site[i].Value == site[i-1].Value && !instr.Kind(kind).IsUnknown(site[i].Value) {
					return false
				}
			}
			site.Sort(instr.Kind(kind))
		}
	}
	return true
}
