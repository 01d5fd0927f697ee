package recording

import (
	"testing"

	"pgregory.net/rapid"
)

func TestTheLatestMappingHoldsEachAddress(t *testing.T) {
	const size = 20
	rapid.Check(t, func(t *rapid.T) {
		var space Space
		var latest [size]*Mapping
		for range rapid.IntRange(0, 8).Draw(t, "mappings") {
			bound := rapid.Uint64Range(0, size)
			m := Mapping{Start: bound.Draw(t, "start"), End: bound.Draw(t, "end"), Offset: bound.Draw(t, "offset"), File: &File{}}
			space = space.With(m)
			for address := m.Start; address < m.End; address++ {
				latest[address] = &m
			}
		}
		for i, want := range latest {
			address := uint64(i)
			got := space.Find(address)
			if (got == nil) != (want == nil) || got != nil && (got.File != want.File || got.FileOffset(address) != want.FileOffset(address)) {
				t.Fatalf("%d is in %v, want %v", address, got, want)
			}
		}
	})
}
