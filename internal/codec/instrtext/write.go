package instrtext

import (
	"io"
	"strconv"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
)

const tracesDirective = ":temporal_prof_traces"

type directive struct {
	flags         instr.Flags
	name, comment string
}

// directives lists those that only set flags, in the order they are written.
func directives() []directive {
	return []directive{
		{instr.Context | instr.IR, ":csir", "CSIR level Instrumentation Flag"},
		{instr.IR, ":ir", "IR level Instrumentation Flag"},
		{instr.EntryFirst, ":entry_first", "Always instrument the function entry block"},
		{instr.LoopEntries, ":instrument_loop_entries", "Always instrument the loop entry blocks"},
		{instr.ByteCoverage, ":single_byte_coverage", "Instrument block coverage"},
	}
}

// Write writes p as LLVM does. If a name would not read back, it writes nothing.
func Write(w io.Writer, p *instr.Profile, onLoss loss.Func) error {
	if err := checkNames(p); err != nil {
		return err
	}
	if onLoss != nil {
		reportLosses(p, onLoss)
	}
	e := encoder{p: p}
	e.header()
	for i := range p.Records {
		e.record(i)
		if len(e.text) >= 64<<10 {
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
	text []byte
}

func (e *encoder) put(text string) { e.text = append(e.text, text...) }

// number writes a prefix, and a number that ends its line.
func (e *encoder) number(prefix string, n uint64) {
	e.text = append(strconv.AppendUint(append(e.text, prefix...), n, 10), '\n')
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

func (e *encoder) traces() {
	e.number(tracesDirective+"\n# Num Temporal Profile Traces:\n", uint64(len(e.p.Traces)))
	e.number("# Temporal Profile Trace Stream Size:\n", e.p.TraceStream)
	for _, trace := range e.p.Traces {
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

func (e *encoder) record(i int) {
	r := &e.p.Records[i]
	e.put(nameOf(r))
	e.number("\n# Func Hash:\n", r.Hash)
	e.number("# Num Counters:\n", uint64(len(r.Counters)))
	e.number("# Counter Values:\n", r.EncodedFirst())
	for _, count := range r.Counters[1:] {
		e.number("", count)
	}

	extra := r.Parts()
	kinds := kindsOf(r)
	switch {
	case len(extra.Bitmap) > 0:
		e.number("# Num Bitmap Bytes:\n$", uint64(len(extra.Bitmap)))
		e.put("# Bitmap Byte Values:\n")
		for _, bits := range extra.Bitmap {
			e.text = append(strconv.AppendUint(append(e.text, "0x"...), uint64(bits), 16), '\n')
		}
		e.put("\n")
	case kinds == 0 && i+1 < len(e.p.Records) && looksLikeBitmap(nameOf(&e.p.Records[i+1])):
		e.put("# Num Bitmap Bytes:\n$0\n") // or the next name would be taken for one
	}
	if kinds > 0 {
		e.number("# Num Value Kinds:\n", uint64(kinds))
		for kind := range instr.NumKinds {
			e.sites(kind, extra.Sites[kind])
		}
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
		e.number("", uint64(len(site.Stored())))
		for _, v := range site.Stored() {
			if !kind.IsSymbol() {
				e.text = strconv.AppendUint(e.text, v.Value, 10)
			} else if name, named := e.p.Symbol(funcref.GUID(v.Value)).Name(); named {
				e.put(name)
			} else {
				e.put(unknownTarget)
			}
			e.number(":", v.Count)
		}
	}
}

func nameOf(r *instr.Record) string {
	name, _ := r.Function.Name()
	return name
}

// kindsOf returns how many kinds of site a record has.
func kindsOf(r *instr.Record) int {
	kinds := 0
	for _, sites := range r.Parts().Sites {
		kinds += min(len(sites), 1)
	}
	return kinds
}

func reportLosses(p *instr.Profile, onLoss loss.Func) {
	p.ReportRelabeling(0, onLoss)
	nameless, vtables := map[funcref.GUID]bool{}, map[funcref.GUID]bool{}
	note := func(guid funcref.GUID) {
		if _, named := p.Symbol(guid).Name(); !named {
			nameless[guid] = true
		}
	}
	uniformity := 0
	for i := range p.Records {
		r := &p.Records[i]
		r.ReportCut(instr.NumKinds, onLoss)
		uniformity += min(len(r.Parts().Uniformity), 1)
		for kind, guid := range r.Targets {
			if note(guid); kind == instr.VTable {
				vtables[guid] = true
			}
		}
	}
	for _, trace := range p.Traces {
		for _, guid := range trace.Functions {
			note(guid)
		}
	}
	unusedVTables := 0
	for _, name := range p.VTables {
		if !vtables[name.GUID()] {
			unusedVTables++
		}
	}
	for _, part := range []struct {
		count int
		what  string
	}{
		{len(p.BinaryIDs), "binary IDs"},
		{int(p.Flags / instr.EntryOnly & 1), "the flag of entry-only coverage"},
		{len(nameless), "the GUIDs of targets and traced functions without a name"},
		{unusedVTables, "the names of vtables that no site saw"},
		{uniformity, "records' uniformity bits"},
	} {
		onLoss.Report(loss.Unstored, funcref.Ref{}, part.count, "text has no place for %s (%d)", part.what, part.count)
	}
}
