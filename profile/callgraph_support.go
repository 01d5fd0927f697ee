package profile

import (
	"math"
	"time"
)

// A HotSupport says how well the samples of a [CallGraph] support its hot set.
type HotSupport struct {
	// Samples is the total weight, in samples. One sample of the profiler can
	// count for several edges, where calls were inlined.
	Samples int64
	// Edges is the number of hot edges, and Single those among them that were
	// sampled only once.
	Edges, Single int
	// SingleShare is the part of the weight that those have. About as much lies
	// on edges that were missed, and that the next profile will have in their place.
	SingleShare float64
	// Needed is a rough estimate of how much more CPU time must be profiled for
	// 500 samples and a SingleShare of at most 5%. It is zero if g has both.
	Needed time.Duration
}

// What counts as enough support.
const (
	enoughSamples  = 500 // an edge with 1% of the weight is then missed once in 150 profiles
	maxSingleShare = 0.05
)

// SingleShare falls as a power of the number of samples. The exponent is twice
// the number of edges with two samples over those with one (Good and Toulmin,
// 1956), which a thin profile gives badly. Real programs lie within these bounds.
const (
	slowestFall = 0.5
	fastestFall = 1
)

// HotSupport tells whether the edges of [CallGraph.HotEdges] rest on enough
// samples to be hot in the next profile too. A graph without weight has the zero HotSupport.
func (g *CallGraph) HotSupport(percent float64) HotSupport {
	data := g.data()
	oneSample := data.WeightOfSample()
	samples := data.Total().Float() / oneSample
	if samples <= 0 {
		return HotSupport{}
	}

	s := HotSupport{Samples: clampedInt(samples), Edges: len(data.Hot(percent))}
	var ones, twos float64 // edges, hot or not
	for rank, e := range data.Edges() {
		count := float64(e.Weight) / oneSample
		switch {
		case count <= 0:
		case count < 1.5:
			ones++
			if rank < s.Edges {
				s.Single++
				s.SingleShare += count / samples
			}
		case count < 2.5:
			twos++
		}
	}

	growth := enoughSamples / samples
	if s.SingleShare > maxSingleShare {
		fall := min(max(2*twos/ones, slowestFall), fastestFall)
		growth = max(growth, math.Pow(s.SingleShare/maxSingleShare, 1/fall))
	}
	if growth > 1 {
		seconds := (growth - 1) * samples * data.Sampling().PeriodOrDefault().Seconds()
		// Whole seconds also hide that Pow's last bit depends on the machine.
		s.Needed = time.Duration(clampedInt(math.Ceil(seconds) * float64(time.Second)))
	}
	return s
}

// clampedInt rounds a number that is not negative.
func clampedInt(x float64) int64 {
	if x >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(math.Round(x))
}
