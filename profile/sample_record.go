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
	end      int // the entry after an inlinee's last; 0 for a top-level record
}

// entries returns those of the whole top-level record, in preorder.
func (r SampleRecord) entries() []samples.Entry {
	if r.data == nil {
		return make([]samples.Entry, 1) // the zero record's own entry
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
		context = append(context, Frame{Function: r.data.Refs()[frame.Sym], Location: unpackLocation(frame.Loc)})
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

// subtree returns the record's own entry and all those under it.
func (r SampleRecord) subtree() []samples.Entry {
	if r.end == 0 {
		return r.entries()
	}
	return r.entries()[r.at:r.end]
}

// Lines yields each location that has a count, in order, with that count.
func (r SampleRecord) Lines() iter.Seq2[Location, uint64] {
	return func(yield func(Location, uint64) bool) {
		for _, e := range r.subtree()[1:] {
			if e.Key >= samples.VTable {
				return // past the lines and their targets
			}
			if e.Key.Kind() == samples.Line && !yield(unpackLocation(e.Key.Loc()), e.Count) {
				return
			}
		}
	}
}

// Count returns the count at a location, or false if there is none.
func (r SampleRecord) Count(at Location) (uint64, bool) {
	if line := samples.Leaves(r.subtree(), samples.Line.At(at.packed())); len(line) > 0 {
		return line[0].Count, true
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
		subtree := r.subtree()
		var previous samples.Key
		for _, e := range subtree[samples.Seek(subtree, samples.VTable):] {
			if e.Key.IsRecord() {
				return // past the vtables
			}
			if e.Key == previous {
				continue // another vtable of the same site
			}
			previous = e.Key
			if !yield(unpackLocation(e.Key.Loc())) {
				return
			}
		}
	}
}

// VTables yields the vtables seen at a location, in the order of [SampleRecord.CallTargets].
func (r SampleRecord) VTables(at Location) iter.Seq2[funcref.Ref, uint64] {
	return r.countedRefs(samples.VTable, at)
}

func (r SampleRecord) countedRefs(kind samples.Key, at Location) iter.Seq2[funcref.Ref, uint64] {
	return func(yield func(funcref.Ref, uint64) bool) {
		found := samples.Leaves(r.subtree(), kind.At(at.packed()))
		if len(found) > 1 {
			found = slices.Clone(found)
			slices.SortFunc(found, samples.ByFallingCount)
		}
		for _, e := range found {
			if !yield(r.data.Refs()[e.Sym], e.Count) {
				return
			}
		}
	}
}

// Inlinees yields the records inlined directly into this one, sorted by the
// location of the call and then by function.
func (r SampleRecord) Inlinees() iter.Seq2[Location, SampleRecord] {
	return func(yield func(Location, SampleRecord) bool) {
		// Stepping over each inlinee is quicker than building the index of children.
		subtree := r.subtree()
		for i := samples.Seek(subtree, samples.Record); i < len(subtree); {
			end := samples.End(subtree, i)
			inlinee := SampleRecord{data: r.data, function: r.function, at: r.at + i, end: r.at + end}
			if !yield(unpackLocation(subtree[i].Key.Loc()), inlinee) {
				return
			}
			i = end
		}
	}
}

// InlineesAt yields the records inlined at one location, sorted by function. An
// indirect call can have several.
func (r SampleRecord) InlineesAt(at Location) iter.Seq[SampleRecord] {
	return func(yield func(SampleRecord) bool) {
		key := samples.Record.At(at.packed())
		rest := r.childrenFrom(key, 0)
		for r.startsWith(rest, key) {
			if !yield(r.firstInlinee(rest)) {
				return
			}
			rest = rest[1:]
		}
	}
}

// Inlinee returns the record of a function inlined at a location. The error
// is [funcref.ErrNotFound] or [funcref.ErrAmbiguous].
func (r SampleRecord) Inlinee(at Location, callee funcref.Ref) (SampleRecord, error) {
	key := samples.Record.At(at.packed())
	// The callee can be ambiguous only where something is inlined.
	if !r.startsWith(r.childrenFrom(key, 0), key) {
		return SampleRecord{}, funcref.ErrNotFound
	}
	sym, err := r.data.FindSymbol(callee)
	if err != nil {
		return SampleRecord{}, err
	}
	rest := r.childrenFrom(key, sym)
	if !r.startsWith(rest, key) || r.entries()[rest[0]].Sym != sym {
		return SampleRecord{}, funcref.ErrNotFound
	}
	return r.firstInlinee(rest), nil
}

// childrenFrom returns the indexes of the record's own entries, from the first
// that is not before a key and symbol.
func (r SampleRecord) childrenFrom(key samples.Key, sym uint32) []uint32 {
	if r.data == nil {
		return nil
	}
	entries := r.entries()
	children := r.data.Children(r.function, r.at)
	first, _ := slices.BinarySearchFunc(children, key, func(i uint32, key samples.Key) int {
		return cmp.Or(cmp.Compare(entries[i].Key, key), cmp.Compare(entries[i].Sym, sym))
	})
	return children[first:]
}

// startsWith reports whether a result of childrenFrom starts with an entry of the key.
func (r SampleRecord) startsWith(children []uint32, key samples.Key) bool {
	return len(children) > 0 && r.entries()[children[0]].Key == key
}

// firstInlinee returns the record that a result of childrenFrom starts with.
func (r SampleRecord) firstInlinee(children []uint32) SampleRecord {
	// It ends where the next child starts, or else with its parent.
	end := r.at + len(r.subtree())
	if len(children) > 1 {
		end = int(children[1])
	}
	return SampleRecord{data: r.data, function: r.function, at: int(children[0]), end: end}
}
