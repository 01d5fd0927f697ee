package dense

// A Heap is a priority queue of numbered items. Equal keys leave in the order that
// they came in. Unlike container/heap, it does not allocate for each entry.
type Heap struct {
	entries []heapEntry
	pushed  uint32
}

// A Key is ordered by Hi, and then by Lo. A type parameter would make a heap twice as slow.
type Key struct {
	Hi int64
	Lo uint64
}

type heapEntry struct {
	key    Key
	serial uint32
	item   int32
}

func (a *heapEntry) before(b *heapEntry) bool {
	switch {
	case a.key.Hi != b.key.Hi:
		return a.key.Hi < b.key.Hi
	case a.key.Lo != b.key.Lo:
		return a.key.Lo < b.key.Lo
	}
	return a.serial < b.serial
}

// Empty reports whether no item is left.
func (h *Heap) Empty() bool { return len(h.entries) == 0 }

// Least returns the key that Pop would.
func (h *Heap) Least() Key { return h.entries[0].key }

// Clear removes every item.
func (h *Heap) Clear() {
	h.entries = h.entries[:0]
	h.pushed = 0
}

// Push adds an item.
func (h *Heap) Push(key Key, item int) {
	added := heapEntry{key: key, serial: h.pushed, item: int32(item)}
	h.pushed++
	hole := len(h.entries)
	h.entries = append(h.entries, added)
	for hole > 0 {
		parent := (hole - 1) / 2
		if !added.before(&h.entries[parent]) {
			break
		}
		h.entries[hole] = h.entries[parent]
		hole = parent
	}
	h.entries[hole] = added
}

// Pop removes the item with the least key.
func (h *Heap) Pop() (key Key, item int) {
	least := h.entries[0]
	moved := Pop(&h.entries)
	if h.Empty() {
		return least.key, int(least.item)
	}
	hole := 0
	for child := 1; child < len(h.entries); child = 2*hole + 1 {
		if child+1 < len(h.entries) && h.entries[child+1].before(&h.entries[child]) {
			child++
		}
		if !h.entries[child].before(&moved) {
			break
		}
		h.entries[hole] = h.entries[child]
		hole = child
	}
	h.entries[hole] = moved
	return least.key, int(least.item)
}
