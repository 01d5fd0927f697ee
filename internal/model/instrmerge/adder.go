package instrmerge

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
)

// An Entry is a record on its way into a Merger, which keeps none of its slices.
// Its sites may be in any order.
type Entry struct {
	instr.Record
	// NameBytes stands in for a zero Function. If GUID is the name's, a name that
	// was seen before is neither copied nor hashed again.
	NameBytes []byte
	GUID      funcref.GUID
	// UniformCounts parallel the counters of a raw GPU profile.
	UniformCounts []uint64
	// Summed says that the counts are sums already, and so stop at instr.MaxCount.
	Summed bool
}

// An Adder adds the records of one input to a Merger. From the first Add to Close
// it holds a lock, so nothing in between should block.
type Adder struct {
	// Traits and Repeats describe the records that were added. Traits leave out their sites.
	Traits  instr.Traits
	Repeats Repeats

	merger   *Merger
	flags    instr.Flags
	weight   uint64
	expected int    // records in each shard
	held     *shard // kept locked, since the next record is likely to be its too
}

// NewAdder returns an Adder for an input with these flags, and about that many records.
func (m *Merger) NewAdder(flags instr.Flags, weight uint64, expected int) *Adder {
	return &Adder{merger: m, flags: flags, weight: weight, expected: expected / m.Tuning.shards()}
}

// Add adds one record.
func (a *Adder) Add(e *Entry) {
	v := a.variantOf(e)
	v.add(e, a.weight)
	// The variant has the entry's name, which the entry may lack, and all else that a vote needs.
	a.Traits.Add(&v.Record, a.flags)
	if e.Extra == nil {
		return
	}
	for kind, sites := range &e.Extra.Sites {
		for _, site := range sites {
			if len(site) > 1 {
				a.Repeats.Check(v.Function, instr.Kind(kind), site)
			}
		}
	}
}

// variantOf finds or makes the variant that e belongs to, and leaves its shard locked.
func (a *Adder) variantOf(e *Entry) *variant {
	probes := a.merger.Tuning.probes()
	shape := shapeOf(e)
	function := e.Function
	if function.IsZero() {
		if v := find(a.lock(e.GUID), e.NameBytes, e.GUID, e.Hash, shape, probes); v != nil {
			return v
		}
		function = funcref.Name(string(e.NameBytes))
	}
	return a.lock(function.GUID()).findOrCreate(function, e.Hash, shape, a.expected, probes)
}

func (a *Adder) lock(guid funcref.GUID) *table {
	s := &a.merger.shards[a.merger.shardOf(guid)]
	if s != a.held {
		a.Close()
		s.mu.Lock()
		a.held = s
	}
	return &s.table
}

// Close ends the adding.
func (a *Adder) Close() {
	if a.held != nil {
		a.held.mu.Unlock()
		a.held = nil
	}
}

// Repeats counts the values that an input lists more than once at a site. No
// compiler means to do so: it is a sign of threads that raced, or of damage.
type Repeats struct {
	count int
	first funcref.Ref // the function with the first of them
}

// Check looks at one site. Unknown targets do not count, since they may all differ.
func (r *Repeats) Check(function funcref.Ref, kind instr.Kind, site instr.Site) {
	var seen map[uint64]bool // in place of a scan of the values before, at a large site
	if len(site) > scannedValues {
		seen = make(map[uint64]bool, len(site))
	}
	for i, v := range site {
		var repeated bool
		if seen == nil {
			repeated = indexOf(site[:i], v.Value) >= 0
		} else {
			repeated = seen[v.Value]
			seen[v.Value] = true
		}
		if repeated && !kind.IsUnknown(v.Value) {
			if r.count == 0 {
				r.first = function
			}
			r.count++
		}
	}
}

// Report tells of the repeats, if there were any.
func (r *Repeats) Report(onLoss loss.Func) {
	onLoss.Report(loss.Repeated, r.first, r.count,
		"a site lists a value more than once (%d repeats in this input); the counts were added", r.count)
}
