package instrindexed

import (
	"cmp"
	"encoding/binary"
	"slices"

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
	p.Version = f.version
	if err := l.loadRecords(p, function); err != nil {
		return nil, err
	}
	if err := l.loadSymbols(p); err != nil {
		return nil, err
	}
	if settleInPlace(p) {
		return h, nil
	}
	var sum instrmerge.Merger
	sum.AddProfile("", 1, p)
	return sum.Result(1, nil)
}

// A loader is the memory for one lookup after another. A compiler looks up every
// function that it compiles, so only the result is allocated.
type loader struct {
	*File
	decoder decoder
	buffer  []byte // what was read last
	items   []item
	names   []byte // of the items, end to end
	targets []funcref.GUID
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

// loadSymbols lists the functions and vtables that have the GUID of a target.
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
	p.Symbols = make([]funcref.Ref, 0, len(l.targets))
	for _, guid := range l.targets {
		if err := l.find(guid); err != nil {
			return err
		}
		p.Symbols = append(p.Symbols, vtables[guid]...)
	}
	names := string(l.names) // one allocation for them all
	for _, it := range l.items {
		symbol, err := it.ref(names[it.name.start:][:it.name.size])
		if err != nil {
			return err
		}
		p.Symbols = append(p.Symbols, symbol)
	}
	return nil
}

// settleInPlace sorts a profile, and reports whether that has settled it. It has,
// unless something is repeated, which no compiler's file has.
func settleInPlace(p *instr.Profile) bool {
	byKey := func(a, b instr.Record) int {
		return cmp.Or(a.Function.Compare(b.Function), cmp.Compare(a.Hash, b.Hash))
	}
	byGUID := func(a, b funcref.Ref) int { return cmp.Compare(a.GUID(), b.GUID()) }
	if !sortDistinct(p.Records, byKey) || !sortDistinct(p.Symbols, byGUID) {
		return false
	}
	byValue := func(a, b instr.Value) int { return cmp.Compare(a.Value, b.Value) }
	for i := range p.Records {
		for kind, sites := range p.Records[i].Parts().Sites {
			for _, site := range sites {
				if !sortDistinct(site, byValue) {
					return false
				}
				site.Sort(instr.Kind(kind))
			}
		}
	}
	if p.Flags&instr.Context != 0 {
		p.Flags |= instr.IR
	}
	return true
}

// sortDistinct sorts items, and reports whether no two are equal.
func sortDistinct[T any](items []T, compare func(a, b T) int) bool {
	slices.SortFunc(items, compare)
	for i := 1; i < len(items); i++ {
		if compare(items[i-1], items[i]) == 0 {
			return false
		}
	}
	return true
}
