package serialize_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	google "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// The columns that a profiler may write.
const (
	countsAndTime = "counts and time"
	onlyCounts    = "counts"
	onlyTime      = "time"
)

// recording returns cpuProfile with these numbers of samples on its two stacks.
func recording(columns string, period time.Duration, counts ...int64) *google.Profile {
	p := cpuProfile()
	p.PeriodType = &google.ValueType{Type: "cpu", Unit: "nanoseconds"}
	p.Period = int64(period)
	for i, s := range p.Sample {
		s.Value = []int64{counts[i], counts[i] * int64(period)}
	}
	switch columns {
	case onlyTime:
		onlyNanoseconds(p)
	case onlyCounts:
		p.SampleType = p.SampleType[:1]
		for _, s := range p.Sample {
			s.Value = s.Value[:1]
		}
	}
	return p
}

// mergeGraphs merges inputs that are named by their place, and returns the losses too.
func mergeGraphs(t *testing.T, read serialize.ReadOptions, inputs ...[]byte) (*profile.CallGraph, []profile.Loss) {
	t.Helper()
	var losses []profile.Loss
	m := serialize.NewMerger[*profile.CallGraph](&serialize.MergeOptions{
		Read:   read,
		OnLoss: func(l profile.Loss) { losses = append(losses, l) },
	})
	for i, data := range inputs {
		if err := m.Add(t.Context(), fmt.Sprint(i), 1, bytes.NewReader(data)); err != nil {
			t.Fatal(err)
		}
	}
	g, _, err := m.Result(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return g, losses
}

func mergedPprof(t *testing.T, inputs ...[]byte) []byte {
	t.Helper()
	g, losses := mergeGraphs(t, serialize.ReadOptions{}, inputs...)
	if losses != nil {
		t.Errorf("losses: %v", losses)
	}
	return []byte(inFormat(t, g, serialize.Pprof))
}

// edgeWeights returns the weights of cpuProfile's two edges.
func edgeWeights(g *profile.CallGraph) (weights [2]int64) {
	for e := range g.Edges() {
		weights[e.Offset-2] = e.Weight
	}
	return weights
}

func TestMergeAddsTime(t *testing.T) {
	const ms = time.Millisecond
	usual := pprofBytes(t, recording(countsAndTime, 10*ms, 6000, 0))
	counted := profile.Sampling{Period: 10 * ms}
	timed := profile.Sampling{Unit: profile.WeightNanoseconds, Period: 10 * ms}

	mixed := recording(countsAndTime, 10*ms, 1, 10)
	mixed.Sample[1].Value[1] = int64(10 * ms)
	inMicroseconds := recording(onlyCounts, 1000, 0, 10)
	inMicroseconds.PeriodType.Unit = "microseconds"
	inCycles := recording(onlyCounts, 1000, 0, 1)
	inCycles.PeriodType.Unit = "count"
	noHeader := recording(countsAndTime, ms, 0, 10)
	noHeader.Period = 0
	idle := recording(onlyTime, ms, 0, 0)
	idle.Sample = nil

	for name, test := range map[string]struct {
		other    []byte
		want     [2]int64
		sampling profile.Sampling
		reported bool
	}{
		"the same period":      {pprofBytes(t, recording(onlyCounts, 10*ms, 1, 1)), [2]int64{6001, 1}, counted, false},
		"only time":            {pprofBytes(t, recording(onlyTime, 10*ms, 0, 1)), [2]int64{60e9, 10e6}, timed, false},
		"ten times as often":   {pprofBytes(t, recording(countsAndTime, ms, 0, 10)), [2]int64{60e9, 10e6}, timed, false},
		"in microseconds":      {pprofBytes(t, inMicroseconds), [2]int64{60e9, 10e6}, timed, false},
		"a period by its time": {pprofBytes(t, noHeader), [2]int64{60e9, 10e6}, timed, false},
		"periods in one file":  {pprofBytes(t, mixed), [2]int64{60e9 + 10e6, 10e6}, timed, false},
		"an idle machine":      {pprofBytes(t, idle), [2]int64{6000, 0}, counted, false},
		"no period":            {pprofBytes(t, recording(onlyCounts, 0, 0, 1)), [2]int64{6000, 1}, counted, true},
		"a period in cycles":   {pprofBytes(t, inCycles), [2]int64{6000, 1}, counted, true},
		"a preprofile":         {[]byte("GO PREPROFILE V1\n" + cpuProfileEdges), [2]int64{6007, 3}, counted, true},
	} {
		g, losses := mergeGraphs(t, serialize.ReadOptions{}, usual, test.other)
		if edgeWeights(g) != test.want || g.Sampling() != test.sampling {
			t.Errorf("%s: got %v, %+v", name, edgeWeights(g), g.Sampling())
		}
		reported := len(losses) == 1 && losses[0].Kind == profile.LossAmbiguous && losses[0].Input == "1"
		if reported != test.reported || !reported && losses != nil {
			t.Errorf("%s: losses %v", name, losses)
		}
	}
}

func TestGraphsWithoutPeriodMergeAsTheyAre(t *testing.T) {
	old := pprofBytes(t, recording(onlyCounts, 0, 7, 3))
	g, losses := mergeGraphs(t, serialize.ReadOptions{}, old, old)
	if edgeWeights(g) != [2]int64{14, 6} || g.Sampling() != (profile.Sampling{}) || losses != nil {
		t.Errorf("got %v, %+v, %v", edgeWeights(g), g.Sampling(), losses)
	}
}

func TestWhatAGraphLosesOfItsSampling(t *testing.T) {
	mixed := recording(countsAndTime, time.Millisecond, 7, 3)
	mixed.Sample[1].Value[1] *= 10
	var losses []string
	onLoss := func(l profile.Loss) { losses = append(losses, l.Detail) }
	g, err := serialize.ReadCallGraph(bytes.NewReader(pprofBytes(t, mixed)), &serialize.ReadOptions{OnLoss: onLoss})
	if err == nil {
		err = serialize.Write(io.Discard, g, &serialize.WriteOptions{Format: serialize.Preprofile, OnLoss: onLoss})
	}
	want := []string{"different times", "no place for the unit"}
	if err != nil || edgeWeights(g) != [2]int64{7, 3} || !slices.EqualFunc(losses, want, strings.Contains) {
		t.Errorf("got %v, %v, with losses %q", edgeWeights(g), err, losses)
	}
}

// A fleet is recordings in any units and periods, and the same data in nanoseconds.
type fleet struct{ inputs, inNanoseconds [][]byte }

func drawFleet(t *testing.T, rt *rapid.T) fleet {
	periods := rapid.SampledFrom([]time.Duration{10 * time.Millisecond, time.Millisecond, time.Second / 19, time.Second / 99})
	columns := rapid.SampledFrom([]string{countsAndTime, onlyCounts, onlyTime})
	counts := rapid.SliceOfN(rapid.OneOf(rapid.Int64Range(1, 3), rapid.Int64Range(1, 1e6)), 2, 2)
	var f fleet
	for range rapid.IntRange(1, 6).Draw(rt, "inputs") {
		period, counts := periods.Draw(rt, "period"), counts.Draw(rt, "counts")
		f.inputs = append(f.inputs, pprofBytes(t, recording(columns.Draw(rt, "columns"), period, counts...)))
		f.inNanoseconds = append(f.inNanoseconds, pprofBytes(t, recording(onlyTime, period, counts...)))
	}
	return f
}

// checkFleet merges a fleet at once and in two shards, and compares the time of each edge with a peer's sum.
func checkFleet(t *testing.T, rt *rapid.T, peer func(inputs [][]byte) *profile.CallGraph) {
	f := drawFleet(t, rt)
	atOnce := mergedPprof(t, f.inputs...)
	shuffled := rapid.Permutation(f.inputs).Draw(rt, "order")
	cut := rapid.IntRange(0, len(shuffled)).Draw(rt, "cut")
	if !bytes.Equal(mergedPprof(t, mergedPprof(t, shuffled[:cut]...), mergedPprof(t, shuffled[cut:]...)), atOnce) {
		rt.Fatal("shards give other bytes")
	}

	g, _ := mergeGraphs(t, serialize.ReadOptions{}, atOnce)
	got := edgeWeights(g)
	if s := g.Sampling(); s.Unit == profile.WeightSamples {
		got = [2]int64{got[0] * int64(s.Period), got[1] * int64(s.Period)}
	}
	if want := edgeWeights(peer(f.inNanoseconds)); got != want {
		rt.Fatalf("got %v, want %v", got, want)
	}
}

func TestAnyMixOfUnitsAddsUpAsTime(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		checkFleet(t, rt, func(inputs [][]byte) *profile.CallGraph {
			var parsed []*google.Profile
			for _, data := range inputs {
				p, err := google.ParseData(data)
				if err != nil {
					rt.Fatal(err)
				}
				parsed = append(parsed, p)
			}
			sum, err := google.Merge(parsed)
			if err != nil {
				rt.Fatal(err)
			}
			g, _ := mergeGraphs(t, serialize.ReadOptions{}, pprofBytes(t, sum))
			return g
		})
	})
}

func TestAnyMixOfUnitsMatchesGoToolPprof(t *testing.T) {
	if !oracle.Required() {
		t.Skip("Go builds its pprof on first use, which is slow; .ci/run runs this test")
	}
	tool := func(name string) string { return strings.TrimSpace(string(oracle.Run(t, "go", "tool", "-n", name))) }
	pprof, preprofile, dir := tool("pprof"), tool("preprofile"), t.TempDir()
	save := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	rapid.Check(t, func(rt *rapid.T) {
		checkFleet(t, rt, func(inputs [][]byte) *profile.CallGraph {
			args := []string{"-proto", "-symbolize=none"}
			for i, data := range inputs {
				args = append(args, save(fmt.Sprint(i), data))
			}
			sum := save("sum", oracle.Run(t, pprof, args...))
			g, _ := mergeGraphs(t, serialize.ReadOptions{}, oracle.Run(t, preprofile, "-i", sum))
			return g
		})
	})
}

func TestLabelsPickSamples(t *testing.T) {
	type labels = map[string][]string
	p := recording(countsAndTime, time.Millisecond, 7, 3)
	p.Sample[0].Label = labels{"handler": {"search"}, "tenant": {"a", "b"}}
	p.Sample[1].Label = labels{"handler": {"health"}}
	p.Sample[1].NumLabel = map[string][]int64{"shard": {12}}
	data := pprofBytes(t, p)

	for _, test := range []struct {
		keep, drop labels
		want       [2]int64
	}{
		{keep: labels{"handler": {"search"}}, want: [2]int64{7, 0}},
		{keep: labels{"handler": {"search", "health"}}, want: [2]int64{7, 3}},
		{keep: labels{"handler": nil, "tenant": {"b"}}, want: [2]int64{7, 0}},
		{keep: labels{"shard": {"12"}}, want: [2]int64{0, 3}},
		{keep: labels{"absent": nil}},
		{drop: labels{"tenant": nil, "absent": nil}, want: [2]int64{0, 3}},
		{drop: labels{"handler": {"other"}}, want: [2]int64{7, 3}},
		{keep: labels{"handler": nil}, drop: labels{"handler": {"health"}}, want: [2]int64{7, 0}},
	} {
		opts := serialize.ReadOptions{KeepLabels: test.keep, DropLabels: test.drop}
		g, losses := mergeGraphs(t, opts, data)
		removed := slices.ContainsFunc(losses, func(l profile.Loss) bool { return l.Kind == profile.LossRemoved })
		if edgeWeights(g) != test.want || removed != slices.Contains(test.want[:], 0) {
			t.Errorf("keep %v, drop %v: got %v, %v", test.keep, test.drop, edgeWeights(g), losses)
		}
		s, err := serialize.ReadSample(bytes.NewReader(data), &opts)
		if err != nil {
			t.Fatal(err)
		}
		if calls, err := s.CallGraph(nil); err != nil || !calls.Equal(g) {
			t.Errorf("keep %v, drop %v: as a Sample, got %v, %v", test.keep, test.drop, edgeWeights(calls), err)
		}
	}

	text := []byte("GO PREPROFILE V1\n" + cpuProfileEdges)
	if g, losses := mergeGraphs(t, serialize.ReadOptions{KeepLabels: labels{"handler": nil}}, text); g.Len() > 0 || len(losses) != 1 {
		t.Errorf("a preprofile has no labels to keep, but got %v, %v", edgeWeights(g), losses)
	}
}

// A cancellingReader ends a context with the last of its bytes, so that only decoding is left to stop.
type cancellingReader struct {
	io.Reader
	cancel func()
}

func (r cancellingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil {
		r.cancel()
	}
	return n, err
}

func TestContextStopsDecodingOfPprof(t *testing.T) {
	g, _ := mergeGraphs(t, serialize.ReadOptions{}, pprofBytes(t, cpuProfile()))
	// The last field is damaged, so a decoder that ran to the end would say that instead.
	data := inFormat(t, g, serialize.Pprof) + strings.Repeat("\x32\x00", 100_000) + "\x7b"
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := serialize.NewMerger[*profile.CallGraph](nil).Add(ctx, "large", 1, cancellingReader{strings.NewReader(data), cancel})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestContextStopsAnEndlessPreprofile(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, w := io.Pipe()
	defer r.Close() //nolint:errcheck // always nil
	go func() {
		_, err := io.WriteString(w, "GO PREPROFILE V1\n")
		for i := 0; err == nil; i++ {
			if i == 10_000 {
				cancel()
			}
			_, err = io.WriteString(w, cpuProfileEdges)
		}
	}()
	if err := serialize.NewMerger[*profile.CallGraph](nil).Add(ctx, "endless", 1, r); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
