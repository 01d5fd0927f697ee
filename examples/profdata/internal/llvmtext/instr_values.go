package llvmtext

import (
	"bufio"
	"fmt"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/profile"
)

// A valueKindText is the headings of one kind of value site.
type valueKindText struct {
	kind          profile.ValueKind
	numSites      string
	results       string
	statistics    string
	onlyWithSites bool // a record without such sites gets no headings
}

// valueKinds returns the kinds that are asked for, in the order of printing.
func (opts *InstrOptions) valueKinds() []valueKindText {
	var kinds []valueKindText
	if opts.CallTargets {
		kinds = append(kinds, valueKindText{
			kind:       profile.ValueCallTarget,
			numSites:   "Indirect Call Site Count",
			results:    "Indirect Target Results",
			statistics: "indirect call sites",
		})
	}
	if opts.VTables {
		kinds = append(kinds, valueKindText{
			kind:       profile.ValueVTable,
			numSites:   "Number of instrumented vtables",
			results:    "VTable Results",
			statistics: "vtable",
		})
	}
	if opts.MemOpSizes {
		kinds = append(kinds, valueKindText{
			kind:          profile.ValueMemOpSize,
			numSites:      "Number of Memory Intrinsics Calls",
			results:       "Memory Intrinsic Size Results",
			statistics:    "memory intrinsic calls sizes",
			onlyWithSites: true,
		})
	}
	return kinds
}

func printSite(w *bufio.Writer, kind profile.ValueKind, position int, values []profile.InstrValue) {
	var sum uint64
	for _, v := range values {
		sum += v.Count
	}
	for _, v := range values {
		what := nameOf(v.Target)
		if kind == profile.ValueMemOpSize {
			what = fmt.Sprintf("%4d", v.Size)
		}
		fmt.Fprintf(w, "\t[ %2d, %s, %10d ] (%.2f%%)\n", position, what, v.Count, percentOf(v.Count, sum))
	}
}

// siteStatistics count the sites of one kind.
type siteStatistics struct {
	sites      int
	withValues int
	values     int
	histogram  map[int]int // how many sites have each number of values, from 1
}

func (s *siteStatistics) add(numValues int) {
	s.sites++
	if numValues == 0 {
		return
	}
	s.withValues++
	s.values += numValues
	if s.histogram == nil {
		s.histogram = map[int]int{}
	}
	s.histogram[numValues]++
}

func (s *siteStatistics) print(w *bufio.Writer, subject string) {
	fmt.Fprintf(w, "Statistics for %s profile:\n", subject)
	fmt.Fprintf(w, "  Total number of sites: %d\n", s.sites)
	fmt.Fprintf(w, "  Total number of sites with values: %d\n", s.withValues)
	fmt.Fprintf(w, "  Total number of profiled values: %d\n", s.values)
	fmt.Fprint(w, "  Value sites histogram:\n\tNumTargets, SiteCount\n")
	for _, numValues := range slices.Sorted(maps.Keys(s.histogram)) {
		fmt.Fprintf(w, "\t%d, %d\n", numValues, s.histogram[numValues])
	}
}
