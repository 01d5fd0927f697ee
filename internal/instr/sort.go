package instr

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// A sortKey is eight bytes of the name of a variant.
type sortKey struct {
	bytes uint64
	index uint32
	left  uint32 // how many of the bytes are the name's, or 9 if it goes on
}

// sortVariants sorts by name and then by hash. Mangled names share long
// prefixes, so it sorts by eight bytes at a time, and looks further only at
// names that are still tied.
func sortVariants(variants []*variant) []*variant {
	keys := make([]sortKey, len(variants))
	for i := range keys {
		keys[i].index = uint32(i)
	}
	type tie struct {
		keys  []sortKey
		depth int
	}
	for ties := []tie{{keys, 0}}; len(ties) > 0; {
		t := ties[len(ties)-1]
		ties = ties[:len(ties)-1]
		for i := range t.keys {
			name, _ := variants[t.keys[i].index].function.Name()
			var chunk [8]byte
			copy(chunk[:], name[t.depth:])
			t.keys[i].bytes, t.keys[i].left = binary.BigEndian.Uint64(chunk[:]), uint32(min(len(name)-t.depth, 9))
		}
		slices.SortFunc(t.keys, compareKeys)
		for rest := t.keys; len(rest) > 0; {
			n := 1
			for n < len(rest) && compareKeys(rest[n], rest[0]) == 0 {
				n++
			}
			if n > 1 && rest[0].left > 8 {
				ties = append(ties, tie{rest[:n], t.depth + 8})
			} else if n > 1 {
				slices.SortFunc(rest[:n], func(a, b sortKey) int { return cmp.Compare(variants[a.index].hash, variants[b.index].hash) })
			}
			rest = rest[n:]
		}
	}
	sorted := make([]*variant, len(keys))
	for i, key := range keys {
		sorted[i] = variants[key.index]
	}
	return sorted
}

func compareKeys(a, b sortKey) int {
	switch {
	case a.bytes < b.bytes:
		return -1
	case a.bytes > b.bytes:
		return +1
	}
	return int(a.left) - int(b.left)
}
