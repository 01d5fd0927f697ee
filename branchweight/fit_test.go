package branchweight

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func bigOf(x uint64) *big.Int { return new(big.Int).SetUint64(x) }

// anyCount favours the values at which 32 and 64 bits run out.
func anyCount() *rapid.Generator[uint64] {
	return rapid.OneOf(rapid.Uint64(), rapid.Uint64Range(0, 3),
		rapid.Uint64Range(math.MaxUint32-8, math.MaxUint32+8),
		rapid.Uint64Range(math.MaxUint64-8, math.MaxUint64))
}

func checkFit(t rapid.TB, counts []uint64) {
	weights := Fit(counts)
	if len(weights) != len(counts) {
		t.Fatalf("%d weights for %d counts", len(weights), len(counts))
	}
	total, raisedCounts := new(big.Int), new(big.Int)
	var raisedWeights uint64
	weightOf := map[uint64]uint32{}
	for i, c := range counts {
		total.Add(total, bigOf(c))
		raisedCounts.Add(raisedCounts, bigOf(max(c, 1)))
		raisedWeights += uint64(max(weights[i], 1))
		if w, seen := weightOf[c]; (c == 0) != (weights[i] == 0) || seen && w != weights[i] {
			t.Fatalf("count %d has weight %d", c, weights[i])
		}
		weightOf[c] = weights[i]
	}
	if raisedWeights > math.MaxUint32 || LLVMSumDivisor(weights) != 1 {
		t.Fatalf("with zeros raised, the weights sum to %d", raisedWeights)
	}
	fits := raisedCounts.Cmp(bigOf(math.MaxUint32)) <= 0
	if !fits && sum(weights) <= math.MaxUint32-2*uint64(len(counts)) {
		t.Fatalf("the weights sum to only %d", sum(weights))
	}
	var previous uint32
	for _, c := range slices.Compact(slices.Sorted(slices.Values(counts))) {
		want := c
		if !fits && c > 0 {
			exact := new(big.Int).Mul(bigOf(c), bigOf(math.MaxUint32-uint64(len(counts))))
			want = max(1, exact.Div(exact, total).Uint64())
		}
		if w := weightOf[c]; uint64(w) != want || w < previous {
			t.Fatalf("count %d has weight %d, want %d and at least %d", c, w, want, previous)
		}
		previous = weightOf[c]
	}
}

func TestFitProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkFit(t, rapid.SliceOf(anyCount()).Draw(t, "counts")) })
}

func TestFitManySmallBesideOneHuge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		counts := slices.Repeat([]uint64{rapid.Uint64Range(0, 1).Draw(t, "small")}, rapid.IntRange(1, 20000).Draw(t, "n"))
		checkFit(t, append(counts, anyCount().Draw(t, "huge")))
	})
	checkFit(t, append(make([]uint64, 1<<20), math.MaxUint64))
}

func TestFitBoundaries(t *testing.T) {
	for _, counts := range [][]uint64{
		nil, {0, 0}, {math.MaxUint32}, {math.MaxUint32, 0}, {math.MaxUint32 - 1, 0}, {math.MaxUint32, 1},
		{1 << 63, 1 << 63}, slices.Repeat([]uint64{math.MaxUint64}, 5), slices.Repeat([]uint64{math.MaxUint64}, 65537),
		{math.MaxUint64, math.MaxUint64, math.MaxUint64, 1}, {1 << 63, 1 << 63, 1},
	} {
		checkFit(t, counts)
	}
}

func TestAppendFitKeepsPrefixWithoutAllocating(t *testing.T) {
	counts, dst := []uint64{math.MaxUint64, 1 << 63, 0}, append(make([]uint32, 0, 4), 9)
	if n := testing.AllocsPerRun(10, func() { dst = AppendFit(dst[:1], counts) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
	if want := append([]uint32{9}, Fit(counts)...); !slices.Equal(dst, want) {
		t.Errorf("got %v, want %v", dst, want)
	}
}

func BenchmarkAppendFit(b *testing.B) {
	counts, dst := []uint64{15e9, 5e9}, make([]uint32, 2)
	for b.Loop() {
		dst = AppendFit(dst[:0], counts)
	}
}
