package instr

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/sat"
)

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

// contextBit of the hash marks a context-sensitive record, in an IR profile.
const contextBit = 1 << 60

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

// Name returns the name of the function.
func (r *Record) Name() string {
	name, _ := r.Function.Name()
	return name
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
func (r *Record) IsContext() bool { return r.Hash&contextBit != 0 }

// IsZero reports whether nothing says that the function ran, value sites aside.
func (r *Record) IsZero() bool {
	return r.Mark == Unmarked && slices.Max(r.Counters) == 0 &&
		!slices.ContainsFunc(r.Parts().Bitmap, func(bits byte) bool { return bits != 0 })
}

// Total returns the saturating sum of the counters.
func (r *Record) Total() uint64 {
	var total uint64
	for _, count := range r.Counters {
		total = sat.Add(total, count)
	}
	return total
}

// DecodeMark moves a mark out of the first counter, where files keep it.
func (r *Record) DecodeMark() {
	r.Mark = Unmarked
	if first := r.Counters[0]; first > MaxCount {
		r.Mark = Mark(first - MaxCount)
		r.Counters[0] = 0
	}
}

// EncodedFirst returns the first counter as files have it.
func (r *Record) EncodedFirst() uint64 {
	if r.Mark != Unmarked {
		return MaxCount + uint64(r.Mark)
	}
	return r.Counters[0]
}

// Clone returns a record that shares no memory with r.
func (r *Record) Clone() Record {
	clone := *r
	clone.Counters = slices.Clone(r.Counters)
	if r.Extra == nil {
		return clone
	}
	clone.Extra = &Extra{
		Bitmap:     append([]byte(nil), r.Extra.Bitmap...), // nil if empty
		Uniformity: append([]byte(nil), r.Extra.Uniformity...),
	}
	clone.Extra.Sites = cloneSites(&r.Extra.Sites)
	return clone
}

// cloneSites makes two allocations, however many sites there are.
func cloneSites(kinds *[NumKinds][]Site) (clone [NumKinds][]Site) {
	var numSites, numValues int
	for _, sites := range kinds {
		numSites += len(sites)
		for _, site := range sites {
			numValues += len(site)
		}
	}
	all := make([]Site, 0, numSites)
	values := make(Site, 0, numValues)
	for kind, sites := range kinds {
		for _, site := range sites {
			values = append(values, site...)
			all = append(all, slices.Clip(values[len(values)-len(site):]))
		}
		clone[kind] = slices.Clip(all[len(all)-len(sites):])
	}
	return clone
}

func (r *Record) equal(o *Record) bool {
	ours := r.Parts()
	theirs := o.Parts()
	for kind := range NumKinds {
		if !slices.EqualFunc(ours.Sites[kind], theirs.Sites[kind], slices.Equal) {
			return false
		}
	}
	return r.Function.Equal(o.Function) && r.Hash == o.Hash && r.Mark == o.Mark &&
		slices.Equal(r.Counters, o.Counters) &&
		slices.Equal(ours.Bitmap, theirs.Bitmap) &&
		slices.Equal(ours.Uniformity, theirs.Uniformity)
}
