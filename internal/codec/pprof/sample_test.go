package pprof

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	google "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/sampletext"
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

func parseSample(t *testing.T, text string) *samples.Profile {
	t.Helper()
	draft := samples.NewDraft()
	if err := sampletext.Read(&samplewire.Input{Source: source.New(strings.NewReader(text), source.Limits{})}, draft); err != nil {
		t.Fatal(err)
	}
	return draft.Finish(1, nil).Profile()
}

func details(into *[]string) loss.Func {
	return func(l loss.Loss) { *into = append(*into, l.Detail) }
}

func TestToSample(t *testing.T) {
	describe := func(e *Encoder) {
		main, f, g := e.Function("main.main", 10), e.Function("main.f", 20), e.Function("main.g", 30)
		noStart := e.Function("main.noStart", 0)
		call := e.Location(Line{g, 27}, Line{main, 12})
		e.Sample(70, e.Location(Line{f, 21}), call, call)
		e.Sample(30, e.Location(Line{g, 33}, Line{f, 22}), call)
		e.Sample(-9, e.Location(Line{f, 21}))
		e.Sample(4, e.Location(Line{noStart, 5}, Line{f, 24}))
		e.Sample(3, e.Location(Line{noStart, 5}), call)
		e.Sample(2, e.Location(), call)
		e.Sample(1, e.Location(Line{f, 21}), e.Location(Line{noStart, 5}, Line{main, 13}))
		e.Sample(1)
	}
	const want = `main.f:105:0
 1: 71
 4: 4
 2: main.g:30
  3: 30
main.main:0:0
 2: main.g:0
  65533: 0 main.f:100 main.noStart:3
`
	p := mustRead(t, finish(describe, false))
	var lost []string
	if got := convert(p, false, details(&lost)); !got.Equal(parseSample(t, want)) || !p.HasPlacedSample() {
		t.Errorf("got %v", got)
	}
	for i, part := range []string{"no start line", "no function name: 1", "negative value: 1", "no location: 1", "first caller: 1", "addresses"} {
		if len(lost) != 6 || !strings.Contains(lost[i], part) {
			t.Fatalf("want %q among the losses %q", part, lost)
		}
	}
	withHeads := strings.Replace(want, "main.f:105:0", "main.noStart:0:3\nmain.f:105:100", 1)
	if got := convert(p, true, nil); !got.Equal(parseSample(t, withHeads)) {
		t.Errorf("with heads: got %v", got)
	}
}

// Where nothing is lost and no frame repeats, the way through a Sample leads to Go's edges too.
func TestSampleKeepsTheEdges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var locations [6][]Line
		for i := range locations {
			for _, number := range rapid.SliceOfNDistinct(rapid.Int64Range(8, 12), 1, 3, rapid.ID).Draw(t, "lines") {
				locations[i] = append(locations[i], Line{rapid.Uint64Range(1, 3).Draw(t, "function"), number})
			}
		}
		stacks := rapid.SliceOf(rapid.SliceOfNDistinct(rapid.Uint64Range(1, 6), 1, 3, rapid.ID)).Draw(t, "stacks")
		values := rapid.SliceOfN(rapid.Int64Range(0, 9), len(stacks), len(stacks)).Draw(t, "values")
		p := mustRead(t, finish(func(e *Encoder) {
			for _, name := range []string{"p.f", "p.g", "p.h"} {
				e.Function(name, 10)
			}
			for _, lines := range locations {
				e.Location(lines...)
			}
			for i, stack := range stacks {
				e.Sample(values[i], stack...)
			}
		}, false))
		draft := samples.NewDraft()
		if err := p.AddSamples(draft, rapid.Bool().Draw(t, "heads"), nil); err != nil {
			t.Fatal(err)
		}
		got, err := (*profile.Sample)(draft.Finish(1, nil)).CallGraph(nil)
		if want := (*profile.CallGraph)(analyze(p).Graph); err != nil || !got.Equal(want) {
			t.Fatalf("got %v, %v, want %v", got, err, want)
		}
	})
}

func TestFromSample(t *testing.T) {
	for _, test := range []struct {
		in, back string
		lost     []string
	}{
		{in: "f:9:0\n 1: 2\n 65533: g:7\n  0: 3\n  2: f:4\n   5: 4\n"},
		{
			"f:99:5\n 1: 2 g:2\n 1.1: 3\n 2: 0\n", "f:5:0\n 1: 5\n",
			[]string{"totals", "head counts", "call targets", "count of zero", "discriminators"},
		},
		{
			"[main:2 @ f:65535 @ g]:4:0\n 1: 4\n !Attributes: 1\n", "g:4:0\n 1: 4\nf:0:0\n 65535: 0 g:4\n",
			[]string{"attributes", "contexts"},
		},
	} {
		var out bytes.Buffer
		var lost []string
		if err := WriteSamples(&out, parseSample(t, test.in), false, details(&lost)); err != nil {
			t.Fatal(err)
		}
		if got := convert(mustRead(t, out.Bytes()), false, nil); !got.Equal(parseSample(t, cmp.Or(test.back, test.in))) {
			t.Errorf("%q reads back as %v", test.in, got)
		}
		var again bytes.Buffer
		err := WriteSamples(&again, convert(mustRead(t, out.Bytes()), false, nil), false, nil)
		if err != nil || lost == nil && !bytes.Equal(again.Bytes(), out.Bytes()) {
			t.Errorf("%q: what was read is written as other bytes: %v", test.in, err)
		}
		if !slices.EqualFunc(lost, test.lost, strings.Contains) {
			t.Errorf("%q: lost %q, want %q", test.in, lost, test.lost)
		}
		parsed, err := google.ParseData(out.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		for _, l := range parsed.Location {
			if slices.ContainsFunc(l.Line, func(line google.Line) bool { return line.Line <= 0 }) {
				t.Errorf("%q: a line is not positive: %v", test.in, l.Line)
			}
		}
	}
}

func TestFromSampleRefuses(t *testing.T) {
	for count, function := range map[uint64]funcref.Ref{1: funcref.FromGUID(7), math.MaxInt64 + 1: funcref.Name("f")} {
		var b profile.SampleBuilder
		b.AddFunction(function, count, 0).AddCount(profile.Location{}, count)
		s, err := b.Build(nil)
		if err != nil {
			t.Fatal(err)
		}
		if err := WriteSamples(io.Discard, (*samples.Handle)(s).Profile(), false, nil); !errors.Is(err, fault.ErrUnrepresentable) {
			t.Errorf("%v with count %d: got %v", function, count, err)
		}
	}
}
