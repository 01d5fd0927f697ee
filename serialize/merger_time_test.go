package serialize_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	google "github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// tenSeconds returns a pprof file in which a function runs for that long. With a
// period of 1 ns it has only a column of time; with 0, only one of 1,000 samples.
func tenSeconds(t *testing.T, name string, period time.Duration) string {
	const total = 10 * time.Second
	count := &google.ValueType{Type: "samples", Unit: "count"}
	cpu := &google.ValueType{Type: "cpu", Unit: "nanoseconds"}
	f := &google.Function{ID: 1, Name: name, StartLine: 1}
	l := &google.Location{ID: 1, Line: []google.Line{{Function: f, Line: 2}}}
	s := &google.Sample{Location: []*google.Location{l}}
	p := &google.Profile{Function: []*google.Function{f}, Location: s.Location, Sample: []*google.Sample{s}}
	switch period {
	case 0:
		p.SampleType = []*google.ValueType{count}
		s.Value = []int64{1000}
	case time.Nanosecond:
		p.SampleType = []*google.ValueType{cpu}
		s.Value = []int64{int64(total)}
	default:
		p.SampleType = []*google.ValueType{count, cpu}
		s.Value = []int64{int64(total / period), int64(total)}
	}
	return string(pprofBytes(t, p))
}

func TestASampleMergeOfPprofAddsTime(t *testing.T) {
	const ms = time.Millisecond
	slow := tenSeconds(t, "a", 10*ms)
	for name, c := range map[string]struct {
		others []string
		want   string // "" for a refusal
		losses int    // of the kind ambiguous
	}{
		"one rate":       {others: []string{tenSeconds(t, "b", 10*ms)}, want: "a:1000:0/ 1: 1000/b:1000:0/ 1: 1000"},
		"a faster rate":  {others: []string{tenSeconds(t, "b", ms)}, want: "a:10000:0/ 1: 10000/b:10000:0/ 1: 10000"},
		"one function":   {others: []string{tenSeconds(t, "a", 4*ms)}, want: "a:10000:0/ 1: 10000"},
		"nanoseconds":    {others: []string{tenSeconds(t, "a", 1)}, want: "a:20000000000:0/ 1: 20000000000"},
		"no period":      {others: []string{tenSeconds(t, "a", 0)}, want: "a:2000:0/ 1: 2000", losses: 1},
		"text":           {others: []string{"a:5:0\n 1: 5\n"}, want: "a:1005:0/ 1: 1005"},
		"text and rates": {others: []string{"a:5:0\n 1: 5\n", tenSeconds(t, "b", ms)}},
		"text and time":  {others: []string{"a:5:0\n 1: 5\n", tenSeconds(t, "b", 1)}},
	} {
		t.Run(name, func(t *testing.T) {
			inputs := append([]string{slow}, c.others...)
			for range 2 {
				slices.Reverse(inputs)
				got, ambiguous, err := mergeAsSamples(t, inputs)
				if errors.Is(err, profile.ErrIncompatible) != (c.want == "") || ambiguous != c.losses {
					t.Fatalf("got %v, and %d inputs without a period", err, ambiguous)
				}
				if c.want != "" {
					codectest.Equal(t, got, codectest.SampleOf(t, c.want))
				}
			}
		})
	}
}

func mergeAsSamples(t *testing.T, inputs []string) (merged *profile.Sample, ambiguous int, err error) {
	m := serialize.NewMerger[*profile.Sample](&serialize.MergeOptions{OnLoss: func(l profile.Loss) {
		if l.Kind == profile.LossAmbiguous {
			ambiguous++
		}
	}})
	for i, input := range inputs {
		if err := m.Add(t.Context(), strconv.Itoa(i), 1, strings.NewReader(input)); err != nil {
			t.Fatal(err)
		}
	}
	merged, _, err = m.Result(t.Context())
	return merged, ambiguous, err
}
