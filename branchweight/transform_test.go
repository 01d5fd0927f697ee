package branchweight_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	bw "github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/verify"
)

func rat[T uint16 | uint32 | uint64](x T) *big.Rat { return new(big.Rat).SetUint64(uint64(x)) }

func add(a, b *big.Rat) *big.Rat { return new(big.Rat).Add(a, b) }
func sub(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }
func mul(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }
func quo(a, b *big.Rat) *big.Rat { return new(big.Rat).Quo(a, b) }

func complement(p *big.Rat) *big.Rat { return sub(big.NewRat(1, 1), p) }

func rats(weights []uint32) []*big.Rat {
	result := make([]*big.Rat, len(weights))
	for i, w := range weights {
		result[i] = rat(w)
	}
	return result
}

// normalized returns each part's share of the sum, or nil if that is 0.
func normalized(parts []*big.Rat) []*big.Rat {
	total := new(big.Rat)
	for _, part := range parts {
		total.Add(total, part)
	}
	if total.Sign() == 0 {
		return nil
	}
	result := make([]*big.Rat, len(parts))
	for i, part := range parts {
		result[i] = quo(part, total)
	}
	return result
}

func chances(weights []uint32) []*big.Rat { return normalized(rats(weights)) }

var anyWeight = rapid.OneOf(rapid.Uint32(), rapid.Uint32Max(3), rapid.Uint32Max(1000),
	rapid.Uint32Min(math.MaxUint32-4))

func drawWeights(t *rapid.T, least, most int) []uint32 {
	ran := func(weights []uint32) bool { return slices.Max(weights) > 0 }
	return rapid.SliceOfN(anyWeight, least, most).Filter(ran).Draw(t, "weights")
}

// checkWeights holds weights to the promises in the package's comment, given exact
// numbers that they should be in proportion to.
func checkWeights(t *rapid.T, got []uint32, exact ...*big.Rat) {
	t.Helper()
	want := normalized(exact)
	if len(want) < 2 {
		want = nil
	}
	if len(got) != len(want) {
		t.Fatalf("got %v, want the probabilities %v", got, want)
	}
	if bw.LLVMSumDivisor(got) != 1 {
		t.Fatalf("the sum of %v does not fit", got)
	}
	verify.Assert(t, verify.Node(bw.WeightsNode(got), verify.Site{Kind: verify.Switch, Successors: len(got)}, nil))
	unit := quo(big.NewRat(1, 1), rat(bw.Denominator))
	tolerance := unit
	for slot, p := range want {
		if got[slot] == 1 && p.Cmp(unit) < 0 {
			tolerance = add(tolerance, unit)
		}
	}
	for slot, p := range chances(got) {
		if p.Sign() != want[slot].Sign() || new(big.Rat).Abs(sub(p, want[slot])).Cmp(tolerance) > 0 {
			t.Fatalf("slot %d of %v has %s, want %s", slot, got, p.FloatString(12), want[slot].FloatString(12))
		}
	}
}

func TestSwapAndRemap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weights := drawWeights(t, 2, 9)
		before := slices.Clone(weights)
		slot := rapid.IntRange(0, len(weights)-1)
		i := slot.Draw(t, "i")
		j := slot.Draw(t, "j")
		swapped := rats(weights)
		swapped[i], swapped[j] = swapped[j], swapped[i]
		checkWeights(t, bw.Swap(weights, i, j), swapped...)

		to := rapid.SliceOfN(rapid.IntRange(-1, len(weights)-1), len(weights), len(weights)).Draw(t, "to")
		sums := rats(make([]uint32, slices.Max(to)+1))
		for from, w := range weights {
			if to[from] >= 0 {
				sums[to[from]] = add(sums[to[from]], rat(w))
			}
		}
		checkWeights(t, bw.Remap(weights, to), sums...)
		if !slices.Equal(weights, before) {
			t.Fatal("the argument was changed")
		}
	})
}

func TestFolds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := drawWeights(t, 2, 2)
		y := drawWeights(t, 2, 2)
		both := mul(chances(x)[0], chances(y)[0])
		checkWeights(t, bw.FoldAnd(x, y), both, complement(both))
		neither := mul(chances(x)[1], chances(y)[1])
		checkWeights(t, bw.FoldOr(x, y), complement(neither), neither)

		outer := drawWeights(t, 1, 6)
		inner := drawWeights(t, 1, 6)
		want := chances(outer)
		for _, p := range chances(inner) {
			want = append(want, mul(want[0], p))
		}
		want[0] = want[len(outer)]
		checkWeights(t, bw.FoldSwitch(outer, inner), slices.Delete(want, len(outer), len(outer)+1)...)
	})
}

func TestThread(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weights := drawWeights(t, 2, 6)
		slot := rapid.IntRange(0, len(weights)-1).Draw(t, "slot")
		count := rapid.Uint64Min(1).Draw(t, "count")
		threaded := rapid.OneOf(rapid.Uint64Max(count), rapid.Uint64()).Draw(t, "threaded")
		flows := chances(weights)
		for i, p := range flows {
			flows[i] = mul(p, rat(count))
		}
		flows[slot] = sub(flows[slot], rat(threaded))
		if flows[slot].Sign() < 0 {
			flows[slot] = new(big.Rat)
		}
		got, left := bw.Thread(weights, count, slot, threaded)
		checkWeights(t, got, flows...)
		if left+min(threaded, count) != count {
			t.Fatalf("%d are left", left)
		}
	})
}

func TestTripCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stay := anyWeight.Draw(t, "stay")
		leave := max(anyWeight.Draw(t, "leave"), 1)
		loop := bw.LoopFromWeights(stay, leave)
		excess := sub(rat(loop.Trips-1), quo(rat(stay), rat(leave)))
		if excess.Cmp(big.NewRat(1, 2)) > 0 || excess.Cmp(big.NewRat(-1, 2)) <= 0 {
			t.Fatalf("%+v has the wrong trip count", loop)
		}

		factor := rapid.Uint16Min(1).Draw(t, "factor")
		k := uint64(factor)
		peeled := loop.Peel(factor)
		checkWeights(t, peeled.Weights(), rat(stay), rat(leave))
		unrolled := loop.Unroll(factor)
		checkWeights(t, unrolled.Weights(), rat(stay), rat(leave))
		if peeled.Trips+min(k, loop.Trips) != loop.Trips || unrolled.Trips != (loop.Trips+k-1)/k {
			t.Fatalf("peeled %+v, unrolled %+v", peeled, unrolled)
		}

		trips := rapid.Uint64Min(1).Draw(t, "trips")
		made := bw.LoopFromTrips(trips, rapid.Uint64Min(1).Draw(t, "entries"))
		checkWeights(t, made.Weights(), rat(trips-1), big.NewRat(1, 1))
		if made.Trips != trips {
			t.Fatalf("made %+v", made)
		}
	})
}

func TestUnrollWithEpilogue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		loop := bw.LoopFromWeights(anyWeight.Draw(t, "stay"), max(anyWeight.Draw(t, "leave"), 1))
		k := rapid.Uint16Range(1, 40).Draw(t, "factor")
		p := chances([]uint32{loop.Stay, loop.Leave})[0]
		enter := big.NewRat(1, 1)
		for range k - 1 {
			enter = mul(enter, p)
		}
		again := mul(enter, p)
		leftOver := quo(sub(p, again), complement(again))
		u := loop.UnrollWithEpilogue(k)
		checkWeights(t, u.EnterMain, enter, complement(enter))
		checkWeights(t, u.Main.Weights(), again, complement(again))
		checkWeights(t, u.EnterEpilogue, leftOver, complement(leftOver))
		if u.Main.Trips*uint64(k)+u.Epilogue.Trips != loop.Trips || u.Epilogue.Trips >= uint64(k) {
			t.Fatalf("trips are lost in %+v", u)
		}
		if k == 1 {
			return
		}
		// The epilogue must run the body as often as the main loop leaves undone.
		undone := sub(quo(big.NewRat(1, 1), complement(p)), quo(mul(enter, rat(k)), complement(again)))
		entries := add(complement(enter), mul(enter, leftOver))
		checkWeights(t, u.Epilogue.Weights(), sub(undone, entries), entries)
	})
}

func TestRotationKeepsTheBodysCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stay := max(anyWeight.Draw(t, "stay"), 1)
		leave := max(anyWeight.Draw(t, "leave"), 1)
		loop := bw.LoopFromWeights(stay, leave)
		trips := quo(rat(stay), rat(leave))

		guard, rotated := loop.Rotate()
		if guard[0] == 0 || guard[1] == 0 {
			t.Fatalf("the guard %v rules out a way that is open", guard)
		}
		enter := chances(guard)[0]
		if stay < leave {
			checkWeights(t, guard, trips, complement(trips))
			enter = trips
		} else if enter.Cmp(big.NewRat(127, 128)) < 0 {
			t.Fatalf("the guard %v skips too often", guard)
		}
		checkWeights(t, rotated.Weights(), sub(trips, enter), enter)

		checkWeights(t, loop.RotateWithoutGuard().Weights(), rat(max(stay, leave)-leave), rat(leave))
	})
}

func TestGoldenTransformedWeights(t *testing.T) {
	const big = 3_000_000_000
	text := fmt.Sprint
	loop := bw.LoopFromWeights(90, 10)
	for _, c := range []struct{ got, want string }{
		{text(bw.FoldAnd([]uint32{3, 5}, []uint32{7, 11})), "[21 123]"},
		{text(bw.FoldOr([]uint32{5, 3}, []uint32{11, 7})), "[123 21]"},
		{text(bw.FoldAnd([]uint32{big, big}, []uint32{big, big})), "[1073741823 3221225470]"},
		{text(bw.FoldAnd(nil, []uint32{7, 11})), "[7 29]"},
		{text(bw.FoldOr([]uint32{3, 5}, []uint32{0, 0})), "[11 5]"},
		{text(bw.FoldSwitch([]uint32{3, 5}, []uint32{7, 11})), "[21 90 33]"},
		{text(bw.FoldSwitch([]uint32{3, 5}, []uint32{0, 0})), "[3 10 3]"},
		{text(bw.Thread([]uint32{50, 50}, 100, 0, 30)), "[613566757 1533916891] 70"},
		{text(bw.Thread([]uint32{3, 1}, 0, 0, 30)), "[1610612736 536870912] 0"},
		{text(loop, loop.Peel(2), loop.Unroll(4), loop.Unroll(0)), "{90 10 10} {90 10 8} {90 10 3} {90 10 10}"},
		{text(loop.UnrollWithEpilogue(4)),
			"{[1565515579 581968069] [1523033620 624450028] {1408964021 738519627 2} {1034733995 1112749653 2}}"},
		{text(bw.LoopFromWeights(1, 9).UnrollWithEpilogue(math.MaxUint16).EnterMain), "[1 2147483648]"},
		{text(bw.LoopFromWeights(5, 0).UnrollWithEpilogue(2)),
			"{[2147483648 0] [1073741824 1073741824] {2147483648 0 0} {0 2147483648 0}}"},
		{text(loop.Rotate()), "[159 1] {1281 159 9}"},
		{text(bw.LoopFromWeights(5, 0).Rotate()), "[1 0] {5 0 0}"},
		{text(bw.LoopFromWeights(0, 5).Rotate()), "[0 1] {0 1 1}"},
		{text(bw.LoopFromWeights(0, 5).RotateWithoutGuard()), "{0 1 1}"},
		{text(bw.LoopFromTrips(10, 10), bw.LoopFromTrips(0, 10)), "{90 10 10} {0 0 0}"},
		{text(bw.Loop{}.Rotate()), "[] {0 0 0}"},
		{text(bw.Loop{}.UnrollWithEpilogue(2)), "{[] [] {0 0 0} {0 0 0}}"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestWeightsThatDoNotFitAreDropped(t *testing.T) {
	two := []uint32{1, 2}
	threaded, _ := bw.Thread(two, 9, 2, 1)
	for i, got := range [][]uint32{
		bw.Swap(nil, 0, 1), bw.Swap(two, 0, 2), bw.Swap(two, -1, 0),
		bw.Remap(nil, nil), bw.Remap(two, []int{0}), bw.Remap(two, []int{0, math.MaxInt}),
		bw.FoldAnd(nil, nil), bw.FoldOr(two, []uint32{1, 2, 3}), bw.FoldSwitch(two, nil), threaded,
	} {
		if got != nil {
			t.Errorf("case %d gave %v", i, got)
		}
	}
}
