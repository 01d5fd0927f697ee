package dense

// A Heap is a priority queue of numbered items. Equal keys leave in the order that
// they came in. Unlike container/heap, it does not allocate for each entry.
type Heap[K interface{ Compare(K) int }] struct {
	entries []heapEntry[K]
	pushed  int
}

type heapEntry[K any] struct {
	key    K
	serial int
	item   int
}

func (h *Heap[K]) before(a, b *heapEntry[K]) bool {
	order := a.key.Compare(b.key)
	return order < 0 || order == 0 && a.serial < b.serial
}

// Empty reports whether no item is left.
func (h *Heap[K]) Empty() bool { return len(h.entries) == 0 }

// Least returns the key that Pop would.
func (h *Heap[K]) Least() K { return h.entries[0].key }

// Clear removes every item.
func (h *Heap[K]) Clear() {
	h.entries = h.entries[:0]
	h.pushed = 0
}

// Push adds an item.
func (h *Heap[K]) Push(key K, item int) {
	added := heapEntry[K]{key: key, serial: h.pushed, item: item}
	h.pushed++
	hole := len(h.entries)
	h.entries = append(h.entries, added)
	for hole > 0 {
		parent := (hole - 1) / 2
		if !h.before(&added, &h.entries[parent]) {
			break
		}
		h.entries[hole] = h.entries[parent]
		hole = parent
	}
	h.entries[hole] = added
}

// Pop removes the item with the least key.
func (h *Heap[K]) Pop() (key K, item int) {
	least := h.entries[0]
	moved := Pop(&h.entries)
	if h.Empty() {
		return least.key, least.item
	}
	hole := 0
	for child := 1; child < len(h.entries); child = 2*hole + 1 {
		if child+1 < len(h.entries) && h.before(&h.entries[child+1], &h.entries[child]) {
			child++
		}
		if !h.before(&h.entries[child], &moved) {
			break
		}
		h.entries[hole] = h.entries[child]
		hole = child
	}
	h.entries[hole] = moved
	return least.key, least.item
}
