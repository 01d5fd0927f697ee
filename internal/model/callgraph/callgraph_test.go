package callgraph

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/loss"
)

func TestSumIsExact(t *testing.T) {
	weights := rapid.OneOf(rapid.Int64(), rapid.SampledFrom([]int64{math.MinInt64, math.MaxInt64, -1}))
	factors := rapid.OneOf(rapid.Just(uint64(1)), rapid.Uint64(), rapid.Just(uint64(math.MaxUint64)))
	rapid.Check(t, func(t *rapid.T) {
		var sum Sum
		want := new(big.Int)
		for range rapid.IntRange(0, 8).Draw(t, "terms") {
			weight, factor := weights.Draw(t, "weight"), factors.Draw(t, "factor")
			sum.AddSum(Product(weight, factor))
			want.Add(want, new(big.Int).Mul(big.NewInt(weight), new(big.Int).SetUint64(factor)))
		}
		nearest := want.Int64()
		if !want.IsInt64() {
			nearest = map[int]int64{-1: math.MinInt64, 1: math.MaxInt64}[want.Sign()]
		}
		if n, exact := sum.Int(); n != nearest || exact != want.IsInt64() || sum.IsZero() != (want.Sign() == 0) {
			t.Fatalf("got %d, %v for %v", n, exact, want)
		}
		if f, _ := want.Float64(); math.Abs(sum.Float()-f) > math.Abs(f)*1e-15 {
			t.Fatalf("got %g for %v", sum.Float(), want)
		}
	})
}

func TestBuilder(t *testing.T) {
	var b Builder
	unused, z, a := b.ID("unused"), b.BytesID([]byte("z")), b.ID("a")
	if b.BytesID([]byte("unused")) != unused || !b.Add(Key{z, a, 1}, Product(991, 1)) || b.Add(Key{z, a, 1}, Sum{}) || b.Has(Key{a, z, 1}) {
		t.Error("a name or an edge was not recognized")
	}
	b.Add(Key{a, z, 2}, Product(4, 1))
	b.Add(Key{a, z, -1}, Product(4, 1))
	g := b.Graph(nil)
	want := []Edge{{Key{1, 0, 1}, 991}, {Key{0, 1, -1}, 4}, {Key{0, 1, 2}, 4}}
	if !slices.Equal(g.Names(), []string{"a", "z"}) || !slices.Equal(g.Edges(), want) {
		t.Errorf("got %v", g)
	}
	if len(g.Hot(99)) != 1 || len(g.Hot(100)) != 3 || new(Graph).Hot(99) != nil {
		t.Errorf("hot: %v, %v", g.Hot(99), g.Hot(100))
	}

	var scaled Builder
	scaled.AddGraph(g, 1)
	if !scaled.Graph(nil).Equal(g) {
		t.Error("a copy differs")
	}
	scaled.AddGraph(g, 1<<60)
	var losses []loss.Loss
	huge := scaled.Graph(func(l loss.Loss) { losses = append(losses, l) })
	if huge.Equal(g) || huge.Edges()[0].Weight != math.MaxInt64 || len(losses) != 1 || losses[0].Function.String() != "z" {
		t.Errorf("got %v, with losses %v", huge, losses)
	}
}

func TestInferredUnit(t *testing.T) {
	for _, c := range []struct {
		edges, step int64
		isTime      bool
	}{
		{8, 10_000_000, true}, {8, 100_000, true}, {8, 1_000_000_000, true},
		{7, 10_000_000, false}, {8, 99_999, false}, {8, 1_000_000_001, false},
	} {
		var b Builder
		for i := range c.edges {
			b.Add(Key{Caller: b.ID("f"), Callee: b.ID("g"), Offset: i}, Product((i+1)*c.step, 1))
		}
		s := b.Graph(nil).WithInferredUnit().Sampling()
		if (s.Unit == Nanoseconds) != c.isTime || c.isTime && int64(s.Period) != c.step {
			t.Errorf("%+v: got %+v", c, s)
		}
	}
}
