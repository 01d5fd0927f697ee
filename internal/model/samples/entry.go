// Package samples is the storage of a profile.Sample.
//
// A top-level function is one flat, pointer-free slice of entries: its tree of
// records, lines and targets in preorder, with siblings sorted. Two such slices
// merge in one linear pass, and the garbage collector never looks inside them.
//
// Decoders, builders and transforms put entries in a [Draft], in any order and
// with repeats. [Draft.Finish] turns that into the one canonical [Profile].
package samples

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// A Loc is a line offset above a 32-bit discriminator, so it sorts as a number.
type Loc uint64

// MakeLoc packs a location.
func MakeLoc(offset uint16, discriminator uint32) Loc { return Loc(offset)<<32 | Loc(discriminator) }

// Offset returns the line offset.
func (l Loc) Offset() uint16 { return uint16(l >> 32) }

// Discriminator returns the discriminator.
func (l Loc) Discriminator() uint32 { return uint32(l) }

// A Key is the kind of an entry and its location. Siblings sort by it. From the
// top, it has 8 bits of kind, 48 of location, and 8 more of kind.
type Key uint64

// The kinds of entry, which are also their keys at location zero. The lowest bit
// says that there is a Sym. Lines and targets differ only in it, so each line is
// followed by its targets.
const (
	Checksum   Key = 1 << 56 // Count is the checksum; never 0
	Head       Key = 2 << 56 // only under a root; never 0
	Attributes Key = 3 << 56 // Count is the bits; never 0
	Line       Key = 4 << 56
	Target     Key = 4<<56 | 1 // its Line is always present
	VTable     Key = 5<<56 | 1
	Record     Key = 6<<56 | 1 // Count is the total; the deeper entries that follow are its own

	kindMask Key = 0xff<<56 | 0xff
)

// At returns the key of this kind at a location.
func (k Key) At(l Loc) Key { return k | Key(l)<<8 }

// Kind returns the key without its location.
func (k Key) Kind() Key { return k & kindMask }

// NumKinds is above every [Key.Number].
const NumKinds = 16

// Number returns a small number for the kind. Indexing by it beats a switch,
// whose branches cannot be predicted.
func (k Key) Number() int {
	number := int(k>>56<<1 | k&1)
	return number % NumKinds // changes nothing, but spares the caller a bounds check
}

// Loc returns the key's location.
func (k Key) Loc() Loc { return Loc(k&^kindMask) >> 8 }

// IsRecord reports whether the kind is Record.
func (k Key) IsRecord() bool { return k >= Record }

// HasSym reports whether entries of this kind name a symbol.
func (k Key) HasSym() bool { return k&1 != 0 }

// IsCount reports whether entries of this kind hold a count, which weights scale.
func (k Key) IsCount() bool { return k != Checksum && k != Attributes }

// An Entry is one node of a function's tree.
type Entry struct {
	Key   Key
	Count uint64
	Sym   uint32 // an index of symbols; 0 if the kind has none
	Depth uint32 // 0 for the root record, 1 for its lines and inlinees, and so on
}

// absorb combines into e the count of an entry for the same thing, and reports
// whether the sum overflowed.
func (e *Entry) absorb(count uint64) bool {
	if !e.Key.IsCount() {
		e.Count |= count // checksums that meet here are equal
		return false
	}
	sum, carry := bits.Add64(e.Count, count, 0)
	e.Count = sum | -carry // all ones after an overflow
	return carry != 0
}

// Field returns the Checksum, Head or Attributes of the record at entries[at],
// or 0. The entries must be sorted.
func Field(entries []Entry, at int, field Key) uint64 {
	// Fields sort first. What follows an empty record is a record, which sorts last.
	for i := at + 1; i < len(entries) && entries[i].Key <= field; i++ {
		if entries[i].Key == field {
			return entries[i].Count
		}
	}
	return 0
}

// End returns the index after the subtree of entries[at].
func End(entries []Entry, at int) int {
	end := at + 1
	for end < len(entries) && entries[end].Depth > entries[at].Depth {
		end++
	}
	return end
}

// Parts divides the sorted entries of the record at entries[at], short of its
// inlinees. Its fields, lines and targets end at linesEnd. Its vtables follow, up
// to vtablesEnd, which is where its first inlinee is if it has any.
func Parts(entries []Entry, at int) (linesEnd, vtablesEnd int) {
	linesEnd = at + 1
	for linesEnd < len(entries) && entries[linesEnd].Key < VTable {
		linesEnd++
	}
	vtablesEnd = linesEnd
	for vtablesEnd < len(entries) && !entries[vtablesEnd].Key.IsRecord() {
		vtablesEnd++
	}
	return linesEnd, vtablesEnd
}

// TargetsAfter returns the call targets of the line at entries[at].
func TargetsAfter(entries []Entry, at int) []Entry {
	end := at + 1
	for end < len(entries) && entries[end].Key.Kind() == Target {
		end++
	}
	return entries[at+1 : end]
}

// ByFallingCount is the order in which call targets are listed.
func ByFallingCount(a, b Entry) int {
	return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Sym, b.Sym))
}

// The attribute bits that storage and codecs act on.
const (
	ShouldBeInlined  = 2
	DuplicatedInBase = 4
)

// A Frame is one step of a calling context. The last frame's Loc is 0.
type Frame struct {
	Sym uint32
	Loc Loc
}

func compareFrames(a, b Frame) int {
	return cmp.Or(cmp.Compare(a.Sym, b.Sym), cmp.Compare(a.Loc, b.Loc))
}

// A functionKey stands for a top-level record in a map.
type functionKey struct {
	sym     uint32
	context string // its frames, encoded
}

func keyOf(context []Frame, sym uint32) functionKey {
	encoded := make([]byte, 0, 128) // on the stack, for all but long contexts
	for _, frame := range context {
		encoded = binary.AppendUvarint(encoded, uint64(frame.Sym))
		encoded = binary.AppendUvarint(encoded, uint64(frame.Loc))
	}
	return functionKey{sym: sym, context: string(encoded)}
}

// A Function is a top-level record.
type Function struct {
	// Context runs from the outermost caller to the function itself. It is
	// empty unless the profile is context-sensitive.
	Context []Frame
	// Entries starts with the root record. Before Finish there may be several roots.
	Entries []Entry
	// Saturated tells Finish to report that a count overflowed.
	Saturated bool
}

// Root returns the function's own record.
func (f *Function) Root() Entry { return f.Entries[0] }

// HasInlinees reports whether any record is inlined into the function.
func (f *Function) HasInlinees() bool {
	return slices.ContainsFunc(f.Entries[1:], func(e Entry) bool { return e.Key.IsRecord() })
}
