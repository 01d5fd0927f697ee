package instr

import (
	"cmp"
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
	rare   *rareValues
}

type rareValues struct {
	index   map[uint64]int // into values, once they are too many to scan
	unknown []uint64       // the counts of unknown targets, falling
}

const maxScannedValues = 24

// Add adds a site, whose values may be in any order and may repeat. The first
// values come from memory, which keeps neighboring sites in neighboring cache lines.
func (s *SiteSum) Add(kind Kind, site Site, weight uint64, memory *Slab[Value]) {
	if s.values == nil && len(site) > 0 {
		s.values = memory.take(len(site) + len(site)/2)[:0]
	}
	var unknown []uint64
	for _, v := range site {
		if weight != 1 {
			v.Count = sat.Mul(v.Count, weight)
		}
		if v.Value == 0 && kind.IsSymbol() {
			unknown = append(unknown, v.Count)
		} else if i := s.find(v.Value); i >= 0 {
			s.values[i].Count = sat.Add(s.values[i].Count, v.Count)
		} else {
			s.insert(v, len(site))
		}
	}
	if unknown != nil {
		s.addUnknown(unknown)
	}
}

func (s *SiteSum) find(value uint64) int {
	if len(s.values) > maxScannedValues {
		if i, ok := s.rare.index[value]; ok {
			return i
		}
		return -1
	}
	for i := range s.values {
		if s.values[i].Value == value {
			return i
		}
	}
	return -1
}

func (s *SiteSum) insert(v Value, expected int) {
	s.values = append(s.values, v)
	if len(s.values) <= maxScannedValues {
		return
	}
	rare := s.needRare()
	if rare.index == nil {
		rare.index = make(map[uint64]int, expected)
	}
	for i := len(rare.index); i < len(s.values); i++ {
		rare.index[s.values[i].Value] = i
	}
}

func (s *SiteSum) needRare() *rareValues {
	if s.rare == nil {
		s.rare = new(rareValues)
	}
	return s.rare
}

// addUnknown pairs unknown targets by rank, the one pairing that no order of inputs changes.
func (s *SiteSum) addUnknown(counts []uint64) {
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
