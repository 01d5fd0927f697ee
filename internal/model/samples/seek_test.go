package samples

import "testing"

func TestSeekAtEveryLength(t *testing.T) {
	for numLines := range 20 {
		// An inlinee at depth 1 with some lines, and then an inlinee of its own with a low line.
		subtree := []Entry{{Key: Record, Depth: 1}}
		for offset := range uint16(numLines) {
			subtree = append(subtree, Entry{Key: Line.At(MakeLoc(offset, 0)), Depth: 2})
		}
		leavesOnly := subtree
		subtree = append(subtree, Entry{Key: Record, Depth: 2})
		for range 30 {
			subtree = append(subtree, Entry{Key: Line, Depth: 3})
		}

		for _, entries := range [][]Entry{leavesOnly, subtree} {
			for offset := range numLines + 2 {
				got := Seek(entries, Line.At(MakeLoc(uint16(offset), 0)))
				if want := 1 + min(offset, numLines); got != want {
					t.Errorf("line %d of %d is at %d, want %d", offset, numLines, got, want)
				}
			}
		}
	}
}
