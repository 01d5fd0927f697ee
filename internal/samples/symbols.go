package samples

import (
	"cmp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pgokit/pgokit/funcref"
)

// A Symbol is a name, or a bare GUID. It differs from a funcref.Ref in not
// hashing the name, which most merges never need.
type Symbol struct {
	Name  string
	GUID  funcref.GUID // 0 if Named
	Named bool
}

// SymbolOf returns the symbol that ref holds.
func SymbolOf(ref funcref.Ref) Symbol {
	if name, ok := ref.Name(); ok {
		return Symbol{Name: name, Named: true}
	}
	return Symbol{GUID: ref.GUID()}
}

// Ref hashes the name, if there is one.
func (s Symbol) Ref() funcref.Ref {
	if s.Named {
		return funcref.Name(s.Name)
	}
	return funcref.FromGUID(s.GUID)
}

// compareSymbols is the order of funcref.Ref.Compare.
func compareSymbols(a, b Symbol) int {
	switch {
	case a.Named && b.Named:
		return strings.Compare(a.Name, b.Name)
	case a.Named:
		return +1
	case b.Named:
		return -1
	}
	return cmp.Compare(a.GUID, b.GUID)
}

// A Table numbers symbols as they are met. It is safe for concurrent use, so the
// inputs of a merge share one and their entries never need renumbering.
type Table struct {
	next   atomic.Uint32
	shards [16]shard
}

type shard struct {
	mu    sync.Mutex
	names map[string]uint32
	guids map[funcref.GUID]uint32
	_     [40]byte // a cache line each
}

// Name returns the number of a name, which is copied if it is new.
func (t *Table) Name(name []byte) uint32 {
	s := &t.shards[len(name)%len(t.shards)]
	s.mu.Lock()
	defer s.mu.Unlock()
	if sym, ok := s.names[string(name)]; ok {
		return sym
	}
	return intern(t, &s.names, string(name))
}

// Add returns the number of a symbol.
func (t *Table) Add(symbol Symbol) uint32 {
	s := &t.shards[(uint64(len(symbol.Name))+uint64(symbol.GUID))%uint64(len(t.shards))]
	s.mu.Lock()
	defer s.mu.Unlock()
	if symbol.Named {
		return intern(t, &s.names, symbol.Name)
	}
	return intern(t, &s.guids, symbol.GUID)
}

func intern[K comparable](t *Table, numbers *map[K]uint32, key K) uint32 {
	sym, ok := (*numbers)[key]
	if !ok {
		if *numbers == nil {
			*numbers = map[K]uint32{}
		}
		sym = t.next.Add(1) - 1
		(*numbers)[key] = sym
	}
	return sym
}

// symbols returns the symbols by number. No other call may be under way.
func (t *Table) symbols() []Symbol {
	symbols := make([]Symbol, t.next.Load())
	for i := range t.shards {
		for name, sym := range t.shards[i].names {
			symbols[sym] = Symbol{Name: name, Named: true}
		}
		for guid, sym := range t.shards[i].guids {
			symbols[sym] = Symbol{GUID: guid}
		}
	}
	return symbols
}
