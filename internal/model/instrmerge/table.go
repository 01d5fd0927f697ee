package instrmerge

import (
	"math/bits"
	"sync"

	"github.com/pgokit/pgokit/funcref"
)

// An indexed file lists its functions by the low bits of their GUIDs. Shards and
// their tables go by the same bits, so such a file sweeps through memory in order,
// and stays with one shard for a stretch of buckets. From the lowest up, a GUID has
// stretchBits that choose a slot, shardBits that choose the shard, and more for the slot.
const (
	stretchBits = 10
	shardBits   = 4
	maxShards   = 1 << shardBits
)

func (m *Merger) shardOf(guid funcref.GUID) int {
	return int(guid>>stretchBits) & (m.Tuning.shards() - 1)
}

// Lane deals GUIDs to goroutines, so that those of different lanes never wait
// for each other.
func (m *Merger) Lane(guid funcref.GUID, lanes int) int { return m.shardOf(guid) % lanes }

// A shard holds the variants of some of the GUIDs, so that inputs can be added side
// by side. On two cores that saves a sixth of a merge of indexed files (BenchmarkShards).
type shard struct {
	mu sync.Mutex
	table
}

// A table finds variants by open addressing. With a Go map in its place, a merge
// of indexed files takes 5 to 20% more time (BenchmarkTable).
type table struct {
	variants []*variant
	slots    []slot                  // a power of two, at most half full
	crowded  map[variantKey]*variant // those that found no slot near their own

	variantMemory slab[variant]
	counterMemory slab[uint64]
}

type slot struct {
	guid    funcref.GUID
	variant *variant
}

type variantKey struct {
	name  string
	hash  uint64
	shape shape
}

// probe returns the slot that a GUID tries at a step.
func (t *table) probe(guid funcref.GUID, step int) *slot {
	low := guid & (1<<stretchBits - 1)
	high := guid >> (stretchBits + shardBits)
	home := uint(high<<stretchBits | low)
	return &t.slots[(home+uint(step))&uint(len(t.slots)-1)]
}

// find returns the variant of a name, hash and shape, or nil. It may miss if the
// GUID is not the name's.
func find[Name string | []byte](t *table, name Name, guid funcref.GUID, hash uint64, of shape, probes int) *variant {
	for step := range min(probes, len(t.slots)) {
		slot := t.probe(guid, step)
		v := slot.variant
		if v == nil {
			return nil
		}
		if slot.guid == guid && v.Hash == hash && v.shape == of && v.Name() == string(name) {
			return v
		}
	}
	return t.crowded[variantKey{name: string(name), hash: hash, shape: of}]
}

// findOrCreate adds an empty variant if there is none, as one of about as many as expected.
func (t *table) findOrCreate(function funcref.Ref, hash uint64, of shape, expected, probes int) *variant {
	name, _ := function.Name()
	v := find(t, name, function.GUID(), hash, of, probes)
	if v == nil {
		v = &t.variantMemory.take(1)[0]
		v.Function = function
		v.Hash = hash
		v.Counters = t.counterMemory.take(int(of.counters))
		v.shape = of
		t.insert(v, expected, probes)
	}
	return v
}

func (t *table) insert(v *variant, expected, probes int) {
	if want := 2 * max(len(t.variants)+1, expected); want > len(t.slots) {
		t.slots = Zeroed[slot](1 << bits.Len(uint(want)))
		t.crowded = nil
		for _, old := range t.variants {
			t.place(old, probes)
		}
	}
	t.variants = append(t.variants, v)
	t.place(v, probes)
}

func (t *table) place(v *variant, probes int) {
	guid := v.Function.GUID()
	for step := range probes {
		if free := t.probe(guid, step); free.variant == nil {
			*free = slot{guid: guid, variant: v}
			return
		}
	}
	if t.crowded == nil {
		t.crowded = map[variantKey]*variant{}
	}
	t.crowded[variantKey{name: v.Name(), hash: v.Hash, shape: v.shape}] = v
}

// absorb adds the variants of the same shard of another merger, and uses them up.
func (s *shard) absorb(other *table, tuning Tuning) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.variants) == 0 {
		s.table = *other
		return
	}
	// Even a new variant is copied, since keeping it would keep all of its slab.
	for _, v := range other.variants {
		s.findOrCreate(v.Function, v.Hash, v.shape, len(other.variants), tuning.probes()).absorb(v)
	}
}

// A slab hands out zeroed slices from blocks that grow with the demand. That saves
// up to a tenth of a merge of indexed files over one allocation each (BenchmarkSlab).
type slab[T any] struct {
	free  []T
	taken int
}

func (s *slab[T]) take(n int) []T {
	const largestBlock = 4096 // items; and at most a fifth of the memory is ever unused
	if n > len(s.free) {
		s.free = Zeroed[T](max(n, min(s.taken/4, largestBlock)))
	}
	s.taken += n
	items := s.free[:n:n]
	s.free = s.free[n:]
	return items
}
