package instrmerge

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/model/instr"
)

// A shape is what two records of one function and hash must share to be added as they come.
type shape struct {
	counters      uint32
	bitmap        uint32
	sites         [instr.NumKinds]uint32
	marked        bool
	uniformCounts bool
}

func shapeOf(e *Entry) shape {
	s := shape{
		counters:      uint32(len(e.Counters)),
		marked:        e.Mark != instr.Unmarked,
		uniformCounts: len(e.UniformCounts) > 0,
	}
	if e.Extra != nil {
		s.bitmap = uint32(len(e.Extra.Bitmap))
		for kind, sites := range &e.Extra.Sites {
			s.sites[kind] = uint32(len(sites))
		}
	}
	return s
}

// A variant is the sum of the records of one function, hash and shape.
type variant struct {
	instr.Record
	open      *openParts // nil if the shape has none, and after finish
	shape     shape
	terms     terms
	saturated uint32 // how many counts finish found at their limit
}

// terms says how many records went into a sum. Only a true sum can saturate.
type terms uint8

const (
	noTerms terms = iota
	oneTerm
	manyTerms
)

// openParts are those that take another form while they are being added up.
type openParts struct {
	uniformCounts []uint64
	sites         [instr.NumKinds][]SiteSum
}

func (v *variant) add(e *Entry, weight uint64) {
	if v.terms == noTerms && weight == 1 && !e.Summed {
		v.terms = oneTerm
	} else {
		v.terms = manyTerms
	}
	v.addCounters(&e.Record, weight)
	v.addUniformCounts(e.UniformCounts, weight)
	if e.Extra == nil {
		return
	}
	v.addBitmap(e.Extra.Bitmap)
	v.addUniformity(e.Extra.Uniformity)
	for kind := range instr.NumKinds {
		v.addSites(kind, e.Extra.Sites[kind], weight)
	}
}

// absorb adds an unfinished variant of the same shape, and uses it up.
func (v *variant) absorb(o *variant) {
	e := Entry{Record: o.Record, Summed: o.terms == manyTerms}
	if o.open != nil {
		e.UniformCounts = o.open.uniformCounts
		o.takeSites()
		e.Extra = o.Extra
	}
	v.add(&e, 1)
}

func (v *variant) needExtra() *instr.Extra {
	if v.Extra == nil {
		v.Extra = new(instr.Extra)
	}
	return v.Extra
}

func (v *variant) needOpen() *openParts {
	if v.open == nil {
		v.open = new(openParts)
	}
	return v.open
}

func (v *variant) addCounters(r *instr.Record, weight uint64) {
	if r.Mark == instr.Unmarked {
		AddCounts(v.Counters, r.Counters, weight)
		return
	}
	// Behind a mark the counters only hold their places.
	v.Mark = max(v.Mark, r.Mark)
	for i, count := range r.Counters {
		v.Counters[i] = max(v.Counters[i], count)
	}
}

func (v *variant) addUniformCounts(counts []uint64, weight uint64) {
	if len(counts) == 0 {
		return
	}
	open := v.needOpen()
	if open.uniformCounts == nil {
		open.uniformCounts = make([]uint64, len(v.Counters))
	}
	AddCounts(open.uniformCounts, counts, weight)
}

func (v *variant) addBitmap(bitmap []byte) {
	if len(bitmap) == 0 {
		return
	}
	extra := v.needExtra()
	if extra.Bitmap == nil {
		extra.Bitmap = make([]byte, len(bitmap))
	}
	OrBits(extra.Bitmap, bitmap)
}

// addUniformity keeps a counter uniform only if it is so in every input that tells.
func (v *variant) addUniformity(uniform []byte) {
	if len(uniform) == 0 {
		return
	}
	extra := v.needExtra()
	if extra.Uniformity == nil {
		extra.Uniformity = slices.Clone(uniform)
	}
	for i, b := range uniform {
		extra.Uniformity[i] &= b
	}
}

func (v *variant) addSites(kind instr.Kind, sites []instr.Site, weight uint64) {
	if len(sites) == 0 {
		return
	}
	open := v.needOpen()
	if open.sites[kind] == nil {
		open.sites[kind] = make([]SiteSum, len(sites))
	}
	for i, site := range sites {
		if len(site) > 0 { // most never ran
			open.sites[kind][i].Add(kind, site, weight)
		}
	}
}

// takeSites moves the sums of the sites into v.Record, unsorted.
func (v *variant) takeSites() {
	for kind, sums := range &v.open.sites {
		sites := make([]instr.Site, len(sums))
		for i := range sums {
			sites[i] = sums[i].Take()
		}
		v.needExtra().Sites[kind] = sites
	}
}

// finish completes v.Record.
func (v *variant) finish() {
	var saturated uint32
	if v.open != nil {
		if v.open.uniformCounts != nil {
			v.addUniformity(uniformityBits(v.open.uniformCounts, v.Counters))
		}
		v.takeSites()
		v.open = nil
		saturated += v.sortSites()
	}
	for i, count := range v.Counters {
		// As in LLVM, a lone input may hold more, except where it would read as a mark.
		if count > instr.MaxCount && (v.terms == manyTerms || i == 0) {
			v.Counters[i] = instr.MaxCount
			saturated++
		}
	}
	v.saturated = max(v.saturated, saturated)
}

// sortSites also counts the values that have saturated.
func (v *variant) sortSites() (saturated uint32) {
	for kind, sites := range &v.Extra.Sites {
		for _, site := range sites {
			site.Sort(instr.Kind(kind))
			for _, value := range site {
				if value.Count == math.MaxUint64 && v.terms == manyTerms {
					saturated++
				}
			}
		}
	}
	return saturated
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
