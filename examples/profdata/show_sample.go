package main

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

func (p *printer) showSample(s *profile.Sample) {
	p.field("Flags", "%v", s.Flags())
	if s.Flags()&profile.SampleContextSensitive != 0 {
		p.field("Contexts", "%d", s.Len())
	}
	p.summary(s.Summary())

	ranking := slices.SortedStableFunc(s.Records(), func(a, b profile.SampleRecord) int {
		return cmp.Compare(b.Total(), a.Total())
	})
	ranking = firstOf(ranking, p.top)
	if len(ranking) > 0 {
		p.printf("\n%16s %14s  %s\n", "Total", "Head", "Hottest functions")
	}
	for _, r := range ranking {
		p.printf("%16d %14d  %s\n", r.Total(), r.Head(), p.key(r.Function(), r.Context()))
	}
}

func (p *printer) showSampleFunction(in *input, function funcref.Ref) error {
	var source finder[profile.SampleRecord]
	source, err := in.sampleIndex()
	if errors.Is(err, errNoIndex) {
		source, err = in.readSample()
	}
	if err != nil {
		return err
	}
	records, err := findAll(source, function)
	if err != nil {
		return err
	}
	if err := checkContexts(slices.Values(records)); err != nil {
		return err
	}
	for _, r := range records {
		p.printf("%s: total %d, head %d", p.key(r.Function(), r.Context()), r.Total(), r.Head())
		p.showSampleBody(r, "  ")
	}
	return nil
}

// showSampleBody ends a record's first line, and prints the rest.
func (p *printer) showSampleBody(r profile.SampleRecord, indent string) {
	if r.Checksum() != 0 {
		p.printf(", checksum %d", r.Checksum())
	}
	if r.Attributes() != 0 {
		p.printf(", attributes %d", r.Attributes())
	}
	p.printf("\n")
	for at, count := range r.Lines() {
		p.printf("%s%v: %d", indent, at, count)
		p.showCounted(", calls", r.CallTargets(at))
	}
	for at := range r.VTableSites() {
		p.printf("%s%v:", indent, at)
		p.showCounted(" vtables", r.VTables(at))
	}
	for at, inlinee := range r.Inlinees() {
		p.printf("%s%v: inlined %s: total %d", indent, at, p.name(inlinee.Function()), inlinee.Total())
		p.showSampleBody(inlinee, indent+"  ")
	}
}

// showCounted ends a line with the label and the pairs, if there are any.
func (p *printer) showCounted(label string, pairs iter.Seq2[funcref.Ref, uint64]) {
	for function, count := range pairs {
		p.printf("%s %s:%d", label, p.name(function), count)
		label = ""
	}
	p.printf("\n")
}
