package profile

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/instr"
)

// An InstrRecord is the counts of one version of a function. It is a small view,
// cheap to copy, and the slices that it returns are the caller's. The zero
// InstrRecord has no counters.
type InstrRecord struct {
	data   *instr.Profile
	record *instr.Record
}

func (r InstrRecord) content() *instr.Record {
	if r.record == nil {
		return new(instr.Record)
	}
	return r.record
}

// Function returns the function, always by name. The name of one with internal
// linkage starts with its file, as in "dir/a.c;f" or "a.c:f".
func (r InstrRecord) Function() funcref.Ref { return r.content().Function }

// Hash returns the compiler's checksum of the function's control flow.
func (r InstrRecord) Hash() uint64 { return r.content().Hash }

// ContextSensitive reports whether the record was taken after inlining, which
// bit 60 of the hash tells in an [InstrIR] profile.
func (r InstrRecord) ContextSensitive() bool {
	return r.content().IsContext() && r.data.Flags&instr.IR != 0
}

// Counters returns the counters, of which there is at least one. Only the
// compiler knows which block or edge each belongs to.
func (r InstrRecord) Counters() []uint64 { return slices.Clone(r.content().Counters) }

// Mark returns the record's mark. If there is one, the first counter is 0 and
// the others mean nothing.
func (r InstrRecord) Mark() Mark { return Mark(r.content().Mark) }

// Bitmap returns the MC/DC test vectors that ran, or nil if there is no bitmap.
func (r InstrRecord) Bitmap() []byte { return slices.Clone(r.content().Parts().Bitmap) }

// Uniformity returns, for GPU code, a bit for each counter, lowest first, that
// is set if the whole wave nearly always ran it together. It is nil otherwise.
func (r InstrRecord) Uniformity() []byte { return slices.Clone(r.content().Parts().Uniformity) }

func (r InstrRecord) sites(kind ValueKind) []instr.Site {
	if kind > ValueVTable {
		return nil
	}
	return r.content().Parts().Sites[kind]
}

// NumSites returns the number of value sites of a kind.
func (r InstrRecord) NumSites(kind ValueKind) int { return len(r.sites(kind)) }

// Sites yields the position and the values of each site of a kind, empty ones
// too. Values are by falling count, and then by GUID or size, with an unknown
// target last among its equals.
func (r InstrRecord) Sites(kind ValueKind) iter.Seq2[int, []InstrValue] {
	return func(yield func(int, []InstrValue) bool) {
		for i := range r.sites(kind) {
			if !yield(i, r.Site(kind, i)) {
				return
			}
		}
	}
}

// Site returns the values of one of the [InstrRecord.Sites], or nil if it is
// empty or there is no such site.
func (r InstrRecord) Site(kind ValueKind, position int) []InstrValue {
	sites := r.sites(kind)
	if position < 0 || position >= len(sites) {
		return nil
	}
	values := slices.Grow([]InstrValue(nil), len(sites[position]))
	for _, v := range sites[position] {
		if kind == ValueMemOpSize {
			values = append(values, InstrValue{Size: v.Value, Count: v.Count})
		} else {
			values = append(values, InstrValue{Target: r.data.Symbol(funcref.GUID(v.Value)), Count: v.Count})
		}
	}
	return values
}
