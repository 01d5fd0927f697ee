package instrmerge

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/parallel"
)

// Result settles conflicts and returns the sum, or a *fault.MixError. The Merger
// must not be used again. It works on that many goroutines, or for 0 on all cores.
func (m *Merger) Result(workers int, onLoss loss.Func) (*instr.Handle, error) {
	if err := m.mixError(); err != nil {
		return nil, err
	}
	return m.settle(workers, onLoss), nil
}

func (m *Merger) settle(workers int, onLoss loss.Func) *instr.Handle {
	h := new(instr.Handle)
	p := h.Profile()
	p.Header = m.settleHeader(onLoss)
	p.Records = m.settleRecords(parallel.Workers(workers), onLoss)

	var known []funcref.Ref
	for _, s := range m.symbols {
		known = append(known, s.ref)
		if s.isVTable {
			p.VTables = append(p.VTables, s.ref)
		}
	}
	slices.SortFunc(p.VTables, funcref.Ref.Compare)
	p.NameSymbols(known, onLoss)
	return h
}

func (m *Merger) settleHeader(onLoss loss.Func) instr.Header {
	h := m.header
	h.Version, h.Guess = m.versions.Result(onLoss)
	h.BinaryIDs = slices.Sorted(maps.Keys(m.binaryIDs))
	slices.SortFunc(h.Traces, instr.CompareTraces)
	atLimit := func(t instr.Trace) bool { return t.Weight == math.MaxUint64 }
	if h.TraceStream == math.MaxUint64 || slices.ContainsFunc(h.Traces, atLimit) {
		onLoss.Report(loss.Saturated, funcref.Ref{}, 1,
			"a trace's weight, or the number of traces, stopped at its largest value")
	}
	return h
}

// A sortKey spares sorting a visit to the variant.
type sortKey struct {
	name    string
	guid    funcref.GUID
	hash    uint64
	variant *variant
}

// sameRecord compares the GUIDs first, because the names lie elsewhere in memory.
func (k *sortKey) sameRecord(o *sortKey) bool {
	return k.guid == o.guid && k.hash == o.hash && k.name == o.name
}

func (m *Merger) settleRecords(workers int, onLoss loss.Func) []instr.Record {
	keys := m.finishVariants(workers)
	batch := m.Tuning.batch()
	workers = min(workers, parallel.NumBatches(len(keys), batch))

	order := make([]uint32, len(keys))
	for i := range order {
		order[i] = uint32(i)
	}
	parallel.SortByName(order, workers,
		func(i uint32) string { return keys[i].name },
		func(a, b uint32) int { return cmp.Compare(keys[a].hash, keys[b].hash) })

	// The variants of record i are those of order[starts[i]:starts[i+1]].
	starts := make([]int, 0, len(order)+1)
	for i := range order {
		if i == 0 || !keys[order[i]].sameRecord(&keys[order[i-1]]) {
			starts = append(starts, i)
		}
	}
	records := make([]instr.Record, len(starts))
	starts = append(starts, len(order))

	// Each batch keeps its losses, so that they can be told in the order of the records.
	losses := make([][]loss.Loss, parallel.NumBatches(len(records), batch))
	parallel.Batches(len(records), batch, workers, func(_, start, end int) {
		keep := func(l loss.Loss) { losses[start/batch] = append(losses[start/batch], l) }
		var variants []*variant
		for i := start; i < end; i++ {
			variants = variants[:0]
			for _, index := range order[starts[i]:starts[i+1]] {
				variants = append(variants, keys[index].variant)
			}
			records[i] = settleRecord(variants, keep)
		}
	})
	if onLoss != nil {
		for _, l := range slices.Concat(losses...) {
			onLoss(l)
		}
	}
	return records
}

// finishVariants empties the shards, and returns a key for each of their variants.
func (m *Merger) finishVariants(workers int) []sortKey {
	var starts [maxShards + 1]int // of each shard's keys
	for i := range m.shards {
		starts[i+1] = starts[i] + len(m.shards[i].variants)
	}
	keys := make([]sortKey, starts[maxShards])
	workers = min(workers, parallel.NumBatches(len(keys), m.Tuning.batch()))
	parallel.For(maxShards, workers, func(_, i int) {
		for j, v := range m.shards[i].variants {
			v.finish()
			keys[starts[i]+j] = sortKey{name: v.Name(), guid: v.Function.GUID(), hash: v.Hash, variant: v}
		}
		m.shards[i].table = table{}
	})
	return keys
}

// Sum adds up records of one function and hash, as a Merger would. A program that
// needs no more is much the smaller for not using one.
func Sum(records []instr.Record) instr.Record {
	byShape := map[shape]*variant{}
	var variants []*variant
	for _, r := range records {
		e := &Entry{Record: r}
		s := shapeOf(e)
		if byShape[s] == nil {
			empty := instr.Record{Function: r.Function, Hash: r.Hash, Counters: make([]uint64, s.counters)}
			byShape[s] = &variant{Record: empty, shape: s}
			variants = append(variants, byShape[s])
		}
		byShape[s].add(e, 1)
	}
	for _, v := range variants {
		v.finish()
	}
	return settleRecord(variants, nil)
}

// settleRecord makes one record of the finished variants of a function and hash.
func settleRecord(variants []*variant, onLoss loss.Func) instr.Record {
	v := variants[0]
	if len(variants) > 1 {
		v = reconcile(variants, onLoss)
	}
	if v.saturated > 0 {
		onLoss.Report(loss.Saturated, v.Function, int(v.saturated),
			"counts of hash %#x stopped at their largest value", v.Hash)
	}
	return v.Record
}
