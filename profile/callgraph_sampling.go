package profile

import (
	"fmt"
	"time"

	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// A Sampling says what the weights of a [CallGraph] measure, so that a merge can
// add up time. pprof output keeps it, and a preprofile does not.
//
// The zero Sampling is samples with no period. Where such a graph meets one that
// has a period, each of its samples is taken for 10 ms, as in Go's own profiles,
// and that is reported as [LossAmbiguous].
type Sampling struct {
	Unit WeightUnit
	// Period is the CPU time between two samples, or zero if that is unknown.
	// After a merge it is the longest among the inputs.
	Period time.Duration
	// SampleWeight is what one sample weighs after weighting, which must not pass
	// for more evidence. It is zero where one sample weighs 1, or Period.
	SampleWeight int64
}

// A WeightUnit is what a weight of one stands for.
type WeightUnit uint8

// The units.
const (
	WeightSamples     WeightUnit = 0 // one sample: pprof's samples/count
	WeightNanoseconds WeightUnit = 1 // a nanosecond of CPU time: cpu/nanoseconds
)

// String returns "samples" or "nanoseconds".
func (u WeightUnit) String() string {
	switch u {
	case WeightSamples:
		return "samples"
	case WeightNanoseconds:
		return "nanoseconds"
	}
	return fmt.Sprintf("WeightUnit(%d)", uint8(u))
}

// Sampling returns what the weights measure.
func (g *CallGraph) Sampling() Sampling {
	s := g.data().Sampling()
	return Sampling{Unit: WeightUnit(s.Unit), Period: s.Period, SampleWeight: s.SampleWeight}
}

// SetSampling says what the weights measure. [CallGraphBuilder.Build] refuses an
// unknown unit and a negative number.
func (b *CallGraphBuilder) SetSampling(s Sampling) { b.sampling = s }

// stored checks s, and returns it as a graph holds it.
func (s Sampling) stored() (callgraph.Sampling, error) {
	if s.Unit > WeightNanoseconds || s.Period < 0 || s.SampleWeight < 0 {
		return callgraph.Sampling{}, fmt.Errorf("profile: the sampling %+v is not valid", s)
	}
	plain := callgraph.Sampling{Unit: callgraph.Unit(s.Unit), Period: s.Period}
	return plain.WithOneSample(s.SampleWeight), nil
}
