package instrmerge

import (
	"slices"

	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/sat"
)

// AddCounts adds weighted counts to the start of sum, saturating.
func AddCounts(sum, counts []uint64, weight uint64) {
	sum = sum[:len(counts)]
	for i, count := range counts {
		sum[i] = sat.Add(sum[i], sat.Mul(count, weight))
	}
}

// OrBits sets in sum each bit that is set in bits.
func OrBits(sum, bits []byte) {
	for i, b := range bits {
		sum[i] |= b
	}
}

// scannedValues is how many values of a site are searched one by one. Most sites
// have no more, and the rest need a map to stay clear of quadratic time.
const scannedValues = 16

// A SiteSum adds up the values of one site. The zero value is empty.
type SiteSum struct {
	values instr.Site // without the unknown targets
	rare   *rareValues
}

// rareValues are the parts that few sites have.
type rareValues struct {
	index   map[uint64]int // where the values past scannedValues are
	unknown []uint64       // the counts of unknown targets, falling
}

// Add adds a site, whose values may be in any order and may repeat.
func (s *SiteSum) Add(kind instr.Kind, site instr.Site, weight uint64) {
	if s.values == nil {
		s.values = slices.Grow(s.values, len(site))
	}
	var room [4]uint64 // spares most sites an allocation
	unknown := room[:0]
	for _, v := range site {
		count := sat.Mul(v.Count, weight)
		if kind.IsUnknown(v.Value) {
			unknown = append(unknown, count)
		} else if i := s.find(v.Value); i >= 0 {
			s.values[i].Count = sat.Add(s.values[i].Count, count)
		} else {
			s.insert(instr.Value{Value: v.Value, Count: count})
		}
	}
	if len(unknown) > 0 {
		s.addUnknown(unknown)
	}
}

// indexOf returns where a site has a value, or -1.
func indexOf(site instr.Site, value uint64) int {
	for i := range site {
		if site[i].Value == value {
			return i
		}
	}
	return -1
}

func (s *SiteSum) find(value uint64) int {
	if len(s.values) <= scannedValues {
		return indexOf(s.values, value)
	}
	if i, ok := s.rare.index[value]; ok {
		return i
	}
	return indexOf(s.values[:scannedValues], value)
}

func (s *SiteSum) insert(v instr.Value) {
	if len(s.values) >= scannedValues {
		rare := s.needRare()
		if rare.index == nil {
			rare.index = map[uint64]int{}
		}
		rare.index[v.Value] = len(s.values)
	}
	s.values = append(s.values, v)
}

func (s *SiteSum) needRare() *rareValues {
	if s.rare == nil {
		s.rare = new(rareValues)
	}
	return s.rare
}

// addUnknown sorts and adds all the unknown targets that one input has at the
// site. It pairs them by rank, the one pairing that no order of inputs changes.
func (s *SiteSum) addUnknown(counts []uint64) {
	slices.Sort(counts)
	slices.Reverse(counts)
	rare := s.needRare()
	paired := min(len(counts), len(rare.unknown))
	AddCounts(rare.unknown, counts[:paired], 1)
	rare.unknown = append(rare.unknown, counts[paired:]...)
}

// Take returns the sum in no particular order, and empties s.
func (s *SiteSum) Take() instr.Site {
	site := s.values
	if s.rare != nil {
		for _, count := range s.rare.unknown {
			site = append(site, instr.Value{Value: instr.Unknown, Count: count})
		}
	}
	*s = SiteSum{}
	return site
}
