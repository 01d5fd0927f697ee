package instrtext

import (
	"io"
	"slices"
	"strconv"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/release"
)

const tracesDirective = ":temporal_prof_traces"

type directive struct {
	flags         instr.Flags
	name, comment string
}

// directives lists those that only set flags, in the order they are written.
func directives() []directive {
	return []directive{
		{flags: instr.Context | instr.IR, name: ":csir", comment: "CSIR level Instrumentation Flag"},
		{flags: instr.IR, name: ":ir", comment: "IR level Instrumentation Flag"},
		{flags: instr.EntryFirst, name: ":entry_first", comment: "Always instrument the function entry block"},
		{
			flags: instr.LoopEntries, name: ":instrument_loop_entries",
			comment: "Always instrument the loop entry blocks",
		},
		{flags: instr.ByteCoverage, name: ":single_byte_coverage", comment: "Instrument block coverage"},
	}
}

// Write writes p as LLVM does, for a release of it, or for 0 for the newest. If a
// name or a flag would not read back, it writes nothing.
func Write(w io.Writer, p *instr.Profile, llvm int, onLoss loss.Func) error {
	if p.Flags&instr.ByteCoverage != 0 && llvm != 0 && llvm < release.CoverageText {
		return fault.Refuse("LLVM %d would take single-byte coverage for counts, unless it is indexed", llvm)
	}
	e := encoder{p: p, llvm: llvm}
	if err := e.checkNames(); err != nil {
		return err
	}
	if onLoss != nil {
		e.reportLosses(onLoss)
	}
	const bufferSize = 64 << 10
	e.header()
	for i := range p.Records {
		e.record(i)
		if len(e.text) >= bufferSize {
			if _, err := w.Write(e.text); err != nil {
				return err
			}
			e.text = e.text[:0]
		}
	}
	_, err := w.Write(e.text)
	return err
}

type encoder struct {
	p    *instr.Profile
	llvm int
	text []byte
}

// readsBitmaps reports whether the release knows the lines that start with a dollar sign.
func (e *encoder) readsBitmaps() bool {
	return e.llvm == 0 || e.llvm >= release.BitmapText
}

func (e *encoder) put(text string) { e.text = append(e.text, text...) }

// number writes a prefix, and a number that ends its line.
func (e *encoder) number(prefix string, n uint64) {
	e.put(prefix)
	e.text = strconv.AppendUint(e.text, n, 10)
	e.put("\n")
}

func (e *encoder) header() {
	left := e.p.Flags
	for _, d := range directives() {
		if left&d.flags == d.flags {
			e.put("# " + d.comment + "\n" + d.name + "\n")
			left &^= d.flags
		}
	}
	if e.p.Flags&instr.Temporal != 0 {
		e.traces()
	}
	if len(e.text) == 0 && hidesFormat(e.p.Records) {
		e.put("# Front-end instrumentation\n:fe\n")
	}
}

func (e *encoder) hasName(guid funcref.GUID) bool {
	_, named := e.p.Symbol(guid).Name()
	return named
}

func (e *encoder) traces() {
	traces := e.namedTraces()
	seen := e.p.TraceStream
	if len(traces) == 0 {
		seen = 0
	}
	e.number(tracesDirective+"\n# Num Temporal Profile Traces:\n", uint64(len(traces)))
	e.number("# Temporal Profile Trace Stream Size:\n", seen)
	for _, trace := range traces {
		e.number("# Weight:\n", trace.Weight)
		for _, guid := range trace.Functions {
			name, _ := e.p.Symbol(guid).Name()
			e.put(name)
			e.put(",")
		}
		e.put("\n")
	}
	e.put("\n")
}

// namedTraces returns the traces as they will read back: without the functions
// that have no name, and in the order that they then have.
func (e *encoder) namedTraces() []instr.Trace {
	var traces []instr.Trace
	for _, trace := range e.p.Traces {
		trace.Functions = slices.DeleteFunc(slices.Clone(trace.Functions), func(guid funcref.GUID) bool {
			return !e.hasName(guid)
		})
		if len(trace.Functions) > 0 {
			traces = append(traces, trace)
		}
	}
	slices.SortFunc(traces, instr.CompareTraces)
	return traces
}

func (e *encoder) record(i int) {
	r := &e.p.Records[i]
	e.put(r.Name())
	e.number("\n# Func Hash:\n", r.Hash)
	e.number("# Num Counters:\n", uint64(len(r.Counters)))
	e.number("# Counter Values:\n", r.EncodedFirst())
	for _, count := range r.Counters[1:] {
		e.number("", count)
	}

	extra := r.Parts()
	switch {
	case len(extra.Bitmap) > 0:
		e.bitmap(extra.Bitmap)
	case e.needsEmptyBitmap(i) && e.readsBitmaps():
		e.put("# Num Bitmap Bytes:\n$0\n")
	}
	if kinds := kindsOf(r); kinds > 0 {
		e.number("# Num Value Kinds:\n", uint64(kinds))
		for kind := range instr.NumKinds {
			e.sites(kind, extra.Sites[kind])
		}
	}
	e.put("\n")
}

// needsEmptyBitmap reports whether the name after record i could be taken for the size of its bitmap.
func (e *encoder) needsEmptyBitmap(i int) bool {
	records := e.p.Records
	return i+1 < len(records) && looksLikeBitmap(records[i+1].Name()) &&
		len(records[i].Parts().Bitmap) == 0 && kindsOf(&records[i]) == 0
}

func (e *encoder) bitmap(bitmap []byte) {
	e.number("# Num Bitmap Bytes:\n$", uint64(len(bitmap)))
	e.put("# Bitmap Byte Values:\n")
	for _, bits := range bitmap {
		e.put("0x")
		e.text = strconv.AppendUint(e.text, uint64(bits), 16)
		e.put("\n")
	}
	e.put("\n")
}

func (e *encoder) sites(kind instr.Kind, sites []instr.Site) {
	if len(sites) == 0 {
		return
	}
	e.put("# ValueKind = IPVK_")
	e.put([...]string{"IndirectCallTarget", "MemOPSize", "VTableTarget"}[kind])
	e.number(":\n", uint64(kind))
	e.number("# NumValueSites:\n", uint64(len(sites)))
	for _, site := range sites {
		site = site.Stored()
		e.number("", uint64(len(site)))
		if kind.IsSymbol() {
			e.targets(kind, site)
			continue
		}
		for _, v := range site {
			e.text = strconv.AppendUint(e.text, v.Value, 10)
			e.number(":", v.Count)
		}
	}
}

// targets writes a site in the order that it will have when read back, where a
// target without a name has become unknown.
func (e *encoder) targets(kind instr.Kind, site instr.Site) {
	isNameless := func(v instr.Value) bool { return v.Value != instr.Unknown && !e.hasName(funcref.GUID(v.Value)) }
	if slices.ContainsFunc(site, isNameless) {
		site = slices.Clone(site)
		for i := range site {
			if isNameless(site[i]) {
				site[i].Value = instr.Unknown
			}
		}
		site.Sort(kind)
	}
	for _, v := range site {
		name, named := e.p.Symbol(funcref.GUID(v.Value)).Name()
		if !named {
			name = unknownTarget
		}
		e.put(name)
		e.number(":", v.Count)
	}
}

// kindsOf returns how many kinds of site a record has.
func kindsOf(r *instr.Record) int {
	kinds := 0
	for _, sites := range r.Parts().Sites {
		if len(sites) > 0 {
			kinds++
		}
	}
	return kinds
}
