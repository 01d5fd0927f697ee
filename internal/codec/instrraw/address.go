package instrraw

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

// An addressMap gives the GUID of the function at an address. It is an
// open-addressed table, which saves about 6% of a merge of many runs over a Go
// map (BenchmarkAddressMap).
type addressMap struct {
	slots []addressSlot // a power of two, at least a third of them free
	shift int           // that takes a 64-bit hash to a slot
	seed  uint64        // random, so that no file can make the addresses collide
}

// An addressSlot is free if its address is 0, as that of a function is when it was not recorded.
type addressSlot struct{ address, guid uint64 }

// fill replaces the content. Of functions at one address, the first counts.
func (m *addressMap) fill(f format, records []byte) {
	fields := f.recordFields()
	n := len(records) / fields.size
	order := bits.Len(uint(n + n/2))
	m.slots = slices.Grow(m.slots[:0], 1<<order)[:1<<order]
	clear(m.slots)
	m.shift = 64 - order
	m.seed = rand.Uint64()
	for record := range slices.Chunk(records, fields.size) {
		address := f.pointer(record[fields.address:])
		if slot := m.find(address); address != 0 && slot.address == 0 {
			*slot = addressSlot{address: address, guid: f.Uint64(record)}
		}
	}
}

// find returns the address's slot, or a free one, whose GUID is 0.
func (m *addressMap) find(address uint64) *addressSlot {
	// Two rounds of multiplying by an odd constant spread addresses, whose low bits are all alike.
	hi, lo := bits.Mul64(address^m.seed, 0x9e3779b97f4a7c15)
	hash := (hi ^ lo) * 0xbf58476d1ce4e5b9
	for i := int(hash >> m.shift); ; i = (i + 1) & (len(m.slots) - 1) {
		if slot := &m.slots[i]; slot.address == address || slot.address == 0 {
			return slot
		}
	}
}
