package instrraw

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/sat"
)

// A sum adds up profiles of one layout. One goroutine uses it at a time.
type sum struct {
	counters []uint64
	bound    uint64 // no counter is larger
	bitmap   []byte
	uniform  []uint64
	sites    []instr.SiteSum
	values   instr.Slab[instr.Value]
	profiles int // that had values

	// Memory for adding one profile.
	targets resolver
	unknown []uint64
}

func newSum(l *layout) *sum {
	return &sum{
		counters: instr.Zeroed[uint64](l.counters.items),
		bitmap:   make([]byte, l.bitmap.items),
		uniform:  make([]uint64, l.uniform.items),
		sites:    instr.Zeroed[instr.SiteSum](len(l.siteKinds)),
	}
}

// zip calls add with each piece of a section, and the sums that belong to it.
func zip[T any](sums []T, r ranges, in section, itemSize int, add func(sums []T, data []byte)) {
	for _, piece := range r.pieces {
		n := (piece.end - piece.start) / itemSize
		add(sums[:n], in.data[piece.start:piece.end])
		sums = sums[n:]
	}
}

func (s *sum) add(p *profile, weight uint64) {
	l := p.layout
	saturating := func(sums []uint64, data []byte) { addSaturating(sums, data, p.Order, weight) }
	s.bound = sat.Add(s.bound, sat.Mul(p.bound, weight))
	switch {
	case p.counterSize() == 1:
		zip(s.counters, l.counters, p.sections.counters, 1, func(sums []uint64, marks []byte) {
			for i, mark := range marks {
				if mark == 0 {
					sums[i] = sat.Add(sums[i], weight)
				}
			}
		})
	case weight == 1 && !p.Big && s.bound < math.MaxUint64:
		zip(s.counters, l.counters, p.sections.counters, 8, addWords)
	default:
		zip(s.counters, l.counters, p.sections.counters, 8, saturating)
	}
	zip(s.uniform, l.uniform, p.uniform, 8, saturating)
	zip(s.bitmap, l.bitmap, p.bitmap, 1, instr.OrBits)
	if len(p.groups) > 0 {
		s.addValues(p, weight)
	}
}

func (s *sum) addValues(p *profile, weight uint64) {
	s.targets.reset(p)
	site := 0
	for _, group := range p.groups {
		kind, data := p.layout.siteKinds[site], group.Values(p.values)
		for _, length := range group.Lengths(p.values) {
			sum := &s.sites[site]
			site++
			sum.Reserve(int(length), &s.values)
			for range length {
				v := p.Value(data)
				data = data[instrwire.ValueSize:]
				switch kind {
				case instr.CallTarget:
					v.Value = s.targets.function(v.Value)
				case instr.VTable:
					v.Value = s.targets.vtable(v.Value)
				}
				if count := sat.Mul(v.Count, weight); v.Value == 0 && kind.IsSymbol() {
					s.unknown = append(s.unknown, count)
				} else {
					sum.AddValue(v.Value, count)
				}
			}
			if len(s.unknown) > 0 {
				sum.AddUnknown(s.unknown)
				s.unknown = s.unknown[:0]
			}
		}
	}
	// Sites outgrow their memory mostly in the first few profiles.
	if s.profiles++; s.profiles > 1 && s.profiles&(s.profiles-1) == 0 {
		instr.Compact(s.sites)
	}
}

// addWords adds little-endian words that are known not to overflow.
func addWords(sums []uint64, data []byte) {
	i := 0
	for ; i+8 <= len(sums); i += 8 {
		s, line := (*[8]uint64)(sums[i:i+8]), (*[64]byte)(data[8*i:8*i+64])
		s[0] += word(line, 0)
		s[1] += word(line, 1)
		s[2] += word(line, 2)
		s[3] += word(line, 3)
		s[4] += word(line, 4)
		s[5] += word(line, 5)
		s[6] += word(line, 6)
		s[7] += word(line, 7)
	}
	for ; i < len(sums); i++ {
		sums[i] += binary.LittleEndian.Uint64(data[8*i:])
	}
}

func addSaturating(sums []uint64, data []byte, order instrwire.Order, weight uint64) {
	for i := range sums {
		sums[i] = sat.Add(sums[i], sat.Mul(order.Uint64(data[8*i:]), weight))
	}
}

// absorb adds another sum of the layout, and uses it up.
func (s *sum) absorb(o *sum, l *layout) {
	instr.AddCounts(s.counters, o.counters, 1)
	instr.AddCounts(s.uniform, o.uniform, 1)
	instr.OrBits(s.bitmap, o.bitmap)
	for i, kind := range l.siteKinds {
		s.sites[i].Add(kind, o.sites[i].Take(), 1, &s.values)
	}
}

// flush gives the sum to a merger, on up to that many goroutines, and uses it up.
func (s *sum) flush(l *layout, to *instr.Merger, workers int) {
	to.AddSymbols(nil, l.vtables)
	lanes := min(workers, 1+len(l.functions)/manyRecords)
	parallel.For(lanes, lanes, func(_, lane int) {
		to.AddEntries(1, s.entries(l, lane, lanes), len(l.functions))
	})
}

// entries yields the records of one of the merger's lanes.
func (s *sum) entries(l *layout, lane, lanes int) iter.Seq[*instr.Entry] {
	return func(yield func(*instr.Entry) bool) {
		counters, bitmap, uniform, sites := s.counters, s.bitmap, s.uniform, s.sites
		var extra instr.Extra
		e := instr.Entry{Summed: true, Record: instr.Record{Extra: &extra}}
		for i := range l.functions {
			f := &l.functions[i]
			e.Function, e.Hash, e.UniformCounts = f.name, f.hash, nil
			e.Counters, extra.Bitmap = cut(&counters, f.counters), cut(&bitmap, f.bitmap)
			if f.uniform {
				e.UniformCounts = cut(&uniform, f.counters)
			}
			mine := instr.Lane(f.name.GUID(), lanes) == lane
			for kind, count := range f.sites {
				extra.Sites[kind] = extra.Sites[kind][:0]
				for j, sums := 0, cut(&sites, int(count)); mine && j < len(sums); j++ {
					extra.Sites[kind] = append(extra.Sites[kind], sums[j].Take())
				}
			}
			if mine && !yield(&e) {
				return
			}
		}
	}
}

// cut removes the first n items of a slice, and returns them.
func cut[T any](s *[]T, n int) []T {
	head := (*s)[:n]
	*s = (*s)[n:]
	return head
}
