package rematch

import (
	"context"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// An instrMatcher pairs the symbols of two builds. Those that kept their names come
// first. Then units are paired (instr_unit.go), and the other symbols by keys that
// leave out ever more of a name. A symbol that is paired takes no further part.
type instrMatcher struct {
	old, today *instrBuild
	// referenced has the functions that a site or trace of the old profile names.
	referenced map[funcref.GUID]bool
}

// An instrKey is a part of a name. The zero key groups nothing.
type instrKey struct {
	unit unitKey
	name string
}

func plainKey(s *instrSymbol) instrKey { return instrKey{unit: s.unit.key(), name: s.plainName()} }

// instrKeys lists the keys, from the most exact.
func instrKeys() []func(*instrSymbol) instrKey {
	// rustc deals its functions out to units by their sizes, and makes static those
	// that only one unit calls, so any edit can move them.
	inAnyUnit := func(s *instrSymbol, name string) instrKey {
		if !s.isRust() {
			return instrKey{}
		}
		return instrKey{name: name}
	}
	return []func(*instrSymbol) instrKey{
		func(s *instrSymbol) instrKey { return instrKey{unit: s.unit.key(), name: s.symbol} },
		func(s *instrSymbol) instrKey { return inAnyUnit(s, s.symbol) },
		plainKey,
		func(s *instrSymbol) instrKey { return inAnyUnit(s, s.plainName()) },
		func(s *instrSymbol) instrKey { return instrKey{unit: s.unit.key(), name: s.unversionedName()} },
	}
}

func (m *instrMatcher) match(ctx context.Context) error {
	allKept := pairKeptNames(m.old.functions, m.today.functions)
	allKept = pairKeptNames(m.old.vtables, m.today.vtables) && allKept
	if allKept {
		return ctx.Err()
	}
	isLost := func(f *instrSymbol) bool { return f.unit == nil && f.match == nil }
	pairUnits(m.old.units, m.today.units, slices.ContainsFunc(m.old.functions, isLost))
	for _, key := range instrKeys() {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, g := range groupBoth(unpaired(m.old.functions), unpaired(m.today.functions), key) {
			m.pairFunctions(g)
		}
		for _, g := range groupBoth(unpaired(m.old.vtables), unpaired(m.today.vtables), key) {
			if g.isPair() {
				g.old[0].moveTo(g.today[0])
			}
		}
	}
	return ctx.Err()
}

// pairKeptNames pairs the symbols that the compiler finds as they are, and reports
// whether that is all the old ones.
func pairKeptNames(old, today []*instrSymbol) bool {
	byName := make(map[string]*instrSymbol, len(old))
	for _, s := range old {
		name, _ := s.ref.Name()
		byName[name] = s
	}
	kept := 0
	for _, s := range today {
		name, _ := s.ref.Name()
		found := byName[name]
		if found == nil && s.separator == ";" {
			// The compiler falls back on the spelling of LLVM 17 and before.
			found = byName[s.unit.name+":"+s.symbol]
		}
		if found != nil && found.match == nil {
			found.match = s
			s.match = found
			kept++
		}
	}
	return kept == len(old)
}

func unpaired(symbols []*instrSymbol) []*instrSymbol {
	return slices.DeleteFunc(slices.Clone(symbols), func(s *instrSymbol) bool { return s.match != nil })
}

// moveTo pairs an old symbol with today's, and renames it unless its code has changed.
func (s *instrSymbol) moveTo(today *instrSymbol) {
	s.match = today
	s.renamed = s.fits(today)
	today.match = s
}

// pairFunctions pairs functions that have one key. Among several, shapes decide.
func (m *instrMatcher) pairFunctions(g *twoSided[*instrSymbol]) {
	if g.isPair() {
		g.old[0].moveTo(g.today[0])
		return
	}
	for _, alike := range groupByShape(g) {
		if alike.isPair() || m.areInterchangeable(alike) {
			for i, f := range alike.old {
				f.moveTo(alike.today[i])
			}
			continue
		}
		for _, f := range alike.old {
			f.ambiguous = true
		}
	}
	anyLeft := len(unpaired(g.today)) > 0
	for _, f := range g.old {
		f.hasNamesake = anyLeft
	}
}

// groupByShape splits a group, so that functions of the two builds which have a
// shape in common stay together. It leaves out those that fit nothing.
func groupByShape(g *twoSided[*instrSymbol]) []*twoSided[*instrSymbol] {
	oldShapes := shapesOf(g.old)
	todayShapes := shapesOf(g.today)
	// A function with several shapes in common ties them: all stand for the first.
	ties := map[instrShape]instrShape{}
	root := func(shape instrShape) instrShape {
		for next, tied := ties[shape]; tied; next, tied = ties[shape] {
			shape = next
		}
		return shape
	}
	first := map[*instrSymbol]instrShape{}
	for _, f := range slices.Concat(g.old, g.today) {
		for _, r := range f.records {
			if !oldShapes[r.shape] || !todayShapes[r.shape] {
				continue
			}
			if own, found := first[f]; !found {
				first[f] = r.shape
			} else if root(own) != root(r.shape) {
				ties[root(r.shape)] = root(own)
			}
		}
	}
	return groupBoth(g.old, g.today, func(f *instrSymbol) instrShape { return root(first[f]) })
}

func shapesOf(functions []*instrSymbol) map[instrShape]bool {
	shapes := map[instrShape]bool{}
	for _, f := range functions {
		for _, r := range f.records {
			shapes[r.shape] = true
		}
	}
	return shapes
}

// areInterchangeable reports whether every way to pair a group gives one profile.
// That is common among the instances of a generic function, which in Rust's older
// mangling differ only in their hashes, and of which many never run.
func (m *instrMatcher) areInterchangeable(g *twoSided[*instrSymbol]) bool {
	if len(g.old) != len(g.today) {
		return false
	}
	for i, f := range g.old {
		isRustInstance := f.isRust() && strings.HasPrefix(f.symbol, "_ZN")
		if !isRustInstance || !slices.EqualFunc(f.records, g.old[0].records, sameInstrCounts) ||
			!f.fits(g.today[i]) || m.isReferenced(f) {
			return false
		}
	}
	return true
}

func sameInstrCounts(a, b instrRecord) bool {
	for kind := range profile.ValueVTable + 1 {
		for i := range max(a.source.NumSites(kind), b.source.NumSites(kind)) {
			if !slices.EqualFunc(a.source.Site(kind, i), b.source.Site(kind, i), sameInstrValue) {
				return false
			}
		}
	}
	return a.shape == b.shape && a.source.Mark() == b.source.Mark() &&
		slices.Equal(a.source.Counters(), b.source.Counters()) && slices.Equal(a.source.Bitmap(), b.source.Bitmap())
}

func sameInstrValue(a, b profile.InstrValue) bool {
	return a.Target.Equal(b.Target) && a.Size == b.Size && a.Count == b.Count
}

func (m *instrMatcher) isReferenced(f *instrSymbol) bool {
	if m.referenced == nil {
		m.referenced = referencedIn(m.old.profile)
	}
	return m.referenced[f.ref.GUID()]
}

func referencedIn(p *profile.Instr) map[funcref.GUID]bool {
	referenced := map[funcref.GUID]bool{}
	for r := range p.Records() {
		for _, values := range r.Sites(profile.ValueCallTarget) {
			for _, v := range values {
				referenced[v.Target.GUID()] = true
			}
		}
	}
	for trace := range p.Traces() {
		for _, function := range trace.Functions {
			referenced[function.GUID()] = true
		}
	}
	return referenced
}

// A twoSided is the items of two builds that share a key.
type twoSided[T any] struct{ old, today []T }

func (g *twoSided[T]) isPair() bool { return len(g.old) == 1 && len(g.today) == 1 }

// groupBoth returns the groups that have items of both builds. It leaves out those with the zero key.
func groupBoth[T any, K comparable](old, today []T, key func(T) K) []*twoSided[T] {
	if len(old) == 0 || len(today) == 0 {
		return nil // and spare the work of the keys
	}
	var none K
	var all []*twoSided[T]
	byKey := map[K]*twoSided[T]{}
	for _, item := range old {
		k := key(item)
		if k == none {
			continue
		}
		if byKey[k] == nil {
			byKey[k] = new(twoSided[T])
			all = append(all, byKey[k])
		}
		byKey[k].old = append(byKey[k].old, item)
	}
	for _, item := range today {
		if g := byKey[key(item)]; g != nil {
			g.today = append(g.today, item)
		}
	}
	return slices.DeleteFunc(all, func(g *twoSided[T]) bool { return len(g.today) == 0 })
}
