package instr

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// A shape is what two records of one function and hash must share to be added as they come.
type shape struct {
	counters, bitmap uint32
	sites            [NumKinds]uint32
	marked           bool
	uniformCounts    bool
}

// A variant is the sum of the records of one function, hash and shape.
type variant struct {
	Record    // its sites are in sums until finish
	sums      *extraSum
	shape     shape
	summed    bool
	saturated uint32 // how many counts finish found to be
}

type extraSum struct {
	uniformCounts []uint64
	sites         [NumKinds][]SiteSum
}

func shapeOf(e *Entry) shape {
	s := shape{counters: uint32(len(e.Counters)), marked: e.Mark != Unmarked, uniformCounts: len(e.UniformCounts) > 0}
	if e.Extra != nil {
		s.bitmap = uint32(len(e.Extra.Bitmap))
		for kind, sites := range &e.Extra.Sites {
			s.sites[kind] = uint32(len(sites))
		}
	}
	return s
}

func (v *variant) add(e *Entry, weight uint64, memory *Slab[Value]) {
	v.addCounters(e.Counters, e.Mark, weight)
	if v.shape.uniformCounts {
		x := v.needSums()
		if x.uniformCounts == nil {
			x.uniformCounts = make([]uint64, len(v.Counters))
		}
		AddCounts(x.uniformCounts, e.UniformCounts, weight)
	}
	if e.Extra == nil {
		return
	}
	v.addBitmap(e.Extra.Bitmap)
	v.addUniformity(e.Extra.Uniformity)
	for kind := range NumKinds {
		if sites := e.Extra.Sites[kind]; len(sites) > 0 {
			v.addSites(kind, sites, weight, memory)
		}
	}
}

func (v *variant) needExtra() *Extra {
	if v.Extra == nil {
		v.Extra = new(Extra)
	}
	return v.Extra
}

func (v *variant) needSums() *extraSum {
	if v.sums == nil {
		v.sums = new(extraSum)
	}
	return v.sums
}

func (v *variant) addCounters(counters []uint64, mark Mark, weight uint64) {
	if mark == Unmarked {
		AddCounts(v.Counters, counters, weight)
		return
	}
	// Behind a mark the counters only hold their places.
	v.Mark = max(v.Mark, mark)
	for i, count := range counters {
		v.Counters[i] = max(v.Counters[i], count)
	}
}

func (v *variant) addBitmap(bitmap []byte) {
	if len(bitmap) == 0 {
		return
	}
	x := v.needExtra()
	if x.Bitmap == nil {
		x.Bitmap = make([]byte, len(bitmap))
	}
	OrBits(x.Bitmap, bitmap)
}

func (v *variant) addUniformity(bits []byte) {
	if len(bits) == 0 {
		return
	}
	x := v.needExtra()
	if x.Uniformity == nil {
		x.Uniformity = slices.Clone(bits)
	}
	for i, b := range bits {
		x.Uniformity[i] &= b
	}
}

func (v *variant) addSites(kind Kind, sites []Site, weight uint64, memory *Slab[Value]) {
	x := v.needSums()
	if x.sites[kind] == nil {
		x.sites[kind] = make([]SiteSum, len(sites))
	}
	for i, site := range sites {
		x.sites[kind][i].Add(kind, site, weight, memory)
	}
}

// finish completes v.Record.
func (v *variant) finish() {
	if v.shape.uniformCounts {
		v.addUniformity(uniformityBits(v.sums.uniformCounts, v.Counters))
	}
	var saturated uint32
	for i, count := range v.Counters {
		// As in LLVM, a lone input may hold more, except where it would read as a mark.
		if count > MaxCount && (v.summed || i == 0) {
			v.Counters[i] = MaxCount
			saturated++
		}
	}
	for kind := 0; v.sums != nil && kind < int(NumKinds); kind++ {
		sites := make([]Site, len(v.sums.sites[kind]))
		for i := range sites {
			sites[i] = v.sums.sites[kind][i].Take()
			sites[i].sort()
			for j := 0; v.summed && j < len(sites[i]) && sites[i][j].Count == math.MaxUint64; j++ {
				saturated++
			}
		}
		v.needExtra().Sites[kind] = sites
	}
	v.sums, v.saturated = nil, max(v.saturated, saturated)
}

// uniformityBits sets the bit of each counter that was uniform nine times in ten, and the unused bits.
func uniformityBits(uniform, counters []uint64) []byte {
	set := slices.Repeat([]byte{0xff}, (len(counters)+7)/8)
	for i, count := range counters {
		haveHi, haveLo := bits.Mul64(uniform[i], 10)
		needHi, needLo := bits.Mul64(count, 9)
		if haveHi < needHi || haveHi == needHi && haveLo < needLo {
			set[i/8] &^= 1 << (i % 8)
		}
	}
	return set
}

// OrBits sets in sum each bit that is set in bits.
func OrBits(sum, bits []byte) {
	for i, b := range bits {
		sum[i] |= b
	}
}

// AddCounts adds weighted counts to the start of sum, saturating.
func AddCounts(sum, counts []uint64, weight uint64) {
	sum = sum[:len(counts)]
	for i, count := range counts {
		sum[i] = sat.Add(sum[i], sat.Mul(count, weight))
	}
}
