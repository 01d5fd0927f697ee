package markov

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

// anyDenseChain draws clusters of states in a ring, with rates of any size, so that flow
// may be caught in one place for long.
func anyDenseChain(t *rapid.T) *denseChain {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	clusters := rapid.IntRange(1, 4).Draw(t, "clusters")
	size := rapid.IntRange(10, 40).Draw(t, "size")
	spread := rapid.SampledFrom([]int{1, 10, 32, 200}).Draw(t, "bits of spread")
	leak := rapid.SampledFrom([]float64{1, 1e-9, 1e-60}).Draw(t, "leak")
	rate := func() float64 { return math.Ldexp(1+random.Float64(), -random.IntN(spread)) }

	n := clusters * size
	result := newDenseChain(n, 0)
	for s := range n {
		first := s / size * size
		rates := make([]float64, n)
		rates[first+(s+size-1)%size] = rate()
		for range 3 {
			rates[first+random.IntN(size)] += rate()
		}
		if s == first {
			rates[(s+n-size)%n] += leak * rate()
		}
		for from, r := range rates {
			if from != s {
				result.addMove(from, widen(r, 0))
			}
		}
		result.endState()
	}
	return result
}

func TestIteratingAgainstMatrix(t *testing.T) {
	var tried, settled int
	rapid.Check(t, func(t *rapid.T) {
		chain := anyDenseChain(t)
		want := chain.solveMatrix()
		visits := chain.iterate(maxRounds)
		tried++
		if visits != nil {
			settled++
		}
		for s, got := range visits {
			if ratio := got.div(want[s]).float(); math.Abs(ratio-1) > 1e-9 {
				t.Fatalf("state %d has %v times its visits", s, ratio)
			}
		}
	})
	if settled < tried*95/100 {
		t.Errorf("only %d of %d settled", settled, tried)
	}
}
