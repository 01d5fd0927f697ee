package gossa_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/gossa"
	"github.com/pgokit/pgokit/serialize"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// build makes SSA of one file that imports nothing.
func build(path, source string, mode ssa.BuilderMode) *ssa.Package {
	fset := token.NewFileSet()
	file := must(parser.ParseFile(fset, "p.go", source, 0))
	pkg, _, err := ssautil.BuildPackage(new(types.Config), fset, types.NewPackage(path, file.Name.Name), []*ast.File{file}, mode)
	return must(pkg, err)
}

// index takes a profile in LLVM's text format.
func index(text string) *gossa.Index {
	return gossa.NewIndex(must(serialize.ReadSample(strings.NewReader(text), nil)))
}

func lineOf(fn *ssa.Function, pos token.Pos) int { return fn.Prog.Fset.Position(pos).Line }

func describe(fn *ssa.Function, e *gossa.Estimate) []string {
	var lines []string
	for _, b := range e.Branches {
		lines = append(lines, fmt.Sprintf("%d: %.3f", lineOf(fn, b.Pos), b.Then.Float64()))
	}
	slices.Sort(lines)
	return lines
}

func TestStatic(t *testing.T) {
	const source = `package p
func f(g func() error, rows [][]int, n int, m map[int]int) error {
	if n < 0 { for range 1 { g() }; panic(n) }
	if n > 9 { if n > 99 { panic(n) }; panic(0) }
	if err := g(); err != nil { return err }
	if nil == g() { g() }
	for _, row := range rows {
		for range row {
			if n > 1 { break }
			if n == 3 { continue }
			for range m {
				g()
			}
		}
	}
	if n > 5 { return nil }
	for range n {
		g()
	}
	return nil
}`
	fn := build("p", source, ssa.GlobalDebug).Func("f")
	e := must(gossa.NewIndex(nil).Estimate(fn))
	want := []string{
		"10: 0.333", "11: 0.900", "16: 0.333", "17: 0.500", "17: 0.900", "3: 0.500", "3: 0.999", "3: 1.000",
		"4: 0.001", "4: 0.500", "5: 0.020", "6: 0.980", "7: 0.900", "8: 0.900", "9: 0.100",
	}
	if diff := cmp.Diff(want, describe(fn, e)); diff != "" {
		t.Error(diff)
	}
	if !e.Static || e.Samples != 0 || slices.Max(e.Counts) != 0 || e.Frequencies[0] != 1 || slices.ContainsFunc(e.Branches, func(b gossa.Branch) bool { return !b.Static }) {
		t.Errorf("not marked as static: %+v", e)
	}
}

const retry = `package main
func retry(try func() error, a, b []int) {
	for len(a) < 99 {
		if err := try(); err != nil {
			a[0] += a[1]
		} else {
			b[0] += b[1]
		}
	}
}
func missing()`

// The error side has its samples in two inlined copies and under two package names.
const retrySamples = `main.retry:0:0
 1: 20
 2: 150 main.try:300
 3: 100
 5: 40
example.com/cmd.outer:0:0
 7: example.com/cmd.retry:0
  3: 130
 8: main.middle:0
  1: main.retry:0
   3: 130
   2: main.try:100
    1: 100 main.deeper:60
`

func TestGoldenSamplesOverruleTheGuess(t *testing.T) {
	fn := build("example.com/cmd", retry, ssa.GlobalDebug).Func("retry")
	e := must(index(retrySamples).Estimate(fn))
	if p := e.Branches[0].Then.Float64(); e.Static || e.Branches[0].Static || e.Samples != 1030 || p < 0.7 || p > 0.95 {
		t.Errorf("got %v from %d samples", describe(fn, e), e.Samples)
	}
	got := fmt.Sprintf("%d %d %v %x", e.Branches[0].Then.Numerator(), e.Branches[1].Then.Numerator(), e.Counts, math.Float64bits(e.Frequencies[1]))
	if want := "1932389792 2147443212 [1 138647 1 138648 124782 13865] 40e9ee66c62f7506"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSamplesThatSayNothing(t *testing.T) {
	pkg := build("main", retry, 0)
	for _, text := range []string{"main.other:9:0\n 1: 9\n", "main.retry:9:0\n 500: 9\n", "other.retry:9:0\n 3: 9\n", "main.retry[\":9:0\n 3: 9\n"} {
		if e := must(index(text).Estimate(pkg.Func("retry"))); !e.Static {
			t.Errorf("%q gives %+v", text, e)
		}
	}
	for _, fn := range []*ssa.Function{nil, pkg.Func("missing")} {
		if _, err := new(gossa.Index).Estimate(fn); !errors.Is(err, gossa.ErrNoBody) {
			t.Errorf("%v: got %v", fn, err)
		}
	}
}

func TestAnySamplesGiveAFlow(t *testing.T) {
	fn := build("main", retry, ssa.GlobalDebug).Func("retry")
	rapid.Check(t, func(t *rapid.T) {
		var b profile.SampleBuilder
		record := b.AddFunction(funcref.Name("main.retry"), 0, 0)
		for offset, count := range rapid.MapOf(rapid.Uint16Range(0, 9), rapid.Uint64()).Draw(t, "lines") {
			record.AddCount(profile.Location{Offset: offset}, count)
			record.AddCallTarget(profile.Location{Offset: offset / 2}, funcref.Name("main.try"), count/3)
		}
		e := must(gossa.NewIndex(must(b.Build(nil))).Estimate(fn))
		for _, b := range e.Branches {
			if p := b.Then.Float64(); p <= 0 || p >= 1 {
				t.Fatalf("probability %v", b.Then)
			}
		}
		test := e.Branches[0].If.Block()
		if e.Counts[test.Index] != e.Counts[test.Succs[0].Index]+e.Counts[test.Succs[1].Index] {
			t.Fatalf("counts %v do not add up", e.Counts)
		}
	})
}

func TestCopiesOfClosures(t *testing.T) {
	const source = `package p
var sink func()
type T int
func Two() {
	sink = func() { sink() }
	sink = func() {
		sink()
	}
}
func One() { sink = func() { sink() } }
func (T) One() { sink = func() { sink() } }`
	pkg := build("p", source, ssa.GlobalDebug)
	for symbol, want := range map[string][]string{
		"q.Host.One.func7:0:0\n 0: 1":        {"p.One$1"},
		"q.Host.func2.One.1:0:0\n 0: 1":      {"p.One$1"},
		"p.T.One.func1:0:0\n 0: 1":           {"(p.T).One$1"},
		"p.Host.T.One.func1:0:0\n 0: 1":      {"(p.T).One$1"},
		"p.Host.(*T).One.func1:0:0\n 0: 1":   nil,
		"q.Host.Two.func7:0:0\n 1: 1":        {"p.Two$2"},
		"q.Host.Two.func7:0:0\n 0: 1":        nil, // either of the two
		"q.Host.One.func7:0:0\n 0: 1\n 5: 1": nil, // too long
		"q.Host.One-range1:0:0\n 0: 1":       nil,
		"q.One.func1:0:0\n 0: 1":             nil,
	} {
		var got []string
		for fn := range gossa.Functions(pkg) {
			if !must(index(symbol).Estimate(fn)).Static {
				got = append(got, fn.String())
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", symbol, got, want)
		}
	}
}

func BenchmarkScalingEstimate(b *testing.B) {
	for _, scale := range []int{1, 10} {
		var text strings.Builder
		text.WriteString("p.f:0:0\n")
		for i := range 600 * scale {
			fmt.Fprintf(&text, " %d: %d\n", i, i*i%17)
		}
		body := strings.Repeat("for range a {\nif a[0] > 1 {\na[1]++ }}\n", 200*scale)
		fn, x := build("p", "package p\nfunc f(a []int) {\n"+body+"}", ssa.GlobalDebug).Func("f"), index(text.String())
		b.Run(fmt.Sprintf("%dx", scale), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(x.Estimate(fn))
			}
		})
	}
}
