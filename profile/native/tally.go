package native

import (
	"math/bits"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/sat"
)

// outside stands for any address that is not in the executable.
const outside = 0

// A tally is what recordings say of an executable, by its own addresses.
type tally struct {
	evidence Evidence
	period   recording.Period

	// hits has the samples at each address or, of a trace, the executions.
	hits map[uint64]uint64
	// hops has the branch records or, of a trace, the jumps and calls.
	hops map[hop]uint64
	// directions has where the sampled registers showed branches to be about to go.
	directions map[recording.Branch]uint64

	// These count samples as they were taken, whatever their period.
	samples   map[*function]uint64
	elsewhere map[string]uint64 // by place
	lost      uint64
	byName    bool
}

// A hop is a taken branch, and the straight run of code from its target to the next taken branch.
type hop struct {
	from, to uint64
	until    uint64 // outside if it is not known
}

func newTally() *tally {
	return &tally{
		hits:       map[uint64]uint64{},
		hops:       map[hop]uint64{},
		directions: map[recording.Branch]uint64{},
		samples:    map[*function]uint64{},
		elsewhere:  map[string]uint64{},
	}
}

// kind is equal for tallies that can be added up.
func (t *tally) kind() string {
	if t.evidence == Registers {
		return TimerSamples.String()
	}
	return t.evidence.String()
}

// add adds o, whose samples each stand for times/per of those of t.
func (t *tally) add(o *tally, times, per uint64) {
	t.evidence = max(t.evidence, o.evidence)
	addScaled(t.hits, o.hits, times, per)
	addScaled(t.hops, o.hops, times, per)
	addScaled(t.directions, o.directions, times, per)
	addScaled(t.samples, o.samples, 1, 1)
	addScaled(t.elsewhere, o.elsewhere, 1, 1)
	t.lost = sat.Add(t.lost, o.lost)
	t.byName = t.byName || o.byName
}

func addScaled[K comparable](sum, counts map[K]uint64, times, per uint64) {
	for key, count := range counts {
		increase(sum, key, scale(count, times, per))
	}
}

func increase[K comparable](counts map[K]uint64, key K, count uint64) {
	counts[key] = sat.Add(counts[key], count)
}

// scale returns count*times/per to the nearest, or the largest count.
func scale(count, times, per uint64) uint64 {
	high, low := bits.Mul64(count, times)
	low, carry := bits.Add64(low, per/2, 0)
	if high += carry; high >= per {
		return ^uint64(0)
	}
	quotient, _ := bits.Div64(high, low, per)
	return quotient
}
