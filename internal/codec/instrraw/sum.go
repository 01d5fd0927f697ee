package instrraw

import (
	"math"
	"math/bits"

	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/sat"
)

// covered is the value of a one-byte counter whose code ran.
const covered = 0

// A sum adds up profiles of one layout. One goroutine uses it at a time. Each of
// its lists has the items of the layout's functions end to end.
type sum struct {
	counters []uint64
	bound    uint64 // no counter is larger
	bitmap   []byte
	uniform  []uint64
	sites    []instrmerge.SiteSum
	profiles uint // added so far

	// Memory for adding one profile.
	targets resolver
	unknown []uint64
}

func newSum(l *layout) *sum {
	return &sum{
		counters: instrmerge.Zeroed[uint64](l.counters.items),
		bitmap:   make([]byte, l.bitmap.items),
		uniform:  make([]uint64, l.uniform.items),
		sites:    instrmerge.Zeroed[instrmerge.SiteSum](len(l.siteKinds)),
	}
}

// zip calls add with each piece of a section, and the sums that belong to it.
func zip[T any](sums []T, r ranges, in section, itemSize int, add func(sums []T, data []byte)) {
	for _, piece := range r.pieces {
		n := (piece.end - piece.start) / itemSize
		add(cut(&sums, n), in.data[piece.start:piece.end])
	}
}

// cut removes the first n items of a slice, and returns them.
func cut[T any](s *[]T, n int) []T {
	head := (*s)[:n]
	*s = (*s)[n:]
	return head
}

func (s *sum) add(p *profile, weight uint64, repeats *instrmerge.Repeats) {
	s.addCounts(p, weight)
	if len(p.groups) == 0 {
		return
	}
	s.targets.reset(p)
	first := 0
	for _, group := range p.groups {
		s.addSites(p, group, first, weight, repeats)
		first += group.Sites
	}
	// A site that grows moves, and most do so in the first few profiles.
	s.profiles++
	if s.profiles > 1 && bits.OnesCount(s.profiles) == 1 {
		instrmerge.Compact(s.sites)
	}
}

// addSites adds a group of sites, whose first has that index among the layout's.
// One loop decodes, resolves and adds each value, because the end of each loop over
// a site is a branch that the processor cannot predict.
func (s *sum) addSites(p *profile, group siteGroup, first int, weight uint64, repeats *instrmerge.Repeats) {
	kind := p.layout.siteKinds[first]
	data := group.Values(p.values)
	for i, length := range group.Lengths(p.values) {
		site := &s.sites[first+i]
		start := data
		var sizes uint64
		for range length {
			var v instr.Value
			v, data = p.NextValue(data)
			count := sat.Mul(v.Count, weight)
			switch kind {
			case instr.CallTarget:
				v.Value = s.targets.functionAt(v.Value)
			case instr.VTable:
				v.Value = s.targets.vtableAt(v.Value)
			default:
				sizes |= sizeBit(v.Value)
			}
			if kind.IsUnknown(v.Value) {
				s.unknown = append(s.unknown, count)
			} else {
				site.AddValue(v.Value, count)
			}
		}
		if len(s.unknown) > 0 {
			site.AddUnknown(s.unknown)
			s.unknown = s.unknown[:0]
		}
		// Two addresses may well resolve to one target, but no size should repeat.
		if kind == instr.MemOpSize && bits.OnesCount64(sizes) < int(length) {
			values, _ := p.AppendValues(nil, start, int(length))
			repeats.Check(p.layout.functions[group.function].name, kind, values)
		}
	}
}

// sizeBit gives each of a runtime's size classes a bit of its own: the small
// sizes, the powers of two, and one more than those. Other values may share theirs.
func sizeBit(size uint64) uint64 {
	const small = 16
	bit := size
	if size >= small {
		bit = small + 2*uint64(bits.Len64(size)) + size%2
	}
	return 1 << (bit % 64)
}

// addCounts adds all but the sites.
func (s *sum) addCounts(p *profile, weight uint64) {
	l := p.layout
	saturating := func(sums []uint64, data []byte) { addSaturating(sums, data, p.Order, weight) }
	s.bound = sat.Add(s.bound, sat.Mul(p.bound, weight))
	switch {
	case p.counterSize() == 1:
		zip(s.counters, l.counters, p.sections.counters, 1, func(sums []uint64, data []byte) {
			addCovered(sums, data, weight)
		})
	case weight == 1 && !p.Big && s.bound < math.MaxUint64:
		zip(s.counters, l.counters, p.sections.counters, 8, addWords)
	default:
		zip(s.counters, l.counters, p.sections.counters, 8, saturating)
	}
	zip(s.uniform, l.uniform, p.sections.uniform, 8, saturating)
	zip(s.bitmap, l.bitmap, p.sections.bitmap, 1, instrmerge.OrBits)
}

func addCovered(sums []uint64, data []byte, weight uint64) {
	for i, counter := range data {
		if counter == covered {
			sums[i] = sat.Add(sums[i], weight)
		}
	}
}

func addSaturating(sums []uint64, data []byte, order instrwire.Order, weight uint64) {
	for i := range sums {
		sums[i] = sat.Add(sums[i], sat.Mul(order.Uint64(data[8*i:]), weight))
	}
}

// absorb adds another sum of the layout, and uses it up. Only flush may follow.
func (s *sum) absorb(o *sum, l *layout) {
	instrmerge.AddCounts(s.counters, o.counters, 1)
	instrmerge.AddCounts(s.uniform, o.uniform, 1)
	instrmerge.OrBits(s.bitmap, o.bitmap)
	for i, kind := range l.siteKinds {
		s.sites[i].Add(kind, o.sites[i].Take(), 1)
	}
}

// flush gives the sum to a merger, and uses it up. Each of that many goroutines
// takes the functions of one of the merger's lanes.
func (s *sum) flush(l *layout, to *instrmerge.Merger, lanes int) {
	to.AddSymbols(nil, l.vtables)
	parallel.For(lanes, lanes, func(_, lane int) {
		adder := to.NewAdder(l.header.flags, 1, len(l.functions))
		defer adder.Close()
		var extra instr.Extra
		entry := instrmerge.Entry{Record: instr.Record{Extra: &extra}, Summed: true}
		rest := s.view()
		for i := range l.functions {
			f := &l.functions[i]
			own := rest.cutFunction(f)
			if to.Lane(f.name.GUID(), lanes) != lane {
				continue
			}
			if f.dropped {
				own.clear()
			}
			entry.Function = f.name
			entry.Hash = f.hash
			entry.Counters = own.counters
			entry.UniformCounts = own.uniform
			extra.Bitmap = own.bitmap
			for kind, count := range f.sites {
				extra.Sites[kind] = takeSites(extra.Sites[kind][:0], cut(&own.sites, int(count)))
			}
			adder.Add(&entry)
		}
	})
}

// takeSites empties the sums, and appends what they held.
func takeSites(sites []instr.Site, sums []instrmerge.SiteSum) []instr.Site {
	for i := range sums {
		sites = append(sites, sums[i].Take())
	}
	return sites
}

// A view is the items that some consecutive functions have in a sum.
type view struct {
	counters []uint64
	bitmap   []byte
	uniform  []uint64
	sites    []instrmerge.SiteSum
}

func (s *sum) view() view {
	return view{counters: s.counters, bitmap: s.bitmap, uniform: s.uniform, sites: s.sites}
}

func (v *view) clear() {
	clear(v.counters)
	clear(v.bitmap)
	clear(v.uniform)
	clear(v.sites)
}

// cutFunction removes the items of the view's first function, and returns them.
func (v *view) cutFunction(f *function) view {
	own := view{
		counters: cut(&v.counters, f.counters),
		bitmap:   cut(&v.bitmap, f.bitmap),
		sites:    cut(&v.sites, f.sites.total()),
	}
	if f.uniform {
		own.uniform = cut(&v.uniform, f.counters)
	}
	return own
}
