package main

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

func (job *showJob) showSample(w io.Writer, s *profile.Sample) error {
	if !job.function.IsZero() {
		records, err := s.LookupAll(job.function)
		return showSampleRecords(w, job.function, records, err)
	}

	field(w, "Flags", s.Flags().String())
	if s.Flags()&profile.SampleContextSensitive != 0 {
		field(w, "Contexts", s.Len())
	}
	showSummary(w, s.Summary())
	hottest := slices.SortedStableFunc(s.Records(), func(a, b profile.SampleRecord) int { return cmp.Compare(b.Total(), a.Total()) })
	if hottest = hottest[:min(max(job.top, 0), len(hottest))]; len(hottest) > 0 {
		fmt.Fprintf(w, "\n%16s %14s  %s\n", "Total", "Head", "Hottest functions")
	}
	for _, r := range hottest {
		fmt.Fprintf(w, "%16d %14d  %s\n", r.Total(), r.Head(), sampleKey(r))
	}
	return nil
}

// showSampleRecords prints the outcome of a lookup.
func showSampleRecords(w io.Writer, function funcref.Ref, records []profile.SampleRecord, err error) error {
	if err != nil {
		return fmt.Errorf("%v: %w", function, err)
	}
	for _, r := range records {
		fmt.Fprintf(w, "%s: total %d, head %d", sampleKey(r), r.Total(), r.Head())
		showSampleBody(w, r, "  ")
	}
	return nil
}

// sampleKey spells a top-level record's function, or its context.
func sampleKey(r profile.SampleRecord) string { return spellKey(r.Function(), r.Context()) }

func spellKey(function funcref.Ref, context []profile.Frame) string {
	if context == nil {
		return function.String()
	}
	var callers strings.Builder
	for _, frame := range context[:len(context)-1] {
		fmt.Fprintf(&callers, "%v:%v @ ", frame.Function, frame.Location)
	}
	return fmt.Sprintf("[%s%v]", &callers, function)
}

// showSampleBody ends a record's first line, and prints the rest.
func showSampleBody(w io.Writer, r profile.SampleRecord, indent string) {
	if r.Checksum() != 0 {
		fmt.Fprintf(w, ", checksum %d", r.Checksum())
	}
	if r.Attributes() != 0 {
		fmt.Fprintf(w, ", attributes %d", r.Attributes())
	}
	fmt.Fprintln(w)
	for at, count := range r.Lines() {
		fmt.Fprintf(w, "%s%v: %d", indent, at, count)
		showCounted(w, ", calls", r.CallTargets(at))
	}
	for at := range r.VTableSites() {
		fmt.Fprintf(w, "%s%v:", indent, at)
		showCounted(w, " vtables", r.VTables(at))
	}
	for at, inlinee := range r.Inlinees() {
		fmt.Fprintf(w, "%s%v: inlined %v: total %d", indent, at, inlinee.Function(), inlinee.Total())
		showSampleBody(w, inlinee, indent+"  ")
	}
}

// showCounted ends a line with the label and the pairs, if there are any.
func showCounted(w io.Writer, label string, pairs iter.Seq2[funcref.Ref, uint64]) {
	for ref, count := range pairs {
		fmt.Fprintf(w, "%s %v:%d", label, ref, count)
		label = ""
	}
	fmt.Fprintln(w)
}
