package cli

import (
	"fmt"
	"io"

	"github.com/pgokit/pgokit/profile/rematch"
)

// SummarizeRepair says in one line what became of all of a profile's weight, whose
// name is a plural such as "samples". What was moved is a guess, so it is never added
// to what was in place.
func SummarizeRepair(r *rematch.Report, what string) string {
	text := fmt.Sprintf("%s of the %s were in place, %s were moved to where they seem to belong, and %s were dropped",
		ShareOfAll(r, r.Before), what, ShareOfAll(r, r.After-r.Before), ShareOfAll(r, r.Total-r.After))
	if r.Outside > 0 {
		text += fmt.Sprintf("; %s are in other code", ShareOfAll(r, r.Outside))
	}
	if r.Implicit > 0 {
		text += fmt.Sprintf("; %s are in code that the compiler made up", ShareOfAll(r, r.Implicit))
	}
	return text + fmt.Sprintf(" (renames: %d, shifts: %d)", len(r.Renames), len(r.Shifts))
}

// ShareOfAll returns a weight as a percentage of all that a report counts. Only
// nothing is "0.0%", and only everything is "100.0%".
func ShareOfAll(r *rematch.Report, weight uint64) string {
	all := float64(r.Total) + float64(r.Outside) + float64(r.Implicit)
	percent := 100 * float64(weight) / max(all, 1)
	if weight > 0 && float64(weight) < all {
		percent = min(max(percent, 0.1), 99.9)
	}
	return fmt.Sprintf("%.1f%%", percent)
}

// ListRepairs prints a line for each rename, shift and unmatched function of a report.
func ListRepairs(w io.Writer, r *rematch.Report) {
	const mostConfident = 0.99 // a guess must not round to a certainty
	for _, rename := range r.Renames {
		fmt.Fprintf(w, "rename %v to %v: weight %d, confidence %.2f\n",
			rename.From, rename.To, rename.Weight, min(rename.Confidence, mostConfident))
	}
	for _, s := range r.Shifts {
		fmt.Fprintf(w, "shift %v, lines %d to %d, by %+d: weight %d, confidence %.2f\n",
			s.Function, s.First, s.Last, s.By, s.Weight, min(s.Confidence, mostConfident))
	}
	for _, l := range r.Leftovers {
		if l.Reason != rematch.Repaired {
			fmt.Fprintf(w, "left over in %v: weight %d of %d, %v\n", l.Function, l.Weight-l.After, l.Weight, l.Reason)
		}
	}
}
