// Package instr is the storage of an instrumentation profile, and what the
// versions of the indexed format make of one. Package instrmerge makes profiles,
// package profile wraps them, and the codecs write them.
package instr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/pgokit/pgokit/funcref"
)

// ErrHashMismatch is a lookup that found the function, but not the hash.
var ErrHashMismatch = errors.New("function hash mismatch")

// A Handle keeps a Profile out of sight of the users of package profile.
type Handle struct{ p Profile }

// Profile returns the content, which must not change once it is shared. That of
// a nil Handle is empty.
func (h *Handle) Profile() *Profile {
	if h == nil {
		return new(Profile)
	}
	return &h.p
}

// A Header is all of a profile but its records. In a Profile its lists are
// sorted and hold no duplicates, traces aside.
type Header struct {
	Flags      Flags
	Version    int   // the indexed version that the records belong to; 0 if unknown
	Guess      Guess // what the hashes say of that, where no input states it
	RawVersion int

	BinaryIDs []string
	VTables   []funcref.Ref
	// Symbols name the GUIDs in sites and traces. A Profile has just those that
	// it uses, by ascending GUID.
	Symbols     []funcref.Ref
	Traces      []Trace
	TraceStream uint64 // how many traces were ever seen
}

// A Profile is a settled instrumentation profile.
type Profile struct {
	Header
	Records []Record // by name, then hash

	indexOnce sync.Once
	byGUID    []*Record // the first record of each name
}

// With returns a profile that has p's header and other records, which must be in order.
func (p *Profile) With(records []Record) *Handle {
	h := new(Handle)
	q := h.Profile()
	q.Header = p.Header
	q.Records = records
	q.NameSymbols(p.Symbols, nil)
	return h
}

// Equal reports whether two profiles hold the same data with the same meaning.
func (p *Profile) Equal(o *Profile) bool {
	return p.Flags == o.Flags && p.TraceStream == o.TraceStream &&
		slices.Equal(p.BinaryIDs, o.BinaryIDs) &&
		slices.EqualFunc(p.VTables, o.VTables, funcref.Ref.Equal) &&
		slices.EqualFunc(p.Symbols, o.Symbols, funcref.Ref.Equal) &&
		slices.EqualFunc(p.Traces, o.Traces, func(a, b Trace) bool { return CompareTraces(a, b) == 0 }) &&
		slices.EqualFunc(p.Records, o.Records, func(a, b Record) bool { return a.equal(&b) }) &&
		p.OldestVersion() == o.OldestVersion()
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
		name, err := p.nameOf(function.GUID())
		if err != nil {
			return nil, err
		}
		function = name
	}
	start := sort.Search(len(p.Records), func(i int) bool { return p.Records[i].Function.Compare(function) >= 0 })
	rest := p.Records[start:]
	n := sort.Search(len(rest), func(i int) bool { return !rest[i].Function.Equal(function) })
	if n == 0 {
		return nil, funcref.ErrNotFound
	}
	return rest[:n], nil
}

func (p *Profile) nameOf(guid funcref.GUID) (funcref.Ref, error) {
	compare := func(r *Record, guid funcref.GUID) int { return cmp.Compare(r.Function.GUID(), guid) }
	p.indexOnce.Do(func() {
		for records := range p.Functions {
			p.byGUID = append(p.byGUID, &records[0])
		}
		slices.SortFunc(p.byGUID, func(a, b *Record) int { return compare(a, b.Function.GUID()) })
	})
	i, found := slices.BinarySearchFunc(p.byGUID, guid, compare)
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
