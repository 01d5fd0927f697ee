package instr

import (
	"slices"

	"github.com/pgokit/pgokit/funcref"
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
	function funcref.Ref
	hash     uint64
	counters []uint64
	extra    *extraSum
	shape    shape
	mark     Mark
	summed   bool
}

type extraSum struct {
	bitmap, uniformity []byte
	uniformCounts      []uint64
	sites              [NumKinds][]SiteSum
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
		x := v.needExtra()
		if x.uniformCounts == nil {
			x.uniformCounts = make([]uint64, len(v.counters))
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

func (v *variant) needExtra() *extraSum {
	if v.extra == nil {
		v.extra = new(extraSum)
	}
	return v.extra
}

func (v *variant) addCounters(counters []uint64, mark Mark, weight uint64) {
	if mark == Unmarked {
		AddCounts(v.counters, counters, weight)
		return
	}
	// Behind a mark the counters only hold their places.
	v.mark = max(v.mark, mark)
	for i, count := range counters {
		v.counters[i] = max(v.counters[i], count)
	}
}

func (v *variant) addBitmap(bitmap []byte) {
	if len(bitmap) == 0 {
		return
	}
	x := v.needExtra()
	if x.bitmap == nil {
		x.bitmap = make([]byte, len(bitmap))
	}
	OrBits(x.bitmap, bitmap)
}

func (v *variant) addUniformity(bits []byte) {
	if len(bits) == 0 {
		return
	}
	x := v.needExtra()
	if x.uniformity == nil {
		x.uniformity = slices.Clone(bits)
	}
	for i, b := range bits {
		x.uniformity[i] &= b
	}
}

func (v *variant) addSites(kind Kind, sites []Site, weight uint64, memory *Slab[Value]) {
	x := v.needExtra()
	if x.sites[kind] == nil {
		x.sites[kind] = make([]SiteSum, len(sites))
	}
	for i, site := range sites {
		x.sites[kind][i].Add(kind, site, weight, memory)
	}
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
