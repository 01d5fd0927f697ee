package branchweight

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func TestGoldenProbability(t *testing.T) {
	third, half, zero := Ratio(1, 3), Ratio(1, 2), Probability{}
	for i, c := range []struct {
		got  Probability
		want uint32
	}{
		{third, 0x2aaaaaab}, {Ratio(2, 3), 0x55555555}, {Ratio(1, math.MaxUint32), 1}, {Ratio(3, 1<<33), 1},
		{Ratio(1, 1<<32), 1}, {Ratio(0, 0), 0}, {Ratio(1, 0), Denominator}, {Ratio(3, 2), Denominator},
		{FromFloat64(0.1), 214748365}, {FromFloat64(math.NaN()), 0}, {FromFloat64(-1), 0},
		{FromFloat64(math.Inf(1)), Denominator}, {FromNumerator(math.MaxUint32), Denominator},
		{third.Mul(third), 238609294}, {One().Div(half), Denominator}, {third.Complement(), 0x55555555},
		{third.DivInt(0), Denominator}, {zero.DivInt(0), 0},
	} {
		if c.got.Numerator() != c.want {
			t.Errorf("case %d: got %v, want %#x", i, c.got, c.want)
		}
	}
	got := fmt.Sprint(Ratio(1, 32), Ratio(3, 32), One(), third.ScaleInverse(100), zero.ScaleInverse(0), zero.ScaleInverse(1))
	const want = "0x04000000 / 0x80000000 = 3.12% 0x0c000000 / 0x80000000 = 9.38% " +
		"0x80000000 / 0x80000000 = 100.00% 299 0 18446744073709551615"
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// exact returns a*b/d, rounded down or to the nearest, and at most limit.
func exact(a, b, d uint64, nearest bool, limit uint64) uint64 {
	x := new(big.Int).Mul(bigOf(a), bigOf(b))
	if nearest {
		x.Add(x, bigOf(d/2))
	}
	if x.Div(x, bigOf(d)).Cmp(bigOf(limit)) > 0 {
		return limit
	}
	return x.Uint64()
}

func TestArithmeticAgainstBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Uint64Range(0, one).Draw(t, "a"), rapid.Uint64Range(1, one).Draw(t, "b")
		x, y := anyCount().Draw(t, "x"), max(1, anyCount().Draw(t, "y"))
		p, q := clamp(a), clamp(b)
		for name, c := range map[string][2]uint64{
			"Ratio":        {uint64(Ratio(x, y).n), exact(x, one, y, true, one)},
			"Add":          {uint64(p.Add(q).n), min(a+b, one)},
			"Sub":          {uint64(p.Sub(q).n), uint64(max(0, int64(a)-int64(b)))},
			"Mul":          {uint64(p.Mul(q).n), exact(a, b, one, true, one)},
			"Div":          {uint64(p.Div(q).n), exact(a, one, b, true, one)},
			"MulInt":       {uint64(p.MulInt(x).n), exact(a, x, 1, false, one)},
			"DivInt":       {uint64(p.DivInt(y).n), a / y},
			"Scale":        {p.Scale(x), exact(x, a, one, false, math.MaxUint64)},
			"ScaleInverse": {q.ScaleInverse(x), exact(x, one, b, false, math.MaxUint64)},
			"Float64":      {uint64(FromFloat64(p.Float64()).n), a},
		} {
			if c[0] != c[1] {
				t.Errorf("%s = %d, want %d", name, c[0], c[1])
			}
		}
		if p.Compare(q) != bigOf(a).Cmp(bigOf(b)) || p.Equal(q) != (a == b) {
			t.Errorf("wrong order of %v and %v", p, q)
		}
	})
}

func TestProbabilitiesProperties(t *testing.T) {
	if got := Probabilities(nil); got != nil {
		t.Errorf("got %v for no weights", got)
	}
	if got := Probabilities([]uint32{0, 0}); !slices.Equal(got, []Probability{Ratio(1, 2), Ratio(1, 2)}) {
		t.Errorf("got %v for zeros", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		weights := append(rapid.SliceOf(rapid.Uint32()).Draw(t, "weights"), rapid.Uint32Min(1).Draw(t, "last"))
		got := Probabilities(weights)
		var total, nearestTotal uint64
		var nearest []Probability
		for i, w := range weights {
			total += uint64(got[i].n)
			nearest = append(nearest, Ratio(uint64(w), sum(weights)))
			nearestTotal += uint64(nearest[i].n)
			if over := uint64(got[i].n) - exact(uint64(w), one, sum(weights), false, one); over > min(uint64(w), 1) {
				t.Fatalf("weight %d has %v", w, got[i])
			}
			for j, v := range weights {
				if w > v && got[i].n < got[j].n {
					t.Fatalf("%d has %v, and %d has %v", w, got[i], v, got[j])
				}
			}
		}
		if total != one || nearestTotal == one && !slices.Equal(got, nearest) {
			t.Fatalf("got %v; the nearest are %v", got, nearest)
		}
	})
}

// The divisor, Ratio and String together must predict what LLVM prints. Half of
// the switches carry weights from Fit, which LLVM must take as they are.
func TestAgainstOpt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var module strings.Builder
	var want []string
	for f := range 2000 {
		counts := make([]uint64, 2+random.IntN(6))
		for i := range counts {
			counts[i] = random.Uint64() >> random.IntN(65)
		}
		counts[0] |= 64
		weights := Fit(counts)
		if f%2 == 0 {
			for i, c := range counts {
				weights[i] = uint32(c)
			}
		}
		var cases, blocks, operands string
		divisor, total := LLVMSumDivisor(weights), uint64(0)
		for i, w := range weights {
			if i > 0 {
				cases += fmt.Sprintf(" i32 %d, label %%b%[1]d", i)
			}
			blocks += fmt.Sprintf("b%d: ret void\n", i)
			operands += fmt.Sprintf(", i32 %d", w)
			total += uint64(w) / divisor
		}
		for _, w := range weights {
			want = append(want, Ratio(uint64(w)/divisor, total).String())
		}
		fmt.Fprintf(&module, "define void @f%d(i32 %%x) {\nswitch i32 %%x, label %%b0 [%s], !prof !{!\"branch_weights\"%s}\n%s}\n",
			f, cases, operands, blocks)
	}
	_, printed, err := oracle.Try(t, "opt-22", "-passes=print<branch-prob>", "-disable-output", oracle.TempFile(t, "f.ll", module.String()))
	got := regexp.MustCompile(`0x\w+ / 0x\w+ = [\d.]+%`).FindAllString(string(printed), -1)
	if err != nil || len(got) != len(want) {
		t.Fatalf("opt printed %d of %d edges: %v", len(got), len(want), err)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("edge %d: opt has %s, and we have %s", i, got[i], want[i])
		}
	}
}
