package profile

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// A SampleRecord is the samples of one function, either at the top level of a
// [Sample] or inlined into another record. It is a small view, cheap to copy.
// The zero SampleRecord has no samples.
//
// Its counts are independent: a total need not be the sum of the lines, nor a
// line the sum of its targets. A count of zero differs from no count.
type SampleRecord struct {
	data     *samples.Profile
	function int // which top-level record this is, or is inside
	at       int // the record's own entry
}

func (r SampleRecord) entries() []samples.Entry {
	if r.data == nil {
		return make([]samples.Entry, 1)
	}
	return r.data.Functions[r.function].Entries
}

// Function returns the function that was sampled.
func (r SampleRecord) Function() funcref.Ref {
	if r.data == nil {
		return funcref.Ref{}
	}
	return r.data.Refs()[r.entries()[r.at].Sym]
}

// Context returns the calling context, from the outermost caller to the function
// itself. It is nil except for a top-level record of a context-sensitive profile.
func (r SampleRecord) Context() []Frame {
	if r.data == nil || r.at != 0 {
		return nil
	}
	var context []Frame
	for _, frame := range r.data.Functions[r.function].Context {
		context = append(context, Frame{r.data.Refs()[frame.Sym], unpackLocation(frame.Loc)})
	}
	return context
}

// Total returns the samples of the function and its inlinees.
func (r SampleRecord) Total() uint64 { return r.entries()[r.at].Count }

// Head returns the number of sampled calls. Only top-level records have it.
func (r SampleRecord) Head() uint64 { return samples.Field(r.entries(), r.at, samples.Head) }

// Checksum returns the hash of the control flow in a probe-based profile, or 0 for none.
func (r SampleRecord) Checksum() uint64 { return samples.Field(r.entries(), r.at, samples.Checksum) }

// Attributes returns the record's attributes.
func (r SampleRecord) Attributes() Attributes {
	return Attributes(samples.Field(r.entries(), r.at, samples.Attributes))
}

// children returns the record's own entries with keys from first to last.
func (r SampleRecord) children(first, last samples.Key) []uint32 {
	if r.data == nil {
		return nil
	}
	entries := r.entries()
	return samples.EqualRange(r.data.Children(r.function, r.at), func(i uint32) int {
		key := entries[i].Key
		return cmp.Compare(key, min(max(key, first), last))
	})
}

func (r SampleRecord) childrenAt(kind samples.Key, at Location) []uint32 {
	return r.children(kind.At(at.packed()), kind.At(at.packed()))
}

func (r SampleRecord) childrenOfKind(kind samples.Key) []uint32 {
	return r.children(kind, kind.At(samples.MakeLoc(1<<16-1, 1<<32-1)))
}

// Lines yields each location that has a count, in order, with that count.
func (r SampleRecord) Lines() iter.Seq2[Location, uint64] {
	return func(yield func(Location, uint64) bool) {
		entries := r.entries()
		for _, i := range r.childrenOfKind(samples.Line) {
			if e := entries[i]; e.Key.Kind() == samples.Line && !yield(unpackLocation(e.Key.Loc()), e.Count) {
				return
			}
		}
	}
}

// Count returns the count at a location, or false if there is none.
func (r SampleRecord) Count(at Location) (uint64, bool) {
	if line := r.childrenAt(samples.Line, at); len(line) > 0 {
		return r.entries()[line[0]].Count, true
	}
	return 0, false
}

// CallTargets yields the functions called from a location, by falling count and
// then by function. A location with targets is always among the Lines.
func (r SampleRecord) CallTargets(at Location) iter.Seq2[funcref.Ref, uint64] {
	return r.countedRefs(samples.Target, at)
}

// VTableSites yields the locations that have vtable counts, in order.
func (r SampleRecord) VTableSites() iter.Seq[Location] {
	return func(yield func(Location) bool) {
		var previous samples.Key
		for _, i := range r.childrenOfKind(samples.VTable) {
			key := r.entries()[i].Key
			if key != previous && !yield(unpackLocation(key.Loc())) {
				return
			}
			previous = key
		}
	}
}

// VTables yields the vtables seen at a location, in the order of [SampleRecord.CallTargets].
func (r SampleRecord) VTables(at Location) iter.Seq2[funcref.Ref, uint64] {
	return r.countedRefs(samples.VTable, at)
}

func (r SampleRecord) countedRefs(kind samples.Key, at Location) iter.Seq2[funcref.Ref, uint64] {
	return func(yield func(funcref.Ref, uint64) bool) {
		found := r.childrenAt(kind, at)
		if len(found) == 0 {
			return
		}
		sorted := slices.Clone(r.entries()[found[0]:][:len(found)])
		slices.SortFunc(sorted, samples.ByFallingCount)
		for _, e := range sorted {
			if !yield(r.data.Refs()[e.Sym], e.Count) {
				return
			}
		}
	}
}

func (r SampleRecord) inlinee(at uint32) SampleRecord {
	return SampleRecord{data: r.data, function: r.function, at: int(at)}
}

// Inlinees yields the records inlined directly into this one, sorted by the
// location of the call and then by function.
func (r SampleRecord) Inlinees() iter.Seq2[Location, SampleRecord] {
	return func(yield func(Location, SampleRecord) bool) {
		for _, i := range r.childrenOfKind(samples.Record) {
			if !yield(unpackLocation(r.entries()[i].Key.Loc()), r.inlinee(i)) {
				return
			}
		}
	}
}

// InlineesAt yields the records inlined at one location, sorted by function. An
// indirect call can have several.
func (r SampleRecord) InlineesAt(at Location) iter.Seq[SampleRecord] {
	return func(yield func(SampleRecord) bool) {
		for _, i := range r.childrenAt(samples.Record, at) {
			if !yield(r.inlinee(i)) {
				return
			}
		}
	}
}

// Inlinee returns the record of a function inlined at a location, or
// [funcref.ErrNotFound] or [funcref.ErrAmbiguous].
func (r SampleRecord) Inlinee(at Location, callee funcref.Ref) (SampleRecord, error) {
	inlinees := r.childrenAt(samples.Record, at)
	if len(inlinees) == 0 {
		return SampleRecord{}, funcref.ErrNotFound
	}
	sym, err := r.data.FindSymbol(callee)
	if err != nil {
		return SampleRecord{}, err
	}
	entries := r.entries()
	i, ok := slices.BinarySearchFunc(inlinees, sym, func(i, sym uint32) int { return cmp.Compare(entries[i].Sym, sym) })
	if !ok {
		return SampleRecord{}, funcref.ErrNotFound
	}
	return r.inlinee(inlinees[i]), nil
}
