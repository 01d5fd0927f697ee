package instrraw

import (
	"bytes"
	"cmp"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/source"
)

// manyRecords is the least work that is worth another goroutine.
const manyRecords = 1024

// A layout is all that the profiles of one binary have in common: which bytes
// are whose counters.
type layout struct {
	// What a profile must match.
	header                      header
	records, names, vtableNames []byte

	functions []function
	vtables   []funcref.Ref
	traits    instr.Traits
	ambiguous []funcref.Ref // names that were chosen among several with one GUID

	counters, bitmap, uniform ranges
	timestamps                []int // for each function, in a temporal profile
	valued                    []valuedFunction
	siteKinds                 []instr.Kind

	targets addressMap // of the run that the records came from

	// Guarded by the Fleet's mutex.
	idle    []*sum
	retired bool
}

type function struct {
	name             funcref.Ref
	hash             uint64
	counters, bitmap int
	sites            [instr.NumKinds]uint16
	uniform          bool
}

type valuedFunction struct {
	index int
	sites [instr.NumKinds]uint16
}

// ranges are pieces of a section, whose items a sum keeps end to end. Compilers
// lay out counters in the order of the records, so there is usually one piece.
type ranges struct {
	pieces []piece
	items  int
}

type piece struct{ start, end int }

func (r *ranges) add(start, items, itemSize int) {
	r.items += items
	if last := len(r.pieces) - 1; last >= 0 && r.pieces[last].end == start {
		r.pieces[last].end += items * itemSize
	} else {
		r.pieces = append(r.pieces, piece{start, start + items*itemSize})
	}
}

// size estimates the memory that the layout and a sum take.
func (l *layout) size() int {
	const perFunction, perSite = 200, 100
	return perFunction*len(l.functions) + len(l.records) + len(l.names) + 8*l.counters.items + perSite*len(l.siteKinds)
}

func newLayout(p *profile, src *source.Source, workers int) (*layout, error) {
	if p.header.records < manyRecords {
		workers = 1
	}
	p.motion = motion{}
	l := &layout{header: p.header, names: bytes.Clone(p.names.data), vtableNames: bytes.Clone(p.vtableNames.data)}
	var names []funcref.Ref
	var errs [2]error
	parallel.For(len(errs), workers, func(_, task int) {
		if task == 0 {
			if names, errs[0] = instrwire.ReadNames(p.names.cursor(p.format), src, workers); errs[0] == nil {
				l.vtables, errs[0] = instrwire.ReadNames(p.vtableNames.cursor(p.format), src, workers)
			}
		} else {
			errs[1] = l.placeAll(p, src.MaxSize)
		}
	})
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	if err := l.nameFunctions(names, p.sections.records.offset); err != nil {
		return nil, err
	}
	return l, nil
}

// placeAll decodes the data records.
func (l *layout) placeAll(p *profile, maxSize int64) error {
	l.records, l.functions = bytes.Clone(p.sections.records.data), instr.Zeroed[function](int(p.header.records))
	// Weak symbols make records share counters, and continuous mode declares sites
	// that take no bytes, but no real file describes many times its own size.
	const maxItemsPerByte = 16
	budget := maxItemsPerByte * (p.vtableNames.offset - p.binaryIDs.offset)
	fields := p.recordFields()
	for i := range l.functions {
		offset := p.sections.records.offset + int64(i*fields.size)
		if problem := l.place(i, &fields, &p.sections); problem != "" {
			return fault.AtOffset(offset, fault.ErrMalformed, "data record %d: %s", i, problem)
		}
		if items := int64(l.counters.items) + int64(l.bitmap.items) + int64(len(l.siteKinds)); items > min(budget, maxSize) {
			return fault.AtOffset(offset, fault.ErrLimit, "the records claim %d counters and sites, far more than the file holds", items)
		}
	}
	if len(l.valued) > 0 {
		l.targets.fill(p.format, l.records)
	}
	return nil
}

// nameFunctions finds each record's name, which is usually the one in the same position.
func (l *layout) nameFunctions(names []funcref.Ref, offset int64) error {
	var byGUID map[funcref.GUID]funcref.Ref
	var shared map[funcref.GUID]bool
	size := l.header.recordFields().size
	for i := range l.functions {
		guid := funcref.GUID(l.header.Uint64(l.records[i*size:]))
		if i < len(names) && names[i].GUID() == guid {
			l.functions[i].name = names[i]
			continue
		}
		if byGUID == nil {
			byGUID, shared = indexNames(names)
		}
		name, ok := byGUID[guid]
		if !ok {
			return fault.AtOffset(offset+int64(i*size), fault.ErrMalformed, "the names section has no name for record %v", guid)
		}
		if l.functions[i].name = name; shared[guid] {
			l.ambiguous = append(l.ambiguous, name)
		}
	}
	return nil
}

func indexNames(names []funcref.Ref) (byGUID map[funcref.GUID]funcref.Ref, shared map[funcref.GUID]bool) {
	byGUID, shared = make(map[funcref.GUID]funcref.Ref, len(names)), map[funcref.GUID]bool{}
	for _, name := range names {
		if first, taken := byGUID[name.GUID()]; !taken {
			byGUID[name.GUID()] = name
		} else if !first.Equal(name) {
			shared[name.GUID()] = true
		}
	}
	return byGUID, shared
}

// place decodes a record and notes where its data is, or says what is wrong with it.
func (l *layout) place(i int, fields *recordFields, s *sections) (problem string) {
	h, f := &l.header, &l.functions[i]
	record := l.records[i*fields.size:][:fields.size]
	// locate follows a pointer to size bytes in a section.
	locate := func(field int, delta, size uint64, in section) (int, bool) {
		offset := h.pointer(record[field:]) - delta
		if h.version >= versionRelative {
			offset += uint64(i * fields.size)
		}
		offset = h.wrap(offset)
		return int(offset), offset <= uint64(len(in.data)) && size <= uint64(len(in.data))-offset
	}

	count, width := uint64(h.Uint32(record[fields.counterCount:])), h.counterSize()
	start, ok := locate(fields.counterPointer, h.countersDelta, count*uint64(width), s.counters)
	if !ok {
		return "its counters lie outside their section"
	}
	skipped := 0
	if h.flags&instr.Temporal != 0 {
		l.timestamps = append(l.timestamps, start)
		skipped = 8 / width
	}
	if f.counters = int(count) - skipped; f.counters <= 0 {
		return "it has no counters"
	}
	l.counters.add(start+skipped*width, f.counters, width)

	if f.uniform = h.uniformCounters > 0 && h.pointer(record[fields.uniformPointer:]) != 0; f.uniform {
		if start, ok = locate(fields.uniformPointer, h.uniformDelta, count*8, s.uniform); !ok {
			return "its uniform counters lie outside their section"
		}
		l.uniform.add(start+skipped*8, f.counters, 8)
	}
	if size := h.Uint32(record[fields.bitmapSize:]); fields.bitmapSize != 0 && size > 0 {
		if start, ok = locate(fields.bitmapPointer, h.bitmapDelta, uint64(size), s.bitmap); !ok {
			return "its bitmap lies outside its section"
		}
		f.bitmap = int(size)
		l.bitmap.add(start, f.bitmap, 1)
	}
	for kind := range fields.kinds {
		f.sites[kind] = h.Uint16(record[fields.siteCounts+2*int(kind):])
		for range f.sites[kind] {
			l.siteKinds = append(l.siteKinds, kind)
		}
	}
	if f.sites != [instr.NumKinds]uint16{} {
		l.valued = append(l.valued, valuedFunction{i, f.sites})
	}
	f.hash = h.Uint64(record[8:])
	l.traits |= instr.TraitsOf(f.hash, f.bitmap)
	return ""
}

func (l *layout) reportAmbiguous(onLoss loss.Func) {
	for _, name := range l.ambiguous {
		onLoss.Report(loss.Ambiguous, name, 1, "a record given this name could belong to another with the same GUID")
	}
}
