package gossa

import (
	"maps"
	"slices"
	"sync"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// An Index holds a profile's samples by source function. It is immutable, and
// safe for concurrent use. The zero Index has no samples, so all its estimates
// are static.
type Index struct {
	// functions is keyed as keyOf says.
	functions map[string]lineSamples
	// closures lists the keys of closures, sorted, by the last declared name in each.
	closures map[string][]string
	build    *build // nil without a Listing
	// closureKeys caches the result of assignKeys, by declared function.
	closureKeys *sync.Map
}

// lineSamples is keyed by the offset from the function's first line.
type lineSamples map[uint16]lineSample

type lineSample struct {
	own     uint64
	inlined uint64 // in functions inlined on this line
	called  uint64 // in functions called from this line or from those
}

func (l lineSamples) add(offset uint16, s lineSample) {
	if s != (lineSample{}) {
		old := l[offset]
		l[offset] = lineSample{sat.Add(old.own, s.own), sat.Add(old.inlined, s.inlined), sat.Add(old.called, s.called)}
	}
}

// NewIndex indexes a profile that was converted from pprof. Its counts should be
// numbers of samples, as they are in the runtime's profiles: larger units make
// a few samples look like strong evidence.
//
// The source does not always settle what the compiler calls a closure. Samples that
// could be those of several are left out; [Listing.NewIndex] leaves out fewer.
func NewIndex(samples *profile.Sample) *Index {
	x := &Index{functions: map[string]lineSamples{}, closures: map[string][]string{}, closureKeys: new(sync.Map)}
	if samples == nil {
		return x
	}
	byName := map[string]lineSamples{}
	linesOf := func(r profile.SampleRecord) lineSamples {
		name, _ := r.Function().Name()
		if byName[name] == nil {
			key := keyOf(name)
			if x.functions[key] == nil {
				x.functions[key] = lineSamples{}
			}
			byName[name] = x.functions[key]
		}
		return byName[name]
	}
	for top := range samples.Records() {
		addRecords(top, linesOf)
	}
	for _, key := range slices.Sorted(maps.Keys(x.functions)) {
		if declared := gosym.TrimSteps(key); declared != key {
			name := gosym.LastName(declared)
			x.closures[name] = append(x.closures[name], key)
		}
	}
	return x
}

// NewIndex is like the function [NewIndex], but takes the names of closures from the compiler.
func (l *Listing) NewIndex(samples *profile.Sample) *Index {
	x := NewIndex(samples)
	x.build = l.buildFor(symbolsIn(samples))
	return x
}

// addRecords adds a record and all that is inlined into it.
func addRecords(top profile.SampleRecord, linesOf func(profile.SampleRecord) lineSamples) {
	type visit struct {
		record profile.SampleRecord
		parent int
		offset uint16 // in the parent
		called uint64
	}
	visits := []visit{{record: top}}
	for i := 0; i < len(visits); i++ {
		for at, inlinee := range visits[i].record.Inlinees() {
			visits = append(visits, visit{record: inlinee, parent: i, offset: at.Offset})
		}
	}
	for i := range slices.Backward(visits) {
		v := &visits[i]
		lines := linesOf(v.record)
		for at, count := range v.record.Lines() {
			s := lineSample{own: count}
			for _, calls := range v.record.CallTargets(at) {
				s.called = sat.Add(s.called, calls)
			}
			lines.add(at.Offset, s)
			v.called = sat.Add(v.called, s.called)
		}
		if parent := &visits[v.parent]; i > 0 {
			linesOf(parent.record).add(v.offset, lineSample{inlined: v.record.Total(), called: v.called})
			parent.called = sat.Add(parent.called, v.called)
		}
	}
}

// gather adds up the samples under every symbol that the function's code has.
func (x *Index) gather(fn *ssa.Function) lineSamples {
	sum := lineSamples{}
	for _, key := range x.keysOf(fn) {
		for offset, s := range x.functions[key] {
			sum.add(offset, s)
		}
	}
	return sum
}
