package samplewire

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/model/samples"
)

// Pieces cuts a list of functions into runs that are each worth a goroutine's
// while. Only tests give a number of entries for that; 0 means the default.
func Pieces(p *samples.Profile, order []int, entriesPerPiece int) [][]int {
	entriesPerPiece = cmp.Or(entriesPerPiece, 1<<13)
	var pieces [][]int
	var start, entries int // of the piece that has not ended
	for i, function := range order {
		entries += len(p.Functions[function].Entries)
		if entries >= entriesPerPiece || i == len(order)-1 {
			pieces = append(pieces, order[start:i+1])
			start = i + 1
			entries = 0
		}
	}
	return pieces
}

// A TargetSorter puts the call targets of a line in the order of LLVM's files.
type TargetSorter struct{ sorted []samples.Entry }

// After returns the targets of the line at entries[line], valid until the next call.
func (s *TargetSorter) After(entries []samples.Entry, line int) []samples.Entry {
	targets := samples.TargetsAfter(entries, line)
	if len(targets) <= 1 {
		return targets
	}
	s.sorted = append(s.sorted[:0], targets...)
	slices.SortFunc(s.sorted, samples.ByFallingCount)
	return s.sorted
}
