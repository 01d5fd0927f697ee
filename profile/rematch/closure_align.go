package rematch

import (
	"math"
	"slices"
)

// numShifts is how many numbers an old closure may have today. Shift k moves it by k - furthestRenumbering.
const numShifts = 2*furthestRenumbering + 1

// A renumberRow is one old closure of a family, in the order of their numbers.
type renumberRow struct {
	home     int              // the index among today's closures of its own number, or of the next
	evidence [numShifts]score // for each shift; 0 where there is no closure

	// For each shift, the best alignment that ends here with it.
	previous [numShifts]uint8
	paired   [numShifts]bool
}

func (r *renumberRow) index(shift int) int { return r.home + shift - furthestRenumbering }

// bestRenumbering returns for each row the index of today's closure, or -1. It is
// Viterbi's algorithm, in which the state is the shift and the indexes only rise.
func bestRenumbering(rows []renumberRow) []int {
	const unreachable score = math.MinInt32
	var totals [numShifts]score
	for k := range totals {
		totals[k] = unreachable
	}
	totals[furthestRenumbering] = 0

	for i := range rows {
		row := &rows[i]
		before := totals
		for k := range totals {
			totals[k] = unreachable
			for from, total := range before {
				room := 1 // how far the index rises
				if i > 0 {
					room = row.index(k) - rows[i-1].index(from)
				}
				if total == unreachable || room < 0 {
					continue
				}
				if k != from {
					total += renumbering + furtherRenumbering*score(max(k-from, from-k)-1)
				}
				paired := room > 0 && row.evidence[k] > 0
				if paired {
					total += row.evidence[k]
				}
				if total > totals[k] {
					totals[k] = total
					row.previous[k] = uint8(from)
					row.paired[k] = paired
				}
			}
		}
	}

	indexes := make([]int, len(rows))
	k := slices.Index(totals[:], slices.Max(totals[:]))
	for i := range slices.Backward(rows) {
		indexes[i] = -1
		if rows[i].paired[k] {
			indexes[i] = rows[i].index(k)
		}
		k = int(rows[i].previous[k])
	}
	return indexes
}
