package gossa_test

import (
	"fmt"
	"go/token"
	"math"
	"testing"

	"golang.org/x/tools/go/ssa"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/profile/gossa"
)

// loopBranch returns the first branch on the first line of a loop, whose body has many
// samples. So has the line before it, if those are given.
func loopBranch(t rapid.TB, head, tail string, samplesBefore int) gossa.Branch {
	source := "package p\nvar x, y int\nfunc f(a []int, n int) {\na[0] += a[1]\n" + head + "\na[2] += a[3]\n" + tail + "\n}\n}"
	fn := build("p", source, ssa.GlobalDebug).Func("f")
	samples := fmt.Sprintf("p.f:0:0\n 0: %d\n 1: %d\n 2: 900\n 3: 2400\n", samplesBefore/3, samplesBefore)
	for _, b := range must(index(samples).Estimate(fn)).Branches {
		if b.InSource() && lineOf(fn, b.Pos) == 5 {
			return b
		}
	}
	t.Fatalf("%s has no branch", head)
	return gossa.Branch{}
}

func TestConstantTripsAreExact(t *testing.T) {
	for _, c := range []struct {
		head, tail string
		want       float64
	}{
		{"for range 3 {", "", 0.75},
		{"for range 1 {", "", 0.5},
		{"for i := range uint8(255) {", "x += int(i)", 255.0 / 256},
		{"for i := 0; i < 3; i++ {", "", 0.75},
		{"for i := 1; 3 >= i; i = 1 + i {", "", 0.75},
		{"for i := 0; i+1 < 4; i++ {", "", 0.75},
		{"for i := 9; i != 0; i -= 3 {", "", 0.75},
		{"for i := 0; !(i >= 3); i++ {", "", 0.75},
		{"for i := 3; i < 3; i++ {", "", 0},
		{"for i := uint64(1<<64 - 4); i < 1<<64-1; i++ {", "", 0.75},
		{"for i := 0; i < 1e15; i++ {", "", 1},
		{"for range [3]int{} {", "", 0.75},
		{"for _, v := range []int{x, y, n} {", "x += v", 0.75},
		{"for i := 0; ; i++ { if i == 3 { break }", "", 0.25},
		{"for range 3 {", "if x > 0 { continue }; y++", 0.75},
		{"for range 3 {", "if x > 0 { panic(x) }", 0.75},
		{"for range 3 {", "for range n { if x > 0 { break } }", 0.75},
	} {
		b := loopBranch(t, c.head, c.tail, 0)
		if _, holds := b.Condition(); math.Abs(holds.Float64()-c.want) > 1e-5 || !b.Static || b.Ambiguous {
			t.Errorf("%s %s: got %v, static %v; want %v", c.head, c.tail, holds, b.Static, c.want)
		}
	}
}

func TestOtherTripsAreNot(t *testing.T) {
	for _, c := range [][2]string{
		{"for range n {", ""},
		{"for i := n; i < 3; i++ {", ""},
		{"for i := 0; i < 3; i += n {", ""},
		{"for i := 0; i < 3; i++ {", "if x > 0 { i++ }"},
		{"for i := 0; i < 3; {", "if x > 0 { i += 2; continue }; i++"},
		{"for i := 0; i < 3; i++ {", "if x > 0 { break }"},
		{"for i := 0; i < 3; i++ {", "for range n { if x > 0 { return } }"},
		{"for i := 0; ; i++ { if i == 3 { panic(i) }", "if x > 0 { break }"},
		{"for i := 0.0; i < 3; i += 0.1 {", ""},
		{"for range []int{1, 2, 3}[:n] {", ""},
	} {
		if b := loopBranch(t, c[0], c[1], 800); b.Static {
			t.Errorf("%s %s: got %v without the samples", c[0], c[1], b.Then)
		}
	}
}

func TestTripsAgreeWithRunningTheLoop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.Int8().Draw(t, "first")
		limit := rapid.Int8().Draw(t, "limit")
		step := rapid.Int8().Draw(t, "step")
		op := rapid.SampledFrom([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ, token.EQL, token.NEQ}).Draw(t, "op")
		holds := func(i int8) bool {
			return map[token.Token]bool{
				token.LSS: i < limit, token.LEQ: i <= limit, token.GTR: i > limit,
				token.GEQ: i >= limit, token.EQL: i == limit, token.NEQ: i != limit,
			}[op]
		}
		trips := 0.0
		ends := true // without overflow
		for i := first; holds(i) && ends; i += step {
			trips++
			ends = step != 0 && int(i)+int(step) == int(i+step)
		}
		b := loopBranch(t, fmt.Sprintf("for i := int8(%d); i %v %d; i += %d {", first, op, limit, step), "", 800)
		if b.Static != ends || ends && math.Abs(b.Then.Float64()-trips/(trips+1)) > 1e-5 {
			t.Fatalf("got %v, static %v, for %v trips", b.Then, b.Static, trips)
		}
	})
}

func TestALoopWhoseTripsDoNotShowIsAGuess(t *testing.T) {
	for _, c := range []struct {
		name          string
		samplesBefore int
		guess         bool
	}{
		{"three trips, which the discount makes 27", 800, true},
		{"a hundred trips", 24, false},
	} {
		if b := loopBranch(t, "for i := 0; i < n; i++ {", "", c.samplesBefore); b.Static || b.Ambiguous != c.guess {
			t.Errorf("%s: got %+v", c.name, b)
		}
	}
	for name, c := range map[string]struct{ before, samples string }{
		"no code around it":    {"", " 2: 900\n 3: 2400\n"},
		"one sample in it":     {"a[0] += a[1]", " 3: 1\n"},
		"one sample before it": {"a[0] += a[1]", " 1: 1\n"},
	} {
		source := "package p\nfunc f(a []int, n int) {\n" + c.before + "\nfor i := 0; i < n; i++ {\na[2] += a[3]\n}\n}"
		e := must(index("p.f:0:0\n" + c.samples).Estimate(build("p", source, ssa.GlobalDebug).Func("f")))
		if b := e.Branches[0]; b.Static || !b.Ambiguous {
			t.Errorf("%s: got %+v", name, b)
		}
	}
}

func TestAConstantConditionIsNoBranch(t *testing.T) {
	estimate := func(code string) (inSource []string) {
		source := "package p\nconst debug = false\nfunc f(a []int, x int) {\nif x > 0 {\n" + code + "\na[0] += a[1]\n}\n}"
		fn := build("p", source, ssa.GlobalDebug).Func("f")
		for _, b := range must(index("p.f:0:0\n 0: 300\n 1: 200\n 3: 200\n").Estimate(fn)).Branches {
			if b.InSource() {
				inSource = append(inSource, fmt.Sprintf("%d: %.2f", lineOf(fn, b.Pos), b.Then.Float64()))
			}
		}
		return inSource
	}
	if got, want := estimate("if debug { println(x) }"), estimate(""); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
