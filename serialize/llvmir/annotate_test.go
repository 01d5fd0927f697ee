package llvmir_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
	"github.com/pgokit/pgokit/verify"
)

func annotateSampled(t *testing.T, samples string, opts *llvmir.AnnotateOptions) (*llvmir.Module, []llvmir.Annotation, error) {
	t.Helper()
	p, err := serialize.ReadSample(strings.NewReader(samples), nil)
	if err != nil {
		t.Fatal(err)
	}
	m := read(t, string(oracle.ReadFile(t, "testdata/sampled.ll")))
	annotations, err := m.Annotate(p, opts)
	return m, annotations, err
}

func TestGoldenAnnotate(t *testing.T) {
	// Only jumps are at line 9, so it matches but counts for no block. Nothing is at line 40.
	const samples = "f:0:0\n 1: 1000\n 3: 300 a:200 b:100\n 4: 1010\n 5: 990\n 9: 5000\n 40: 60\n 2.2: g:0\n  2: 700\nstale.1:0:4\n 1: 4\n"
	m, annotations, err := annotateSampled(t, samples, &llvmir.AnnotateOptions{MaxTargets: 1})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, a := range annotations {
		got = append(got, fmt.Sprint(a.Function.Name(), " ", a.Result.Matched, a.Result.Samples, a.Function.Weights(), a.Function.Prof()))
	}
	for _, in := range instructions(m) {
		if strings.HasSuffix(in.Opcode(), "call") {
			got = append(got, in.Prof().String())
		}
	}
	want := []string{
		`f.llvm.7 9000 9060 [[700 300] [700 0] [] [1 2] [] [1000 0] [] []] !{!"function_entry_count", i64 1000}`,
		`stale.1 0 4 [[]] !{!"function_entry_count", i64 9}`,
		``,
		`!{!"branch_weights", i32 1000}`,
		`!{!"branch_weights", i32 700}`,
		`!{!"VP", i32 0, i64 300, i64 -6289574019528802036, i64 200}`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	verify.Assert(t, read(t, write(t, m)).Verify(nil))
}

// LLVM clamps each weight, which makes these two equal.
func TestAnnotateKeepsLargeRatios(t *testing.T) {
	m, annotations, err := annotateSampled(t, "f:0:0\n 3: 5000000000\n 2.2: g:0\n  2: 15000000000\n", nil)
	if err != nil {
		t.Fatal(err)
	}
	if w := annotations[0].Function.Weights()[0]; w[0]/w[1] != 3 || w[0]%w[1] > 2 {
		t.Errorf("got %v, want 3:1", w)
	}
	path := filepath.Join(t.TempDir(), "out.ll")
	if err := m.WriteFile(t.Context(), path); err != nil || string(oracle.ReadFile(t, path)) != write(t, m) {
		t.Fatalf("WriteFile: %v", err)
	}
	_, printed, err := oracle.Try(t, "opt-22", "-passes=print<branch-prob>", "-disable-output", path)
	if err != nil || !strings.Contains(string(printed), "-> %inlined probability is 0x60000000") {
		t.Errorf("opt: %v\n%s", err, printed)
	}
}

func TestAnnotateSendsNothingToUnreachable(t *testing.T) {
	_, annotations, err := annotateSampled(t, "f:0:0\n 1: 9000\n 3: 0\n 4: 1\n 5: 1\n 2.2: g:0\n  2: 9000\n", nil)
	if err != nil {
		t.Fatal(err)
	}
	if w := annotations[0].Function.Weights()[1]; w[0] == 0 || w[1] != 0 {
		t.Errorf("got %v", w)
	}
}

func TestAnnotateRefusesProbes(t *testing.T) {
	m, _, err := annotateSampled(t, "f:0:0\n 1: 1\n !CFGChecksum: 5\n", nil)
	if !errors.Is(err, annotate.ErrProbeBased) || write(t, m) != string(oracle.ReadFile(t, "testdata/sampled.ll")) {
		t.Errorf("got %v, or a changed module", err)
	}
}

// inventSamples gives a count to each position that is looked up, as a
// profile of the module's own binary would.
func inventSamples(t *testing.T, m *llvmir.Module) *profile.Sample {
	var builder profile.SampleBuilder
	random := rand.New(rand.NewPCG(1, 2))
	at := func(f llvmir.Frame) profile.Location {
		return profile.Location{Offset: f.LineOffset(), Discriminator: f.BaseDiscriminator()}
	}
	for f := range m.Functions() {
		for _, block := range f.Blocks() {
			for in := range block.Instructions() {
				frames := slices.Collect(in.Frames())
				callee, _ := in.Callee()
				if len(frames) == 0 || slices.Contains([]string{"br", "phi", "unreachable"}, in.Opcode()) || strings.HasPrefix(callee, "llvm.") {
					continue
				}
				count := 1000 + random.Uint64N(1000)
				record := builder.AddFunction(funcref.Name(f.Name()), count, 0)
				for i := len(frames) - 1; i > 0; i-- {
					record = record.AddInlinee(at(frames[i]), funcref.Name(frames[i-1].Subprogram.Name), count)
				}
				record.AddCount(at(frames[0]), count)
				if in.IsIndirectCall() {
					record.AddCallTarget(at(frames[0]), funcref.Name("twice"), count)
				}
			}
		}
	}
	p, err := builder.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// A profile of optimized code goes onto that code, and onto the same source before
// any inlining. Both must then build and behave as before.
func TestAnnotateRealPrograms(t *testing.T) {
	for source, compiler := range map[string]string{"testdata/real.c": "clang-22", "testdata/real.cpp": "clang++-22"} {
		t.Run(source, func(t *testing.T) {
			compile := func(flags ...string) *llvmir.Module {
				flags = append(flags, "-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-S", "-emit-llvm", "-o", "-", source)
				return read(t, string(oracle.Run(t, compiler, flags...)))
			}
			output := func(m *llvmir.Module) string {
				path := oracle.TempFile(t, "program.ll", write(t, m))
				oracle.Run(t, "llvm-as-22", "-disable-output", path)
				oracle.Run(t, compiler, "-O2", "-o", path+".exe", path)
				return string(oracle.Run(t, path+".exe"))
			}
			optimized, early := compile(), compile("-Xclang", "-disable-llvm-passes")
			want, samples := output(optimized), inventSamples(t, optimized)
			checkLLVMMatchesAll(t, write(t, optimized), samples)
			for _, m := range []*llvmir.Module{optimized, early} {
				annotations, err := m.Annotate(samples, nil)
				if err != nil || len(annotations) < samples.Len() {
					t.Fatalf("%d functions annotated from %d records: %v", len(annotations), samples.Len(), err)
				}
				for _, a := range annotations {
					if m == optimized && a.Result.MatchedShare() != 1 {
						t.Errorf("%s: %v matched", a.Function.Name(), a.Result.MatchedShare())
					}
					verify.Assert(t, verify.Flow(a.Function.Graph(), a.Result.Flow.Blocks, a.Result.Flow.Edges, nil))
				}
				text := write(t, m)
				verify.Assert(t, read(t, text).Verify(nil))
				if got := output(m); got != want || !strings.Contains(text, `"VP"`) || !strings.Contains(text, "ProfileSummary") {
					t.Errorf("the program prints %q, want %q, with call targets and a summary", got, want)
				}
			}
		})
	}
}

// checkLLVMMatchesAll shows that LLVM reads the positions as we do.
func checkLLVMMatchesAll(t *testing.T, text string, samples *profile.Sample) {
	text = strings.ReplaceAll(text, `"target-cpu"`, `"use-sample-profile" "target-cpu"`)
	path := filepath.Join(t.TempDir(), "samples.prof")
	if err := serialize.WriteFile(t.Context(), path, samples, nil); err != nil {
		t.Fatal(err)
	}
	_, remarks, err := oracle.Try(t, "opt-22", "-passes=sample-profile", "-sample-profile-file="+path, "-disable-sample-loader-inlining",
		"-pass-remarks-analysis=sample-profile-impl", "-o", os.DevNull, oracle.TempFile(t, "in.ll", text))
	var lines uint64
	for pending := slices.Collect(samples.Records()); len(pending) > 0; pending = pending[1:] {
		for range pending[0].Lines() {
			lines++
		}
		for _, inlinee := range pending[0].Inlinees() {
			pending = append(pending, inlinee)
		}
	}
	if applied := uint64(strings.Count(string(remarks), "Applied ")); err != nil || applied != lines {
		t.Errorf("opt applied %d of %d lines: %v\n%.500s", applied, lines, err, remarks)
	}
}
