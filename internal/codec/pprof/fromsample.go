package pprof

import (
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/sat"
)

// WriteSamples writes one sample for each line that has a count, with the line's
// inline stack as its location and the calling context, if any, as its callers.
func WriteSamples(w io.Writer, p *samples.Profile, compress bool, onLoss loss.Func) error {
	if bare := p.BareGUIDs(); len(bare) > 0 {
		return fault.Refuse("pprof has only names, and %d functions, such as %v, are known by GUID alone", len(bare), bare[0].Ref())
	}
	sw := sampleWriter{p: p, start: startLine(p), functions: make([]uint64, len(p.Symbols))}
	for i := range p.Functions {
		if err := sw.add(&p.Functions[i]); err != nil {
			return err
		}
	}
	sw.report(onLoss)
	return sw.Finish(w, compress)
}

// startLine returns one start line for all functions that keeps every line positive.
func startLine(p *samples.Profile) int64 {
	var least int64
	for _, f := range p.Functions {
		for _, frame := range f.Context {
			least = min(least, signedOffset(frame.Loc))
		}
		for _, e := range f.Entries {
			least = min(least, signedOffset(e.Key.Loc()))
		}
	}
	return 1 - least
}

func signedOffset(l samples.Loc) int64 { return int64(int16(l.Offset())) }

type sampleWriter struct {
	Encoder
	p         *samples.Profile
	start     int64
	functions []uint64 // by symbol; 0 until it is needed

	heads, targets, discriminators, zeros, totals int // what is lost
}

func (w *sampleWriter) line(sym uint32, at samples.Loc) Line {
	if w.functions[sym] == 0 {
		w.functions[sym] = w.Function(w.p.Symbols[sym].Name, w.start)
	}
	return Line{w.functions[sym], w.start + signedOffset(at)}
}

func (w *sampleWriter) add(f *samples.Function) error {
	stack := make([]uint64, 1, len(f.Context)+1)
	for _, frame := range slices.Backward(f.Context[:max(len(f.Context)-1, 0)]) {
		stack = append(stack, w.Location(w.line(frame.Sym, frame.Loc)))
	}
	type openRecord struct {
		samples.Entry
		sum uint64 // of its lines and its inlinees' totals
	}
	var open []openRecord
	closeTo := func(depth uint32) {
		for _, record := range open[depth:] {
			if record.sum != record.Count {
				w.totals++
			}
		}
		open = open[:depth]
	}
	var lines []Line
	for _, e := range f.Entries {
		closeTo(e.Depth)
		kind := e.Key.Kind()
		if (kind == samples.Line || kind == samples.Record) && e.Depth > 0 {
			open[e.Depth-1].sum = sat.Add(open[e.Depth-1].sum, e.Count)
			if e.Key.Loc().Discriminator() != 0 {
				w.discriminators++
			}
		}
		switch {
		case kind == samples.Record:
			open = append(open, openRecord{Entry: e})
		case kind == samples.Head:
			w.heads++
		case kind == samples.Target:
			w.targets++
		case kind != samples.Line:
		case e.Count == 0:
			w.zeros++
		case e.Count > math.MaxInt64:
			return fault.Refuse("%v has the count %d, which is too large for pprof", w.p.Symbols[f.Root().Sym].Ref(), e.Count)
		default:
			lines = lines[:0]
			at := e.Key.Loc()
			for _, record := range slices.Backward(open) {
				lines, at = append(lines, w.line(record.Sym, at)), record.Key.Loc()
			}
			stack[0] = w.Location(lines...)
			w.Sample(int64(e.Count), stack...)
		}
	}
	closeTo(0)
	return nil
}

func (w *sampleWriter) report(onLoss loss.Func) {
	report := func(count int, what string) {
		onLoss.Report(loss.Unstored, funcref.Ref{}, count, "pprof has no place for %s: %d", what, count)
	}
	census := w.p.Census()
	report(w.totals, "totals that differ from the sum of their lines")
	report(w.heads, "head counts")
	report(w.targets, "call targets")
	report(w.zeros, "lines with a count of zero")
	report(w.discriminators, "discriminators")
	report(census.Checksums, "checksums")
	report(census.Attributes, "attributes")
	report(census.VTables, "vtable counts")
	report(len(w.p.SymbolList), "the names of the symbol list")
	report(bits.OnesCount32(uint32(w.p.Flags&^samples.UniqueNames)), "flags, so contexts become plain callers and probes become lines")
}
