package callgraph

import (
	"cmp"
	"time"
)

// DefaultPeriod is the period of Go's profiler, and is assumed for samples that have none.
const DefaultPeriod = 10 * time.Millisecond

// A Unit is a profile.WeightUnit.
type Unit uint8

// The units. Their values are part of the API.
const (
	Samples Unit = iota
	Nanoseconds
)

// A Sampling is a profile.Sampling.
type Sampling struct {
	Unit         Unit
	Period       time.Duration // 0 if unknown
	SampleWeight int64         // 0 unless weighting has changed it
}

// LacksPeriod reports whether the time that a weight stands for is unknown.
func (s Sampling) LacksPeriod() bool { return s.Unit == Samples && s.Period == 0 }

// PeriodOrDefault returns the period, or DefaultPeriod if that is unknown.
func (s Sampling) PeriodOrDefault() time.Duration { return cmp.Or(s.Period, DefaultPeriod) }

// Tick returns the time that a weight of one stands for.
func (s Sampling) Tick() time.Duration {
	if s.Unit == Nanoseconds {
		return time.Nanosecond
	}
	return s.PeriodOrDefault()
}

// OneSample returns the weight of one sample.
func (s Sampling) OneSample() int64 {
	return cmp.Or(s.SampleWeight, int64(s.PeriodOrDefault()/s.Tick()))
}

// WithOneSample returns s with another weight for one sample, in the one
// spelling that equal samplings share. Without a period it is not recorded, so
// that a graph of bare edges stays one.
func (s Sampling) WithOneSample(weight int64) Sampling {
	s.SampleWeight = 0
	if weight > 0 && weight != s.OneSample() && !s.LacksPeriod() {
		s.SampleWeight = weight
	}
	return s
}

// Weights with no period are taken for nanoseconds if at least fewestToInfer of them
// are all multiples of one period in this range. Counts of samples never are.
const (
	fewestToInfer  = 8
	shortestPeriod = 100 * time.Microsecond
	longestPeriod  = time.Second
)

// WithInferredUnit returns g, in nanoseconds if it has no period and its weights can
// only be times. A preprofile does not say which of a profile's columns it was made from.
func (g *Graph) WithInferredUnit() *Graph {
	if !g.sampling.LacksPeriod() || len(g.edges) < fewestToInfer {
		return g
	}
	var divisor int64
	for _, e := range g.edges {
		for rest := e.Weight; rest != 0; {
			divisor, rest = rest, divisor%rest
		}
	}
	period := time.Duration(divisor).Abs()
	if period < shortestPeriod || period > longestPeriod {
		return g
	}
	timed := *g
	timed.sampling = Sampling{Unit: Nanoseconds, Period: period}
	return &timed
}
