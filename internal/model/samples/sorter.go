package samples

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// A sorter puts a function's entries in canonical order and combines repeats.
// Records that differ only in checksum are variants: it keeps them side by side,
// in checksum order, unless it is told to settle them.
type sorter struct {
	settle bool

	// What the latest call of sort met.
	saturated bool
	conflicts []conflict

	in, out []Entry
	shapes  []shape // parallel to in, but set only for records
	open    []uint32
	members []member // a stack of sibling lists
}

// A shape describes the subtree of a record.
type shape struct {
	end      uint32
	checksum uint32 // the index of its Checksum entry, or 0
	unsorted bool   // at any depth
}

// A member is a sibling, with its sort key at hand.
type member struct {
	key Key
	sym uint32
	at  uint32
}

// A conflict is a variant that lost.
type conflict struct {
	sym                     uint32
	inlined                 bool
	checksum, total         uint64
	bestChecksum, bestTotal uint64
}

// sort returns the canonical form of entries, which is no longer than they are.
// It is either entries itself or valid until the next call.
func (s *sorter) sort(entries []Entry) []Entry {
	s.in, s.saturated, s.conflicts = entries, false, s.conflicts[:0]
	if s.survey() {
		return entries
	}
	s.out = slices.Grow(s.out[:0], len(entries))
	s.pushSiblings(0, uint32(len(entries)))
	s.emitSiblings(0)
	return s.out
}

// sortInPlace replaces f's entries by their canonical form.
func (s *sorter) sortInPlace(f *Function) {
	if sorted := s.sort(f.Entries); &sorted[0] != &f.Entries[0] {
		f.Entries = f.Entries[:copy(f.Entries, sorted)]
	}
	f.Saturated = f.Saturated || s.saturated
}

// survey finds each record's shape, and reports whether all is in order already.
func (s *sorter) survey() bool {
	in := s.in
	s.shapes = slices.Grow(s.shapes[:0], len(in))[:len(in)]
	s.open = append(s.open[:0], 0)
	shapes, open := s.shapes, s.open
	shapes[0] = shape{}
	sorted := true
	for i := 1; i < len(in); i++ {
		e, previous := &in[i], &in[i-1]
		for uint32(len(open)) > e.Depth {
			last := open[len(open)-1]
			open, shapes[last].end, previous = open[:len(open)-1], uint32(i), &in[last]
		}
		if previous.Depth == e.Depth && (e.Key < previous.Key || e.Key == previous.Key && e.Sym <= previous.Sym) {
			sorted = false
			for j := len(open) - 1; j >= 0 && !shapes[open[j]].unsorted; j-- {
				shapes[open[j]].unsorted = true
			}
		}
		if e.Key.IsRecord() {
			open, shapes[i] = append(open, uint32(i)), shape{}
		} else if e.Key == Checksum {
			shapes[open[len(open)-1]].checksum = uint32(i)
		}
	}
	for _, at := range open {
		shapes[at].end = uint32(len(in))
	}
	s.open = open
	return sorted
}

func (s *sorter) pushSiblings(at, end uint32) {
	for at < end {
		e := &s.in[at]
		s.members = append(s.members, member{e.Key, e.Sym, at})
		if e.Key.IsRecord() {
			at = s.shapes[at].end
		} else {
			at++
		}
	}
}

func (s *sorter) checksum(m member) uint64 {
	if !m.key.IsRecord() || s.shapes[m.at].checksum == 0 {
		return 0
	}
	return s.in[s.shapes[m.at].checksum].Count
}

func (s *sorter) compare(a, b member) int {
	if a.key != b.key {
		return cmp.Compare(a.key, b.key)
	}
	if a.sym != b.sym {
		return cmp.Compare(a.sym, b.sym)
	}
	return cmp.Compare(s.checksum(a), s.checksum(b))
}

// emitSiblings sorts, writes and pops the members from base up.
func (s *sorter) emitSiblings(base int) {
	// Deeper calls may move s.members, but leave this list as it is.
	siblings := s.members[base:]
	s.sortMembers(siblings)
	for len(siblings) > 0 {
		n := 1
		for n < len(siblings) && siblings[n].key == siblings[0].key && siblings[n].sym == siblings[0].sym {
			n++
		}
		switch group := siblings[:n]; {
		case n == 1:
			s.emit(group)
		case s.settle:
			s.emit(s.dropLosers(group))
		default:
			for variant := range s.variants(group) {
				s.emit(variant)
			}
		}
		siblings = siblings[n:]
	}
	s.members = s.members[:base]
}

// sortMembers is an insertion sort for as long as that is cheap. Real input is
// out of order only among the few symbols at one location.
func (s *sorter) sortMembers(members []member) {
	moves := 0
	for i := 1; i < len(members); i++ {
		if members[i-1].key < members[i].key {
			continue
		}
		for j := i; j > 0 && s.compare(members[j-1], members[j]) > 0; j-- {
			members[j-1], members[j] = members[j], members[j-1]
			moves++
		}
		if moves > 4*len(members) {
			slices.SortFunc(members, s.compare)
			return
		}
	}
}

// variants yields the runs of a group that have one checksum.
func (s *sorter) variants(group []member) func(yield func([]member) bool) {
	return func(yield func([]member) bool) {
		for rest := group; len(rest) > 0; {
			n := 1
			for n < len(rest) && s.checksum(rest[n]) == s.checksum(rest[0]) {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (s *sorter) total(variant []member) uint64 {
	var total uint64
	for _, m := range variant {
		total = sat.Add(total, s.in[m.at].Count)
	}
	return total
}

// dropLosers keeps the variant with the largest total, or of those the largest
// checksum. Records without a checksum contradict none, so they stay too.
func (s *sorter) dropLosers(group []member) []member {
	unmarked := slices.IndexFunc(group, func(m member) bool { return s.checksum(m) != 0 })
	if unmarked < 0 {
		return group
	}
	var best []member
	var bestTotal uint64
	for variant := range s.variants(group[unmarked:]) {
		if total := s.total(variant); total >= bestTotal {
			best, bestTotal = variant, total
		}
	}
	for variant := range s.variants(group[unmarked:]) {
		if first := variant[0]; first != best[0] {
			s.conflicts = append(s.conflicts,
				conflict{first.sym, s.in[first.at].Depth > 0, s.checksum(first), s.total(variant), s.checksum(best[0]), bestTotal})
		}
	}
	return append(group[:unmarked], best...)
}

// emit writes the sum of entries for one thing.
func (s *sorter) emit(group []member) {
	first := group[0]
	if len(group) == 1 && first.key.IsRecord() && !s.shapes[first.at].unsorted {
		s.out = append(s.out, s.in[first.at:s.shapes[first.at].end]...)
		return
	}
	sum := s.in[first.at]
	for _, m := range group[1:] {
		s.saturated = sum.absorb(s.in[m.at].Count) || s.saturated
	}
	s.out = append(s.out, sum)
	if first.key.IsRecord() {
		base := len(s.members)
		for _, m := range group {
			s.pushSiblings(m.at+1, s.shapes[m.at].end)
		}
		s.emitSiblings(base)
	}
}
