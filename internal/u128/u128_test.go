package u128

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestAgainstBigIntegers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func() (Uint, *big.Int) {
			x := rapid.Uint64().Draw(t, "x")
			y := rapid.Uint64Max(math.MaxInt64).Draw(t, "y")
			exact := new(big.Int).SetUint64(x)
			return Product(x, y), exact.Mul(exact, new(big.Int).SetUint64(y))
		}
		a, exactA := draw()
		b, exactB := draw()
		if got, want := a.Add(b), new(big.Int).Add(exactA, exactB); got.String() != want.String() {
			t.Errorf("%v + %v is %v", a, b, got)
		}
		difference := new(big.Int).Sub(exactA, exactB)
		if a.Less(b) != (difference.Sign() < 0) {
			t.Errorf("%v < %v is %v", a, b, a.Less(b))
		}
		if difference.Sign() < 0 {
			difference.SetInt64(0)
		}
		if got := a.Sub(b); got.String() != difference.String() || got.IsZero() != (difference.Sign() == 0) {
			t.Errorf("%v - %v is %v", a, b, got)
		}
		if want, _ := exactA.Float64(); math.Abs(a.Float()-want) > 1e-15*want {
			t.Errorf("%v is %v as a float", a, a.Float())
		}
	})
}
