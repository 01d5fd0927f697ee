// Package profiletest helps to test code that makes or uses profiles. It has
// generators of profiles, graphs and flows for [pgregory.net/rapid], options for
// [github.com/google/go-cmp/cmp], and [CheckOrder], a test that any encoder is
// deterministic.
//
// The values that a generator draws from a seed may change between releases.
package profiletest

import (
	"cmp"
	"math"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// Options shape the profiles that a generator draws. A nil *Options means the
// defaults. The profiles of one generator can always be merged with each other.
type Options struct {
	// Refs draws the functions, and defaults to [Refs]. Where a model needs a
	// name, a bare GUID is drawn again.
	Refs *rapid.Generator[funcref.Ref]
	// Counts draws the counts, and defaults to [Counts].
	Counts *rapid.Generator[uint64]

	// Basic leaves out what only some formats hold. Of a Sample those are flags,
	// attributes, vtables and the symbol list. Of an Instr they are marks,
	// bitmaps, vtables, traces and binary IDs.
	Basic bool
	// Contexts makes a Sample context-sensitive.
	Contexts bool
	// Probes makes a Sample probe-based, with checksums that often disagree.
	Probes bool
	// FrontEnd makes an Instr from front-end instrumentation, not IR.
	FrontEnd bool
}

// Names draws references by name from a small set, so that profiles overlap.
// Every format can hold them, though some have spaces, dots or brackets.
func Names() *rapid.Generator[funcref.Ref] {
	return rapid.Map(rapid.SampledFrom([]string{
		"main", "f", "g", "f.part.1", "_Z3fooi", "_ZL3barv.__uniq.42", "a.c;local",
		"operator new[]", "net/http.(*conn).serve", "p.G[go.shape.struct { A int }]", "größe",
	}), funcref.Name)
}

// Refs draws the functions of [Names], sometimes by their GUID alone.
func Refs() *rapid.Generator[funcref.Ref] {
	return rapid.Custom(func(t *rapid.T) funcref.Ref {
		ref := Names().Draw(t, "name")
		if sometimes(t, "bare") {
			return funcref.FromGUID(ref.GUID())
		}
		return ref
	})
}

// Counts draws mostly small counts, and some near 2^32 and 2^64.
func Counts() *rapid.Generator[uint64] {
	small := rapid.Uint64Range(0, 1000)
	past32Bits := rapid.Uint64Range(1<<32-2, 1<<40)
	nearLimit := rapid.Uint64Range(math.MaxUint64-1000, math.MaxUint64)
	return rapid.OneOf(small, small, small, past32Bits, nearLimit, rapid.Uint64())
}

// CallGraphs draws call graphs. Their weights are not negative.
func CallGraphs(opts *Options) *rapid.Generator[*profile.CallGraph] {
	return generator(opts, func(d drawer) (*profile.CallGraph, error) {
		var b profile.CallGraphBuilder
		for range d.upTo(8, "edges") {
			caller, _ := d.named().Name()
			callee, _ := d.named().Name()
			b.AddEdge(profile.CallEdge{
				Caller: caller, Callee: callee,
				Offset: rapid.Int64Range(-2, 5).Draw(d.t, "offset"), Weight: int64(min(d.count(), math.MaxInt64)),
			})
		}
		return b.Build(nil)
	})
}

// A drawer draws the parts of one profile.
type drawer struct {
	Options
	t *rapid.T
}

func generator[P profile.Profile](opts *Options, draw func(drawer) (P, error)) *rapid.Generator[P] {
	o := *cmp.Or(opts, new(Options))
	o.Refs, o.Counts = cmp.Or(o.Refs, Refs()), cmp.Or(o.Counts, Counts())
	return rapid.Custom(func(t *rapid.T) P {
		p, err := draw(drawer{o, t})
		if err != nil {
			t.Fatalf("building a profile: %v", err)
		}
		return p
	})
}

func sometimes(t *rapid.T, label string) bool { return rapid.IntRange(0, 3).Draw(t, label) == 3 }

// extra reports whether to add something that Basic leaves out.
func (d drawer) extra(label string) bool { return !d.Basic && sometimes(d.t, label) }

func (d drawer) upTo(n int, label string) int { return rapid.IntRange(0, n).Draw(d.t, label) }

func (d drawer) count() uint64 { return d.Counts.Draw(d.t, "count") }

func (d drawer) ref() funcref.Ref { return d.Refs.Draw(d.t, "function") }

func (d drawer) named() funcref.Ref {
	return d.Refs.Filter(func(r funcref.Ref) bool {
		_, named := r.Name()
		return named
	}).Draw(d.t, "function")
}
