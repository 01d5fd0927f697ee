package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// mustRun returns the standard output of a command that must succeed.
func mustRun(t testing.TB, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := run(t.Context(), args, nil, &stdout, &stderr); status != 0 {
		t.Fatalf("%q: status %d: %s", args, status, &stderr)
	}
	return stdout.String()
}

// enterSampleDirectory makes a working directory of small inputs.
func enterSampleDirectory(t *testing.T) {
	enterDirWith(t, map[string]string{
		"plain":    codectest.Lines("f:900:1/ 1.256: 800/ 2: g:100/  1: 100/g:50:1/ 1: 50"),
		"other":    codectest.Lines("f:900:1/ 1.256: 800/ 2: g:100/  1: 100/h:50:1/ 1: 50"),
		"contexts": codectest.Lines("[a]:900:1/ 1: 900/[a:1 @ b:2 @ f]:5:1/ 1: 9/[a:1 @ g]:500:2/ 1: 100"),
		"counters": codectest.Lines(":ir/main/7/1/5"),
		"names":    codectest.Lines("# of the binary/f/  g  /unsampled"),
		"remap":    codectest.Lines("g h//# comment/x\ty"),
		"twice":    codectest.Lines("g h/g i"),
	})
	mustRun(t, "merge", "plain", "--use-md5", "-o", "md5")
}

func TestSampleTransformFlags(t *testing.T) {
	enterSampleDirectory(t)
	const f, g = "f:900:1/ 1.256: 800/ 2: g:100/  1: 100/", "g:50:1/ 1: 50/"
	for args, want := range map[string]string{
		"plain --function=^g$":                              g,
		"plain --function=. --no-function=g":                f,
		"plain --function=":                                 f + g,
		"contexts --function=^a:1.@.g$":                     "[a:1 @ g]:500:2/ 1: 100/",
		"plain -r remap":                                    strings.ReplaceAll(f+g, "g", "h"),
		"md5 --prof-sym-list=names":                         f + g,
		"plain --fs-discriminator-pass=Base":                f + g,
		"plain --fs-discriminator-pass=Base --profile-isfs": strings.Replace(f, ".256", "", 1) + g,
		"plain --output-size-limit=50":                      f,
		"plain --convert-sample-profile-layout=flat":        "f:900:1/ 1.256: 800/ 2: 100 g:100/g:150:150/ 1: 150/",

		"contexts --sample-trim-cold-context":                                          "[a]:900:1/ 1: 900/[a:1 @ g]:500:2/ 1: 100/",
		"contexts --sample-trim-cold-context --profile-summary-cutoff-cold=500000":     "[a]:900:1/ 1: 900/",
		"contexts --sample-merge-cold-context --profile-summary-cold-count=501":        "[a]:900:1/ 1: 900/[g]:500:2/ 1: 100/[f]:5:1/ 1: 9/",
		"contexts --convert-sample-profile-layout=nest --function=a":                   "a:1400:1/ 1: 900/ 1: g:500/  1: 100/",
		"contexts --sample-merge-cold-context --sample-frame-depth-for-cold-context=2": "[a]:900:1/ 1: 900/[a:1 @ g]:500:2/ 1: 100/[b:2 @ f]:5:1/ 1: 9/",
	} {
		if got := strings.ReplaceAll(mustRun(t, strings.Fields("merge --text "+args)...), "\n", "/"); got != want {
			t.Errorf("merge %s:\n got %s\nwant %s", args, got, want)
		}
	}
}

func TestSampleFlagsSeenByShow(t *testing.T) {
	enterSampleDirectory(t)
	for args, want := range map[string]string{
		"plain --gcc":  "sample-gcov\n",
		"plain --gcc2": "sample-gcov2\n",
		"plain --gen-partial-profile --profile-isfs": "flow-sensitive, partial\n",
		"md5 --function=g":                           "Total count:        50\n",
		"md5 -r remap":                               funcref.Name("h").GUID().String(),
	} {
		mustRun(t, strings.Fields("merge -o out "+args)...)
		if got := mustRun(t, "show", "out"); !strings.Contains(got, want) {
			t.Errorf("after merge %s, no %q in\n%s", args, want, got)
		}
	}
	mustRun(t, "merge", "plain", "--prof-sym-list=names", "-o", "listed")
	if !strings.Contains(mustRun(t, "merge", "listed"), "unsampled") || mustRun(t, "merge", "listed", "--drop-profile-symbol-list") != mustRun(t, "merge", "plain") {
		t.Error("the symbol list was not added, or not dropped")
	}
}

func TestSampleToolErrors(t *testing.T) {
	enterSampleDirectory(t)
	for args, want := range map[string]string{
		"merge plain --function=(":                         "missing closing )",
		"merge plain -r names":                             "names:2: expected an old name and a new one",
		"merge plain -r twice":                             "twice:2: g is already renamed to h",
		"merge plain --convert-sample-profile-layout=deep": "expected one of flat, nest",
		"merge plain --output-size-limit=9":                "a limit of 9 bytes",
		"merge contexts --gcc":                             "context-sensitive",
		"merge counters --gcc":                             "--gcc cannot hold instrumentation data",
		"overlap plain":                                    "two files",
		"overlap plain absent":                             "absent",
		"overlap plain counters":                           "wrong kind",
		"overlap plain contexts":                           "context-sensitive",
		"show md5 --function=h":                            "h: function not found",
		"show md5 --function=f --instr":                    "wrong kind",
	} {
		if status, stdout, stderr := runLine(t, args); status != 1 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, output %q, errors %q", args, status, stdout, stderr)
		}
	}
}

func TestSampleOverlapCommand(t *testing.T) {
	enterSampleDirectory(t)
	const want = `Similarity:         94.737%
Sample overlap:     90.000%
Base samples:       950 (5.263% only there)
Test samples:       950 (5.263% only there)
Functions:          33.333% (1 in both, 1 only in base, 1 only in test)
Hot functions:      33.333% (1 in both, 1 only in base, 1 only in test)
Hot blocks:         50.000% (2 in both, 1 only in base, 1 only in test)

    Drift Similarity Base share Test share  Functions that moved most
   2.632%     0.000%     5.263%     0.000%  g
`
	for _, base := range []string{"plain", "md5"} {
		if got := mustRun(t, "overlap", base, "other", "--topn=1"); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", base, got, want)
		}
	}
}

func TestShowFunctionWithAndWithoutAnIndex(t *testing.T) {
	enterSampleDirectory(t)
	mustRun(t, "merge", "contexts", "-o", "indexed")
	want := mustRun(t, "show", "--function=g", "contexts")
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Write(oracle.ReadFile(t, "indexed")); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	defer r.Close() //nolint:errcheck // only read
	paths := []string{"indexed"}
	if pipe := fmt.Sprint("/dev/fd/", r.Fd()); runtime.GOOS == "linux" {
		paths = append(paths, pipe)
	}
	for _, path := range paths {
		if got := mustRun(t, "show", "--function=g", path); got != want || !strings.HasPrefix(got, "[a:1 @ g]") {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func BenchmarkVersusShowFunction(b *testing.B) {
	merged := filepath.Join(b.TempDir(), "merged")
	mustRun(b, append([]string{"merge", "-o", merged}, oracle.Shared(b, "corpus/android-sample/*")...)...)
	args := []string{"show", "--sample", "--function=sqlite3VdbeExec", merged}
	oracle.Race(b, append([]string{oracle.Build(b, "profdata")}, args...), append([]string{"llvm-profdata-22"}, args...))
}

func BenchmarkVersusSampleTools(b *testing.B) {
	pair := oracle.Shared(b, "corpus/android-sample/libart_arm-2023-11-*")
	profdata := oracle.Build(b, "profdata")
	for name, args := range map[string][]string{
		"overlap": {"overlap", "--sample"},
		"flatten": {"merge", "--sample", "--convert-sample-profile-layout=flat", "-o", filepath.Join(b.TempDir(), "flat")},
	} {
		b.Run(name, func(b *testing.B) {
			oracle.Race(b, slices.Concat([]string{profdata}, args, pair), slices.Concat([]string{"llvm-profdata-22"}, args, pair))
		})
	}
}
