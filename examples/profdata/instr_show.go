package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func (job *showJob) showInstr(w io.Writer, p *profile.Instr, format serialize.Format) error {
	if !job.function.IsZero() {
		records, err := p.LookupAll(job.function)
		return showInstrRecords(w, job.function, records, err)
	}

	switch format {
	case serialize.InstrRaw:
		field(w, "Version", p.RawVersion())
		field(w, "Indexed version", p.Version())
	case serialize.InstrIndexed:
		field(w, "Version", p.Version())
	}
	field(w, "Flags", p.Flags().String())
	for id := range p.BinaryIDs() {
		field(w, "Binary ID", fmt.Sprintf("%x", id))
	}
	if p.Flags()&profile.InstrTemporal != 0 {
		field(w, "Traces", fmt.Sprintf("%d of %d seen", len(slices.Collect(p.Traces())), p.TracesSeen()))
	}
	showSummary(w, p.Summary())
	if p.Flags()&profile.InstrContextSensitive != 0 {
		fmt.Fprintln(w, "\nContext-sensitive records")
		showSummary(w, p.ContextSummary())
	}
	job.showHottestInstr(w, p)
	return nil
}

func (job *showJob) showHottestInstr(w io.Writer, p *profile.Instr) {
	type ranked struct {
		profile.InstrRecord
		largest uint64
	}
	var hottest []ranked
	for r := range p.Records() {
		hottest = append(hottest, ranked{r, slices.Max(r.Counters())})
	}
	slices.SortStableFunc(hottest, func(a, b ranked) int { return cmp.Compare(b.largest, a.largest) })
	if hottest = hottest[:min(max(job.top, 0), len(hottest))]; len(hottest) > 0 {
		fmt.Fprintf(w, "\n%16s %18s  %s\n", "Max count", "Hash", "Hottest functions")
	}
	for _, r := range hottest {
		fmt.Fprintf(w, "%16d 0x%016x  %v\n", r.largest, r.Hash(), r.Function())
	}
}

// showInstrRecords prints the outcome of a lookup.
func showInstrRecords(w io.Writer, function funcref.Ref, records []profile.InstrRecord, err error) error {
	if err != nil {
		return fmt.Errorf("%v: %w", function, err)
	}
	for _, r := range records {
		fmt.Fprintf(w, "%v: hash 0x%016x", r.Function(), r.Hash())
		if r.ContextSensitive() {
			fmt.Fprint(w, ", context-sensitive")
		}
		if r.Mark() != profile.MarkNone {
			fmt.Fprint(w, ", marked ", r.Mark())
		}
		fmt.Fprintf(w, "\n  counters %d\n", r.Counters())
		if bitmap := r.Bitmap(); bitmap != nil {
			fmt.Fprintf(w, "  bitmap %x\n", bitmap)
		}
		for kind := range profile.ValueVTable + 1 {
			for i, values := range r.Sites(kind) {
				fmt.Fprintf(w, "  %v site %d:", kind, i)
				for _, v := range values {
					fmt.Fprintf(w, " %s:%d", spellValue(kind, v), v.Count)
				}
				fmt.Fprintln(w)
			}
		}
	}
	return nil
}

func spellValue(kind profile.ValueKind, v profile.InstrValue) string {
	switch {
	case kind == profile.ValueMemOpSize:
		return fmt.Sprint(v.Size)
	case v.Target.IsZero():
		return "(unknown)"
	}
	return v.Target.String()
}
