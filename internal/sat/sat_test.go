package sat

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestAgainstBig(t *testing.T) {
	number := func(n uint64) *big.Int { return new(big.Int).SetUint64(n) }
	clamp := func(n *big.Int) uint64 {
		if n.IsUint64() {
			return n.Uint64()
		}
		return uint64(max(n.Sign(), 0)) * math.MaxUint64
	}
	rapid.Check(t, func(t *rapid.T) {
		a, b, d := rapid.Uint64().Draw(t, "a"), rapid.Uint64().Draw(t, "b"), rapid.Uint64Min(1).Draw(t, "d")
		product := new(big.Int).Mul(number(a), number(b))
		got := [...]uint64{Add(a, b), Sub(a, b), Mul(a, b), MulDiv(a, b, d), MulDiv(a, b, 0)}
		want := [...]uint64{
			clamp(new(big.Int).Add(number(a), number(b))), clamp(new(big.Int).Sub(number(a), number(b))),
			clamp(product), clamp(new(big.Int).Div(product, number(d))), math.MaxUint64,
		}
		if got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
