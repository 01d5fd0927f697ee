package instrmerge

import (
	"math/bits"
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

// scannedValues is how many values of a site are found without a map. Most sites
// have no more, and the rest need a map to stay clear of quadratic time.
const scannedValues = 16

// A SiteSum adds up the values of one site. The zero value is empty. Its tags and
// Compact each save under 5% of a merge of many runs, but together more (BenchmarkSiteSum).
type SiteSum struct {
	values    instr.Site                // without the unknown targets
	tags      [scannedValues / 8]uint64 // a byte of the hash of each of the first values
	rare      *rareValues
	compacted int // the capacity that Compact gave to values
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
	var room [4]uint64 // spares most sites an allocation
	unknown := room[:0]
	for _, v := range site {
		count := sat.Mul(v.Count, weight)
		if kind.IsUnknown(v.Value) {
			unknown = append(unknown, count)
		} else {
			s.AddValue(v.Value, count)
		}
	}
	if len(unknown) > 0 {
		s.AddUnknown(unknown)
	}
}

// AddValue adds to the count of a size or a known target. It compares eight tags
// at once, which spares a branch that the processor cannot predict.
func (s *SiteSum) AddValue(value, count uint64) {
	pattern := tagOf(value) * lowBits
	for word, tags := range &s.tags {
		for matches := zeroBytes(tags ^ pattern); matches != 0; matches &= matches - 1 {
			i := 8*word + bits.TrailingZeros64(matches)/8
			if i < len(s.values) && s.values[i].Value == value {
				s.values[i].Count = sat.Add(s.values[i].Count, count)
				return
			}
		}
	}
	i := s.findOrInsert(value)
	s.values[i].Count = sat.Add(s.values[i].Count, count)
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

// tagOf hashes a value to one byte.
func tagOf(value uint64) uint64 { return value * 0x9e3779b97f4a7c15 >> 56 }

const lowBits = 0x0101010101010101 // of each byte of a word

// zeroBytes sets the top bit of each byte of a word that is zero. It may also set
// that of a byte above such a one.
func zeroBytes(word uint64) uint64 { return (word - lowBits) &^ word & (lowBits << 7) }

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
	} else {
		s.tags[next/8] |= tagOf(value) << (next % 8 * 8)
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

// AddUnknown sorts and adds all the unknown targets that one input has at the site.
// It pairs them by rank, the one pairing that no order of inputs changes.
func (s *SiteSum) AddUnknown(counts []uint64) {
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

// Zeroed is make for memory that is read before it is written, as a sum is. It
// writes first, because a fresh page that is read first takes two faults, and the
// second interrupts every core. That is about 5% of a merge of many
// runs (BenchmarkZeroed).
func Zeroed[T any](n int) []T {
	items := make([]T, n)
	clear(items)
	return items
}

// Compact lays the values of the sums end to end, unless they nearly are, so that
// a pass over them is one over memory.
func Compact(sums []SiteSum) {
	const spare = 1 // room for the next new value
	size := 0
	moved := 0
	for i := range sums {
		size += len(sums[i].values) + spare
		if cap(sums[i].values) != sums[i].compacted {
			moved++
		}
	}
	if moved <= len(sums)/16 { // too few to be worth the garbage
		return
	}
	memory := make(instr.Site, size)
	for i := range sums {
		n := copy(memory, sums[i].values)
		sums[i].values = memory[: n : n+spare]
		sums[i].compacted = n + spare
		memory = memory[n+spare:]
	}
}
