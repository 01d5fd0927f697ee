// Package instr is the storage of an instrumentation profile, and the merger
// that makes one. Package profile wraps it, and the codecs fill and read it.
package instr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/pgokit/pgokit/funcref"
)

// ErrHashMismatch is a lookup that found the function, but not the hash.
var ErrHashMismatch = errors.New("function hash mismatch")

// A Handle keeps a Profile out of sight of the users of package profile.
type Handle struct{ p Profile }

// Profile returns the content, which must not change once it is shared.
func (h *Handle) Profile() *Profile { return &h.p }

// Flags are the bits of a version word that describe the records.
type Flags uint64

// The flags, where the binary formats have them.
const (
	LoopEntries  Flags = 1 << 55
	IR           Flags = 1 << 56
	Context      Flags = 1 << 57
	EntryFirst   Flags = 1 << 58
	ByteCoverage Flags = 1 << 60
	EntryOnly    Flags = 1 << 61
	Temporal     Flags = 1 << 63

	KnownFlags = LoopEntries | IR | Context | EntryFirst | ByteCoverage | EntryOnly | Temporal
)

// Names lists the known flags that are set.
func (f Flags) Names() (names []string) {
	for _, known := range [...]struct {
		flag Flags
		name string
	}{
		{IR, "ir"}, {Context, "context-sensitive"}, {EntryFirst, "entry-first"}, {LoopEntries, "loop-entries"},
		{ByteCoverage, "byte-coverage"}, {EntryOnly, "entry-only"}, {Temporal, "temporal"},
	} {
		if f&known.flag != 0 {
			names = append(names, known.name)
		}
	}
	return names
}

// PublicShift is how far package profile moves the flags down, to fit 32 bits.
const PublicShift = 32

// A Header is all of a profile but its records. In a Profile its lists are
// sorted and hold no duplicates, traces aside.
type Header struct {
	Flags      Flags
	Version    int  // the indexed version that the records belong to; 0 if unknown
	Guessed    bool // only the hashes tell whether Version is 12 or 13
	RawVersion int

	BinaryIDs []string
	VTables   []funcref.Ref
	// Symbols name the GUIDs in sites and traces. A Profile has just those that
	// it uses, by ascending GUID.
	Symbols     []funcref.Ref
	Traces      []Trace
	TraceStream uint64 // how many traces were ever seen
}

// A Trace lists functions in the order of their first calls.
type Trace struct {
	Weight    uint64
	Functions []funcref.GUID
}

func compareTraces(a, b Trace) int {
	return cmp.Or(slices.Compare(a.Functions, b.Functions), cmp.Compare(a.Weight, b.Weight))
}

// A Profile is a settled instrumentation profile.
type Profile struct {
	Header
	Records []Record // by name, then hash

	indexOnce sync.Once
	byGUID    []*Record
}

// A Mark stands in for the counts of a function that was not run.
type Mark uint8

// The marks, by rising precedence.
const (
	Unmarked Mark = iota
	Warm
	Hot
)

// MaxCount is the largest sum of counters. The values above it encode marks.
const MaxCount = math.MaxUint64 - 2

// A Record is the data of one version of a function.
type Record struct {
	Function funcref.Ref // always a name
	Hash     uint64
	Counters []uint64 // at least one; the first is 0 under a mark
	Mark     Mark
	Extra    *Extra // nil in most records
}

// An Extra holds the parts that few records have.
type Extra struct {
	Bitmap     []byte
	Uniformity []byte // a bit for each counter, or empty
	Sites      [NumKinds][]Site
}

// Parts returns the extra parts, which may all be empty.
func (r *Record) Parts() Extra {
	if r.Extra == nil {
		return Extra{}
	}
	return *r.Extra
}

// IsContext reports whether the hash has the bit that, in an IR profile, marks a
// context-sensitive record.
func (r *Record) IsContext() bool { return r.Hash>>60&1 == 1 }

// DecodeMark moves a mark out of the first counter, where files keep it.
func (r *Record) DecodeMark() {
	r.Mark = Unmarked
	if first := r.Counters[0]; first > MaxCount {
		r.Mark, r.Counters[0] = Mark(first-MaxCount), 0
	}
}

// EncodedFirst returns the first counter as files have it.
func (r *Record) EncodedFirst() uint64 {
	if r.Mark != Unmarked {
		return MaxCount + uint64(r.Mark)
	}
	return r.Counters[0]
}

// Equal reports whether two records hold the same data.
func (r *Record) Equal(o *Record) bool {
	a, b := r.Parts(), o.Parts()
	for kind := range NumKinds {
		if !slices.EqualFunc(a.Sites[kind], b.Sites[kind], slices.Equal) {
			return false
		}
	}
	return r.Function.Equal(o.Function) && r.Hash == o.Hash && r.Mark == o.Mark && slices.Equal(r.Counters, o.Counters) &&
		slices.Equal(a.Bitmap, b.Bitmap) && slices.Equal(a.Uniformity, b.Uniformity)
}

// Equal reports whether two profiles hold the same data with the same meaning.
func (p *Profile) Equal(o *Profile) bool {
	return p.Flags == o.Flags && p.TraceStream == o.TraceStream &&
		slices.Equal(p.BinaryIDs, o.BinaryIDs) &&
		slices.EqualFunc(p.VTables, o.VTables, funcref.Ref.Equal) &&
		slices.EqualFunc(p.Symbols, o.Symbols, funcref.Ref.Equal) &&
		slices.EqualFunc(p.Traces, o.Traces, func(a, b Trace) bool { return compareTraces(a, b) == 0 }) &&
		slices.EqualFunc(p.Records, o.Records, func(a, b Record) bool { return a.Equal(&b) }) &&
		p.OldestVersion() == o.OldestVersion()
}

// Symbol returns the name of a GUID that a site or trace holds, or else the GUID.
func (p *Profile) Symbol(guid funcref.GUID) funcref.Ref {
	i, found := slices.BinarySearchFunc(p.Symbols, guid, func(r funcref.Ref, g funcref.GUID) int { return cmp.Compare(r.GUID(), g) })
	if !found {
		return funcref.FromGUID(guid)
	}
	return p.Symbols[i]
}

// Functions yields the records of one name at a time.
func (p *Profile) Functions(yield func([]Record) bool) {
	for rest := p.Records; len(rest) > 0; {
		n := LeadingRecords(rest, rest[0].Function)
		if !yield(rest[:n]) {
			return
		}
		rest = rest[n:]
	}
}

// LeadingRecords returns how many records at the start belong to a function.
func LeadingRecords(records []Record, function funcref.Ref) int {
	n := 0
	for n < len(records) && records[n].Function.Equal(function) {
		n++
	}
	return n
}

// Function returns the records of a function, or funcref.ErrNotFound or funcref.ErrAmbiguous.
func (p *Profile) Function(function funcref.Ref) ([]Record, error) {
	if _, named := function.Name(); !named {
		var err error
		if function, err = p.nameOf(function.GUID()); err != nil {
			return nil, err
		}
	}
	rest := p.Records[sort.Search(len(p.Records), func(i int) bool { return p.Records[i].Function.Compare(function) >= 0 }):]
	n := sort.Search(len(rest), func(i int) bool { return !rest[i].Function.Equal(function) })
	if n == 0 {
		return nil, funcref.ErrNotFound
	}
	return rest[:n], nil
}

func (p *Profile) nameOf(guid funcref.GUID) (funcref.Ref, error) {
	p.indexOnce.Do(func() {
		for records := range p.Functions {
			p.byGUID = append(p.byGUID, &records[0])
		}
		slices.SortFunc(p.byGUID, func(a, b *Record) int { return cmp.Compare(a.Function.GUID(), b.Function.GUID()) })
	})
	i, found := slices.BinarySearchFunc(p.byGUID, guid, func(r *Record, g funcref.GUID) int { return cmp.Compare(r.Function.GUID(), g) })
	switch {
	case !found:
		return funcref.Ref{}, funcref.ErrNotFound
	case i+1 < len(p.byGUID) && p.byGUID[i+1].Function.GUID() == guid:
		return funcref.Ref{}, funcref.ErrAmbiguous
	}
	return p.byGUID[i].Function, nil
}

// Lookup returns one record, or an error of Function, or ErrHashMismatch.
func (p *Profile) Lookup(function funcref.Ref, hash uint64) (*Record, error) {
	records, err := p.Function(function)
	if err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(records, hash, func(r Record, h uint64) int { return cmp.Compare(r.Hash, h) })
	if !found {
		return nil, fmt.Errorf("%w: %v has no record with hash %#x", ErrHashMismatch, function, hash)
	}
	return &records[i], nil
}

// LooseSymbols returns the Symbols that name neither a record nor a vtable.
func (p *Profile) LooseSymbols() []funcref.Ref {
	return slices.DeleteFunc(slices.Clone(p.Symbols), func(name funcref.Ref) bool {
		if _, err := p.Function(name); err == nil {
			return true
		}
		_, isVTable := slices.BinarySearchFunc(p.VTables, name, funcref.Ref.Compare)
		return isVTable
	})
}
