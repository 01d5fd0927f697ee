package instr

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/sat"
)

// A Kind says what the values of a site are.
type Kind uint8

// The kinds, numbered as in files.
const (
	CallTarget Kind = iota
	MemOpSize
	VTable
	NumKinds
)

// String names the kind for messages.
func (k Kind) String() string {
	return [...]string{"call-target", "memop-size", "vtable"}[k]
}

// IsSymbol reports whether the values are GUIDs, with 0 for any unknown target.
func (k Kind) IsSymbol() bool { return k != MemOpSize }

// A Value is one thing seen at a site, and how often.
type Value struct{ Value, Count uint64 }

// A Site lists values. In a Profile they are by falling count, then rising
// value, and only the unknown target repeats.
type Site []Value

// MaxSiteValues is the most values that files hold for a site.
const MaxSiteValues = 255

// Stored returns the part of the site that files hold.
func (s Site) Stored() Site { return s[:min(len(s), MaxSiteValues)] }

// ReportCut tells of the values that Stored leaves out of the sites of the kinds below end.
func (r *Record) ReportCut(end Kind, onLoss loss.Func) {
	if r.Extra == nil {
		return
	}
	for kind := range end {
		for i, site := range r.Extra.Sites[kind] {
			if len(site) > MaxSiteValues {
				onLoss.Report(loss.Cut, r.Function, len(site)-MaxSiteValues,
					"%v site %d has %d values, of which the %d most frequent are kept", kind, i, len(site), MaxSiteValues)
			}
		}
	}
}

// A SiteSum adds up the values of one site. The zero value is empty.
type SiteSum struct {
	values []Value
	// A byte of the hash of each of the first values. Comparing eight at once
	// finds a value without a branch that the processor cannot predict.
	tags      [taggedValues / 8]uint64
	rare      *rareValues
	compacted int // the capacity that Compact gave to values
}

type rareValues struct {
	index   map[uint64]int // of the values without tags
	unknown []uint64       // the counts of unknown targets, falling
}

const taggedValues = 16

func tagOf(value uint64) uint64 { return value * 0x9e3779b97f4a7c15 >> 56 }

// Add adds a site, whose values may be in any order and may repeat.
func (s *SiteSum) Add(kind Kind, site Site, weight uint64, memory *Slab[Value]) {
	s.Reserve(len(site), memory)
	var unknown []uint64
	for _, v := range site {
		if count := sat.Mul(v.Count, weight); v.Value == 0 && kind.IsSymbol() {
			unknown = append(unknown, count)
		} else {
			s.AddValue(v.Value, count)
		}
	}
	s.AddUnknown(unknown)
}

// Reserve makes room for the first values, next to those of the site before.
func (s *SiteSum) Reserve(values int, memory *Slab[Value]) {
	if s.values == nil && values > 0 {
		s.values = memory.take(values + values/2)[:0]
	}
}

// Compact lays the values of the sites end to end, unless they nearly are, so
// that a pass over the sites is one over memory.
func Compact(sites []SiteSum) {
	size, moved := 0, 0
	for i := range sites {
		size += len(sites[i].values) + 1
		if cap(sites[i].values) != sites[i].compacted {
			moved++
		}
	}
	if moved <= len(sites)/16 {
		return
	}
	memory := make([]Value, size)
	for i := range sites {
		s := &sites[i]
		n := copy(memory, s.values)
		s.values, s.compacted, memory = memory[:n:n+1], n+1, memory[n+1:]
	}
}

// AddValue adds to the count of a size or a known target.
func (s *SiteSum) AddValue(value, count uint64) {
	const ones = 0x0101010101010101
	pattern := tagOf(value) * ones
	for word, tags := range &s.tags {
		tags ^= pattern
		for matches := (tags - ones) &^ tags & (ones << 7); matches != 0; matches &= matches - 1 {
			if i := 8*word + bits.TrailingZeros64(matches)/8; i < len(s.values) && s.values[i].Value == value {
				s.values[i].Count = sat.Add(s.values[i].Count, count)
				return
			}
		}
	}
	s.addUntagged(value, count)
}

func (s *SiteSum) addUntagged(value, count uint64) {
	n := len(s.values)
	if n < taggedValues {
		s.tags[n/8] |= tagOf(value) << (n % 8 * 8)
	} else {
		rare := s.needRare()
		if i, ok := rare.index[value]; ok {
			s.values[i].Count = sat.Add(s.values[i].Count, count)
			return
		}
		if rare.index == nil {
			rare.index = map[uint64]int{}
		}
		rare.index[value] = n
	}
	s.values = append(s.values, Value{value, count})
}

func (s *SiteSum) needRare() *rareValues {
	if s.rare == nil {
		s.rare = new(rareValues)
	}
	return s.rare
}

// AddUnknown adds all the unknown targets that one input has at the site. It
// pairs them by rank, the one pairing that no order of inputs changes.
func (s *SiteSum) AddUnknown(counts []uint64) {
	if len(counts) == 0 {
		return
	}
	slices.Sort(counts)
	slices.Reverse(counts)
	rare := s.needRare()
	paired := min(len(counts), len(rare.unknown))
	AddCounts(rare.unknown, counts[:paired], 1)
	rare.unknown = append(rare.unknown, counts[paired:]...)
}

// Take returns the sum in no particular order, and empties s.
func (s *SiteSum) Take() Site {
	site := s.values
	if s.rare != nil {
		for _, count := range s.rare.unknown {
			site = append(site, Value{0, count})
		}
	}
	*s = SiteSum{}
	return site
}

func (s Site) sort() {
	slices.SortFunc(s, func(a, b Value) int {
		if a.Count != b.Count {
			return cmp.Compare(b.Count, a.Count)
		}
		return cmp.Compare(a.Value, b.Value)
	})
}

// Targets yields the GUID of each known target at the record's sites.
func (r *Record) Targets(yield func(Kind, funcref.GUID) bool) {
	if r.Extra == nil {
		return
	}
	for _, kind := range [...]Kind{CallTarget, VTable} {
		for _, site := range r.Extra.Sites[kind] {
			for _, v := range site {
				if v.Value != 0 && !yield(kind, funcref.GUID(v.Value)) {
					return
				}
			}
		}
	}
}
