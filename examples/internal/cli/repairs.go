package cli

import (
	"fmt"
	"io"

	"github.com/pgokit/pgokit/profile/rematch"
)

// ListRepairs prints a line for each rename, shift and unmatched function of a report.
func ListRepairs(w io.Writer, r *rematch.Report) {
	for _, rename := range r.Renames {
		fmt.Fprintf(w, "rename %v to %v: weight %d, confidence %.2f\n",
			rename.From, rename.To, rename.Weight, rename.Confidence)
	}
	for _, s := range r.Shifts {
		fmt.Fprintf(w, "shift %v, lines %d to %d, by %+d: weight %d, confidence %.2f\n",
			s.Function, s.First, s.Last, s.By, s.Weight, s.Confidence)
	}
	for _, l := range r.Leftovers {
		if l.Reason != rematch.Repaired {
			fmt.Fprintf(w, "left over in %v: weight %d of %d, %v\n", l.Function, l.Weight-l.After, l.Weight, l.Reason)
		}
	}
}
