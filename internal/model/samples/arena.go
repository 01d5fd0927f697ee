package samples

import "slices"

// An arena cuts the entries of many functions from a few chunks, which a merger
// uses again for its next input. With an allocation for each function in its place,
// merging the Android profiles takes 19% more CPU time. BenchmarkArena compares the two.
type arena struct {
	chunks  [][]Entry
	current int // the latest chunk in use
}

// Chunks double in size, so that a small profile stays small.
const (
	smallestChunk  = 256 // entries
	chunkDoublings = 8
	largestChunk   = smallestChunk << chunkDoublings
)

// clone returns a copy of the entries that has no room to grow in place.
func (a *arena) clone(entries []Entry) []Entry {
	if len(entries) > largestChunk/2 {
		return slices.Clip(slices.Clone(entries))
	}
	// Trying the previous chunk too keeps one large function from wasting its end.
	for i := max(a.current-1, 0); ; i++ {
		if i == len(a.chunks) {
			size := smallestChunk << min(i, chunkDoublings)
			a.chunks = append(a.chunks, make([]Entry, 0, max(size, len(entries))))
		}
		used := len(a.chunks[i])
		if used+len(entries) <= cap(a.chunks[i]) {
			a.current = max(a.current, i)
			a.chunks[i] = append(a.chunks[i], entries...)
			return slices.Clip(a.chunks[i][used:])
		}
	}
}

// reset frees all that clone has returned, to be overwritten.
func (a *arena) reset() {
	a.current = 0
	for i := range a.chunks {
		a.chunks[i] = a.chunks[i][:0]
	}
}
