// Package instrtext reads and writes text instrumentation profiles (.proftext).
//
// A file is a few directives, and then records: a name, a hash, a list of
// counters, and maybe a bitmap and value sites. Each number has a line of its
// own, and a list starts with its length.
package instrtext

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/source"
)

const unknownTarget = "** External Symbol **"

// Add reads a file into a merger. If that fails, nothing has been added. Records
// are added up as they are read, so repeats take no memory.
func Add(to *instrmerge.Merger, input string, src *source.Source, weight uint64, onLoss loss.Func) error {
	r := newReader(src)
	stage := to.NewStage()
	adder := stage.NewAdder(r.header.Flags, weight, 0)
	var entry instrmerge.Entry
	for r.readRecord(&entry.Record) {
		adder.Add(&entry)
	}
	adder.Close()
	if r.err != nil {
		return r.err
	}
	adder.Repeats.Report(onLoss)
	r.header.Guess = adder.Traits.Guess()
	to.Absorb(stage)
	to.AddHeader(input, weight, &r.header, &adder.Traits)
	return nil
}

// List returns the content of a file as it stands.
func List(src *source.Source) (*instr.Profile, error) {
	r := newReader(src)
	listing := new(instr.Profile)
	var record instr.Record
	for r.readRecord(&record) {
		listing.Records = append(listing.Records, record.Clone())
	}
	listing.Header = r.header
	return listing, r.err
}

type reader struct {
	scanner
	header instr.Header
	known  map[symbolKey]funcref.GUID
	extra  instr.Extra // of the latest record
}

type symbolKey struct {
	name     string
	isVTable bool
}

// newReader returns a reader that has consumed the directives.
func newReader(src *source.Source) *reader {
	r := &reader{scanner: scanner{lines: src.Lines()}, known: map[symbolKey]funcref.GUID{}}
	r.advance()
	for r.line != nil && r.line[0] == ':' {
		r.readDirective()
	}
	return r
}

func (r *reader) readDirective() {
	name := strings.ToLower(string(trim(r.line)))
	known := directives()
	i := slices.IndexFunc(known, func(d directive) bool { return d.name == name })
	switch {
	case i >= 0:
		r.header.Flags |= known[i].flags
	case name == ":fe":
	case name == ":not_entry_first":
		r.header.Flags &^= instr.EntryFirst
	case name == tracesDirective:
		r.advance()
		r.readTraces()
		return
	default:
		r.fail(fault.ErrMalformed, "unknown directive %s", fault.Quote(r.line))
	}
	r.advance()
}

func (r *reader) readTraces() {
	r.header.Flags |= instr.Temporal
	count := r.number("the number of traces", anyBase(maxLength))
	r.header.TraceStream = r.number("the size of the stream of traces", anyBase(math.MaxUint64))
	r.repeat(count, func() {
		trace := instr.Trace{Weight: r.number("the weight of a trace", anyBase(math.MaxUint64))}
		for field := range bytes.SplitSeq(r.expect("a trace"), []byte(",")) {
			if name := trim(field); len(name) > 0 {
				trace.Functions = append(trace.Functions, r.symbol(name, instr.CallTarget))
			}
		}
		r.header.Traces = append(r.header.Traces, trace)
		r.advance()
	})
}

// symbol notes the name of a target, or of a function in a trace.
func (r *reader) symbol(name []byte, kind instr.Kind) funcref.GUID {
	isVTable := kind == instr.VTable
	if guid, ok := r.known[symbolKey{name: string(name), isVTable: isVTable}]; ok {
		return guid
	}
	key := symbolKey{name: r.name(name), isVTable: isVTable}
	ref := funcref.Name(key.name)
	r.known[key] = ref.GUID()
	if isVTable {
		r.header.VTables = append(r.header.VTables, ref)
	} else {
		r.header.Symbols = append(r.header.Symbols, ref)
	}
	return ref.GUID()
}

func (r *reader) name(text []byte) string {
	if bytes.IndexByte(text, 0) >= 0 {
		r.fail(fault.ErrMalformed, "%s holds a NUL byte", fault.Quote(text))
	}
	return string(text)
}

// readRecord overwrites record, whose memory it reuses. It returns false at the
// end of the input, or after an error.
func (r *reader) readRecord(record *instr.Record) bool {
	if r.line == nil {
		return false
	}
	name := r.name(r.line)
	if endsInBlank(name) {
		r.fail(fault.ErrMalformed, "%s ends in white space, which could be part of the function's name; remove it",
			fault.Quote(name))
	}
	r.advance()
	record.Function = funcref.Name(name)
	record.Hash = r.number("a function hash", anyBase(math.MaxUint64))
	record.Counters = record.Counters[:0]
	r.repeat(r.number("the number of counters", decimal(1, maxLength)), func() {
		record.Counters = append(record.Counters, r.number("a counter", decimal(0, math.MaxUint64)))
	})
	record.Extra = r.readExtra()
	if r.err != nil {
		return false
	}
	record.DecodeMark()
	return true
}

// readExtra returns nil if the record ends with its counters.
func (r *reader) readExtra() *instr.Extra {
	r.extra = instr.Extra{}
	if size, ok := bitmapSize(r.line); ok {
		r.advance()
		r.repeat(size, func() {
			r.extra.Bitmap = append(r.extra.Bitmap, byte(r.number("a bitmap byte", anyBase(math.MaxUint8))))
		})
	}
	if isKindCount(r.line) {
		r.repeat(r.number("the number of value kinds", decimal(1, uint64(instr.NumKinds))), r.readSites)
	} else if r.extra.Bitmap == nil {
		return nil
	}
	return &r.extra
}

// bitmapSize parses the line that starts a bitmap. Any other line that starts
// with a dollar sign is a name, as all of Swift's are.
func bitmapSize(line []byte) (uint64, bool) {
	size, ok := bytes.CutPrefix(trim(line), []byte("$"))
	if !ok {
		return 0, false
	}
	return anyBase(maxLength).parse(trim(size))
}

// isKindCount reports whether a line after the counters starts value sites, and not a record.
func isKindCount(line []byte) bool {
	line = trim(line)
	if len(line) == 0 || line[0] > '9' {
		return false // a failed parse allocates its error, and most lines here are names
	}
	_, ok := decimal(0, maxLength).parse(line)
	return ok
}

// readSites consumes the sites of one kind.
func (r *reader) readSites() {
	kind := instr.Kind(r.parse(r.expect("a value kind"), "a value kind", decimal(0, uint64(instr.NumKinds-1))))
	if r.extra.Sites[kind] != nil {
		r.fail(fault.ErrMalformed, "the record already has %v sites", kind)
	}
	r.advance()
	r.repeat(r.number("the number of sites", decimal(0, maxLength)), func() {
		var site instr.Site
		r.repeat(r.number("the number of values", decimal(0, maxLength)), func() {
			site = append(site, r.readValue(kind))
		})
		r.extra.Sites[kind] = append(r.extra.Sites[kind], site)
	})
}

func (r *reader) readValue(kind instr.Kind) (v instr.Value) {
	line := r.expect("a value")
	colon := bytes.LastIndexByte(line, ':')
	if colon <= 0 {
		r.fail(fault.ErrMalformed, "%s should be VALUE:COUNT", fault.Quote(line))
		return v
	}
	switch value := line[:colon]; {
	case !kind.IsSymbol():
		v.Value = r.parse(value, "a size", decimal(0, math.MaxUint64))
	case string(value) != unknownTarget:
		v.Value = uint64(r.symbol(value, kind))
	}
	v.Count = r.parse(line[colon+1:], "a count", decimal(0, math.MaxUint64))
	r.advance()
	return v
}
