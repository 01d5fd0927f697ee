package instr

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/sat"
)

// An Entry is a record on its way into a Merger, which keeps none of its slices.
// Its sites may be in any order.
type Entry struct {
	Record
	// Name stands in for a zero Function. If GUID is the name's, a name that was
	// seen before is not hashed again.
	Name []byte
	GUID funcref.GUID
	// UniformCounts parallel the counters of a raw GPU profile.
	UniformCounts []uint64
	// Summed says that the counts are sums already, and so stop at MaxCount.
	Summed bool
}

// A Merger adds up profiles. It keeps each shape of a record apart until Result,
// so the order of the calls never matters. The zero value is ready, and all
// methods but Result may be called concurrently.
type Merger struct {
	shards [numShards]shard

	mu        sync.Mutex
	header    Header
	binaryIDs map[string]struct{}
	symbols   map[string]symbol
	level     fault.Mix
	counting  fault.Mix
	placement fault.Mix
	versions  versionVote
}

type symbol struct {
	ref      funcref.Ref
	isVTable bool
}

// AddProfile adds a whole profile, which need not be sorted or settled.
func (m *Merger) AddProfile(input string, weight uint64, p *Profile) {
	m.AddHeader(input, weight, &p.Header, m.AddEntries(weight, func(yield func(*Entry) bool) {
		var e Entry
		for _, e.Record = range p.Records {
			if !yield(&e) {
				return
			}
		}
	}, len(p.Records)))
}

// AddHeader adds what an input has besides its records, which have the given traits.
func (m *Merger) AddHeader(input string, weight uint64, h *Header, traits Traits) {
	m.AddSymbols(h.Symbols, h.VTables)
	m.mu.Lock()
	defer m.mu.Unlock()
	flags := h.Flags
	if flags&Context != 0 {
		flags |= IR
	}
	m.header.Flags |= flags
	m.header.RawVersion = max(m.header.RawVersion, h.RawVersion)
	m.versions.add(input, &Header{Flags: flags, Version: h.Version, Guessed: h.Guessed}, traits)

	switch {
	case flags&IR != 0:
		m.level.Add(input, "IR-level instrumentation")
	case traits&hasRecords != 0:
		m.level.Add(input, "front-end instrumentation")
	}
	switch {
	case flags&EntryOnly != 0:
		m.counting.Add(input, "coverage of function entries only")
	case flags&(EntryFirst|LoopEntries) != 0:
		m.counting.Add(input, "block counts with entry counters")
	}

	if traits&hasRecords != 0 {
		m.placement.Add(input, placementOf(flags))
	}

	if m.binaryIDs == nil {
		m.binaryIDs = map[string]struct{}{}
	}
	for _, id := range h.BinaryIDs {
		m.binaryIDs[id] = struct{}{}
	}
	var added uint64
	for _, trace := range h.Traces {
		if len(trace.Functions) > 0 {
			m.header.Traces = append(m.header.Traces, Trace{sat.Mul(trace.Weight, weight), trace.Functions})
			added++
		}
	}
	if added > 0 {
		m.header.Flags |= Temporal
		m.header.TraceStream = sat.Add(m.header.TraceStream, max(h.TraceStream, added))
	}
}

// placementOf describes the flags that decide what each counter counts.
func placementOf(flags Flags) string {
	names := (flags & (EntryFirst | LoopEntries | ByteCoverage | EntryOnly)).Names()
	slices.Sort(names)
	return cmp.Or(strings.Join(names, ", "), "plain")
}

// AddSymbols adds names that sites and traces may refer to.
func (m *Merger) AddSymbols(functions, vtables []funcref.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.symbols == nil {
		m.symbols = map[string]symbol{}
	}
	for i, refs := range [][]funcref.Ref{functions, vtables} {
		for _, ref := range refs {
			name, _ := ref.Name()
			m.symbols[name] = symbol{ref, i == 1 || m.symbols[name].isVTable}
		}
	}
}

// AddEntries adds records, about as many as expected, and returns their traits.
func (m *Merger) AddEntries(weight uint64, entries iter.Seq[*Entry], expected int) Traits {
	s := &m.shards[0]
	s.mu.Lock()
	defer func() { s.mu.Unlock() }()
	// find leaves s at the shard of the GUID, locked.
	find := func(e *Entry, guid funcref.GUID, of shape) *variant {
		if next := &m.shards[shardOf(guid)]; next != s {
			s.mu.Unlock()
			s = next
			s.mu.Lock()
		}
		return s.find(e, guid, of)
	}

	var traits Traits
	for e := range entries {
		of, function := shapeOf(e), e.Function
		var v *variant
		if function.IsZero() {
			if v = find(e, e.GUID, of); v == nil {
				function = funcref.Name(string(e.Name))
			}
		}
		if v == nil {
			v = find(e, function.GUID(), of)
		}
		if v == nil {
			v = s.create(function, e.Hash, of, expected/numShards)
			v.summed = e.Summed || weight > 1
		} else {
			v.summed = true
		}
		v.add(e, weight, &s.valueMemory)
		traits |= TraitsOf(e.Hash, int(of.bitmap))
	}
	return traits
}
