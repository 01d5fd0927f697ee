package instrraw_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrraw"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

const large = 160 // functions

// A program is a binary whose runs differ in their counts and values.
type program struct {
	functions int
	prefix    string
	lastHash  uint64
}

func (p program) counts(t testing.TB, seed uint64) *profile.Instr {
	random := rand.New(rand.NewPCG(seed, 0))
	name := func(i int) funcref.Ref { return funcref.Name(fmt.Sprintf("%s%05d", p.prefix, i)) }
	var b profile.InstrBuilder
	b.AddFlags(profile.InstrIR)
	for i := range p.functions {
		var hash uint64
		if i == p.functions-1 {
			hash = p.lastHash
		}
		r := b.AddRecord(name(i), hash, []uint64{random.Uint64N(9), random.Uint64N(1 << 40), 1}[:1+i%3]...)
		if i%50 == 0 {
			r.AddSite(profile.ValueCallTarget, profile.InstrValue{Count: random.Uint64N(9)},
				profile.InstrValue{Target: name(random.IntN(p.functions)), Count: 2}, profile.InstrValue{Target: name(p.functions - 1), Count: 3})
			r.AddSite(profile.ValueMemOpSize, profile.InstrValue{Size: random.Uint64N(4), Count: 1})
		}
	}
	built, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	return built
}

// A fleet is raw files, and the profiles that they were made from.
type fleet struct {
	files  [][]byte
	inputs []profile.Input[*profile.Instr]
}

func (f *fleet) add(r run, p *profile.Instr, weight uint64) {
	f.files = append(f.files, r.encode(p))
	f.inputs = append(f.inputs, profile.Input[*profile.Instr]{Profile: p, Weight: weight})
}

// tunings take every path with little data.
func tunings() []instrraw.Tuning {
	return []instrraw.Tuning{{}, {ManyRecords: 1}, {Layouts: 1, Waiting: 1}, {LayoutBytes: 1, Tries: 1}}
}

// check compares each way to merge the files with a merge that knows nothing of layouts.
func (f *fleet) check(t codectest.T) {
	t.Helper()
	want, err := profile.Merge(context.Background(), f.inputs, nil)
	if err != nil {
		t.Fatalf("%v", err)
	}
	for _, tuning := range tunings() {
		codectest.Equal(t, f.merge(t, tuning, 1), want)
		codectest.Equal(t, f.merge(t, tuning, 3), want)
	}
	// Files of one format and weight can also be one file.
	if !slices.ContainsFunc(f.inputs, func(in profile.Input[*profile.Instr]) bool { return in.Weight != 1 }) {
		joined := fleet{files: [][]byte{slices.Concat(f.files...)}, inputs: f.inputs[:1]}
		for _, tuning := range tunings() {
			codectest.Equal(t, joined.merge(t, tuning, 1), want)
		}
	}
}

func (f *fleet) merge(t codectest.T, tuning instrraw.Tuning, workers int) *profile.Instr {
	t.Helper()
	var sum instrmerge.Merger
	raw := instrraw.NewFleet(&sum, 3, tuning)
	errs := make([]error, len(f.files))
	parallel.For(len(f.files), workers, func(_, i int) {
		errs[i] = raw.Add("", source.New(bytes.NewReader(f.files[i]), source.Limits{}), f.inputs[i].Weight, nil)
	})
	raw.Flush()
	merged, err := sum.Result(workers, nil)
	if err := errors.Join(append(errs, err)...); err != nil {
		t.Fatalf("%+v: %v", tuning, err)
	}
	return (*profile.Instr)(merged)
}

func TestRandomFleets(t *testing.T) {
	profiles := profiletest.Instrs(&profiletest.Options{Basic: true, Counts: rapid.Uint64Range(0, 1<<52)})
	rapid.Check(t, func(t *rapid.T) {
		r := rapid.SampledFrom(allRuns()).Draw(t, "run")
		binaries := rapid.SliceOfN(profiles, 1, 6).Draw(t, "binaries")
		var f fleet
		for _, p := range rapid.SliceOfN(rapid.SampledFrom(binaries), 1, 8).Draw(t, "runs") {
			r.base += 0x1000
			f.add(r, p, 1)
		}
		f.check(t)
	})
}

func TestRunsOfOneBinary(t *testing.T) {
	for _, r := range []run{{version: 10}, {version: 8, narrow: true, big: true}, {version: 5}} {
		t.Run(r.String(), func(t *testing.T) {
			var f fleet
			for i, base := range []uint64{0x5000, 0x9000, 0x1000, 0x5000, 0x7000} {
				r.base = base
				f.add(r, program{functions: large}.counts(t, uint64(i)), uint64(1+i/4))
			}
			f.check(t)
		})
	}
}

func TestRunsThatOnlyLookAlike(t *testing.T) {
	first := run{version: 10, base: 0x5000}
	for name, next := range map[string]struct {
		program
		library int
	}{
		"another hash":            {program{large, "a", 1}, 0},
		"a library did not move":  {program{large, "a", 0}, 10},
		"most of it did not move": {program{large, "a", 0}, large - 10},
		"other names":             {program{large, "b", 0}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var f fleet
			f.add(first, program{large, "a", 0}.counts(t, 0), 1)
			f.add(run{version: 10, base: 0x900000, library: next.library}, next.counts(t, 1), 1)
			f.check(t)
		})
	}

	t.Run("names in another order", func(t *testing.T) {
		var f fleet
		p, reversed := program{functions: large}.counts(t, 0), run{version: 10, base: 0x9000}
		for r := range p.Records() {
			reversed.names = append(reversed.names, nameOf(r.Function()))
		}
		slices.Reverse(reversed.names)
		f.add(first, p, 1)
		f.add(reversed, p, 1)
		f.check(t)
	})
}

func TestMoreBinariesThanAreRemembered(t *testing.T) {
	var f fleet
	for round := range uint64(2) {
		for i := range 30 {
			// The padding gives most of them a header of their own.
			f.add(run{version: 10, padding: 8 * max(i-20, 0)}, program{2, "f", uint64(i)}.counts(t, round), 1)
		}
	}
	f.check(t)
}

func TestSumsOfRunsSaturate(t *testing.T) {
	var f fleet
	p := codectest.InstrOf(t, ":ir/f/1/9/72057594037927936/1/1/1/1/1/1/1/1/1/1/1/1/8:72057594037927936")
	for range 257 {
		f.add(run{version: 10}, p, 1)
	}
	f.check(t)
	f.add(run{version: 10}, p, math.MaxUint64)
	f.check(t)
}

func TestABadRunAddsNothing(t *testing.T) {
	p := program{functions: large}.counts(t, 0)
	good := run{version: 10}.encode(p)
	const counters = 128 + 64*large
	m := serialize.NewMerger[*profile.Instr](&serialize.MergeOptions{SkipBadInputs: true})
	inputs := []io.Reader{
		bytes.NewReader(good),
		bytes.NewReader(withWord(good, counters, 1<<60)),
		bytes.NewReader(slices.Concat(good, good[:counters])),
		// More profiles than wait for the end of a file.
		bytes.NewReader(slices.Concat(bytes.Repeat(good, 300), good[:counters])),
	}
	for _, size := range []int{140, 64 * large / 2, counters + 100, len(good) - 1} {
		inputs = append(inputs, bytes.NewReader(good[:size]), io.MultiReader(bytes.NewReader(good[:size]), iotest.ErrReader(io.ErrUnexpectedEOF)))
	}
	for i, input := range inputs {
		if err := m.Add(t.Context(), fmt.Sprintf("%02d", i), 1, input); err != nil {
			t.Fatal(err)
		}
	}
	got, report, err := m.Result(t.Context())
	if err != nil || len(report.Skipped) != len(inputs)-1 {
		t.Fatalf("%v, %v", report, err)
	}
	codectest.Equal(t, got, p)
	for i, err := range report.Skipped[3:] {
		if want := []error{serialize.ErrTruncated, io.ErrUnexpectedEOF}[i%2]; !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func BenchmarkGrowthRaw(b *testing.B) {
	profdata := oracle.Build(b, "profdata")
	command := func(functions, runs int) []string {
		file := run{version: 10, compress: true}.encode(program{functions: functions}.counts(b, 0))
		return append([]string{profdata, "merge", "-o", os.DevNull}, slices.Repeat([]string{oracle.TempFile(b, "run", file)}, runs)...)
	}
	b.Run("file", func(b *testing.B) { oracle.Growth(b, command(20_000, 1), command(200_000, 1)) })
	b.Run("fleet", func(b *testing.B) { oracle.Growth(b, command(20_000, 200), command(20_000, 2000)) })
}
