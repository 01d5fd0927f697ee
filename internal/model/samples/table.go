package samples

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
)

// A Table numbers symbols as they are met. It is safe for concurrent use, so the
// inputs of a merge share one. Nearly every call finds a symbol that is already
// there, and takes no lock. The zero Table is empty.
//
// With a map behind a mutex in its place, converting the Android text profile
// takes 16% more CPU time. BenchmarkTable compares the two.
type Table struct {
	current atomic.Pointer[generation]

	mu    sync.Mutex // for adding
	count uint32
	text  strings.Builder // new names are cut from this, which keeps them close in memory
}

// A generation is an open-addressing hash table that is at most half full. Its
// hash is seeded, so no input can make it slow. A reader may still be in one that
// a larger has replaced; if it finds nothing there, it looks again under the lock.
type generation struct {
	seed    maphash.Seed
	slots   []atomic.Uint64 // each a slot; their number is a power of two
	symbols []Symbol        // each is set before the slot that points to it
}

// A slot is 32 bits of a symbol's hash, above its number plus 1. It is 0 if free.
type slot uint64

func makeSlot(hash, sym uint32) slot { return slot(hash)<<32 | slot(sym+1) }
func (s slot) hash() uint32          { return uint32(s >> 32) }
func (s slot) sym() uint32           { return uint32(s) - 1 }

// Name returns the number of a name, which is copied if it is new.
func (t *Table) Name(name []byte) uint32 {
	g := t.generation()
	hash := uint32(maphash.Bytes(g.seed, name))
	matches := func(s *Symbol) bool { return s.Named && s.Name == string(name) }
	if sym, ok := g.find(hash, matches); ok {
		return sym
	}
	return t.insert(hash, matches, func() Symbol { return Symbol{Name: t.copyName(name), Named: true} })
}

// A nameReader is [Table.Name] for the name tables of many files, on one goroutine.
// Profiles of one program list nearly the same names in the same order, so it first
// tries the name that followed last time, which needs no hash and lies nearby in memory.
// Without it, merging the Android profiles takes 2 to 6% more CPU time.
type nameReader struct {
	previous uint32
	next     []uint32 // by symbol: the one that followed it, or 0
}

// name returns the number of a name in a table, which must always be the same one.
func (r *nameReader) name(t *Table, name []byte) uint32 {
	if int(r.previous) >= len(r.next) {
		r.next = append(r.next, make([]uint32, int(r.previous)+1)...)
	}
	sym := r.next[r.previous]
	if sym == 0 || t.generation().symbols[sym].Name != string(name) {
		sym = t.Name(name)
		r.next[r.previous] = sym
	}
	r.previous = sym
	return sym
}

// copyName returns a name as a string, mostly without an allocation. t.mu is held.
func (t *Table) copyName(name []byte) string {
	// Blocks of text double in size, so that a small table stays small.
	const smallestBlock = 256
	const largestBlock = 64 << 10
	if t.text.Len()+len(name) > t.text.Cap() {
		size := min(max(2*t.text.Cap(), smallestBlock), largestBlock)
		t.text.Reset()
		t.text.Grow(max(size, len(name)))
	}
	start := t.text.Len()
	t.text.Write(name)
	return t.text.String()[start:]
}

// Add returns the number of a symbol.
func (t *Table) Add(symbol Symbol) uint32 {
	g := t.generation()
	var hash uint32
	if symbol.Named {
		hash = uint32(maphash.String(g.seed, symbol.Name))
	} else {
		hash = uint32(maphash.Comparable(g.seed, symbol.GUID))
	}
	matches := func(s *Symbol) bool { return *s == symbol }
	if sym, ok := g.find(hash, matches); ok {
		return sym
	}
	return t.insert(hash, matches, func() Symbol { return symbol })
}

func (t *Table) generation() *generation {
	const firstCapacity = 16
	if t.current.Load() == nil {
		t.current.CompareAndSwap(nil, newGeneration(maphash.MakeSeed(), firstCapacity))
	}
	return t.current.Load()
}

// insert looks again under the lock, and adds the symbol if it is still missing.
func (t *Table) insert(hash uint32, matches func(*Symbol) bool, create func() Symbol) uint32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.current.Load()
	if sym, ok := g.find(hash, matches); ok {
		return sym
	}
	if int(t.count) == len(g.symbols) {
		g = g.doubled()
		t.current.Store(g)
	}
	sym := t.count
	t.count++
	g.symbols[sym] = create()
	g.place(makeSlot(hash, sym))
	return sym
}

// symbols returns the symbols by number. No other call may be under way.
func (t *Table) symbols() []Symbol { return t.generation().symbols[:t.count] }

func newGeneration(seed maphash.Seed, capacity int) *generation {
	return &generation{seed: seed, slots: make([]atomic.Uint64, 2*capacity), symbols: make([]Symbol, capacity)}
}

// at returns the slot at a position, which wraps around.
func (g *generation) at(position uint32) *atomic.Uint64 {
	return &g.slots[position&uint32(len(g.slots)-1)]
}

func (g *generation) find(hash uint32, matches func(*Symbol) bool) (uint32, bool) {
	for position := hash; ; position++ {
		s := slot(g.at(position).Load())
		if s == 0 {
			return 0, false
		}
		if s.hash() == hash && matches(&g.symbols[s.sym()]) {
			return s.sym(), true
		}
	}
}

// place takes the first free slot from the position of the hash on.
func (g *generation) place(s slot) {
	position := s.hash()
	for g.at(position).Load() != 0 {
		position++
	}
	g.at(position).Store(uint64(s))
}

// doubled returns a copy of g with twice the capacity.
func (g *generation) doubled() *generation {
	larger := newGeneration(g.seed, 2*len(g.symbols))
	copy(larger.symbols, g.symbols)
	for i := range g.slots {
		if s := slot(g.slots[i].Load()); s != 0 {
			larger.place(s)
		}
	}
	return larger
}
