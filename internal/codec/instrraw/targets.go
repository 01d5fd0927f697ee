package instrraw

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// An addressMap gives the GUID of the function at an address. It is an
// open-addressed table, because a Go map takes most of the time of a merge.
type addressMap struct {
	slots []addressSlot // a power of two, at least a third of them free
	shift int
	seed  uint64 // random, so that no file can make the addresses collide
}

type addressSlot struct{ address, guid uint64 }

// fill replaces the content. Of functions at one address, the first counts.
func (m *addressMap) fill(f format, records []byte) {
	fields := f.recordFields()
	n := len(records) / fields.size
	order := bits.Len(uint(n + n/2))
	m.slots, m.shift = slices.Grow(m.slots[:0], 1<<order)[:1<<order], 64-order
	clear(m.slots)
	m.seed = rand.Uint64()
	for record := range slices.Chunk(records, fields.size) {
		address := f.pointer(record[fields.address:])
		if slot := m.find(address); address != 0 && slot.address == 0 {
			*slot = addressSlot{address, f.Uint64(record)}
		}
	}
}

// find returns the address's slot, or a free one, whose GUID is 0.
func (m *addressMap) find(address uint64) *addressSlot {
	hi, lo := bits.Mul64(address^m.seed, 0x9e3779b97f4a7c15)
	for i := int((hi ^ lo) * 0xbf58476d1ce4e5b9 >> m.shift); ; i = (i + 1) & (len(m.slots) - 1) {
		if slot := &m.slots[i]; slot.address == address || slot.address == 0 {
			return slot
		}
	}
}

// A resolver turns the addresses of one run into GUIDs, or into 0 if they are
// not in the profiled binary.
type resolver struct {
	functions *addressMap
	slide     uint64 // of this run's addresses, from those in the map
	own       addressMap
	vtables   []vtable
}

type vtable struct{ start, size, guid uint64 }

func (r *resolver) reset(p *profile) {
	r.functions, r.slide = &p.layout.targets, p.motion.slide
	if p.motion.uneven {
		r.own.fill(p.format, p.sections.records.data)
		r.functions, r.slide = &r.own, 0
	}

	r.vtables = r.vtables[:0]
	for record := range slices.Chunk(p.sections.vtables.data, p.vtableSize()) {
		v := vtable{p.pointer(record[8:]), uint64(p.Uint32(record[8+p.pointerSize:])), p.Uint64(record)}
		if v.size > 0 {
			r.vtables = append(r.vtables, v)
		}
	}
	slices.SortStableFunc(r.vtables, func(a, b vtable) int { return cmp.Compare(a.start, b.start) })
	r.vtables = slices.CompactFunc(r.vtables, func(a, b vtable) bool { return a.start == b.start })
}

func (r *resolver) function(address uint64) uint64 {
	return r.functions.find(address - r.slide).guid
}

func (r *resolver) vtable(address uint64) uint64 {
	i, found := slices.BinarySearchFunc(r.vtables, address, func(v vtable, address uint64) int { return cmp.Compare(v.start, address) })
	if !found {
		i--
	}
	if i < 0 || address-r.vtables[i].start >= r.vtables[i].size {
		return 0
	}
	return r.vtables[i].guid
}
