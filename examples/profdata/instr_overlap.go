package main

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/profile"
)

func showInstrOverlap(w io.Writer, o profile.Overlap) {
	f := o.Functions
	field(w, "Functions", fmt.Sprintf("%d in both, %d mismatched, %d only in base, %d only in test", f.Both, f.Mismatched, f.BaseOnly, f.TestOnly))
	showInstrScore(w, o.OverlapScore)
	for _, kind := range slices.Sorted(maps.Keys(o.Values)) {
		fmt.Fprintf(w, "\nValues of kind %v\n", kind)
		showInstrScore(w, o.Values[kind])
	}
}

func showInstrScore(w io.Writer, s profile.OverlapScore) {
	field(w, "Similarity", percent(s.Similarity))
	field(w, "Base count", fmt.Sprintf("%d (%s only there)", s.BaseTotal, percentOf(s.BaseOnly, s.BaseTotal)))
	field(w, "Test count", fmt.Sprintf("%d (%s only there, %s mismatched)",
		s.TestTotal, percentOf(s.TestOnly, s.TestTotal), percentOf(s.Mismatched, s.TestTotal)))
}
