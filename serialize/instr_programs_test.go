package serialize_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

var numPrograms = flag.Int("programs", 5, "how many generated programs each clang profiles; 200 take about ten minutes")

// A cWriter generates small C programs. Their functions are tiny often enough for
// every kind of front-end hash to occur, alone and together.
type cWriter struct{ *rand.Rand }

func (w cWriter) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w cWriter) condition(depth int) string {
	switch w.IntN(8) {
	case 0:
		return fmt.Sprintf("!(x & %d)", 1+w.IntN(7))
	case 1:
		return fmt.Sprintf("x & %d", 1+w.IntN(7))
	case 2:
		if depth > 0 {
			return fmt.Sprintf("(%s) %s (%s)", w.condition(depth-1), w.pick("&&", "||"), w.condition(depth-1))
		}
	}
	return fmt.Sprintf("x %% %d %s %d", 3+w.IntN(7), w.pick("<", ">", "<=", ">=", "==", "!="), 1+w.IntN(2))
}

func (w cWriter) statement(depth int) string {
	if depth == 0 {
		return fmt.Sprintf("x = x * %d + 1;", 3+2*w.IntN(9))
	}
	inner := func() string { return w.statement(w.IntN(depth)) }
	switch w.IntN(8) {
	case 0:
		return fmt.Sprintf("if (%s) { %s } else { %s }", w.condition(1), inner(), inner())
	case 1:
		return fmt.Sprintf("for (unsigned i = 0; i < x %% 5 && i < 4; i++) { %s }", inner())
	case 2:
		return fmt.Sprintf("for (unsigned n = x %% 4; n; n--) { if (%s) %s; %s }",
			w.condition(0), w.pick("break", "continue"), inner())
	case 3:
		return fmt.Sprintf("switch (x %% 4) { case 0: { %s } break; case 1: x++; default: x ^= 5; }", inner())
	case 4:
		return fmt.Sprintf("x += %s ? 3 : x / 7;", w.condition(1))
	case 5:
		return fmt.Sprintf("if (%s) return x / 3;", w.condition(1))
	}
	return fmt.Sprintf("if (%s) { %s }", w.condition(1), inner())
}

func generateProgram(seed int) string {
	w := cWriter{rand.New(rand.NewPCG(uint64(seed), 14))}
	var text, calls strings.Builder
	functions := 1 + w.IntN(8)
	for i := range functions {
		fmt.Fprintf(&text, "%sunsigned f%d(unsigned x) {\n", w.pick("", "static "), i)
		for range w.IntN(5) {
			fmt.Fprintf(&text, "  %s\n", w.statement(2))
		}
		text.WriteString("  return x;\n}\n")
		fmt.Fprintf(&calls, " sum += f%d(n * 2654435761u >> 9);", i)
	}
	// The two targets differ in count: among equals LLVM keeps the order of its input.
	fmt.Fprintf(&text, `unsigned sum, (*table[])(unsigned) = {f0, f0, f%d};
int main(void) {
  for (unsigned n = 0; n < 300; n++) {%s sum += table[n %% 3](n); }
}
`, functions-1, &calls)
	return text.String()
}

// A training is one run of a program that one clang instrumented.
type training struct {
	release          int
	dir, source, raw string
}

func train(t *testing.T, release int, source string, flags ...string) training {
	t.Helper()
	dir := t.TempDir()
	r := training{release: release, dir: dir, source: source, raw: filepath.Join(dir, "run.profraw")}
	program := filepath.Join(dir, "program")
	oracle.Run(t, fmt.Sprint("clang-", release), append(flags, "-w", source, "-o", program)...)
	oracle.Run(t, "env", "LLVM_PROFILE_FILE="+r.raw, program)
	return r
}

// use returns the IR that the compiler makes with a profile, or else its complaint.
func (r training) use(t *testing.T, indexed []byte) string {
	t.Helper()
	path := oracle.TempFile(t, "profdata", indexed)
	ir, complaint, err := oracle.Try(t, fmt.Sprint("clang-", r.release),
		"-w", "-fprofile-use="+path, "-S", "-emit-llvm", "-o", "-", r.source)
	if err != nil {
		return string(complaint)
	}
	return string(ir)
}

// ownIR returns the IR that the compiler makes with the merge of its own tool.
func (r training) ownIR(t *testing.T) string {
	t.Helper()
	path := filepath.Join(r.dir, "own.profdata")
	oracle.Run(t, fmt.Sprint("llvm-profdata-", r.release), "merge", r.raw, "-o", path)
	ir := r.use(t, oracle.ReadFile(t, path))
	if !strings.Contains(ir, `"branch_weights"`) {
		t.Fatalf("no weights:\n%s", ir)
	}
	return ir
}

// writeFor returns an indexed file, and whether its version came with a warning.
func writeFor(t *testing.T, p *profile.Instr, release int) (file []byte, warned bool) {
	t.Helper()
	var losses codectest.Losses
	file = codectest.Write(t, p, &serialize.WriteOptions{LLVM: release, OnLoss: losses.Add})
	return file, slices.ContainsFunc(losses, func(l profile.Loss) bool { return l.Kind == profile.LossVersion })
}

// checkProgram compares what a compiler makes of our merges of one program's run,
// and of its own tool's. It tells how the default merge went.
func checkProgram(t *testing.T, release int, mode string, seed int) (warned, wrong bool) {
	r := train(t, release, oracle.TempFile(t, "program.c", generateProgram(seed)), mode)
	want := r.ownIR(t)
	p := codectest.Instr(t, oracle.ReadFile(t, r.raw))

	byDefault, warned := writeFor(t, p, 0)
	got := r.use(t, byDefault)
	wrong = got != want
	if wrong && !warned {
		t.Errorf("program %d differs in silence:\n%s", seed, cmp.Diff(want, got))
	}

	named, stillWarned := writeFor(t, p, release)
	if !slices.Equal(named, byDefault) {
		got = r.use(t, named)
	}
	if got != want || stillWarned {
		t.Errorf("program %d, with its release named (warned: %t):\n%s", seed, stillWarned, cmp.Diff(want, got))
	}
	return warned, wrong
}

func TestGeneratedProgramsGetTheirCompilersWeights(t *testing.T) {
	releases := []int{22, 19, 16, 14}
	modes := []string{"-fprofile-instr-generate", "-fprofile-generate"}
	var allWarnings atomic.Int64
	t.Cleanup(func() {
		if merges := len(releases) * len(modes) * *numPrograms; 10*int(allWarnings.Load()) >= merges {
			t.Errorf("%d of %d merges warn; want under a tenth", allWarnings.Load(), merges)
		}
	})
	for _, release := range releases {
		for _, mode := range modes {
			t.Run(fmt.Sprint(release, mode), func(t *testing.T) {
				t.Parallel()
				var warnings, wrongGuesses int
				for seed := range *numPrograms {
					warned, wrong := checkProgram(t, release, mode, seed)
					if warned {
						warnings++
					}
					if wrong {
						wrongGuesses++
					}
				}
				t.Logf("%d programs, %d warnings, %d wrong guesses", *numPrograms, warnings, wrongGuesses)
				allWarnings.Add(int64(warnings))
			})
		}
	}
}

func TestStaticFunctionsOfClang22InOlderReleases(t *testing.T) {
	source := oracle.TempFile(t, "static.c", `
static int odd(int x) { if (x % 3) return x + 1; return x / 2; }
static int even(int x) { if (x % 5) return x - 1; return x * 2; }
int sum, (*table[])(int) = {odd, odd, even};
int main(void) { for (int n = 0; n < 300; n++) sum += table[n % 3](n); }
`)
	p := codectest.Instr(t, oracle.ReadFile(t, train(t, 22, source, "-fprofile-generate").raw))
	for _, release := range []int{14, 16, 19} {
		own := train(t, release, source, "-fprofile-generate")
		want := own.ownIR(t)
		file, _ := writeFor(t, p, release)
		if got := own.use(t, file); got != want || !strings.Contains(got, `"VP"`) {
			t.Errorf("clang %d (-its own profile +ours):\n%s", release, cmp.Diff(want, got))
		}
		// The version alone is not enough.
		unspelled := codectest.Write(t, p, &serialize.WriteOptions{IndexedVersion: 7})
		if works := own.use(t, unspelled) == want; works != (release >= 18) {
			t.Errorf("clang %d finds names with a semicolon: %t", release, works)
		}
	}
}

func TestCAndRustInOneBinary(t *testing.T) {
	r := training{release: 22, source: oracle.Shared(t, "corpus/faults/c-and-rust.c")[0]}
	file, _ := writeFor(t, codectest.Instr(t, oracle.ReadFile(t, strings.TrimSuffix(r.source, "c")+"profraw")), 0)
	if ir := r.use(t, file); !strings.Contains(ir, `"branch_weights"`) {
		t.Errorf("the C function has no weights:\n%s", ir)
	}
}

func TestKnownTargetThatTiesWithAnUnknownOneIsPromoted(t *testing.T) {
	source := oracle.TempFile(t, "tie.c", `
int abs(int);
__attribute__((noinline)) int known(int x) { return x + 1; }
int sum, (*volatile table[])(int) = {abs, known};
int main(void) { for (int n = 0; n < 4000; n++) sum += table[n % 2](n); }
`)
	r := train(t, 22, source, "-O2", "-fprofile-generate")
	file, _ := writeFor(t, codectest.Instr(t, oracle.ReadFile(t, r.raw)), 0)
	_, remarks, err := oracle.Try(t, "clang-22", "-O2", "-Rpass=pgo-icall-prom", "-S", "-o", "-", source,
		"-fprofile-use="+oracle.TempFile(t, "profdata", file))
	if err != nil || !strings.Contains(string(remarks), "Promote indirect call to known") {
		t.Errorf("%v: %s", err, remarks)
	}
}

func TestCorrelatedPrograms(t *testing.T) {
	source := oracle.TempFile(t, "main.c", "int part(int);\nint main(int n, char **v) { return n > 5 ? part(n) : part(0); }\n")
	part := oracle.TempFile(t, "part.c", "int part(int x) { if (x) return x / 3; return 0; }\n")
	for _, mode := range []string{"-fprofile-instr-generate", "-fprofile-generate"} {
		for correlation, option := range map[string]string{"debug-info": "--debug-info=", "binary": "--binary-file="} {
			flags := []string{"-g", mode, "-mllvm", "-profile-correlate=" + correlation}

			whole := train(t, 22, source, append(flags, part)...)
			_, err := serialize.ReadFile[*profile.Instr](t.Context(), whole.raw, nil)
			codectest.Rejected(t, err, serialize.ErrNeedsExecutable, option)
			text := instrTextOfLLVM(t, 22, option+filepath.Join(whole.dir, "program"), whole.raw)
			if !strings.Contains(text, "part\n") {
				t.Errorf("%v: the advice gives\n%s", flags, text)
			}

			object := filepath.Join(t.TempDir(), "part.o")
			oracle.Run(t, "clang-22", append(flags, "-c", part, "-o", object)...)
			_, _, err = codectest.MergeInstr(t, oracle.ReadFile(t, train(t, 22, source, mode, object).raw))
			codectest.Rejected(t, err, serialize.ErrNeedsExecutable, "1 counters that ran have no record")
		}
	}
}
