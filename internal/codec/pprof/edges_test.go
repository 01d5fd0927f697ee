package pprof

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	google "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/codec/preprofile"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/callgraph"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// drawProfile draws from small pools, so that frames, addresses and weights
// collide and cancel.
func drawProfile(t *rapid.T) *google.Profile {
	small := func(label string, least, most int) int { return rapid.IntRange(least, most).Draw(t, label) }
	p := &google.Profile{SampleType: rapid.SliceOfN(rapid.SampledFrom([]*google.ValueType{
		{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}, {Type: "cpu", Unit: "count"},
	}), 1, 3).Draw(t, "types")}
	for i := range small("functions", 1, 5) {
		p.Function = append(p.Function, &google.Function{
			ID:         uint64(i)<<33 + 1,
			Name:       rapid.SampledFrom([]string{"p.f", "p.g", "P.f", "", "1 2", `p.G[struct { A int "x:1 y" }]`, "\xff "}).Draw(t, "name"),
			SystemName: "ignored",
			StartLine:  rapid.SampledFrom([]int64{3, 4, 0}).Draw(t, "start"),
		})
	}
	for i := range small("locations", 1, 6) {
		l := &google.Location{ID: uint64(9 - i), Address: uint64(small("address", 0, 2))}
		for range (small("lines", 0, 4) + 1) % 5 {
			line := google.Line{Line: int64(small("line", 2, 5)), Column: int64(i)}
			if which := small("function", 0, 9); which < 9 {
				line.Function = p.Function[which%len(p.Function)]
			}
			l.Line = append(l.Line, line)
		}
		if i > 0 && small("repeat", 0, 3) == 0 {
			l.Address = p.Location[i-1].Address
			l.Line = p.Location[i-1].Line
		}
		p.Location = append(p.Location, l)
	}
	values := rapid.OneOf(rapid.Int64Range(1, 3), rapid.Int64Range(-2, 2), rapid.Int64Range(0, 1<<50))
	for range (small("samples", 0, 12) + 1) % 13 {
		s := &google.Sample{Value: rapid.SliceOfN(values, len(p.SampleType), len(p.SampleType)).Draw(t, "values")}
		for range (small("depth", 0, 4) + 2) % 5 {
			s.Location = append(s.Location, p.Location[small("location", 0, len(p.Location)-1)])
		}
		if rapid.Bool().Draw(t, "labelled") {
			s.Label = map[string][]string{"key": {"value"}}
		}
		p.Sample = append(p.Sample, s)
	}
	return p
}

// A failer is a test, plain or rapid.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func encode(t failer, p *google.Profile) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := p.WriteUncompressed(&out); err != nil {
		t.Fatalf("%v", err)
	}
	return out.Bytes()
}

func read(data []byte) (*Profile, error) {
	return Read(source.New(bytes.NewReader(data), source.Limits{}), Options{})
}

func mustRead(t failer, data []byte) *Profile {
	t.Helper()
	p, err := read(data)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return p
}

// slowEdges applies Go's rules one sample at a time.
func slowEdges(p *google.Profile, column int) *callgraph.Graph {
	type frame struct {
		address     uint64
		name        string
		start, line int64
	}
	through, flat, calls := map[frame]int64{}, map[frame]int64{}, map[[2]frame]int64{}
	for _, s := range p.Sample {
		if column == None || s.Value[column] == 0 {
			continue
		}
		var frames []frame
		for _, l := range s.Location[:min(2, len(s.Location))] {
			for i := range max(len(l.Line), 1) {
				f := frame{address: l.Address}
				if i < len(l.Line) && l.Line[i].Function != nil {
					f = frame{l.Address, l.Line[i].Function.Name, l.Line[i].Function.StartLine, l.Line[i].Line}
				}
				frames = append(frames, f)
			}
		}
		seen := map[[2]frame]bool{}
		for i, f := range frames {
			if slices.Index(frames, f) == i {
				through[f] += s.Value[column]
			}
			if i == 0 {
				flat[f] += s.Value[column]
			} else if call := [2]frame{f, frames[i-1]}; f != frames[i-1] && !seen[call] {
				seen[call] = true
				calls[call] += s.Value[column]
			}
		}
	}
	var b callgraph.Builder
	for call, weight := range calls {
		if from := call[0]; through[from] != 0 || flat[from] != 0 {
			b.Add(callgraph.Key{Caller: b.ID(from.name), Callee: b.ID(call[1].name), Offset: from.line - from.start}, callgraph.Product(weight, 1))
		}
	}
	return b.Graph(nil)
}

func TestEdgesMatchTheSlowWay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			drawn := drawProfile(t)
			opts := Options{foldAfter: rapid.SampledFrom([]int{0, 1, 3}).Draw(t, "foldAfter")}
			p, err := Read(source.New(bytes.NewReader(encode(t, drawn)), source.Limits{}), opts)
			if err != nil {
				t.Fatal(err)
			}
			if got, want := analyze(p).Graph, slowEdges(drawn, p.Column); !got.Equal(want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func preprofileTool(t *testing.T) string {
	return strings.TrimSpace(string(oracle.Run(t, "go", "tool", "-n", "preprofile")))
}

func save(t failer, path string, data []byte) {
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatalf("%v", err)
	}
}

func TestGopgoEdgesMatchesGo(t *testing.T) {
	ours, theirs, path := oracle.Build(t, "gopgo"), preprofileTool(t), filepath.Join(t.TempDir(), "in.pprof")
	var all, rejected, withEdges int
	rapid.Check(t, func(rt *rapid.T) {
		save(rt, path, encode(rt, drawProfile(rt)))
		want, _, wantErr := oracle.Try(t, theirs, "-i", path)
		got, stderr, err := oracle.Try(t, ours, "edges", path)
		if !bytes.Equal(got, want) || (err == nil) != (wantErr == nil) {
			rt.Fatalf("got %q, %v, %s\nwant %q, %v", got, err, stderr, want, wantErr)
		}
		if all++; err != nil {
			rejected++
		} else if bytes.Count(got, []byte("\n")) > 1 {
			withEdges++
		}
	})
	t.Logf("%d profiles: %d with edges, %d rejected by both", all, withEdges, rejected)
}

func drawGraph(t *rapid.T, weights *rapid.Generator[int64]) *callgraph.Graph {
	names := rapid.SampledFrom([]string{"p.f", "p.g", "", "samples", `p.G[struct { A int "x:1 y" }]`})
	offsets := rapid.OneOf(rapid.Int64Range(-1, 1), rapid.Int64(), rapid.SampledFrom([]int64{math.MinInt64, math.MaxInt64}))
	var b callgraph.Builder
	b.Sampling = callgraph.Sampling{
		Unit:   rapid.SampledFrom([]callgraph.Unit{callgraph.Samples, callgraph.Nanoseconds}).Draw(t, "unit"),
		Period: rapid.SampledFrom([]time.Duration{0, 1, time.Millisecond}).Draw(t, "period"),
	}.WithOneSample(rapid.Int64Range(0, 3).Draw(t, "sampleWeight"))
	for range rapid.IntRange(0, 10).Draw(t, "edges") {
		key := callgraph.Key{Caller: b.ID(names.Draw(t, "caller")), Callee: b.ID(names.Draw(t, "callee")), Offset: offsets.Draw(t, "offset")}
		b.Add(key, callgraph.Product(weights.Draw(t, "weight"), 1))
	}
	return b.Graph(nil)
}

// written returns a graph as pprof, or nil if it is rightly refused.
func written(t *rapid.T, g *callgraph.Graph) []byte {
	var out bytes.Buffer
	err := WriteGraph(&out, g, rapid.Bool().Draw(t, "compress"))
	if cancels := len(g.Edges()) > 0 && g.Total().IsZero(); cancels != errors.Is(err, fault.ErrUnrepresentable) || cancels != (out.Len() == 0) {
		t.Fatalf("got %v after %d bytes", err, out.Len())
	}
	return out.Bytes()
}

func TestWrittenGraphReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGraph(t, rapid.OneOf(rapid.Int64Range(-1, 1), rapid.Int64()))
		data := written(t, g)
		if data == nil {
			return
		}
		a := analyze(mustRead(t, data))
		if !a.Graph.Equal(g) || a.Graph.Sampling() != g.Sampling() || a.NoStartLine != nil {
			t.Fatalf("got %+v, want %v", a, g)
		}
		var again bytes.Buffer
		compressed := data[0] == 0x1f
		if err := WriteGraph(&again, a.Graph, compressed); err != nil || !bytes.Equal(again.Bytes(), data) {
			t.Fatalf("what was read is written as other bytes: %v", err)
		}
		if _, err := google.ParseData(data); err != nil {
			t.Fatal(err)
		}
		if cut := rapid.IntRange(1, len(data)-1).Draw(t, "cut"); readError(data[:cut]) == nil {
			t.Fatalf("the first %d of %d bytes look whole", cut, len(data))
		}
	})
}

func TestGoReadsWrittenGraph(t *testing.T) {
	tool, path := preprofileTool(t), filepath.Join(t.TempDir(), "out.pprof")
	rapid.Check(t, func(rt *rapid.T) {
		g := drawGraph(rt, rapid.OneOf(rapid.Int64Range(-1, 1), rapid.Int64Range(-1<<50, 1<<50)))
		data := written(rt, g)
		if data == nil {
			return
		}
		save(rt, path, data)
		var want bytes.Buffer
		if err := preprofile.Write(&want, g); err != nil {
			rt.Fatal(err)
		}
		if got, stderr, err := oracle.Try(t, tool, "-i", path); err != nil || !bytes.Equal(got, want.Bytes()) {
			rt.Fatalf("got %q, %v, %s\nwant %q", got, err, stderr, &want)
		}
	})
}
