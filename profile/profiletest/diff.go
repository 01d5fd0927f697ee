package profiletest

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// CmpOptions makes cmp.Diff show the single counts in which two profiles, or two
// of their records, differ, each under a path such as "main / 3.1: f / line 2".
// Without it, cmp.Diff can only tell that they do. The paths may change between releases.
func CmpOptions() cmp.Option {
	return cmp.Options{
		cmp.Transformer("Ref", funcref.Ref.String),
		transformer("Sample", facts.sample),
		transformer("SampleRecord", facts.topLevelRecord),
		transformer("Instr", facts.instr),
		transformer("InstrRecord", facts.instrRecord),
		transformer("CallGraph", facts.callGraph),
	}
}

// facts are all that a model holds, each under its path.
type facts map[string]string

func transformer[T comparable](name string, list func(facts, T)) cmp.Option {
	return cmp.Transformer(name, func(value T) map[string]string {
		if value == *new(T) {
			return nil
		}
		f := facts{}
		list(f, value)
		return f
	})
}

// set records a fact, unless it is the zero value.
func set[T comparable](f facts, path string, value T) {
	if value != *new(T) {
		f[path] = fmt.Sprint(value)
	}
}

// step formats a function so that it cannot be taken for more of the path.
func step(ref funcref.Ref) string {
	if text := ref.String(); !strings.Contains(text, " ") {
		return text
	}
	return fmt.Sprintf("(%q)", ref)
}

func (f facts) sample(s *profile.Sample) {
	set(f, "sample flags", s.Flags())
	for name := range s.SymbolList() {
		f["symbol list: "+step(funcref.Name(name))] = "listed"
	}
	for r := range s.Records() {
		f.topLevelRecord(r)
	}
}

func (f facts) topLevelRecord(r profile.SampleRecord) {
	path, context := "", r.Context()
	for _, frame := range context[:max(len(context)-1, 0)] {
		path += fmt.Sprintf("%s:%v @ ", step(frame.Function), frame.Location)
	}
	f.sampleRecord(path+step(r.Function()), r)
}

func (f facts) sampleRecord(path string, r profile.SampleRecord) {
	f[path+" / total"] = fmt.Sprint(r.Total())
	set(f, path+" / head", r.Head())
	set(f, path+" / checksum", r.Checksum())
	set(f, path+" / attributes", r.Attributes())
	counted := func(at profile.Location, verb string, pairs iter.Seq2[funcref.Ref, uint64]) {
		for ref, count := range pairs {
			f[fmt.Sprintf("%s / line %v %s %s", path, at, verb, step(ref))] = fmt.Sprint(count)
		}
	}
	for at, count := range r.Lines() {
		f[fmt.Sprintf("%s / line %v", path, at)] = fmt.Sprint(count)
		counted(at, "calls", r.CallTargets(at))
	}
	for at := range r.VTableSites() {
		counted(at, "vtable", r.VTables(at))
	}
	for at, inlinee := range r.Inlinees() {
		f.sampleRecord(fmt.Sprintf("%s / %v: %s", path, at, step(inlinee.Function())), inlinee)
	}
}

func (f facts) instr(p *profile.Instr) {
	set(f, "instr flags", p.Flags())
	set(f, "oldest version", p.OldestVersion())
	set(f, "traces seen", p.TracesSeen())
	for id := range p.BinaryIDs() {
		f[fmt.Sprintf("binary ID %x", id)] = "listed"
	}
	for vtable := range p.VTables() {
		f["vtable name: "+step(vtable)] = "listed"
	}
	for i, trace := range slices.Collect(p.Traces()) {
		f[fmt.Sprint("trace ", i)] = fmt.Sprintf("%q, weight %d", trace.Functions, trace.Weight)
	}
	for r := range p.Records() {
		f.instrRecord(r)
	}
}

func (f facts) instrRecord(r profile.InstrRecord) {
	path := fmt.Sprintf("%s / hash %#x", step(r.Function()), r.Hash())
	set(f, path+" / mark", r.Mark())
	set(f, path+" / bitmap", fmt.Sprintf("%x", r.Bitmap()))
	set(f, path+" / uniformity", fmt.Sprintf("%x", r.Uniformity()))
	for i, count := range r.Counters() {
		f[fmt.Sprintf("%s / counter %d", path, i)] = fmt.Sprint(count)
	}
	for _, kind := range []profile.ValueKind{profile.ValueCallTarget, profile.ValueMemOpSize, profile.ValueVTable} {
		for i, site := range r.Sites(kind) {
			values := make([]string, len(site))
			for j, v := range site {
				if values[j] = fmt.Sprintf("%s:%d", step(v.Target), v.Count); kind == profile.ValueMemOpSize {
					values[j] = fmt.Sprintf("%d:%d", v.Size, v.Count)
				}
			}
			f[fmt.Sprintf("%s / %v site %d", path, kind, i)] = fmt.Sprint(values)
		}
	}
}

func (f facts) callGraph(g *profile.CallGraph) {
	for e := range g.Edges() {
		caller := step(funcref.Name(e.Caller))
		callee := step(funcref.Name(e.Callee))
		f[fmt.Sprintf("%s / line %d calls %s", caller, e.Offset, callee)] = fmt.Sprint(e.Weight)
	}
}
