package profile_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
)

func TestShortenTraces(t *testing.T) {
	var losses codectest.Losses
	opts := &profile.TransformOptions{OnLoss: losses.Add}
	p := codectest.InstrOf(t, ":ir/:temporal_prof_traces/3/9/5/f,g,h/1/f,h,g/3/f")
	codectest.Equal(t, p.ShortenTraces(3, opts), p)
	codectest.Equal(t, p.ShortenTraces(1, opts), codectest.InstrOf(t, ":ir/:temporal_prof_traces/3/9/1/f/3/f/5/f"))
	codectest.Equal(t, p.ShortenTraces(-1, opts), codectest.InstrOf(t, ":ir/:temporal_prof_traces/0/0"))
	losses.Mention(t, "first 1 functions of 2 traces", "first 0 functions of 3 traces")
}

func TestLimitTracesKeepsEachKindInProportion(t *testing.T) {
	// Half of the runs are the very same.
	var b profile.InstrBuilder
	for i := range 2000 {
		names := [][]string{{"rare", fmt.Sprint(i)}, {"usual", fmt.Sprint(i)}, {"same"}, {"same"}}[i%4]
		trace := profile.InstrTrace{Weight: 1}
		for _, name := range names {
			trace.Functions = append(trace.Functions, funcref.Name(name))
		}
		b.AddTrace(trace)
	}
	p, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	var losses codectest.Losses
	sample := p.LimitTraces(400, &profile.TransformOptions{OnLoss: losses.Add})
	losses.Mention(t, "1600 of 2000 traces")

	starts := map[string]int{}
	for trace := range sample.Traces() {
		starts[trace.Functions[0].String()]++
	}
	for start, want := range map[string]int{"rare": 100, "usual": 100, "same": 200} {
		if got := starts[start]; got < want-30 || got > want+30 {
			t.Errorf("%d traces start with %s, want about %d", got, start, want)
		}
	}
	if kept := len(slices.Collect(sample.Traces())); kept != 400 || sample.TracesSeen() != 2000 {
		t.Errorf("%d traces of %d seen", kept, sample.TracesSeen())
	}
	codectest.Equal(t, codectest.Instr(t, codectest.InstrText(t, sample)), sample)
	codectest.Equal(t, p.LimitTraces(2000, nil), p)
}
