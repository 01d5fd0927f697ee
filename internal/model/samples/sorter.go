package samples

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// A sorter puts a function's entries in canonical order and combines repeats.
// Records that differ only in checksum are variants: it keeps them side by side,
// in checksum order, unless it is told to settle them.
//
// One pass finds where each record ends and whether it is in order. Then, from the
// top down, each list of siblings is sorted and written. The children of equal
// records form one list, and a record that is in order is copied whole.
type sorter struct {
	settle bool

	// What the latest call of sort met.
	saturated bool
	conflicts []conflict

	in, out []Entry
	shapes  []shape  // parallel to in, but set only for records
	open    []uint32 // memory for findShapes
	members []member // a stack of sibling lists, the deepest on top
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
	at  uint32 // its index among the entries
}

// A conflict is a variant that lost.
type conflict struct {
	sym           uint32
	inlined       bool
	loser, winner variant
}

// A variant stands for the records of one function that have one checksum.
type variant struct{ checksum, total uint64 }

// sort returns the canonical form of entries, which is no longer than they are.
// It is either entries itself or valid until the next call. The entries start
// with a record, and none is less deep than that.
func (s *sorter) sort(entries []Entry) []Entry {
	s.in = entries
	s.saturated = false
	s.conflicts = s.conflicts[:0]
	if sorted := s.findShapes(); sorted {
		return entries
	}
	s.out = slices.Grow(s.out[:0], len(entries))
	s.pushSiblings(0, uint32(len(entries)))
	s.emitSiblings(0)
	return s.out
}

// sortInPlace replaces f's entries by their canonical form.
func (s *sorter) sortInPlace(f *Function) {
	sorted := s.sort(f.Entries)
	if &sorted[0] != &f.Entries[0] {
		f.Entries = append(f.Entries[:0], sorted...)
	}
	f.Saturated = f.Saturated || s.saturated
}

// findShapes sets each record's shape, and reports whether all is in order already.
func (s *sorter) findShapes() (sorted bool) {
	in := s.in
	s.shapes = slices.Grow(s.shapes[:0], len(in))[:len(in)]
	shapes := s.shapes
	shapes[0] = shape{}
	// open holds the records that have begun and not ended, from the top down.
	open := s.open[:0]
	open = append(open, 0)
	topDepth := in[0].Depth
	sorted = true
	for i := 1; i < len(in); i++ {
		e := &in[i]
		// End the records that e is not in. Then previous is its elder sibling, or its parent.
		previous := &in[i-1]
		for uint32(len(open)) > e.Depth-topDepth {
			ended := open[len(open)-1]
			open = open[:len(open)-1]
			shapes[ended].end = uint32(i)
			previous = &in[ended]
		}
		if previous.Depth == e.Depth && !precedes(previous, e) {
			sorted = false
			// The records around a marked one are marked already.
			for j := len(open) - 1; j >= 0 && !shapes[open[j]].unsorted; j-- {
				shapes[open[j]].unsorted = true
			}
		}
		switch {
		case e.Key.IsRecord():
			shapes[i] = shape{}
			open = append(open, uint32(i))
		case e.Key == Checksum:
			shapes[open[len(open)-1]].checksum = uint32(i)
		}
	}
	for _, at := range open {
		shapes[at].end = uint32(len(in))
	}
	s.open = open
	return sorted
}

// precedes reports whether two siblings are in order, and neither repeats nor variants.
func precedes(a, b *Entry) bool { return a.Key < b.Key || a.Key == b.Key && a.Sym < b.Sym }

// pushSiblings pushes the outermost entries of in[at:end].
func (s *sorter) pushSiblings(at, end uint32) {
	for at < end {
		e := &s.in[at]
		s.members = append(s.members, member{key: e.Key, sym: e.Sym, at: at})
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
	slices.SortFunc(siblings, s.compare)
	for len(siblings) > 0 {
		// A group is the siblings that differ in nothing but checksum.
		n := 1
		for n < len(siblings) && siblings[n].key == siblings[0].key && siblings[n].sym == siblings[0].sym {
			n++
		}
		group := siblings[:n]
		siblings = siblings[n:]
		switch {
		case len(group) == 1:
			s.emit(group)
		case s.settle:
			s.emit(s.dropLosers(group))
		default:
			for _, members := range s.variants(group) {
				s.emit(members)
			}
		}
	}
	s.members = s.members[:base]
}

// variants yields each variant of a sorted group, with its members.
func (s *sorter) variants(group []member) iter.Seq2[variant, []member] {
	return func(yield func(variant, []member) bool) {
		for rest := group; len(rest) > 0; {
			v := variant{checksum: s.checksum(rest[0])}
			n := 0
			for n < len(rest) && s.checksum(rest[n]) == v.checksum {
				v.total = sat.Add(v.total, s.in[rest[n].at].Count)
				n++
			}
			if !yield(v, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// dropLosers keeps the variant with the largest total, or of those the largest
// checksum. Records without a checksum contradict none, so they stay too. The
// result overwrites the group.
func (s *sorter) dropLosers(group []member) []member {
	firstRival := slices.IndexFunc(group, func(m member) bool { return s.checksum(m) != 0 })
	if firstRival < 0 {
		return group
	}
	rivals := group[firstRival:]
	var winner variant
	var winning []member
	for v, members := range s.variants(rivals) {
		if v.total >= winner.total {
			winner = v
			winning = members
		}
	}
	record := s.in[rivals[0].at]
	for v := range s.variants(rivals) {
		if v != winner {
			lost := conflict{sym: record.Sym, inlined: record.Depth > 0, loser: v, winner: winner}
			s.conflicts = append(s.conflicts, lost)
		}
	}
	return append(group[:firstRival], winning...)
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
		if sum.absorb(s.in[m.at].Count) {
			s.saturated = true
		}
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
