package profile_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

var goSampling = profile.Sampling{Period: 10 * time.Millisecond}

// weighted returns a graph in which line i of p.f calls p.g with the weight at i.
func weighted(s profile.Sampling, weights ...int64) *profile.CallGraph {
	var b profile.CallGraphBuilder
	b.SetSampling(s)
	for i, weight := range weights {
		if weight != 0 {
			b.AddEdge(profile.CallEdge{Caller: "p.f", Callee: "p.g", Offset: int64(i), Weight: weight})
		}
	}
	g, err := b.Build(nil)
	if err != nil {
		panic(err)
	}
	return g
}

func TestBadSampling(t *testing.T) {
	for _, s := range []profile.Sampling{{Unit: 2}, {Period: -1}, {SampleWeight: -1}} {
		var b profile.CallGraphBuilder
		b.SetSampling(s)
		if _, err := b.Build(nil); err == nil {
			t.Errorf("%+v is accepted", s)
		}
	}
}

func TestTransformsKeepTheSampling(t *testing.T) {
	s := profile.Sampling{Unit: profile.WeightNanoseconds, Period: time.Millisecond, SampleWeight: 5}
	g := weighted(s, 10, 20)
	for name, result := range map[string]*profile.CallGraph{
		"Filter":   g.Filter(func(profile.CallEdge) bool { return true }, nil),
		"Rename":   g.Rename(func(f funcref.Ref) funcref.Ref { return f }, nil),
		"NoInline": g.NoInline(func(string) bool { return false }, nil),
	} {
		if result.Sampling() != s || !result.Equal(g) {
			t.Errorf("%s: got %+v", name, result.Sampling())
		}
	}
}

func TestWeightsAreNoEvidence(t *testing.T) {
	for _, s := range []profile.Sampling{goSampling, {}} {
		g := weighted(s, slices.Repeat([]int64{1, 2, 3}, 10)...)
		heavy, err := profile.Merge(t.Context(), []profile.Input[*profile.CallGraph]{{Weight: 1000, Profile: g}}, nil)
		if err != nil || heavy.Total() != 60_000 || heavy.HotSupport(100) != g.HotSupport(100) {
			t.Errorf("%+v: got %+v, %v, want %+v", s, heavy.HotSupport(100), err, g.HotSupport(100))
		}
	}
}

func TestTimeSaturates(t *testing.T) {
	var losses []profile.Loss
	g, err := profile.Merge(t.Context(), []profile.Input[*profile.CallGraph]{
		{Profile: weighted(goSampling, math.MaxInt64/2), Weight: math.MaxUint64},
		{Profile: weighted(profile.Sampling{Unit: profile.WeightNanoseconds}, 0, -1)},
	}, &profile.MergeOptions{OnLoss: func(l profile.Loss) { losses = append(losses, l) }})
	if err != nil || !g.Equal(weighted(goSampling, math.MaxInt64, -1)) || len(losses) != 1 || losses[0].Kind != profile.LossSaturated {
		t.Errorf("got %v, %v, %v", slices.Collect(g.Edges()), err, losses)
	}
}

func TestGoldenDecay(t *testing.T) {
	var losses []profile.Loss
	opts := &profile.TransformOptions{OnLoss: func(l profile.Loss) { losses = append(losses, l) }}
	g := weighted(goSampling, 99, 1)
	// A single sample is an eighth after three halvings, and goes with the fourth.
	for _, want := range [][]int64{{495e6, 5e6}, {2475e5, 25e5}, {12375e4, 125e4}, {61875e3}} {
		if losses != nil {
			t.Errorf("too early: %v", losses)
		}
		var err error
		g, err = g.Decay(0.5, opts)
		if err != nil || !g.Equal(weighted(goSampling, want...)) || g.Sampling().Unit != profile.WeightNanoseconds {
			t.Fatalf("got %v, %v, want %v", slices.Collect(g.Edges()), err, want)
		}
	}
	const report = "removed: 1 edges faded below a tenth of a sample and were rounded away: 1.00% of the decayed weight"
	if len(losses) != 1 || losses[0].String() != report || g.HotSupport(100).Samples != 99 {
		t.Errorf("got %v, %+v", losses, g.HotSupport(100))
	}

	losses = nil
	if g, err := weighted(profile.Sampling{}, 5).Decay(0, opts); err != nil || g.Len() > 0 || len(losses) != 2 {
		t.Errorf("all of a graph without a period: got %v, %v, %v", g, err, losses)
	}
	for _, factor := range []float64{-0.1, 1.1, math.NaN()} {
		if _, err := g.Decay(factor, nil); err == nil {
			t.Errorf("%v is accepted", factor)
		}
	}
}

func TestGoldenBlend(t *testing.T) {
	var b profile.CallGraphBlend
	b.Add(weighted(goSampling, 900, 300), 0)
	b.Add(weighted(profile.Sampling{Unit: profile.WeightNanoseconds, Period: time.Millisecond}, 0, 0, 4e9), 3)
	b.Add(nil, 1)
	var losses []profile.Loss
	g, err := b.Build(&profile.MergeOptions{OnLoss: func(l profile.Loss) { losses = append(losses, l) }})
	// 16 seconds in all, of which the second graph has three quarters.
	if err != nil || !g.Equal(weighted(goSampling, 3e9, 1e9, 12e9)) || len(losses) != 1 {
		t.Errorf("got %v, %v, %v", slices.Collect(g.Edges()), err, losses)
	}
	// The variance of the shares is that of 1/((1/4)²/1200 + (3/4)²/4000) samples.
	if got := g.HotSupport(100).Samples; got != 5189 {
		t.Errorf("the blend counts as %d samples", got)
	}
	if g, err := new(profile.CallGraphBlend).Build(nil); err != nil || g.Len() > 0 {
		t.Errorf("a blend of nothing: %v, %v", g, err)
	}
}

func TestBlendIgnoresOrder(t *testing.T) {
	blend := func(graphs []*profile.CallGraph) *profile.CallGraph {
		var b profile.CallGraphBlend
		for _, g := range graphs {
			b.Add(g, uint64(g.Len()))
		}
		g, _ := b.Build(nil)
		return g
	}
	graphs := rapid.Custom(func(t *rapid.T) *profile.CallGraph {
		s := profile.Sampling{Period: time.Duration(rapid.IntRange(0, 1e7).Draw(t, "period"))}
		return weighted(s, rapid.SliceOfN(rapid.OneOf(rapid.Int64Range(-1, 9), rapid.Int64()), 0, 4).Draw(t, "weights")...)
	})
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOf(graphs).Draw(t, "graphs")
		a, b := blend(all), blend(rapid.Permutation(all).Draw(t, "order"))
		if !a.Equal(b) || a.Sampling() != b.Sampling() {
			t.Fatalf("got %v, and %v", a, b)
		}
	})
}

func TestNoInlineChangesOnlyTheCallee(t *testing.T) {
	var b profile.CallGraphBuilder
	b.AddEdge(profile.CallEdge{Caller: "p.main", Callee: "p.f", Weight: 3})
	b.AddEdge(profile.CallEdge{Caller: "p.f", Callee: "p.g", Weight: 2})
	b.AddEdge(profile.CallEdge{Caller: "p.f", Callee: "p.f", Weight: 1})
	g, _ := b.Build(nil)
	notG := func(callee string) bool { return callee != "p.g" }
	want := []profile.CallEdge{
		{Caller: "p.main", Callee: "p.f!", Weight: 3},
		{Caller: "p.f", Callee: "p.g", Weight: 2},
		{Caller: "p.f", Callee: "p.f!", Weight: 1},
	}
	if diff := cmp.Diff(want, slices.Collect(g.NoInline(notG, nil).NoInline(notG, nil).Edges())); diff != "" {
		t.Error(diff)
	}
}

// A longTail is a synthetic program whose edge i has a share in proportion to
// (i+1)^-1.2. Ten edges make a function, and ten functions a package.
type longTail struct {
	random     *rand.Rand
	cumulative []float64
}

func newLongTail() longTail {
	p := longTail{random: rand.New(rand.NewPCG(1, 2))}
	var sum float64
	for i := range 3000 {
		sum += math.Pow(float64(i+1), -1.2)
		p.cumulative = append(p.cumulative, sum)
	}
	return p
}

// run draws samples. That share of them goes to the edge that move gives.
func (p longTail) run(samples int, share float64, move func(edge int) int) *profile.CallGraph {
	counts := map[int]int64{}
	for range samples {
		edge := sort.SearchFloat64s(p.cumulative, p.random.Float64()*p.cumulative[len(p.cumulative)-1])
		if p.random.Float64() < share {
			edge = move(edge)
		}
		counts[edge]++
	}
	var b profile.CallGraphBuilder
	b.SetSampling(goSampling)
	for edge, count := range counts {
		caller := fmt.Sprintf("p%d.f%d", edge/100, edge/10)
		b.AddEdge(profile.CallEdge{Caller: caller, Callee: "p.g", Offset: int64(edge % 10), Weight: count})
	}
	g, _ := b.Build(nil)
	return g
}

func TestDiffTellsNoiseFromChange(t *testing.T) {
	const pairs = 20
	p := newLongTail()
	for _, test := range []struct {
		name        string
		base, test  int // samples
		share       float64
		move        func(edge int) int
		least, most int // changed pairs
	}{
		{"the same", 1600, 1600, 0, nil, 0, 1},
		{"the same, thin", 30, 30, 0, nil, 0, 1},
		{"the same, unequal", 20_000, 100, 0, nil, 0, 1},
		{"to new code", 1600, 1600, 0.2, func(edge int) int { return edge + 5000 }, pairs, pairs},
		{"to new code, unequal", 10_000, 500, 0.2, func(edge int) int { return edge + 5000 }, pairs, pairs},
		{"all over a new package", 1600, 1600, 0.2, func(int) int { return 5000 + p.random.IntN(100) }, pairs, pairs},
		{"all over the program", 1600, 1600, 0.2, func(int) int { return p.random.IntN(3000) }, pairs - 2, pairs},
	} {
		changed := 0
		for range pairs {
			d, err := p.run(test.base, 0, nil).Diff(p.run(test.test, test.share, test.move), nil)
			if err != nil {
				t.Fatal(err)
			}
			if d.Changed {
				changed++
			}
		}
		if changed < test.least || changed > test.most {
			t.Errorf("%s: %d of %d pairs changed", test.name, changed, pairs)
		}
	}
}

func TestGoldenDiff(t *testing.T) {
	inTime := profile.Sampling{Unit: profile.WeightNanoseconds, Period: goSampling.Period}
	got, err := weighted(goSampling, 500, 300, 200).Diff(weighted(inTime, 5e9, 5e8, 2e9, 25e8), nil)
	want := profile.CallGraphDiff{Changed: true, Edges: []profile.EdgeShift{
		{Caller: "p.f", Callee: "p.g", Offset: 1, Base: 0.3, Test: 0.05},
		{Caller: "p.f", Callee: "p.g", Offset: 3, Base: 0, Test: 0.25},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}

	manySmall := func(each int64) []int64 { return slices.Repeat([]int64{each, 6 - each}, 200) }
	for name, test := range map[string]struct {
		base, test *profile.CallGraph
		tolerance  float64
		changed    bool
	}{
		"both empty":             {nil, nil, 0, false},
		"one empty":              {nil, weighted(goSampling, 1), 0, true},
		"too few samples":        {weighted(goSampling, 2, 1), weighted(inTime, 1e7, 2e7), 0, false},
		"within the tolerance":   {weighted(goSampling, 50e4, 50e4), weighted(goSampling, 55e4, 45e4), 0, false},
		"a lower tolerance":      {weighted(goSampling, 50e4, 50e4), weighted(goSampling, 55e4, 45e4), 0.01, true},
		"no tolerance":           {weighted(goSampling, 50e4, 50e4), weighted(goSampling, 55e4, 45e4), -1, true},
		"a tiny edge":            {weighted(goSampling, 1e6, 100), weighted(goSampling, 1e6, 1000), 0, false},
		"only the sum is enough": {weighted(goSampling, manySmall(1)...), weighted(goSampling, manySmall(5)...), 0, true},
	} {
		d, err := test.base.Diff(test.test, &profile.DiffOptions{Tolerance: test.tolerance})
		if err != nil || d.Changed != test.changed {
			t.Errorf("%s: got %+v, %v", name, d, err)
		}
	}
	for _, tolerance := range []float64{math.NaN(), math.Inf(1)} {
		if _, err := new(profile.CallGraph).Diff(nil, &profile.DiffOptions{Tolerance: tolerance}); err == nil {
			t.Errorf("the tolerance %v is accepted", tolerance)
		}
	}
}

func TestDiffDiscountsTheRuntime(t *testing.T) {
	with := func(caller, callee string, weight int64) *profile.CallGraph {
		var b profile.CallGraphBuilder
		b.AddEdge(profile.CallEdge{Caller: "p.f", Callee: "p.g", Weight: 1000})
		b.AddEdge(profile.CallEdge{Caller: caller, Callee: callee, Weight: weight})
		g, _ := b.Build(nil)
		return g
	}
	for _, test := range []struct {
		caller, callee string
		weight         int64
		changed        bool
	}{
		{"p.f", "runtime.asyncPreempt", 1000, false},
		{"p.f", "runtime.mallocgc", 50, true},
		{"runtime.gcDrain", "runtime.scanobject", 50, false},
		{"runtime.gcDrain", "runtime.scanobject", 150, true},
	} {
		d, err := with(test.caller, test.callee, 0).Diff(with(test.caller, test.callee, test.weight), nil)
		if err != nil || d.Changed != test.changed {
			t.Errorf("%+v: got %+v, %v", test, d, err)
		}
	}
}

func TestGoldenHotSupport(t *testing.T) {
	for _, test := range []struct {
		weights []int64
		want    profile.HotSupport
	}{
		{nil, profile.HotSupport{}},
		{[]int64{600, 400}, profile.HotSupport{Samples: 1000, Edges: 2}},
		{[]int64{60, 40}, profile.HotSupport{Samples: 100, Edges: 2, Needed: 4 * time.Second}},
		{[]int64{1, 1, 1, 1}, profile.HotSupport{Samples: 4, Edges: 4, Single: 4, SingleShare: 1, Needed: 16 * time.Second}},
	} {
		if got := weighted(goSampling, test.weights...).HotSupport(profile.DefaultHotPercent); got != test.want {
			t.Errorf("%v: got %+v", test.weights, got)
		}
	}
}

func TestTheTimeThatIsNeededIsAboutEnough(t *testing.T) {
	p := newLongTail()
	first := p.run(1000, 0, nil).HotSupport(profile.DefaultHotPercent)
	more := int(first.Needed / goSampling.Period)
	enough := p.run(1000+more, 0, nil).HotSupport(profile.DefaultHotPercent)
	aFifth := p.run((1000+more)/5, 0, nil).HotSupport(profile.DefaultHotPercent)
	if more == 0 || enough.SingleShare > 0.06 || aFifth.Needed == 0 {
		t.Errorf("%+v, then %+v; with a fifth of that, %+v", first, enough, aFifth)
	}
}
