package samples

import (
	"hash/maphash"
	"math/bits"
	"strings"
	"sync"
	"sync/atomic"
)

// A Table numbers symbols as they are met. It is safe for concurrent use, so the
// inputs of a merge share one. Nearly every call finds a symbol that is already
// there, and takes no lock. The zero Table is empty.
type Table struct {
	current atomic.Pointer[generation]

	mu    sync.Mutex // for adding
	count uint32
	text  strings.Builder // new names are cut from this, which keeps them close in memory
}

// A generation is an open-addressing hash table that is at most half full. Its
// hash is seeded, so no input can make it slow.
type generation struct {
	seed    maphash.Seed
	slots   []atomic.Uint64 // 32 bits of hash above the symbol's number + 1; 0 if free
	symbols []Symbol        // each is set before the slot that points to it
}

// Name returns the number of a name, which is copied if it is new.
func (t *Table) Name(name []byte) uint32 {
	g := t.generation()
	hash := uint32(maphash.Bytes(g.seed, name))
	matches := func(s *Symbol) bool { return s.Named && s.Name == string(name) }
	if sym, ok := g.find(hash, matches); ok {
		return sym
	}
	return t.insert(hash, matches, func() Symbol {
		if t.text.Cap()-t.text.Len() < len(name) {
			size := max(len(name), min(2*t.text.Cap(), 64<<10), 256)
			t.text.Reset()
			t.text.Grow(size)
		}
		t.text.Write(name)
		return Symbol{Name: t.text.String()[t.text.Len()-len(name):], Named: true}
	})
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
	if t.current.Load() == nil {
		t.current.CompareAndSwap(nil, newGeneration(maphash.MakeSeed(), 16))
	}
	return t.current.Load()
}

func newGeneration(seed maphash.Seed, capacity int) *generation {
	return &generation{seed, make([]atomic.Uint64, 2*capacity), make([]Symbol, capacity)}
}

func (g *generation) find(hash uint32, matches func(*Symbol) bool) (uint32, bool) {
	for i := hash; ; i++ {
		slot := g.slots[i&uint32(len(g.slots)-1)].Load()
		if slot == 0 {
			return 0, false
		}
		if sym := uint32(slot) - 1; uint32(slot>>32) == hash && matches(&g.symbols[sym]) {
			return sym, true
		}
	}
}

func (g *generation) place(slot uint64) {
	for i := uint32(slot >> 32); ; i++ {
		if free := &g.slots[i&uint32(len(g.slots)-1)]; free.Load() == 0 {
			free.Store(slot)
			return
		}
	}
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
		g = t.grow(2 * len(g.symbols))
	}
	g.symbols[t.count] = create()
	t.count++
	g.place(uint64(hash)<<32 | uint64(t.count))
	return t.count - 1
}

// Reserve makes room for n symbols in all, sparing the steps of growing there.
func (t *Table) Reserve(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n > len(t.generation().symbols) {
		t.grow(1 << bits.Len(uint(n-1)))
	}
}

// grow moves to a generation whose capacity is that power of two. t.mu is held.
func (t *Table) grow(capacity int) *generation {
	g := t.current.Load()
	larger := newGeneration(g.seed, capacity)
	copy(larger.symbols, g.symbols)
	for i := range g.slots {
		if slot := g.slots[i].Load(); slot != 0 {
			larger.place(slot)
		}
	}
	t.current.Store(larger)
	return larger
}

// symbols returns the symbols by number. No other call may be under way.
func (t *Table) symbols() []Symbol { return t.generation().symbols[:t.count] }
