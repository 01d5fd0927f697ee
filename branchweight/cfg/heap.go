package cfg

// A heap is a priority queue of numbered items. Equal keys leave in the order that
// they came in. Unlike container/heap, it does not allocate for each entry.
type heap[K interface{ Compare(K) int }] struct {
	entries []heapEntry[K]
	pushed  int
}

type heapEntry[K any] struct {
	key    K
	serial int
	item   int
}

func (h *heap[K]) before(a, b *heapEntry[K]) bool {
	order := a.key.Compare(b.key)
	return order < 0 || order == 0 && a.serial < b.serial
}

func (h *heap[K]) empty() bool { return len(h.entries) == 0 }

func (h *heap[K]) least() K { return h.entries[0].key }

func (h *heap[K]) clear() {
	h.entries = h.entries[:0]
	h.pushed = 0
}

func (h *heap[K]) push(key K, item int) {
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

func (h *heap[K]) pop() (key K, item int) {
	least := h.entries[0]
	moved := pop(&h.entries)
	if h.empty() {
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
