package summary

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// skewedCounts draws counts whose widths are spread evenly, as those of real profiles are.
func skewedCounts(n, mostBits int) []uint64 {
	random := rand.New(rand.NewPCG(1, 1))
	counts := make([]uint64, n)
	for i := range counts {
		counts[i] = random.Uint64() >> (64 - mostBits + random.IntN(mostBits/2))
	}
	return counts
}

func TestSorted(t *testing.T) {
	for _, n := range []int{0, 9, 5000} {
		for _, mostBits := range []int{2, 22, 23, 64} {
			counts := skewedCounts(n, mostBits)
			want := slices.Sorted(slices.Values(counts))
			if !slices.Equal(sorted(counts), want) {
				t.Errorf("%d counts of up to %d bits are out of order", n, mostBits)
			}
		}
	}
}

func BenchmarkSorted(b *testing.B) {
	counts := skewedCounts(200_000, 32)
	b.Run("radix", func(b *testing.B) {
		for b.Loop() {
			sorted(slices.Clone(counts))
		}
	})
	b.Run("slices", func(b *testing.B) {
		for b.Loop() {
			slices.Sort(slices.Clone(counts))
		}
	})
}
