package parallel

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"sync"
)

// SortByName sorts indexes by their names, bytewise, and those with one name by
// tie, which may be nil if there are none. It uses up to that many goroutines.
//
// Mangled names share long prefixes and lie all over the heap, so comparing them
// is slow. This is a radix sort that fetches a few bytes of each name at a time.
// With slices.SortFunc in its place, a whole merge of the Android profiles takes
// 5 to 7% more CPU time. BenchmarkSortByName compares the two.
func SortByName(indexes []uint32, workers int, name func(uint32) string, tie func(a, b uint32) int) {
	s := nameSorter{name: name, tie: tie, helpers: make(chan struct{}, max(workers-1, 0))}
	if slices.IsSortedFunc(indexes, func(a, b uint32) int { return s.compare(a, b, 0) }) {
		return
	}
	items := make([]nameItem, len(indexes))
	for i, index := range indexes {
		items[i].index = index
	}
	s.fetch(items, 0)
	s.sort(items, make([]nameItem, len(items)), 0)
	s.running.Wait()
	for i, item := range items {
		indexes[i] = item.index
	}
}

const (
	fewItems  = 24   // are sorted by insertion, which is quicker than counting 256 kinds of byte
	manyItems = 1024 // are worth a goroutine
)

// A nameItem is an index with a piece of its name at hand.
type nameItem struct {
	word  word
	index uint32
}

// A word is the next wordBytes bytes of a name, padded with zeros, above a byte
// that says how many there are. That byte is one more if the name goes on. So
// words are in the order of their names, even where those hold NULs.
type word uint64

const wordBytes = 7

func makeWord(rest string) word {
	var bytes [wordBytes + 1]byte
	if len(rest) > wordBytes {
		copy(bytes[:], rest[:wordBytes+1]) // of constant size, which needs no call
		return word(binary.BigEndian.Uint64(bytes[:]))&^0xff | (wordBytes + 1)
	}
	copy(bytes[:], rest)
	return word(binary.BigEndian.Uint64(bytes[:])) | word(len(rest))
}

func (w word) endsName() bool { return byte(w) <= wordBytes }

type nameSorter struct {
	name    func(uint32) string
	tie     func(a, b uint32) int
	helpers chan struct{} // holds a token for each further goroutine
	running sync.WaitGroup
}

// compare orders two indexes whose names agree up to depth.
func (s *nameSorter) compare(a, b uint32, depth int) int {
	order := strings.Compare(s.name(a)[depth:], s.name(b)[depth:])
	if order == 0 && s.tie != nil {
		return s.tie(a, b)
	}
	return order
}

// fetch sets each item's word to what its name has from depth on.
func (s *nameSorter) fetch(items []nameItem, depth int) {
	for i := range items {
		items[i].word = makeWord(s.name(items[i].index)[depth:])
	}
}

// sort sorts items whose names agree up to depth, and whose words start there.
// It may overwrite scratch, which is as long as items.
func (s *nameSorter) sort(items, scratch []nameItem, depth int) {
	if len(items) <= fewItems {
		s.sortByInsertion(items, depth)
		return
	}
	// Each turn passes over a word that all the names share.
	for {
		var differing word
		for _, item := range items {
			differing |= item.word ^ items[0].word
		}
		if differing != 0 {
			topByte := (bits.Len64(uint64(differing)) - 1) / 8
			s.split(items, scratch, depth, 8*topByte)
			return
		}
		if items[0].word.endsName() { // so only ties are left
			slices.SortFunc(items, func(a, b nameItem) int { return s.compare(a.index, b.index, depth) })
			return
		}
		depth += wordBytes
		s.fetch(items, depth)
	}
}

func (s *nameSorter) sortByInsertion(items []nameItem, depth int) {
	precedes := func(a, b nameItem) bool {
		if a.word != b.word {
			return a.word < b.word
		}
		return s.compare(a.index, b.index, depth) < 0
	}
	for i, item := range items {
		place := i
		for place > 0 && precedes(item, items[place-1]) {
			items[place] = items[place-1]
			place--
		}
		items[place] = item
	}
}

// split groups items by the byte of their words at shift, and then sorts each group.
func (s *nameSorter) split(items, scratch []nameItem, depth, shift int) {
	// For each byte, next is the size of its group, then its first free place, and so at last its end.
	var next [256]int32
	for _, item := range items {
		next[byte(item.word>>shift)]++
	}
	var start int32
	for b, size := range &next {
		next[b] = start
		start += size
	}
	for _, item := range items {
		place := &next[byte(item.word>>shift)]
		scratch[*place] = item
		*place++
	}
	copy(items, scratch)

	start = 0
	for _, end := range &next {
		if end-start > 1 {
			s.start(items[start:end], scratch[start:end], depth)
		}
		start = end
	}
}

// start sorts a group, on another goroutine if it is large and one is free.
func (s *nameSorter) start(items, scratch []nameItem, depth int) {
	if len(items) >= manyItems {
		select {
		case s.helpers <- struct{}{}:
			s.running.Go(func() {
				s.sort(items, scratch, depth)
				<-s.helpers
			})
			return
		default:
		}
	}
	s.sort(items, scratch, depth)
}
