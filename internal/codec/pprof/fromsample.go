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

// maxFrames limits the frames in all the stacks of one output. pprof spells out
// each line's whole stack, so a small profile that is both deep and wide would
// become gigabytes. An inlined frame takes six bytes or more, which makes this
// about the 2 GiB that a protocol buffer may have.
const maxFrames = 1 << 28

// WriteSamples writes one sample for each line that has a count, with the line's
// inline stack as its location and the calling context, if any, as its callers.
func WriteSamples(w io.Writer, p *samples.Profile, compress bool, onLoss loss.Func) error {
	if bare := p.BareGUIDs(); len(bare) > 0 {
		return fault.Refuse("pprof has only names, and %d functions, such as %v, are known by GUID alone",
			len(bare), bare[0].Ref())
	}
	var s survey
	for i := range p.Functions {
		f := &p.Functions[i]
		s.add(f)
		if s.largest > math.MaxInt64 {
			function := p.Symbols[f.Root().Sym].Ref()
			return fault.Refuse("%v has the count %d, which is too large for pprof", function, s.largest)
		}
	}
	if s.frames > maxFrames {
		return fault.Refuse("the stacks of all lines have %d frames together, and the limit for pprof is %d",
			s.frames, maxFrames)
	}
	s.report(p, onLoss)

	return Encode(w, Header{Compress: compress}, func(e *Encoder) {
		sw := sampleWriter{
			Encoder:   e,
			symbols:   p.Symbols,
			start:     1 - s.leastOffset, // keeps every line positive
			functions: make([]uint64, len(p.Symbols)),
		}
		for i := range p.Functions {
			sw.add(&p.Functions[i])
		}
	})
}

func signedOffset(l samples.Loc) int64 { return int64(int16(l.Offset())) }

// A survey is what must be known of a profile before its first byte is written.
type survey struct {
	leastOffset int64  // at most 0
	largest     uint64 // count of a line
	frames      int64

	heads, targets, discriminators, zeros, totals int // what is lost

	open []surveyedRecord // the records around the current entry, outermost first
}

type surveyedRecord struct {
	total uint64
	sum   uint64 // of its lines and its inlinees' totals
}

func (s *survey) add(f *samples.Function) {
	for _, frame := range f.Context {
		s.leastOffset = min(s.leastOffset, signedOffset(frame.Loc))
	}
	for _, e := range f.Entries {
		s.closeTo(e.Depth)
		s.leastOffset = min(s.leastOffset, signedOffset(e.Key.Loc()))
		switch e.Key.Kind() {
		case samples.Record:
			s.addToParent(e)
			s.open = append(s.open, surveyedRecord{total: e.Count})
		case samples.Line:
			s.addToParent(e)
			s.largest = max(s.largest, e.Count)
			if e.Count == 0 {
				s.zeros++
			} else {
				s.frames += int64(len(s.open) + len(callers(f)))
			}
		case samples.Head:
			s.heads++
		case samples.Target:
			s.targets++
		}
	}
	s.closeTo(0)
}

// addToParent notes a line or a record in the record around it, if there is one.
func (s *survey) addToParent(e samples.Entry) {
	if e.Depth == 0 {
		return
	}
	parent := &s.open[e.Depth-1]
	parent.sum = sat.Add(parent.sum, e.Count)
	if e.Key.Loc().Discriminator() != 0 {
		s.discriminators++
	}
}

func (s *survey) closeTo(depth uint32) {
	for _, record := range s.open[depth:] {
		if record.sum != record.total {
			s.totals++
		}
	}
	s.open = s.open[:depth]
}

func (s *survey) report(p *samples.Profile, onLoss loss.Func) {
	report := func(count int, what string) {
		onLoss.Report(loss.Unstored, funcref.Ref{}, count, "pprof has no place for %s: %d", what, count)
	}
	census := p.Census()
	report(s.totals, "totals that differ from the sum of their lines")
	report(s.heads, "head counts")
	report(s.targets, "call targets")
	report(s.zeros, "lines with a count of zero")
	report(s.discriminators, "discriminators")
	report(census.Checksums, "checksums")
	report(census.Attributes, "attributes")
	report(census.VTables, "vtable counts")
	report(len(p.SymbolList), "the names of the symbol list")
	flags := bits.OnesCount32(uint32(p.Flags &^ samples.UniqueNames))
	report(flags, "flags, so contexts become plain callers and probes become lines")
}

// callers returns a function's context without its last frame, which is the function itself.
func callers(f *samples.Function) []samples.Frame {
	return f.Context[:max(len(f.Context)-1, 0)]
}

type sampleWriter struct {
	*Encoder
	symbols   []samples.Symbol
	start     int64    // the start line of every function
	functions []uint64 // by symbol; 0 until it is needed

	open  []samples.Entry // the records around the current entry, outermost first
	stack []uint64        // the locations of the current sample
	lines []Line          // scratch
}

func (w *sampleWriter) add(f *samples.Function) {
	w.stack = append(w.stack[:0], 0) // the leaf changes with each line, and its callers do not
	for _, frame := range slices.Backward(callers(f)) {
		w.stack = append(w.stack, w.Location(w.line(frame.Sym, frame.Loc)))
	}
	for _, e := range f.Entries {
		if w.Failed() {
			return
		}
		w.open = w.open[:e.Depth]
		switch {
		case e.Key.Kind() == samples.Record:
			w.open = append(w.open, e)
		case e.Key.Kind() == samples.Line && e.Count > 0:
			w.stack[0] = w.Location(w.inlineStack(e.Key.Loc())...)
			w.Sample(int64(e.Count), w.stack...)
		}
	}
}

// inlineStack returns a line of the innermost open record, and the calls that lead there.
func (w *sampleWriter) inlineStack(at samples.Loc) []Line {
	if !w.WantsLines() {
		return nil
	}
	w.lines = w.lines[:0]
	for _, record := range slices.Backward(w.open) {
		w.lines = append(w.lines, w.line(record.Sym, at))
		at = record.Key.Loc()
	}
	return w.lines
}

func (w *sampleWriter) line(sym uint32, at samples.Loc) Line {
	if w.functions[sym] == 0 {
		w.functions[sym] = w.Function(w.symbols[sym].Name, w.start)
	}
	return Line{Function: w.functions[sym], Number: w.start + signedOffset(at)}
}
