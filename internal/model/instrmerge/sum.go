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
		s.values = make(instr.Site, 0, len(site))
	}
	hasUnknown := false
	for _, v := range site {
		if kind.IsUnknown(v.Value) {
			hasUnknown = true
			continue
		}
		count := sat.Mul(v.Count, weight)
		i := indexOf(s.values[:min(len(s.values), scannedValues)], v.Value)
		if i < 0 {
			i = s.findOrInsert(v.Value)
		}
		s.values[i].Count = sat.Add(s.values[i].Count, count)
	}
	if hasUnknown {
		s.addUnknown(site, weight)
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

// findOrInsert returns the place of a value that is not among the scanned ones.
func (s *SiteSum) findOrInsert(value uint64) int {
	next := len(s.values)
	if next >= scannedValues {
		rare := s.needRare()
		if i, ok := rare.index[value]; ok {
			return i
		}
		if rare.index == nil {
			rare.index = map[uint64]int{}
		}
		rare.index[value] = next
	}
	s.values = append(s.values, instr.Value{Value: value})
	return next
}

func (s *SiteSum) needRare() *rareValues {
	if s.rare == nil {
		s.rare = new(rareValues)
	}
	return s.rare
}

// addUnknown adds all the unknown targets that one input has at the site. It pairs
// them by rank, the one pairing that no order of inputs changes.
func (s *SiteSum) addUnknown(site instr.Site, weight uint64) {
	var room [4]uint64 // spares most sites an allocation
	counts := room[:0]
	for _, v := range site {
		if v.Value == instr.Unknown {
			counts = append(counts, sat.Mul(v.Count, weight))
		}
	}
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
