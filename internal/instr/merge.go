package instr

import (
	"iter"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/sat"
)

// An Entry is a record on its way into a Merger, which keeps none of its slices.
// Its sites may be in any order.
type Entry struct {
	Record
	// Name stands in for a zero Function, so that a name seen before is not hashed again.
	Name []byte
	// UniformCounts parallel the counters of a raw GPU profile.
	UniformCounts []uint64
	// Summed says that the counts are sums already, and so stop at MaxCount.
	Summed bool
}

// A Merger adds up profiles. It keeps each shape of a record apart until Result,
// so the order of the calls never matters. The zero value is ready, and all
// methods but Result may be called concurrently.
type Merger struct {
	mu sync.Mutex

	first    map[string]*variant // by name
	others   map[variantKey]*variant
	variants []*variant
	newSum   Slab[variant]
	counters Slab[uint64]
	values   Slab[Value]
	next     int // the variant after the latest one added to

	header    Header
	binaryIDs map[string]struct{}
	symbols   map[string]symbol
	level     fault.Mix
	counting  fault.Mix
	versions  versionVote
}

type symbol struct {
	ref      funcref.Ref
	isVTable bool
}

// A shape is what two records of one function and hash must share to be added as they come.
type shape struct {
	counters, bitmap uint32
	sites            [NumKinds]uint32
	marked           bool
	uniformCounts    bool
}

type variantKey struct {
	first *variant
	hash  uint64
	shape shape
}

// A variant is the sum of the records of one function, hash and shape.
type variant struct {
	function funcref.Ref
	hash     uint64
	counters []uint64
	extra    *extraSum
	shape    shape
	index    uint32 // in Merger.variants
	mark     Mark
	summed   bool
}

type extraSum struct {
	bitmap, uniformity []byte
	uniformCounts      []uint64
	sites              [NumKinds][]SiteSum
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
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.first == nil {
		m.first, m.others = make(map[string]*variant, expected), map[variantKey]*variant{}
		m.variants = make([]*variant, 0, expected)
	}
	var traits Traits
	for e := range entries {
		v := m.variantFor(e)
		m.next = int(v.index) + 1
		v.summed = v.summed || e.Summed || weight > 1
		v.add(e, weight, &m.values)
		traits |= TraitsOf(e.Hash, int(v.shape.bitmap))
	}
	return traits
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

// variantFor returns the sum that e belongs to, which it makes if there is none.
func (m *Merger) variantFor(e *Entry) *variant {
	function := e.Function
	name, named := function.Name()
	key := variantKey{hash: e.Hash, shape: shapeOf(e)}
	// Inputs mostly list their functions in one order, which spares the search.
	if m.next < len(m.variants) {
		v := m.variants[m.next]
		if guess, _ := v.function.Name(); v.hash == key.hash && v.shape == key.shape && (named && guess == name || !named && guess == string(e.Name)) {
			v.summed = true
			return v
		}
	}
	if named {
		key.first = m.first[name]
	} else {
		key.first = m.first[string(e.Name)]
	}
	if v := key.first; v != nil {
		if v.hash != key.hash || v.shape != key.shape {
			v = m.others[key]
		}
		if v != nil {
			v.summed = true
			return v
		}
		function = key.first.function
	} else if !named {
		name = string(e.Name)
		function = funcref.Name(name)
	}

	v := &m.newSum.take(1)[0]
	*v = variant{function: function, hash: e.Hash, shape: key.shape, index: uint32(len(m.variants)), counters: m.counters.take(len(e.Counters))}
	m.variants = append(m.variants, v)
	if key.first == nil {
		m.first[name] = v
	} else {
		m.others[key] = v
	}
	return v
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

// A Slab hands out zeroed slices from blocks that grow with the demand.
type Slab[T any] struct {
	free  []T
	taken int
}

func (s *Slab[T]) take(n int) []T {
	if n > len(s.free) {
		s.free = make([]T, max(n, min(s.taken, 4096)))
	}
	s.taken += n
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}
