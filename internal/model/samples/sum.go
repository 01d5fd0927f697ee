package samples

import (
	"slices"
	"sync"
)

// A sum is one function of a merge: Entries and pending together.
type sum struct {
	mu sync.Mutex
	Function
	// pending holds additions too small to be worth a pass over Entries yet.
	pending []Entry
	// unsorted means that Entries is still as the first input gave it.
	unsorted bool
}

// A sumIndex finds the sum of a function. The zero value is empty.
type sumIndex struct {
	all       []*sum
	bySymbol  map[uint32]*sum // those without a context; such a key is much quicker to hash
	byContext map[functionKey]*sum
}

// of returns the sum that f belongs to, which it makes if need be.
func (x *sumIndex) of(f *Function) *sum {
	if len(f.Context) == 0 {
		return findOrCreate(x, &x.bySymbol, f.Root().Sym, nil)
	}
	return findOrCreate(x, &x.byContext, keyOf(f.Context, f.Root().Sym), f.Context)
}

func findOrCreate[Key comparable](x *sumIndex, sums *map[Key]*sum, key Key, context []Frame) *sum {
	s := (*sums)[key]
	if s == nil {
		if *sums == nil {
			*sums = map[Key]*sum{}
		}
		s = &sum{Function: Function{Context: context}}
		(*sums)[key] = s
		x.all = append(x.all, s)
	}
	return s
}

// adopt makes f the first addition, and takes over its entries.
func (s *sum) adopt(f *Function) {
	s.Entries = f.Entries
	s.Saturated = f.Saturated
	s.unsorted = true
}

// add joins f into the sum. Each pass over the sum is paid for by additions of a
// fixed share of its size, so many small inputs cost no more than one large one.
func (s *sum) add(f *Function, w *workspace) {
	sorter := &w.draft.sorter
	if s.unsorted {
		sorter.sortInPlace(&s.Function)
		s.unsorted = false
	}
	s.Saturated = s.Saturated || f.Saturated

	addition := f.Entries
	worthAPass := len(s.Entries) / w.draft.Thresholds.joinRatio()
	if len(addition) < worthAPass {
		s.pending = append(s.pending, addition...)
		if len(s.pending) < worthAPass {
			return
		}
		addition = s.pending
		s.pending = nil
	}
	addition = sorter.sort(addition)
	s.Saturated = s.Saturated || sorter.saturated
	if s.Entries == nil {
		s.Entries = slices.Clone(addition)
		return
	}

	joined, saturated := join(w.joined, s.Entries, addition)
	w.joined = joined
	s.Saturated = s.Saturated || saturated
	if n := len(joined); n > cap(s.Entries) {
		// Sums are most of a merge's memory and soon stop growing, so they get little to spare.
		s.Entries = slices.Grow([]Entry(nil), n+n/4)
	}
	s.Entries = append(s.Entries[:0], joined...)
}

// join returns the sum of two sorted trees, in buf's storage if it fits. No stack
// is needed: of two entries at different depths, the deeper belongs to a record
// that is already out, so it goes first.
func join(buf, a, b []Entry) (joined []Entry, saturated bool) {
	out := slices.Grow(buf[:0], len(a)+len(b))[:len(a)+len(b)]
	var i, j, n int
	for ; i < len(a) && j < len(b); n++ {
		x, y := &a[i], &b[j]
		var takeA bool
		switch {
		case x.Depth != y.Depth:
			takeA = x.Depth > y.Depth
		case x.Key != y.Key:
			takeA = x.Key < y.Key
		case x.Sym != y.Sym:
			takeA = x.Sym < y.Sym
		case x.Key.IsRecord() && checksumAfter(a, i) != checksumAfter(b, j):
			takeA = checksumAfter(a, i) < checksumAfter(b, j)
		default:
			out[n] = *x
			if out[n].absorb(y.Count) {
				saturated = true
			}
			i++
			j++
			continue
		}
		if takeA {
			out[n] = *x
			i++
		} else {
			out[n] = *y
			j++
		}
	}
	n += copy(out[n:], a[i:])
	n += copy(out[n:], b[j:])
	return out[:n], saturated
}

// checksumAfter is Field for the checksum, which sorts first, in fewer steps.
func checksumAfter(entries []Entry, record int) uint64 {
	if record+1 < len(entries) && entries[record+1].Key == Checksum {
		return entries[record+1].Count
	}
	return 0
}
