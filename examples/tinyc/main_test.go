package main

import (
	"bytes"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

const (
	shapes  = "testdata/shapes.tiny"
	corners = "testdata/corners.tiny"
	stops   = "testdata/stops.tiny"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tinyc(t *testing.T, args ...string) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := run(args, &stdout, &stderr); status != 0 || stderr.Len() > 0 {
		t.Fatalf("tinyc %q: status %d: %s", args, status, &stderr)
	}
	return stdout.Bytes()
}

func compileFile(t *testing.T, path string) []*function {
	program, err := compile(path, oracle.ReadFile(t, path))
	must(t, err)
	return program
}

func writeProfile(t *testing.T, counts *profile.Instr) string {
	path := filepath.Join(t.TempDir(), "merged.profdata")
	must(t, serialize.WriteFile(t.Context(), path, counts, nil))
	return path
}

// interpretedProfile instruments a program and runs it, without LLVM.
func interpretedProfile(t *testing.T, path string) *profile.Instr {
	program := compileFile(t, path)
	for _, f := range program {
		must(t, f.instrument())
	}
	counts, err := interpret(program).profile()
	must(t, err)
	return counts
}

// checkWeights compares the output of -use with what the optimized program does.
func checkWeights(t *testing.T, path, profilePath string) {
	program := compileFile(t, path)
	before := interpret(program).output.String()
	_, err := (&build{opener: new(cli.Opener), use: profilePath, warnings: io.Discard}).optimize(program)
	must(t, err)
	truth := interpret(program)
	if truth.output.String() != before {
		t.Error("the optimized program prints something else")
	}

	ir := tinyc(t, "-use", profilePath, path)
	if !regexp.MustCompile(`icmp eq i64 %\w+, ptrtoint`).Match(ir) || !bytes.Contains(ir, []byte("ProfileSummary")) {
		t.Error("no call was promoted, or there is no summary")
	}
	module, err := llvmir.Read(bytes.NewReader(ir), nil)
	must(t, err)
	for _, f := range program {
		emitted, err := module.Lookup(funcref.Name(f.name))
		must(t, err)
		tally := truth.tallies[f.name]
		if got, ok := emitted.Prof().EntryCount(); !ok || got != tally.calls {
			t.Errorf("%s has the entry count %d, want %d", f.name, got, tally.calls)
		}
		for b, got := range emitted.Weights()[1:] { // after the block of allocas
			var want []uint32
			if edges := tally.edges[b]; len(f.blocks[b].successors) == 2 && edges != [2]uint64{} {
				want = []uint32{uint32(edges[0]), uint32(edges[1])}
			}
			if !slices.Equal(got, want) {
				t.Errorf("block %d of %s has the weights %v, want %v", b, f.name, got, want)
			}
		}
	}
}

func TestWeightsAreTheTrueCounts(t *testing.T) {
	for _, path := range []string{shapes, corners, stops} {
		if ir := tinyc(t, "-generate", path); !bytes.Contains(ir, []byte("@llvm.instrprof.value.profile")) {
			t.Errorf("%s has no value site", path)
		}
		checkWeights(t, path, writeProfile(t, interpretedProfile(t, path)))
	}
}

// link builds a program with clang.
func link(t *testing.T, ir []byte, flags ...string) string {
	binary := filepath.Join(t.TempDir(), "program")
	oracle.Run(t, "clang-22", append(flags, "-w", oracle.TempFile(t, "program.ll", ir), "-o", binary)...)
	return binary
}

// profileWithLLVM follows the guide, up to the merged profile.
func profileWithLLVM(t *testing.T, path, level string) *profile.Instr {
	raw := filepath.Join(t.TempDir(), "run.profraw")
	binary := link(t, tinyc(t, "-generate", path), level, "-fprofile-instr-generate")
	if _, _, err := oracle.Try(t, "env", "LLVM_PROFILE_FILE="+raw, binary); (err != nil) != (path == stops) {
		t.Fatalf("%s ends with the error %v", path, err)
	}
	counts, _, err := serialize.MergeFiles[*profile.Instr](t.Context(), []serialize.File{{Path: raw}}, nil)
	must(t, err)
	return counts
}

func TestWithLLVM(t *testing.T) {
	// At -O2, LLVM would delete a value site of corners, whose callee inlining makes constant.
	for path, level := range map[string]string{shapes: "-O2", corners: "-O0"} {
		merged := writeProfile(t, profileWithLLVM(t, path, level))
		checkWeights(t, path, merged)

		// The Go toolchain says what the program should print.
		_, want, err := oracle.Try(t, "go", "run", oracle.TempFile(t, "main.go", oracle.ReadFile(t, path)))
		must(t, err)
		if got := oracle.Run(t, "env", link(t, tinyc(t, "-use", merged, path), "-O2")); !bytes.Equal(got, want) {
			t.Errorf("%s prints\n%s\nwant\n%s", path, got, want)
		}
	}
}

func TestProgramThatStopsWithLLVM(t *testing.T) {
	counts := profileWithLLVM(t, stops, "-O0")
	checkWeights(t, stops, writeProfile(t, counts))
	var mostCalls uint64
	for _, tally := range interpret(compileFile(t, stops)).tallies {
		mostCalls = max(mostCalls, tally.calls)
	}
	if got := counts.Summary().MaxFunctionCount; got != mostCalls || counts.Flags()&profile.InstrEntryFirst == 0 {
		t.Errorf("the largest entry count is %d, want %d; the flags are %v", got, mostCalls, counts.Flags())
	}
}

func TestProfileSavesInstructions(t *testing.T) {
	instructions := func(ir []byte) int {
		out := filepath.Join(t.TempDir(), "callgrind.out")
		oracle.Run(t, "valgrind", "--tool=callgrind", "--callgrind-out-file="+out, link(t, ir, "-O2"))
		total := regexp.MustCompile(`(?m)^summary: (\d+)`).FindSubmatch(oracle.ReadFile(t, out))
		n, err := strconv.Atoi(string(total[1]))
		must(t, err)
		return n
	}
	plain := instructions(tinyc(t, shapes))
	optimized := instructions(tinyc(t, "-use", writeProfile(t, profileWithLLVM(t, shapes, "-O2")), shapes))
	t.Logf("%d instructions without the profile, and %d with it", plain, optimized)
	if optimized >= plain {
		t.Error("that is no gain")
	}
}

func TestChangedFunctionGetsNoWeights(t *testing.T) {
	merged := writeProfile(t, interpretedProfile(t, corners))
	source := string(oracle.ReadFile(t, corners))
	// The second edit leaves the graph as it was.
	for _, edit := range []string{"steps := 0; if n < 0 { return 0 }", "steps := 1"} {
		changed := strings.Replace(source, "steps := 0", edit, 1)
		var stdout, stderr bytes.Buffer
		status := run([]string{"-use", merged, oracle.TempFile(t, "changed.tiny", changed)}, &stdout, &stderr)
		const want = "tinyc: warning: main.collatz is new or changed, and gets no weights\n"
		if status != 0 || stderr.String() != want {
			t.Errorf("status %d: %s", status, &stderr)
		}
		if !strings.Contains(stdout.String(), `@"main.collatz"(i64 %p0) {`) {
			t.Error("collatz has an entry count")
		}
	}
}

func TestSourceAsEditorsSaveIt(t *testing.T) {
	saved := "\ufeff" + strings.ReplaceAll(string(oracle.ReadFile(t, shapes)), "\n", "  \r\n")
	if !bytes.Equal(tinyc(t, oracle.TempFile(t, "saved.tiny", saved)), tinyc(t, shapes)) {
		t.Error("a byte-order mark or a line ending changes the output")
	}
}

func TestErrors(t *testing.T) {
	const refused = "not the part that tinyc knows"
	source := func(text string) string { return oracle.TempFile(t, "bad.tiny", "package main\n"+text) }
	inMain := func(text string) string { return source("func main() { x := 1; _ = x; " + text + " }") }
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{args: nil, status: 2, want: "usage"},
		{args: []string{"-generate", "-use", "p", shapes}, status: 2, want: "usage"},
		{args: []string{"absent.tiny"}, status: 1, want: "absent.tiny"},
		{args: []string{"-use", corners, shapes}, status: 1, want: corners},
		{args: []string{source("func f() {}")}, status: 1, want: "no function main"},
		{args: []string{source("func main() {")}, status: 1, want: "bad.tiny:2:14"},
		{args: []string{inMain("y = 2")}, status: 1, want: "undefined: y"},
		{args: []string{source("var x = 1; func main() { println(x) }")}, status: 1, want: "2:1: this is Go"},
		{args: []string{source("func f() (n int) { return }; func main() {}")}, status: 1, want: refused},
		{args: []string{inMain("x++")}, status: 1, want: refused},
		{args: []string{inMain("x += 2")}, status: 1, want: refused},
		{args: []string{inMain("x = x << 1")}, status: 1, want: refused},
		{args: []string{inMain("x = int(x)")}, status: 1, want: refused},
		{args: []string{inMain("x = min(x, 2)")}, status: 1, want: refused},
		{args: []string{inMain("_ = 1.5")}, status: 1, want: refused},
		{args: []string{inMain("println(x > 1)")}, status: 1, want: refused},
		{args: []string{inMain("func() {}()")}, status: 1, want: refused},
	} {
		var stdout, stderr bytes.Buffer
		if status := run(c.args, &stdout, &stderr); status != c.status || !strings.Contains(stderr.String(), c.want) {
			t.Errorf("%q: status %d, want %d and %q:\n%s", c.args, status, c.status, c.want, &stderr)
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(oracle.ReadFile(f, shapes))
	f.Add(oracle.ReadFile(f, corners))
	f.Fuzz(func(t *testing.T, source []byte) {
		program, err := compile("fuzz.tiny", source)
		if err != nil {
			return
		}
		for _, function := range program {
			must(t, function.instrument())
		}
		must(t, check(emit(program, branchweight.Node{})))
	})
}
