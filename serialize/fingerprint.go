package serialize

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/profile"
)

// Fingerprint returns a hash of a profile's content, for build-cache keys. It
// does not depend on input order, the machine or the release of this library,
// nor on the format, unless writing that lost something or replaced names by
// GUIDs. It is an XXH64, so it guards against accidents, not against an adversary.
//
// It leaves out where an Instr came from: its versions and binary IDs. It leaves
// out the unit and period of a CallGraph too. The exact definition is in docs/compatibility.md.
func Fingerprint(p profile.Profile) uint64 {
	digest := xxhash.New()
	h := hasher{bufio.NewWriter(digest)}
	switch p := p.(type) {
	case *profile.Sample:
		h.sample(sampleData(p))
	case *profile.Instr:
		h.instr(p)
	case *profile.CallGraph:
		h.callGraph(p)
	}
	_ = h.w.Flush() // a digest never fails
	return digest.Sum64()
}

// A hasher spells the canonical content. What it writes must never change.
type hasher struct{ w *bufio.Writer }

func (h hasher) numbers(numbers ...uint64) {
	buf := h.w.AvailableBuffer()
	for _, n := range numbers {
		buf = binary.LittleEndian.AppendUint64(buf, n)
	}
	h.w.Write(buf)
}

func (h hasher) text(s string) {
	h.numbers(uint64(len(s)))
	h.w.WriteString(s)
}

func (h hasher) sample(p *samples.Profile) {
	h.text("sample")
	h.numbers(uint64(p.Flags), uint64(len(p.SymbolList)))
	for _, name := range p.SymbolList {
		h.text(name)
	}
	bare := p.BareGUIDs()
	h.numbers(uint64(len(bare)))
	for _, symbol := range bare {
		h.numbers(uint64(symbol.GUID))
	}
	h.numbers(uint64(len(p.Symbols) - len(bare)))
	for _, symbol := range p.Symbols[len(bare):] {
		h.text(symbol.Name)
	}

	// A kind's tag is its place here, so that storage may number them as it likes.
	kinds := [...]samples.Key{
		samples.Record, samples.Checksum, samples.Head, samples.Attributes,
		samples.Line, samples.Target, samples.VTable,
	}
	var tags [samples.NumKinds]uint64
	for i, kind := range kinds {
		tags[kind.Number()] = uint64(i)
	}
	h.numbers(uint64(len(p.Functions)))
	for _, f := range p.Functions {
		h.numbers(uint64(len(f.Context)))
		for _, frame := range f.Context {
			h.numbers(uint64(frame.Sym), uint64(frame.Loc))
		}
		h.numbers(uint64(len(f.Entries)))
		for _, e := range f.Entries {
			h.numbers(tags[e.Key.Number()], uint64(e.Depth), uint64(e.Key.Loc()), uint64(e.Sym), e.Count)
		}
	}
}

func (h hasher) instr(p *profile.Instr) {
	kinds := [...]profile.ValueKind{profile.ValueCallTarget, profile.ValueMemOpSize, profile.ValueVTable}
	h.text("instr")
	h.numbers(uint64(p.Flags()), uint64(p.Len()))
	for r := range p.Records() {
		name, _ := r.Function().Name()
		h.text(name)
		counters := r.Counters()
		h.numbers(r.Hash(), uint64(r.Mark()), uint64(len(counters)))
		h.numbers(counters...)
		h.text(string(r.Bitmap()))
		h.text(string(r.Uniformity()))
		for _, kind := range kinds {
			h.numbers(uint64(r.NumSites(kind)))
			for _, site := range r.Sites(kind) {
				h.site(site)
			}
		}
	}
	traces := slices.Collect(p.Traces())
	h.numbers(p.TracesSeen(), uint64(len(traces)))
	for _, trace := range traces {
		h.numbers(trace.Weight, uint64(len(trace.Functions)))
		for _, function := range trace.Functions {
			h.numbers(uint64(function.GUID()))
		}
	}
}

// site sorts the values in an order of its own, which unlike the profile's must never change.
func (h hasher) site(values []profile.InstrValue) {
	number := func(v profile.InstrValue) uint64 { return uint64(v.Target.GUID()) | v.Size }
	slices.SortFunc(values, func(a, b profile.InstrValue) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(number(a), number(b)))
	})
	h.numbers(uint64(len(values)))
	for _, v := range values {
		h.numbers(number(v), v.Count)
	}
}

func (h hasher) callGraph(g *profile.CallGraph) {
	h.text("callgraph")
	h.numbers(uint64(g.Len()))
	for e := range g.Edges() {
		h.text(e.Caller)
		h.text(e.Callee)
		h.numbers(uint64(e.Offset), uint64(e.Weight))
	}
}
