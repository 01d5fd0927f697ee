package sat

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestSumIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sum Sum
		want := new(big.Int)
		for _, n := range rapid.SliceOfN(rapid.Uint64(), 0, 8).Draw(t, "terms") {
			before := sum
			factor := rapid.Uint64Max(1<<60).Draw(t, "factor")
			sum.Add(n)
			sum.AddProduct(n, factor)
			want.Add(want, new(big.Int).Mul(new(big.Int).SetUint64(n), new(big.Int).SetUint64(factor+1)))
			if order := int(min(n, 1)); sum.Compare(before) != order || before.Compare(sum) != -order {
				t.Fatalf("%v and %v compare wrongly", before, sum)
			}
		}
		rounded, _ := want.Float64()
		if sum.String() != want.String() || math.Abs(sum.Float64()-rounded) > rounded*0x1p-52 {
			t.Fatalf("got %v and %v, want %v", sum, sum.Float64(), want)
		}
	})
}
