package samples

// A subtree is a record's entry and all those under it. Its own leaves, which are
// all its entries but inlinees, come first and are sorted by key. So they can be
// searched in place, without the index that [Profile.Children] builds.

// Seek returns the index in a subtree of the first of the record's own entries
// whose key is at least key, or the length if there is none. The key must not be
// above Record.
func Seek(subtree []Entry, key Key) int {
	ownDepth := subtree[0].Depth + 1
	isBefore := func(i int) bool { return subtree[i].Key < key && subtree[i].Depth == ownDepth }

	// The leaves are few beside the inlinees, so the search widens from the start.
	// All entries below low are before the key, and the one at high is not.
	low := 1
	high := 1
	for high < len(subtree) && isBefore(high) {
		low = high + 1
		high *= 2
	}
	high = min(high, len(subtree))
	for low < high {
		middle := low + (high-low)/2
		if isBefore(middle) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// Leaves returns the record's own entries that have a key, which is not a record's.
func Leaves(subtree []Entry, key Key) []Entry {
	start := Seek(subtree, key)
	end := start
	for end < len(subtree) && subtree[end].Key == key {
		end++
	}
	return subtree[start:end]
}
