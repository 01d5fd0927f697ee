package instrraw

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/model/instr"
)

// A resolver turns the addresses of one run into GUIDs, or into instr.Unknown
// if they are not in the profiled binary.
type resolver struct {
	functions *addressMap
	slide     uint64     // of this run's addresses, from those in the map
	own       addressMap // for a run that the layout's map does not fit
	vtables   []vtable   // by address
}

type vtable struct{ start, size, guid uint64 }

// reset prepares for the addresses of a profile.
func (r *resolver) reset(p *profile) {
	r.locateFunctions(p)
	r.locateVTables(p)
}

func (r *resolver) locateFunctions(p *profile) {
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
func (r *resolver) locateVTables(p *profile) {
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

// resolve returns what a profile holds for a value of a run.
func (r *resolver) resolve(kind instr.Kind, value uint64) uint64 {
	switch kind {
	case instr.CallTarget:
		return r.functionAt(value)
	case instr.VTable:
		return r.vtableAt(value)
	}
	return value
}

func (r *resolver) functionAt(address uint64) uint64 { return r.functions.find(address - r.slide).guid }

// vtableAt takes any address inside a vtable.
func (r *resolver) vtableAt(address uint64) uint64 {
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
