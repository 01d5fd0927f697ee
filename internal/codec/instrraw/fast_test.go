package instrraw

import (
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/codec/instrwire"
)

// Each fast loop has a plain twin here, to be checked and timed against.

func plainOr(data []byte) uint64 {
	var all uint64
	for at := 0; at < len(data); at += 8 {
		all |= binary.LittleEndian.Uint64(data[at:])
	}
	return all
}

func plainAdd(sums []uint64, data []byte) {
	for i := range sums {
		sums[i] += binary.LittleEndian.Uint64(data[8*i:])
	}
}

func (m *matcher) plainSameRecords(before, after []byte) bool {
	for at := 0; at < len(before); at += m.fields.size {
		if !m.sameRecord(before[at:at+m.fields.size], after[at:at+m.fields.size]) {
			return false
		}
	}
	return true
}

func newMatcher() *matcher {
	f := format{version: versionVTables, pointerSize: 8}
	return &matcher{format: f, fields: f.recordFields()}
}

// recordsAt returns data records whose functions lie in order from an address.
func recordsAt(base uint64, n int) []byte {
	var data []byte
	for i := range uint64(n) {
		data = instrwire.AppendWords(data, i+1, 7, 8*i, 0, base+48*i, base, 1, 0)
	}
	return data
}

func TestWordsEqualPlainLoops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// One bit in each word, so that none hides another.
		words := make([]uint64, rapid.IntRange(0, 40).Draw(t, "words"))
		for i := range words {
			words[i] = 1 << i
		}
		data := instrwire.AppendWords(nil, words...)
		got := slices.Clone(words)
		addWords(got, data)
		plainAdd(words, data)
		if !slices.Equal(got, words) || orWords(data) != plainOr(data) {
			t.Fatalf("the sums are %v, want %v; the OR is %b", got, words, orWords(data))
		}
	})
}

func TestMatchEqualsPlainLoop(t *testing.T) {
	const records = 3
	before := recordsAt(0x1000, records)
	for at := 0; at < len(before); at += 8 {
		for _, changed := range []uint64{0, 0x5555} {
			after := recordsAt(0x9000, records)
			binary.LittleEndian.PutUint64(after[at:], changed)
			fast := newMatcher()
			plain := newMatcher()
			if fast.sameRecords(before, after) != plain.plainSameRecords(before, after) || fast.motion != plain.motion {
				t.Errorf("with %#x at offset %d the motion is %+v, want %+v", changed, at, fast.motion, plain.motion)
			}
		}
	}
}

// The benchmarks have the sizes of one run of a program of 20,000 functions.
const benchFunctions = 20_000

func BenchmarkWords(b *testing.B) {
	sums := make([]uint64, 6*benchFunctions)
	data := make([]byte, 8*len(sums))
	run := func(name string, or func([]byte) uint64, add func([]uint64, []byte)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				or(data)
				add(sums, data)
			}
		})
	}
	run("lines", orWords, addWords)
	run("words", plainOr, plainAdd)
	run("saturating", orWords, func(sums []uint64, data []byte) { addSaturating(sums, data, instrwire.Order{}, 1) })
}

func BenchmarkMatch(b *testing.B) {
	before := recordsAt(0x1000, benchFunctions)
	after := recordsAt(0x9000, benchFunctions)
	b.Run("lines", func(b *testing.B) {
		for b.Loop() {
			newMatcher().sameRecords(before, after)
		}
	})
	b.Run("fields", func(b *testing.B) {
		for b.Loop() {
			newMatcher().plainSameRecords(before, after)
		}
	})
}

func BenchmarkAddressMap(b *testing.B) {
	var table addressMap
	table.fill(newMatcher().format, recordsAt(0x1000, benchFunctions))
	plain := map[uint64]uint64{}
	var addresses []uint64
	for _, slot := range table.slots {
		if slot.address != 0 {
			plain[slot.address] = slot.guid
			addresses = append(addresses, slot.address)
		}
	}
	slices.Sort(addresses)
	run := func(name string, find func(uint64) uint64) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, address := range addresses {
					find(address)
				}
			}
		})
	}
	run("table", func(address uint64) uint64 { return table.find(address).guid })
	run("map", func(address uint64) uint64 { return plain[address] })
}
