// Package instrmerge makes instrumentation profiles. Readers, builders and
// transforms all give their records to a Merger, which adds up, sorts and settles.
package instrmerge

import (
	"cmp"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/sat"
)

// Tuning holds the thresholds that choose a path, so that tests can take every
// path with little data. It never changes a result. A zero field means the default.
type Tuning struct {
	// Probes is how many slots of the hash table a variant may try, before it goes
	// to a map. The limit keeps many hashes of one name from taking quadratic time.
	Probes int
	// Batch is the number of records that is worth another goroutine.
	Batch int
	// Shards is how many tables have a lock of their own: a power of two, up to maxShards.
	Shards int
}

func (t Tuning) probes() int { return cmp.Or(t.Probes, 32) }
func (t Tuning) batch() int  { return cmp.Or(t.Batch, 1024) }
func (t Tuning) shards() int { return cmp.Or(t.Shards, maxShards) }

// A Merger adds up profiles. It keeps each shape of a record apart until Result,
// so the order of the calls never matters. The zero value is ready, and all
// methods but Result may be called concurrently.
type Merger struct {
	Tuning Tuning // must not change after the first call

	shards [maxShards]shard

	mu        sync.Mutex
	header    instr.Header
	binaryIDs map[string]struct{}
	symbols   map[string]symbol
	versions  instr.VersionVote

	// Inputs that differ in one of these cannot be merged.
	level     fault.Mix
	coverage  fault.Mix
	placement fault.Mix
}

type symbol struct {
	ref      funcref.Ref
	isVTable bool
}

// AddProfile adds a whole profile, which need not be sorted or settled.
func (m *Merger) AddProfile(input string, weight uint64, p *instr.Profile) {
	adder := m.NewAdder(p.Flags, weight, len(p.Records))
	var e Entry
	for i := range p.Records {
		e.Record = p.Records[i]
		adder.Add(&e)
	}
	adder.Close()
	m.AddHeader(input, weight, &p.Header, &adder.Traits)
}

// AddHeader adds what an input has besides its records, which have the given traits.
func (m *Merger) AddHeader(input string, weight uint64, h *instr.Header, traits *instr.Traits) {
	m.AddSymbols(h.Symbols, h.VTables)
	stated := instr.Header{Flags: h.Flags, Version: h.Version, Guess: h.Guess}
	if stated.Flags&instr.Context != 0 {
		stated.Flags |= instr.IR
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.header.Flags |= stated.Flags
	m.header.RawVersion = max(m.header.RawVersion, h.RawVersion)
	m.versions.Add(input, &stated, traits)
	m.noteKinds(input, stated.Flags, traits.HasRecords())
	if m.binaryIDs == nil {
		m.binaryIDs = map[string]struct{}{}
	}
	for _, id := range h.BinaryIDs {
		m.binaryIDs[id] = struct{}{}
	}
	m.addTraces(h, weight)
}

// noteKinds watches for inputs that cannot mix. One with neither records nor flags goes with any.
func (m *Merger) noteKinds(input string, flags instr.Flags, hasRecords bool) {
	switch {
	case flags&instr.IR != 0:
		m.level.Add(input, "IR-level instrumentation")
	case hasRecords:
		m.level.Add(input, "front-end instrumentation")
	}
	// The sum would be labeled as coverage, and the compiler would ignore its counts.
	switch {
	case flags&instr.ByteCoverage != 0:
		m.coverage.Add(input, "single-byte coverage")
	case hasRecords:
		m.coverage.Add(input, "made of counts")
	}
	// Any such flag would label the whole sum, so it counts even without records.
	if hasRecords || flags&placementFlags != 0 {
		m.placement.Add(input, placementOf(flags))
	}
}

func (m *Merger) mixError() error {
	return cmp.Or(m.level.Err(), m.coverage.Err(), m.placement.Err(), m.versions.Err())
}

// CheckComparable returns the *fault.MixError that merging two profiles would give,
// if any. Coverage and counts, which cannot be added, can still be compared.
func CheckComparable(names [2]string, profiles [2]*instr.Profile) error {
	var m Merger
	for i, p := range profiles {
		m.noteKinds(names[i], p.Flags, len(p.Records) > 0)
	}
	return cmp.Or(m.level.Err(), m.placement.Err())
}

// placementFlags decide which edge each counter counts.
const placementFlags = instr.EntryFirst | instr.LoopEntries | instr.EntryOnly

func placementOf(flags instr.Flags) string {
	switch {
	case flags&instr.EntryOnly != 0:
		return "coverage of function entries only"
	case flags&placementFlags == 0:
		return "instrumented with plain counters"
	}
	return "instrumented with " + strings.Join((flags&placementFlags).Names(), " and ") + " counters"
}

func (m *Merger) addTraces(h *instr.Header, weight uint64) {
	var added uint64
	for _, trace := range h.Traces {
		if len(trace.Functions) > 0 {
			trace.Weight = sat.Mul(trace.Weight, weight)
			m.header.Traces = append(m.header.Traces, trace)
			added++
		}
	}
	if added > 0 {
		m.header.Flags |= instr.Temporal
		m.header.TraceStream = sat.Add(m.header.TraceStream, max(h.TraceStream, added))
	}
}

// AddSymbols adds names that sites and traces may refer to.
func (m *Merger) AddSymbols(functions, vtables []funcref.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, function := range functions {
		m.addSymbol(symbol{ref: function})
	}
	for _, vtable := range vtables {
		m.addSymbol(symbol{ref: vtable, isVTable: true})
	}
}

func (m *Merger) addSymbol(s symbol) {
	if m.symbols == nil {
		m.symbols = map[string]symbol{}
	}
	name, _ := s.ref.Name()
	s.isVTable = s.isVTable || m.symbols[name].isVTable
	m.symbols[name] = s
}

// NewStage returns an empty Merger in which one input can be added up while it is
// read, to be absorbed if it turns out to be good.
func (m *Merger) NewStage() *Merger { return &Merger{Tuning: m.Tuning} }

// Absorb adds the records and symbols of a stage, and uses it up.
func (m *Merger) Absorb(stage *Merger) {
	for i := range m.shards {
		m.shards[i].absorb(&stage.shards[i].table, m.Tuning)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range stage.symbols {
		m.addSymbol(s)
	}
}
