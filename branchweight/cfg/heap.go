package cfg

// A heap is a priority queue of nodes. Equal keys leave in the order that they
// came in. Unlike container/heap, it does not allocate for each entry.
type heap struct {
	entries []heapEntry
	pushed  int
}

type heapEntry struct {
	key          price
	serial, node int
}

func (a heapEntry) before(b heapEntry) bool {
	if a.key != b.key {
		return a.key.less(b.key)
	}
	return a.serial < b.serial
}

func (h *heap) empty() bool { return len(h.entries) == 0 }

func (h *heap) clear() { h.entries, h.pushed = h.entries[:0], 0 }

func (h *heap) push(key price, node int) {
	e, i := heapEntry{key, h.pushed, node}, len(h.entries)
	h.entries = append(h.entries, e)
	h.pushed++
	for ; i > 0 && e.before(h.entries[(i-1)/2]); i = (i - 1) / 2 {
		h.entries[i] = h.entries[(i-1)/2]
	}
	h.entries[i] = e
}

func (h *heap) pop() (key price, node int) {
	least := h.entries[0]
	e := pop(&h.entries)
	n, i := len(h.entries), 0
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && h.entries[child+1].before(h.entries[child]) {
			child++
		}
		if !h.entries[child].before(e) {
			break
		}
		h.entries[i] = h.entries[child]
	}
	if n > 0 {
		h.entries[i] = e
	}
	return least.key, least.node
}
