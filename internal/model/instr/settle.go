package instr

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/sat"
)

var wholeProfile funcref.Ref

// Result settles conflicts and returns the sum, or a *fault.MixError. The Merger
// must not be used again. It works on that many goroutines, or for 0 on all cores.
func (m *Merger) Result(workers int, onLoss loss.Func) (*Handle, error) {
	if err := m.mixError(); err != nil {
		return nil, err
	}
	return m.settle(workers, onLoss), nil
}

func (m *Merger) mixError() error { return cmp.Or(m.level.Err(), m.counting.Err()) }

func (m *Merger) settle(workers int, onLoss loss.Func) *Handle {
	h := new(Handle)
	p := h.Profile()
	p.Header = m.header
	p.Version, p.Guessed = m.versions.result(onLoss)
	if mix, ok := errors.AsType[*fault.MixError](m.placement.Err()); ok {
		onLoss.Report(loss.Version, wholeProfile, 1, "counters that count different things were added: %q has %s counters, and %q %s ones",
			mix.Inputs[0], mix.Kinds[0], mix.Inputs[1], mix.Kinds[1])
	}
	p.BinaryIDs = slices.Sorted(maps.Keys(m.binaryIDs))
	slices.SortFunc(p.Traces, compareTraces)
	if p.TraceStream == math.MaxUint64 || slices.ContainsFunc(p.Traces, func(t Trace) bool { return t.Weight == math.MaxUint64 }) {
		onLoss.Report(loss.Saturated, wholeProfile, 1, "a trace's weight, or the number of traces, stopped at its largest value")
	}

	p.Records = m.settleRecords(parallel.Workers(workers), onLoss)

	var known []funcref.Ref
	for _, s := range m.symbols {
		if known = append(known, s.ref); s.isVTable {
			p.VTables = append(p.VTables, s.ref)
		}
	}
	slices.SortFunc(p.VTables, funcref.Ref.Compare)
	p.NameSymbols(known, onLoss)
	return h
}

// A sortKey spares sorting a visit to the variant.
type sortKey struct {
	name    string
	guid    funcref.GUID
	hash    uint64
	variant *variant
}

func (m *Merger) settleRecords(workers int, onLoss loss.Func) []Record {
	var firsts [numShards + 1]int
	for i := range m.shards {
		firsts[i+1] = firsts[i] + len(m.shards[i].variants)
	}
	count := firsts[numShards]
	const batch = 1024
	workers = min(workers, 1+count/batch)
	keys, order := make([]sortKey, count), make([]uint32, count)
	parallel.For(numShards, workers, func(_, i int) {
		s := &m.shards[i]
		for j, v := range s.variants {
			v.finish()
			name, _ := v.Function.Name()
			keys[firsts[i]+j], order[firsts[i]+j] = sortKey{name, v.Function.GUID(), v.Hash, v}, uint32(firsts[i]+j)
		}
		s.table, s.variants = nil, nil
	})
	parallel.SortByName(order, workers, func(i uint32) string { return keys[i].name },
		func(a, b uint32) int { return cmp.Compare(keys[a].hash, keys[b].hash) })

	// The variants of record i are those of order[starts[i]:starts[i+1]].
	starts := make([]int, 0, count+1)
	var last *sortKey
	for i, index := range order {
		key := &keys[index]
		if i == 0 || key.guid != last.guid || key.hash != last.hash || key.name != last.name {
			starts = append(starts, i)
		}
		last = key
	}
	records := make([]Record, len(starts))
	starts = append(starts, count)

	losses := make([][]loss.Loss, (len(records)+batch-1)/batch)
	parallel.For(len(losses), workers, func(_, b int) {
		var variants []*variant
		for i := b * batch; i < min(len(records), (b+1)*batch); i++ {
			variants = variants[:0]
			for _, index := range order[starts[i]:starts[i+1]] {
				variants = append(variants, keys[index].variant)
			}
			records[i] = settle(variants, func(l loss.Loss) { losses[b] = append(losses[b], l) })
		}
	})
	if onLoss != nil {
		for _, l := range slices.Concat(losses...) {
			onLoss(l)
		}
	}
	return records
}

// NameSymbols sets p.Symbols, from the names of the records and the known ones.
func (p *Profile) NameSymbols(known []funcref.Ref, onLoss loss.Func) {
	names := map[funcref.GUID]funcref.Ref{}
	for i := range p.Records {
		for _, guid := range p.Records[i].Targets {
			names[guid] = funcref.Ref{}
		}
	}
	for _, trace := range p.Traces {
		for _, guid := range trace.Functions {
			names[guid] = funcref.Ref{}
		}
	}
	ambiguous := map[funcref.GUID]bool{}
	offer := func(name funcref.Ref) {
		switch old, used := names[name.GUID()]; {
		case used && old.IsZero():
			names[name.GUID()] = name
		case used && !old.Equal(name):
			ambiguous[name.GUID()] = true
		}
	}
	for i := range p.Records {
		offer(p.Records[i].Function)
	}
	for _, name := range known {
		offer(name)
	}

	p.Symbols = nil
	for _, guid := range slices.Sorted(maps.Keys(names)) {
		if ambiguous[guid] {
			onLoss.Report(loss.Ambiguous, funcref.FromGUID(guid), 1, "sites and traces cannot tell apart the names that share this GUID")
		} else if name := names[guid]; !name.IsZero() {
			p.Symbols = append(p.Symbols, name)
		}
	}
}

// settle makes one record of the finished variants of a function and hash.
func settle(variants []*variant, onLoss loss.Func) Record {
	v := variants[0]
	if len(variants) > 1 {
		v = reconcile(variants, onLoss)
	}
	if v.saturated > 0 {
		onLoss.Report(loss.Saturated, v.Function, int(v.saturated), "counts of hash %#x stopped at their largest value", v.Hash)
	}
	return v.Record
}

// reconcile adds up what it can of variants that differ in shape. The counters
// are settled first, then the bitmap and each kind of site on its own, so that a
// disagreement over one part costs no other.
func reconcile(variants []*variant, onLoss loss.Func) *variant {
	variants = heaviest(variants, onLoss, "counters", func(v *variant) (uint32, bool) { return v.shape.counters, v.shape.marked })
	if len(variants) == 1 {
		return variants[0]
	}
	first := variants[0]
	sum := &variant{Record: Record{Function: first.Function, Hash: first.Hash, Counters: make([]uint64, len(first.Counters))}, summed: true}
	for _, v := range variants {
		sum.addCounters(v.Counters, v.Mark, 1)
		sum.addUniformity(v.Parts().Uniformity)
		sum.saturated = max(sum.saturated, v.saturated)
	}
	for _, v := range heaviest(variants, onLoss, "bitmap bytes", func(v *variant) (uint32, bool) { return v.shape.bitmap, false }) {
		sum.addBitmap(v.Extra.Bitmap)
	}
	for kind := range NumKinds {
		for _, v := range heaviest(variants, onLoss, kind.String()+" sites", func(v *variant) (uint32, bool) { return v.shape.sites[kind], false }) {
			sum.addSites(kind, v.Extra.Sites[kind], 1, new(Slab[Value]))
		}
	}
	sum.finish()
	return sum
}

// heaviest groups the variants that have some part by its length, returns the
// group with the largest total, and reports the others. A mark weighs nothing,
// and wins a tie; after that the shorter part does.
func heaviest(variants []*variant, onLoss loss.Func, part string, measure func(*variant) (length uint32, marked bool)) []*variant {
	type group struct {
		rank     uint64 // the mark, then the length
		total    uint64
		variants []*variant
	}
	groups := map[uint64]*group{}
	for _, v := range variants {
		length, marked := measure(v)
		if length == 0 {
			continue
		}
		rank := uint64(length)
		if marked {
			rank |= 1 << 32
		}
		g := groups[rank]
		if g == nil {
			g = &group{rank: rank}
			groups[rank] = g
		}
		g.variants = append(g.variants, v)
		if !marked {
			g.total = sat.Add(g.total, Total(v.Counters))
		}
	}
	ranked := slices.SortedFunc(maps.Values(groups), func(a, b *group) int {
		return cmp.Or(cmp.Compare(b.total, a.total), cmp.Compare(b.rank>>32, a.rank>>32), cmp.Compare(a.rank, b.rank))
	})
	if len(ranked) == 0 {
		return nil
	}
	mark := func(g *group) string { return [...]string{"", " and a hot or warm mark"}[g.rank>>32] }
	for _, g := range ranked[1:] {
		v := g.variants[0]
		onLoss.Report(loss.Conflict, v.Function, 1, "hash %#x: dropped %d %s%s (total count %d) in favor of %d%s (total count %d)",
			v.Hash, uint32(g.rank), part, mark(g), g.total, uint32(ranked[0].rank), mark(ranked[0]), ranked[0].total)
	}
	return ranked[0].variants
}

// Total returns the saturating sum of counters.
func Total(counters []uint64) uint64 {
	var total uint64
	for _, count := range counters {
		total = sat.Add(total, count)
	}
	return total
}
