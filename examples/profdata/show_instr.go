package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func (p *printer) showInstr(whole *profile.Instr, format serialize.Format) {
	switch format {
	case serialize.InstrRaw:
		p.field("Version", "%d", whole.RawVersion())
		p.field("Indexed version", "%d", whole.Version())
	case serialize.InstrIndexed:
		p.field("Version", "%d", whole.Version())
	}
	p.field("Flags", "%v", whole.Flags())
	for id := range whole.BinaryIDs() {
		p.field("Binary ID", "%x", id)
	}
	if whole.Flags()&profile.InstrTemporal != 0 {
		kept := len(slices.Collect(whole.Traces()))
		p.field("Traces", "%d of %d seen", kept, whole.TracesSeen())
	}
	p.summary(whole.Summary())
	if whole.Flags()&profile.InstrContextSensitive != 0 {
		p.printf("\nContext-sensitive records\n")
		p.summary(whole.ContextSummary())
	}
	p.showHottestInstr(whole)
}

func (p *printer) showHottestInstr(whole *profile.Instr) {
	type ranked struct {
		record  profile.InstrRecord
		largest uint64
	}
	var ranking []ranked
	for r := range whole.Records() {
		ranking = append(ranking, ranked{record: r, largest: slices.Max(r.Counters())})
	}
	slices.SortStableFunc(ranking, func(a, b ranked) int { return cmp.Compare(b.largest, a.largest) })
	ranking = firstOf(ranking, p.top)
	if len(ranking) > 0 {
		p.printf("\n%16s %18s  %s\n", "Max count", "Hash", "Hottest functions")
	}
	for _, r := range ranking {
		p.printf("%16d 0x%016x  %s\n", r.largest, r.record.Hash(), p.name(r.record.Function()))
	}
}

func (p *printer) showInstrFunction(in *input, function funcref.Ref) error {
	var source finder[profile.InstrRecord]
	source, err := in.instrIndex()
	if errors.Is(err, errNoIndex) {
		source, err = serialize.ReadInstr(in.content, in.opts)
	}
	if err != nil {
		return err
	}
	records, err := findAll(source, function)
	if err != nil {
		return err
	}
	for _, r := range records {
		p.showInstrRecord(r)
	}
	return nil
}

func (p *printer) showInstrRecord(r profile.InstrRecord) {
	p.printf("%s: hash 0x%016x", p.name(r.Function()), r.Hash())
	if r.ContextSensitive() {
		p.printf(", context-sensitive")
	}
	if r.Mark() != profile.MarkNone {
		p.printf(", marked %v", r.Mark())
	}
	p.printf("\n  counters %d\n", r.Counters())
	if bitmap := r.Bitmap(); bitmap != nil {
		p.printf("  bitmap %x\n", bitmap)
	}
	for kind := range profile.ValueVTable + 1 {
		for position, values := range r.Sites(kind) {
			p.printf("  %v site %d:", kind, position)
			for _, v := range values {
				p.printf(" %s:%d", p.value(kind, v), v.Count)
			}
			p.printf("\n")
		}
	}
}

func (p *printer) value(kind profile.ValueKind, v profile.InstrValue) string {
	switch {
	case kind == profile.ValueMemOpSize:
		return fmt.Sprint(v.Size)
	case v.Target.IsZero():
		return "(unknown)"
	}
	return p.name(v.Target)
}
