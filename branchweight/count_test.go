package branchweight_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	bw "github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/verify"
)

var anyCount = rapid.OneOf(rapid.Uint64(), rapid.Uint64Max(3), rapid.Uint64Max(1000), rapid.Uint64Min(math.MaxUint64-4))

// drawTargets returns a valid value profile, in which some targets may be promoted.
func drawTargets(t *rapid.T) bw.ValueProfile {
	p := bw.ValueProfile{Total: min(anyCount.Draw(t, "total"), math.MaxUint64-1)}
	left := p.Total
	for _, value := range rapid.SliceOfNDistinct(rapid.Uint64Range(1, 8), 1, 6, rapid.ID).Draw(t, "values") {
		count := bw.AlreadyPromoted
		if rapid.IntRange(0, 9).Draw(t, "promoted") != 5 {
			count = left - rapid.Uint64Max(left).Draw(t, "rest")
			left -= count
		}
		p.Values = append(p.Values, bw.ValueCount{Value: value, Count: count})
	}
	return p
}

const totalKey = math.MaxUint64

// countsOf verifies a value profile, and returns its counts by value, and its total.
func countsOf(t *rapid.T, n bw.Node) map[uint64]uint64 {
	t.Helper()
	verify.Assert(t, verify.Node(n, verify.Site{Kind: verify.Call}, nil))
	p, _ := n.ValueProfile()
	counts := map[uint64]uint64{totalKey: p.Total}
	for _, v := range p.Values {
		counts[v.Value] = v.Count
	}
	return counts
}

func checkNear(t *rapid.T, got uint64, want *big.Rat, slack int) {
	t.Helper()
	if new(big.Rat).Abs(sub(rat(got), want)).Cmp(big.NewRat(int64(slack), 1)) >= 0 {
		t.Fatalf("got %d, want %s", got, want.FloatString(2))
	}
}

func TestScaleAndSplitCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := anyCount.Draw(t, "count")
		part := anyCount.Draw(t, "part")
		whole := max(anyCount.Draw(t, "whole"), 1)
		exact := quo(mul(rat(count), rat(part)), rat(whole))
		want := uint64(math.MaxUint64)
		if floor := new(big.Int).Quo(exact.Num(), exact.Denom()); floor.IsUint64() {
			want = max(floor.Uint64(), uint64(exact.Sign()))
		}
		if got := bw.ScaleCount(count, part, whole); got != want {
			t.Fatalf("scaled to %d, want %d", got, want)
		}

		clone, original := bw.SplitCount(count, part, whole)
		part = min(part, whole)
		checkNear(t, clone, quo(mul(rat(count), rat(part)), rat(whole)), 1)
		if clone > count || original != count-clone {
			t.Fatalf("%d and %d do not add up", clone, original)
		}
		if count > 1 && ((clone == 0) != (part == 0) || (original == 0) != (part == whole)) {
			t.Fatalf("%d and %d confuse rare with never", clone, original)
		}
	})
}

func TestScaleValueProfile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawTargets(t)
		numerator := anyCount.Draw(t, "numerator")
		denominator := max(anyCount.Draw(t, "denominator"), 1)
		ratio := quo(rat(numerator), rat(denominator))
		if limit := rat[uint64](math.MaxUint64); mul(ratio, rat(p.Total)).Cmp(limit) >= 0 {
			ratio = quo(rat[uint64](math.MaxUint64-1), rat(p.Total))
		}
		got := countsOf(t, bw.ValueProfileNode(p).Scale(numerator, denominator))
		checkNear(t, got[totalKey], mul(rat(p.Total), ratio), len(p.Values))
		for _, v := range p.Values {
			if v.Count == bw.AlreadyPromoted {
				checkNear(t, got[v.Value], rat(bw.AlreadyPromoted), 1)
				continue
			}
			checkNear(t, got[v.Value], mul(rat(v.Count), ratio), 1)
			if got[v.Value] == 0 && v.Count > 0 && numerator > 0 {
				t.Fatalf("%v was lost", v)
			}
		}
	})
}

func TestSplitThenMergeGivesTheNodeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawTargets(t)
		whole := max(anyCount.Draw(t, "whole"), 1)
		part := rapid.Uint64Max(whole).Draw(t, "part")
		clone, original := bw.ValueProfileNode(p).Split(part, whole)
		moved := countsOf(t, clone)
		countsOf(t, original)
		checkNear(t, moved[totalKey], quo(mul(rat(p.Total), rat(part)), rat(whole)), len(p.Values))
		for _, v := range p.Values {
			if v.Count != bw.AlreadyPromoted {
				checkNear(t, moved[v.Value], quo(mul(rat(v.Count), rat(part)), rat(whole)), 1)
			}
		}
		for _, n := range []bw.Node{bw.ValueProfileNode(p), bw.CallCountNode(p.Total)} {
			if merged := bw.MergeCalls(n.Split(part, whole)); !merged.Equal(n) {
				t.Fatalf("%v came back as %v", n, merged)
			}
		}
	})
}

func TestMergeValueProfiles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := bw.ValueProfileNode(drawTargets(t))
		b := bw.ValueProfileNode(drawTargets(t))
		merged := bw.MergeCalls(a, b)
		if !merged.Equal(bw.MergeCalls(b, a)) {
			t.Fatal("the order matters")
		}
		got := countsOf(t, merged)
		inA := countsOf(t, a)
		inB := countsOf(t, b)
		ratio := big.NewRat(1, 1)
		slack := 1
		if total := add(rat(inA[totalKey]), rat(inB[totalKey])); total.Cmp(rat(bw.AlreadyPromoted)) >= 0 {
			ratio = quo(rat(got[totalKey]), total)
			slack = len(inA) + len(inB)
		}
		for value := range uint64(9) {
			sum := add(rat(inA[value]), rat(inB[value]))
			switch {
			case max(inA[value], inB[value]) == bw.AlreadyPromoted:
				checkNear(t, got[value], rat(bw.AlreadyPromoted), 1)
			case got[value] == 0:
				checkNear(t, 0, sum, 1)
			default:
				checkNear(t, got[value], mul(sum, ratio), slack)
			}
		}
		checkNear(t, got[totalKey], mul(add(rat(inA[totalKey]), rat(inB[totalKey])), ratio), 1)
	})
}

func TestPromote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		node := bw.ValueProfileNode(drawTargets(t))
		p, _ := node.ValueProfile()
		promotions, left := bw.Promote(node, nil)
		rest := countsOf(t, node)
		done := 0
		for _, v := range p.Values {
			if v.Count == bw.AlreadyPromoted {
				continue
			}
			hundredfold := mul(rat(v.Count), big.NewRat(100, 1))
			if done == 3 || v.Count == 0 ||
				hundredfold.Cmp(mul(rat(rest[totalKey]), big.NewRat(30, 1))) < 0 ||
				hundredfold.Cmp(mul(rat(p.Total), big.NewRat(5, 1))) < 0 {
				break
			}
			if done >= len(promotions) || promotions[done].Target != v.Value || promotions[done].Count != v.Count {
				t.Fatalf("%v is missing from %v", v, promotions)
			}
			rest[totalKey] -= v.Count
			delete(rest, v.Value)
			checkWeights(t, promotions[done].Guard, rat(v.Count), rat(rest[totalKey]))
			done++
		}
		if len(rest) == 1 {
			rest[totalKey] = 0 // no target is left, and so no node
		}
		if diff := cmp.Diff(rest, countsOf(t, left)); diff != "" || done != len(promotions) {
			t.Fatalf("promoted %v, leaving (-want +got):\n%s", promotions, diff)
		}
	})
}

// targets returns a value profile from a total and pairs of value and count.
func targets(total uint64, pairs ...uint64) bw.Node {
	p := bw.ValueProfile{Total: total}
	for i := 0; i < len(pairs); i += 2 {
		p.Values = append(p.Values, bw.ValueCount{Value: pairs[i], Count: pairs[i+1]})
	}
	return bw.ValueProfileNode(p)
}

func TestPromoteOptions(t *testing.T) {
	lax := bw.PromoteOptions{MaxTargets: 9, RemainingPercent: 1, TotalPercent: -1}
	node := targets(1000, 1, 600, 2, 200, 3, 50, 4, 40)
	for name, c := range map[string]struct {
		node bw.Node
		opts bw.PromoteOptions
		want int
	}{
		"defaults":         {node: node, want: 2},
		"one":              {node: node, opts: bw.PromoteOptions{MaxTargets: 1}, want: 1},
		"any remainder":    {node: node, opts: bw.PromoteOptions{MaxTargets: 9, RemainingPercent: -1}, want: 3},
		"any share":        {node: node, opts: lax, want: 4},
		"cold":             {node: node, opts: bw.PromoteOptions{MinTotal: 1001}},
		"cannot call":      {node: node, opts: bw.PromoteOptions{CanCall: func(guid uint64) bool { return guid != 1 }}},
		"LLVM wraps":       {node: targets(1<<60, 1, 1<<59), want: 1},
		"unknown target":   {node: targets(10, 0, 9)},
		"total too small":  {node: targets(10, 1, 90), want: 1},
		"value repeated":   {node: targets(100, 1, 50, 1, 50), want: 1},
		"not of a pointer": {node: bw.CallCountNode(9)},
	} {
		if got, _ := bw.Promote(c.node, &c.opts); len(got) != c.want {
			t.Errorf("%s: promoted %v, want %d targets", name, got, c.want)
		}
	}
}

func TestCountsOfOtherNodes(t *testing.T) {
	branch := bw.WeightsNode([]uint32{3, 5})
	call := bw.CallCountNode(10)
	sizes := parseNode(t, `!{!"VP", i32 1, i64 2, i64 0, i64 2}`)
	wide := bw.NewNode(bw.StringOperand(bw.TagBranchWeights), bw.IntOperand(64, 1<<33))
	cloned, kept := bw.EntryCountNode(10, 7).Split(1, 3)
	copied, _ := branch.Split(1, 3)
	for i, c := range []struct{ got, want bw.Node }{
		{cloned, bw.EntryCountNode(3, 7)},
		{kept, bw.EntryCountNode(7, 7)},
		{copied, branch},
		{branch.Scale(2, 1), branch},
		{bw.Node{}.Scale(2, 1), bw.Node{}},
		{call.Scale(2, 0), call},
		{call.Scale(1<<40, 1), bw.CallCountNode(math.MaxUint32)},
		{wide.Scale(1, 8), bw.CallCountNode(1 << 30)},
		{bw.EntryCountNode(bw.NoEntryCount).Scale(1, 2), bw.EntryCountNode(bw.NoEntryCount)},
		{bw.EntryCountNode(1<<63).Scale(4, 1), bw.EntryCountNode(bw.NoEntryCount - 1)},
		{bw.MergeCalls(call, bw.Node{}), call},
		{bw.MergeCalls(bw.Node{}, call), call},
		{bw.MergeCalls(call, wide), bw.CallCountNode(math.MaxUint32)},
		{bw.MergeCalls(branch, branch), bw.Node{}},
		{bw.MergeCalls(sizes, targets(1, 1, 1)), bw.Node{}},
		{bw.MergeCalls(sizes, sizes), sizes.Scale(2, 1)},
		{bw.MergeCalls(targets(3, 0, 3), targets(2, 0, 2)), targets(5, 0, 3)},
	} {
		if !c.got.Equal(c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}
