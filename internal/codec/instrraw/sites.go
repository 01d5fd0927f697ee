package instrraw

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/model/instr"
)

// A siteReader decodes the value data of a profile. It turns the addresses of that
// run into GUIDs, or into instr.Unknown if they are not in the profiled binary.
type siteReader struct {
	functions *addressMap
	slide     uint64     // of this run's addresses, from those in the map
	own       addressMap // for a run that the layout's map does not fit
	vtables   []vtable   // by address
	site      instr.Site
}

type vtable struct{ start, size, guid uint64 }

// each visits the sites that have values, each with its index among the layout's.
// A site is valid only during the call.
func (r *siteReader) each(p *profile, visit func(f *function, index int, site instr.Site)) {
	if len(p.groups) == 0 {
		return
	}
	r.locateFunctions(p)
	r.locateVTables(p)
	l := p.layout
	index := 0
	for _, group := range p.groups {
		kind := l.siteKinds[index]
		data := group.Values(p.values)
		for _, length := range group.Lengths(p.values) {
			if length > 0 {
				r.site, data = p.AppendValues(r.site[:0], data, int(length))
				r.resolve(kind)
				visit(&l.functions[group.function], index, r.site)
			}
			index++
		}
	}
}

func (r *siteReader) locateFunctions(p *profile) {
	if p.motion.uneven {
		r.own.fill(p.format, p.sections.records.data)
		r.functions = &r.own
		r.slide = 0
		return
	}
	r.functions = &p.layout.targets
	r.slide = p.motion.slide
}

// locateVTables reads the vtable records. Of those at one address, the first counts.
func (r *siteReader) locateVTables(p *profile) {
	r.vtables = r.vtables[:0]
	for record := range slices.Chunk(p.sections.vtables.data, p.vtableSize()) {
		v := vtable{
			guid:  p.Uint64(record),
			start: p.pointer(record[8:]),
			size:  uint64(p.Uint32(record[8+p.pointerSize:])),
		}
		if v.size > 0 {
			r.vtables = append(r.vtables, v)
		}
	}
	slices.SortStableFunc(r.vtables, func(a, b vtable) int { return cmp.Compare(a.start, b.start) })
	r.vtables = slices.CompactFunc(r.vtables, func(a, b vtable) bool { return a.start == b.start })
}

func (r *siteReader) resolve(kind instr.Kind) {
	switch kind {
	case instr.CallTarget:
		for i, v := range r.site {
			r.site[i].Value = r.functions.find(v.Value - r.slide).guid
		}
	case instr.VTable:
		for i, v := range r.site {
			r.site[i].Value = r.vtableAt(v.Value)
		}
	}
}

// vtableAt takes any address inside a vtable.
func (r *siteReader) vtableAt(address uint64) uint64 {
	i, found := slices.BinarySearchFunc(r.vtables, address, func(v vtable, address uint64) int {
		return cmp.Compare(v.start, address)
	})
	if !found {
		i--
	}
	if i < 0 || address-r.vtables[i].start >= r.vtables[i].size {
		return instr.Unknown
	}
	return r.vtables[i].guid
}
