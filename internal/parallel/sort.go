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
	wordBytes = 7    // of a name, in a word
	fewItems  = 24   // are sorted by insertion
	manyItems = 1024 // are worth a goroutine
)

type nameItem struct {
	// The next bytes of the name, and then how many are left, up to one more than those.
	word  uint64
	index uint32
}

type nameSorter struct {
	name    func(uint32) string
	tie     func(a, b uint32) int
	helpers chan struct{} // holds a token for each further goroutine
	running sync.WaitGroup
}

func (s *nameSorter) compare(a, b uint32, depth int) int {
	order := strings.Compare(s.name(a)[depth:], s.name(b)[depth:])
	if order == 0 && s.tie != nil {
		return s.tie(a, b)
	}
	return order
}

func (s *nameSorter) fetch(items []nameItem, depth int) {
	for i := range items {
		var word [8]byte
		if rest := s.name(items[i].index)[depth:]; len(rest) >= len(word) {
			copy(word[:], rest[:len(word)])
			items[i].word = binary.BigEndian.Uint64(word[:])&^0xff | (wordBytes + 1)
		} else {
			copy(word[:], rest)
			items[i].word = binary.BigEndian.Uint64(word[:]) | uint64(len(rest))
		}
	}
}

// sort sorts items whose names agree up to depth, and whose words start there.
func (s *nameSorter) sort(items, scratch []nameItem, depth int) {
	for len(items) > fewItems {
		var differing uint64
		for _, item := range items {
			differing |= item.word ^ items[0].word
		}
		switch {
		case differing != 0:
			s.split(items, scratch, depth, (bits.Len64(differing)-1)&^7)
			return
		case byte(items[0].word) <= wordBytes: // the names have ended
			slices.SortFunc(items, func(a, b nameItem) int { return s.compare(a.index, b.index, depth) })
			return
		}
		depth += wordBytes
		s.fetch(items, depth)
	}
	for i, item := range items {
		for ; i > 0 && (item.word < items[i-1].word || item.word == items[i-1].word && s.compare(item.index, items[i-1].index, depth) < 0); i-- {
			items[i] = items[i-1]
		}
		items[i] = item
	}
}

// split sorts items by the byte of their words at shift, and then each group.
func (s *nameSorter) split(items, scratch []nameItem, depth, shift int) {
	var ends [256]int32
	for _, item := range items {
		ends[byte(item.word>>shift)]++
	}
	var start int32
	for b, count := range &ends {
		ends[b], start = start, start+count
	}
	for _, item := range items {
		end := &ends[byte(item.word>>shift)]
		scratch[*end] = item
		*end++
	}
	copy(items, scratch)

	start = 0
	for _, end := range &ends {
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
