package instrraw

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/source"
)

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
	gaps                      []piece // the parts of the counters section that are no record's
	timestamps                []int   // where each function's is, in a temporal profile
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
	counters, bitmap int // how many it has
	sites            siteCounts
	uniform          bool // it has as many uniform counters
	dropped          bool // it is a weak copy that the linker dropped: it never ran, and its counts are another's
}

type siteCounts [instr.NumKinds]uint16

func (c siteCounts) total() int {
	total := 0
	for _, count := range c {
		total += int(count)
	}
	return total
}

// A valuedFunction has sites. Most have none, so each run is spared a pass over them all.
type valuedFunction struct {
	index int
	sites siteCounts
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
	end := start + items*itemSize
	if last := len(r.pieces) - 1; last >= 0 && r.pieces[last].end == start {
		r.pieces[last].end = end
	} else {
		r.pieces = append(r.pieces, piece{start: start, end: end})
	}
}

// size estimates the memory that the layout and a sum take.
func (l *layout) size() int {
	const perFunction, perSite = 200, 100
	return perFunction*len(l.functions) + len(l.records) + len(l.names) + 8*l.counters.items + perSite*len(l.siteKinds)
}

// newLayout decodes the layout of p, on up to that many goroutines.
func newLayout(p *profile, src *source.Source, workers int) (*layout, error) {
	p.motion = motion{}
	l := &layout{
		header:      p.header,
		names:       bytes.Clone(p.sections.names.data),
		vtableNames: bytes.Clone(p.sections.vtableNames.data),
	}
	var names []funcref.Ref
	var namesErr, recordsErr error
	parallel.For(2, workers, func(_, task int) {
		if task == 0 {
			names, namesErr = l.readNames(p, src, workers)
		} else {
			recordsErr = l.readRecords(p, src)
		}
	})
	if err := cmp.Or(namesErr, recordsErr); err != nil {
		return nil, err
	}
	if err := l.nameFunctions(names, p.sections.records.offset); err != nil {
		return nil, err
	}
	if p.executable != nil {
		if err := l.correlate(p); err != nil {
			return nil, err
		}
	}
	for i := range l.functions {
		f := &l.functions[i]
		// Of the extra parts, only a bitmap bears on the meaning of a version.
		extra := instr.Extra{Bitmap: p.sections.bitmap.data[:f.bitmap]}
		l.traits.Add(&instr.Record{Function: f.name, Hash: f.hash, Extra: &extra}, p.flags)
	}
	return l, nil
}

// readNames sets l.vtables, and returns the names of the functions.
func (l *layout) readNames(p *profile, src *source.Source, workers int) ([]funcref.Ref, error) {
	names, err := instrwire.ReadNames(p.sections.names.cursor(p.format), src, int(p.records), workers)
	if err != nil {
		return nil, err
	}
	l.vtables, err = instrwire.ReadNames(p.sections.vtableNames.cursor(p.format), src, 0, workers)
	return names, err
}

// maxItemsPerByte limits the counters and sites that records may claim. Weak symbols
// make records share counters, and continuous mode declares sites that take no
// bytes, but no real file describes many times its own size.
const maxItemsPerByte = 16

// readRecords decodes the data records, but for their names.
func (l *layout) readRecords(p *profile, src *source.Source) error {
	s := &p.sections
	l.records = bytes.Clone(s.records.data)
	l.functions = instrmerge.Zeroed[function](int(p.records))
	budget := min(maxItemsPerByte*(s.vtableNames.offset-s.binaryIDs.offset), src.MaxSize)
	r := recordReader{layout: l, sections: s, fields: p.recordFields(), starts: make([]int, len(l.functions))}
	for i := range l.functions {
		if err := src.Interrupted(); err != nil {
			return err
		}
		if err := r.read(i); err != nil {
			return err
		}
		if items := int64(l.counters.items) + int64(l.bitmap.items) + int64(len(l.siteKinds)); items > budget {
			return fault.AtOffset(r.offset(), fault.ErrLimit,
				"the records claim %d counters and sites, far more than the file holds", items)
		}
	}
	r.markDroppedCopies()
	l.findGaps(len(s.counters.data))
	if len(l.valued) > 0 {
		l.targets.fill(p.format, l.records)
	}
	return nil
}

// addCounters gives f the counters from an offset on, and reports whether any is
// left besides its timestamp.
func (l *layout) addCounters(f *function, start, count int) bool {
	skipped := l.header.timestampCounters()
	if skipped > 0 {
		l.timestamps = append(l.timestamps, start)
	}
	f.counters = count - skipped
	width := l.header.counterSize()
	l.counters.add(start+skipped*width, f.counters, width)
	return f.counters > 0
}

// findGaps takes the size of the counters section.
func (l *layout) findGaps(size int) {
	l.gaps = nil
	claimed := slices.Clone(l.counters.pieces)
	least := l.header.counterSize()
	for _, at := range l.timestamps {
		claimed = append(claimed, piece{start: at, end: at + timestampSize})
		least = timestampSize // anything shorter is the padding that aligns one
	}
	claimed = append(claimed, piece{start: size, end: size})
	slices.SortFunc(claimed, func(a, b piece) int { return cmp.Compare(a.start, b.start) })
	end := 0 // of all that is claimed so far
	for _, next := range claimed {
		if next.start-end >= least {
			l.gaps = append(l.gaps, piece{start: end, end: next.start})
		}
		end = max(end, next.end)
	}
}

// nameFunctions finds each record's name.
func (l *layout) nameFunctions(names []funcref.Ref, offset int64) error {
	finder := nameFinder{names: names}
	size := l.header.recordFields().size
	for i := range l.functions {
		guid := funcref.GUID(l.header.Uint64(l.records[i*size:]))
		name, found := finder.find(guid, i)
		if !found {
			return fault.AtOffset(offset+int64(i*size), fault.ErrMalformed,
				"the names section has no name for record %v", guid)
		}
		l.functions[i].name = name
	}
	l.ambiguous = finder.ambiguous
	return nil
}

// A nameFinder finds the names of records, which are usually in the same positions.
type nameFinder struct {
	names     []funcref.Ref
	ambiguous []funcref.Ref // those found that share their GUID with another

	byGUID map[funcref.GUID]funcref.Ref // the first of each; made when first needed
	shared map[funcref.GUID]bool
}

func (n *nameFinder) find(guid funcref.GUID, position int) (funcref.Ref, bool) {
	if position < len(n.names) && n.names[position].GUID() == guid {
		return n.names[position], true
	}
	if n.byGUID == nil {
		n.index()
	}
	name, found := n.byGUID[guid]
	if n.shared[guid] {
		n.ambiguous = append(n.ambiguous, name)
	}
	return name, found
}

func (n *nameFinder) index() {
	n.byGUID = make(map[funcref.GUID]funcref.Ref, len(n.names))
	n.shared = map[funcref.GUID]bool{}
	for _, name := range n.names {
		if first, taken := n.byGUID[name.GUID()]; !taken {
			n.byGUID[name.GUID()] = name
		} else if !first.Equal(name) {
			n.shared[name.GUID()] = true
		}
	}
}
