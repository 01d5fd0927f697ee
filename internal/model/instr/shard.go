package instr

import (
	"math/bits"
	"sync"

	"github.com/pgokit/pgokit/funcref"
)

// An indexed file lists its functions by the low bits of their GUIDs. Shards and
// their tables go by the same bits, so such a file sweeps through memory in order,
// and stays with one shard for a stretch of buckets.
const (
	stretchBits = 10
	shardBits   = 4
	numShards   = 1 << shardBits

	maxProbes = 32
)

func shardOf(guid funcref.GUID) int { return int(guid >> stretchBits % numShards) }

// Lane deals GUIDs to goroutines, so that those of different lanes never wait
// for each other in a Merger.
func Lane(guid funcref.GUID, lanes int) int { return shardOf(guid) % lanes }

// A shard holds the variants of some of the GUIDs.
type shard struct {
	mu       sync.Mutex
	variants []*variant
	table    []slot                  // open addressing; a power of two, at most half full
	crowded  map[variantKey]*variant // those that found no slot near their own

	variantMemory Slab[variant]
	counterMemory Slab[uint64]
	valueMemory   Slab[Value]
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

func (s *shard) probe(guid funcref.GUID, step int) *slot {
	home := guid&(1<<stretchBits-1) | guid>>(stretchBits+shardBits)<<stretchBits
	return &s.table[(uint(home)+uint(step))&uint(len(s.table)-1)]
}

// find returns the variant that e belongs to, or nil. It may miss if e.GUID is wrong.
func (s *shard) find(e *Entry, guid funcref.GUID, of shape) *variant {
	name, named := e.Function.Name()
	for step := range min(maxProbes, len(s.table)) {
		slot := s.probe(guid, step)
		v := slot.variant
		if v == nil {
			return nil
		}
		if slot.guid != guid || v.Hash != e.Hash || v.shape != of {
			continue
		}
		if found, _ := v.Function.Name(); named && found == name || !named && found == string(e.Name) {
			return v
		}
	}
	if named {
		return s.crowded[variantKey{name, e.Hash, of}]
	}
	return s.crowded[variantKey{string(e.Name), e.Hash, of}]
}

// create adds an empty variant, one of about as many as expected.
func (s *shard) create(function funcref.Ref, hash uint64, of shape, expected int) *variant {
	if want := 2 * max(len(s.variants)+1, expected); want > len(s.table) {
		s.table, s.crowded = Zeroed[slot](1<<bits.Len(uint(want))), nil
		for _, v := range s.variants {
			s.place(v)
		}
	}
	v := &s.variantMemory.take(1)[0]
	v.Function, v.Hash, v.shape, v.Counters = function, hash, of, s.counterMemory.take(int(of.counters))
	s.variants = append(s.variants, v)
	s.place(v)
	return v
}

func (s *shard) place(v *variant) {
	for step := range maxProbes {
		if free := s.probe(v.Function.GUID(), step); free.variant == nil {
			*free = slot{v.Function.GUID(), v}
			return
		}
	}
	if s.crowded == nil {
		s.crowded = map[variantKey]*variant{}
	}
	name, _ := v.Function.Name()
	s.crowded[variantKey{name, v.Hash, v.shape}] = v
}

// A Slab hands out zeroed slices from blocks that grow with the demand.
type Slab[T any] struct {
	free  []T
	taken int
}

func (s *Slab[T]) take(n int) []T {
	if n > len(s.free) {
		s.free = Zeroed[T](max(n, min(s.taken/4, 4096)))
	}
	s.taken += n
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

// Zeroed is make for memory that is read before it is written, as a sum is. It
// writes first, because a fresh page that is read first takes two faults.
func Zeroed[T any](n int) []T {
	items := make([]T, n)
	clear(items)
	return items
}
