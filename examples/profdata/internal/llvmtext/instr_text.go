package llvmtext

import (
	"bufio"
	"cmp"
	"fmt"
	"math"

	"github.com/pgokit/pgokit/profile"
)

// printInstrText prints records as the text format spells them. The library's
// writer would not do: it sorts and adds up, and this is a view of one file.
func printInstrText(w *bufio.Writer, records []profile.InstrRecord, isIR bool, opts *InstrOptions) {
	if isIR {
		fmt.Fprintln(w, ":ir")
	}
	for _, r := range records {
		if !opts.selects(r) {
			continue
		}
		fmt.Fprintf(w, "%s\n# Func Hash:\n%d\n", nameOf(r.Function()), r.Hash())
		printCountersText(w, r)
		printBitmapText(w, r.Bitmap())
		printSitesText(w, r)
		fmt.Fprintln(w)
	}
}

func printCountersText(w *bufio.Writer, r profile.InstrRecord) {
	counters := r.Counters()
	// Files keep a mark in the first counter.
	switch r.Mark() {
	case profile.MarkHot:
		counters[0] = math.MaxUint64
	case profile.MarkWarm:
		counters[0] = math.MaxUint64 - 1
	}
	fmt.Fprintf(w, "# Num Counters:\n%d\n# Counter Values:\n", len(counters))
	for _, count := range counters {
		fmt.Fprintln(w, count)
	}
}

func printBitmapText(w *bufio.Writer, bitmap []byte) {
	if len(bitmap) == 0 {
		return
	}
	fmt.Fprintf(w, "# Num Bitmap Bytes:\n$%d\n# Bitmap Byte Values:\n", len(bitmap))
	for _, b := range bitmap {
		fmt.Fprintf(w, "0x%x\n", b)
	}
	fmt.Fprintln(w)
}

func printSitesText(w *bufio.Writer, r profile.InstrRecord) {
	names := [...]string{
		profile.ValueCallTarget: "IndirectCallTarget",
		profile.ValueMemOpSize:  "MemOPSize",
		profile.ValueVTable:     "VTableTarget",
	}
	var kinds []profile.ValueKind
	for kind := range profile.ValueKind(len(names)) {
		if r.NumSites(kind) > 0 {
			kinds = append(kinds, kind)
		}
	}
	if len(kinds) > 0 {
		fmt.Fprintf(w, "# Num Value Kinds:\n%d\n", len(kinds))
	}
	for _, kind := range kinds {
		fmt.Fprintf(w, "# ValueKind = IPVK_%s:\n%d\n# NumValueSites:\n%d\n", names[kind], kind, r.NumSites(kind))
		for _, values := range r.Sites(kind) {
			fmt.Fprintln(w, len(values))
			for _, v := range values {
				if kind == profile.ValueMemOpSize {
					fmt.Fprintf(w, "%d:%d\n", v.Size, v.Count)
				} else {
					fmt.Fprintf(w, "%s:%d\n", cmp.Or(nameOf(v.Target), "** External Symbol **"), v.Count)
				}
			}
		}
	}
}
