package main

import (
	"fmt"
	"io"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile/native"
)

// mostPlaces keeps the report of a whole machine's recording short.
const mostPlaces = 6

func printReport(w io.Writer, r *native.Report) {
	percent := func(n uint64) float64 { return 100 * float64(n) / float64(r.Samples) }
	unit := "samples"
	if r.Evidence == native.ExactCounts {
		unit = "executed instructions"
	}
	fmt.Fprintf(w, "%v: used %d of %d %s (%.1f%%), in %d functions\n",
		r.Evidence, r.Used, r.Samples, unit, percent(r.Used), r.Functions)
	var others uint64
	for i, share := range r.Unused {
		if i < mostPlaces {
			fmt.Fprintf(w, "%6.1f%% in %s\n", percent(share.Samples), cli.Printable(share.Place))
		} else {
			others += share.Samples
		}
	}
	if others > 0 {
		fmt.Fprintf(w, "%6.1f%% in %d other places\n", percent(others), len(r.Unused)-mostPlaces)
	}
	switch {
	case r.Used >= r.Wanted:
		fmt.Fprintln(w, "that is enough")
	case r.Used > r.Wanted/10:
		fmt.Fprintf(w, "that is usable, but about %d samples give a better profile\n", r.Wanted)
	default:
		fmt.Fprintf(w, "warning: that is too few; record a longer run, for about %d samples\n", r.Wanted)
	}
	if r.Lost > 0 {
		fmt.Fprintf(w, "note: perf lost %d more; a larger -m or -c gives it room\n", r.Lost)
	}
	if r.ByName && r.Evidence != native.ExactCounts {
		fmt.Fprintln(w, "note: the executable was matched by name, as there is no build ID for it in the recording; "+
			"perf record --buildid-mmap writes one")
	}
}
