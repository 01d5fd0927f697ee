package samples

import (
	"cmp"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/parallel"
)

// indexes serve random access. Each is built on first use, since reading,
// merging and writing need none of them.
type indexes struct {
	refsOnce sync.Once
	refs     []funcref.Ref // parallel to Symbols

	guidsOnce sync.Once
	byGUID    []uint32 // symbols, sorted by GUID

	leavesOnce sync.Once
	byLeaf     []int // functions, sorted by their own symbol

	treesOnce sync.Once
	trees     []atomic.Pointer[tree] // parallel to Functions
}

// A tree lists the children of entry i as children[start[i]:start[i+1]].
type tree struct{ start, children []uint32 }

// Refs returns the symbols as references.
func (p *Profile) Refs() []funcref.Ref {
	x := &p.indexes
	x.refsOnce.Do(func() {
		x.refs = make([]funcref.Ref, len(p.Symbols))
		// Each name costs an MD5, and the callers on all cores wait for the last.
		const batch = 2048
		parallel.Batches(len(p.Symbols), batch, parallel.Workers(0), func(_, start, end int) {
			for i := start; i < end; i++ {
				x.refs[i] = p.Symbols[i].Ref()
			}
		})
	})
	return x.refs
}

// ByGUID returns the numbers of the symbols, sorted by GUID and then by number.
func (p *Profile) ByGUID() []uint32 {
	x := &p.indexes
	x.guidsOnce.Do(func() {
		refs := p.Refs()
		x.byGUID = make([]uint32, len(refs))
		for i := range refs {
			x.byGUID[i] = uint32(i)
		}
		slices.SortFunc(x.byGUID, func(a, b uint32) int {
			return cmp.Or(cmp.Compare(refs[a].GUID(), refs[b].GUID()), cmp.Compare(a, b))
		})
	})
	return x.byGUID
}

// FindSymbol returns the number of the symbol that is the Same as ref, or
// funcref.ErrNotFound or funcref.ErrAmbiguous.
func (p *Profile) FindSymbol(ref funcref.Ref) (uint32, error) {
	symbol := SymbolOf(ref)
	if !symbol.Named {
		return p.findGUID(symbol.GUID)
	}
	// A name matches itself or its bare GUID, but not another name with that GUID.
	for _, form := range [...]Symbol{symbol, {GUID: ref.GUID()}} {
		if sym, ok := slices.BinarySearchFunc(p.Symbols, form, compareSymbols); ok {
			return uint32(sym), nil
		}
	}
	return 0, funcref.ErrNotFound
}

func (p *Profile) findGUID(guid funcref.GUID) (uint32, error) {
	refs := p.Refs()
	matches := EqualRange(p.ByGUID(), func(sym uint32) int { return cmp.Compare(refs[sym].GUID(), guid) })
	switch len(matches) {
	case 0:
		return 0, funcref.ErrNotFound
	case 1:
		return matches[0], nil
	}
	return 0, funcref.ErrAmbiguous
}

// FunctionsOf returns the indexes of the functions whose own symbol is sym.
func (p *Profile) FunctionsOf(sym uint32) []int {
	x := &p.indexes
	leaf := func(i int) uint32 { return p.Functions[i].Root().Sym }
	x.leavesOnce.Do(func() {
		x.byLeaf = make([]int, len(p.Functions))
		for i := range x.byLeaf {
			x.byLeaf[i] = i
		}
		slices.SortFunc(x.byLeaf, func(a, b int) int { return cmp.Or(cmp.Compare(leaf(a), leaf(b)), a-b) })
	})
	return EqualRange(x.byLeaf, func(i int) int { return cmp.Compare(leaf(i), sym) })
}

// FindContext returns the index of the function with that context.
func (p *Profile) FindContext(context []Frame) (int, bool) {
	return slices.BinarySearchFunc(p.Functions, context, func(f Function, context []Frame) int {
		return slices.CompareFunc(f.Context, context, compareFrames)
	})
}

// Children returns the indexes of the entries directly under a record, in order.
func (p *Profile) Children(function, record int) []uint32 {
	x := &p.indexes
	x.treesOnce.Do(func() { x.trees = make([]atomic.Pointer[tree], len(p.Functions)) })
	t := x.trees[function].Load()
	if t == nil {
		t = newTree(p.Functions[function].Entries)
		x.trees[function].Store(t) // a racing call stores an equal one
	}
	return t.children[t.start[record]:t.start[record+1]]
}

// newTree is a counting sort of the entries by their parent.
func newTree(entries []Entry) *tree {
	parents := make([]uint32, len(entries))
	start := make([]uint32, len(entries)+1)
	path := []uint32{0} // from the root to the latest entry
	for i := 1; i < len(entries); i++ {
		depth := entries[i].Depth
		parents[i] = path[depth-1]
		start[parents[i]]++
		path = append(path[:depth], uint32(i))
	}
	// Each number of children becomes the end of their list.
	for i := 1; i < len(start); i++ {
		start[i] += start[i-1]
	}
	// Filling each list from its end leaves that at its start.
	children := make([]uint32, len(entries)-1)
	for i := len(entries) - 1; i > 0; i-- {
		start[parents[i]]--
		children[start[parents[i]]] = uint32(i)
	}
	return &tree{start: start, children: children}
}

// EqualRange returns the part of a sorted slice for which compare gives 0.
func EqualRange[T any](sorted []T, compare func(T) int) []T {
	start := sort.Search(len(sorted), func(i int) bool { return compare(sorted[i]) >= 0 })
	rest := sorted[start:]
	return rest[:sort.Search(len(rest), func(i int) bool { return compare(rest[i]) > 0 })]
}
