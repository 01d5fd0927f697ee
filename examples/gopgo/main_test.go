package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize"
)

func try(t *testing.T, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, diagnostics strings.Builder
	status = run(t.Context(), args, strings.NewReader("GO PREPROFILE V1\nmain.f\nmain.piped\n1 1\n"), &out, &diagnostics)
	return out.String(), diagnostics.String(), status
}

func gopgo(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, status := try(t, args...)
	if status != 0 {
		t.Fatalf("gopgo %q: status %d\n%s", args, status, stderr)
	}
	return stdout
}

func TestCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	const header = "GO PREPROFILE V1\n"
	for name, text := range map[string]string{
		"a":     header + "main.f\nmain.g\n1 995\nmain.f\nmain.h\n2 5\n",
		"b":     header + "main.f\nmain.h\n2 995\nmain.f\nmain.g\n1 5\n",
		"-c":    header + "main.f\nmain.g[...]\n1 1\n",
		"empty": "",
		"bad":   header + "main.f\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		args           string
		status         int
		stdout, stderr string // a part of each
	}{
		{"merge a -o sum b empty -gzip", 0, "", "empty is empty"},
		{"edges sum", 0, header + "main.f\nmain.g\n1 1000\nmain.f\nmain.h\n2 1000\n", ""},
		{"check sum", 0, "Go can use this profile: 2 edges, 2 of them hot", ""},
		{"merge -o sum a bad", 1, "", "bad:2: truncated"},
		{"merge -o sum -skip-bad bad", 1, "", "no input could be used"},
		{"merge -o sum a -rename main.x=y", 1, "", `no edge has the function "main.x"`},
		{"edges sum", 0, "1 1000\n", ""},
		{"merge -o renamed -skip-bad a bad -rename main.g=main.g!", 0, "", "skipped-input: bad"},
		{"edges renamed", 0, "main.g!\n1 995\n", ""},
		{"merge -o - a", 0, "main.g", ""},
		{"merge -o elided -- a -c", 0, "", ""},
		{"check elided", 0, "degraded: elided-type-args: names without their type arguments match no function\n\tmain.g[...]\n", ""},
		{"check a", 1, "rejected: not-pprof", "of no use"},
		{"check empty", 1, "ignored: no-samples", "of no use"},
		{"check bad", 1, "", "bad:2: truncated"},
		{"check missing", 1, "", "missing"},
		{"edges empty", 0, header, "empty is empty"},
		{"edges bad", 1, "", "bad:2: truncated"},
		{"diff a b", 0, "overlap: 1.00%\nentered the hot set: 1\n+ main.f -> main.h (line +2, weight 995)\nleft the hot set: 1\n- main.f -> main.g (line +1, weight 995)\n", ""},
		{"diff a b -hot 100", 0, "entered the hot set: 0", ""},
		{"diff a missing", 1, "", "missing"},
		{"diff a b -hot NaN", 2, "", "-hot must be"},
		{"diff a", 2, "", "wrong number of inputs"},
		{"edges", 2, "", "wrong number of inputs"},
		{"check", 2, "", "wrong number of inputs"},
		{"merge a", 2, "", "-o is required"},
		{"merge a -rename x", 2, "", "want OLD=NEW"},
		{"merge -h", 0, "-skip-bad", ""},
		{"merge a -rename x=", 2, "", "want OLD=NEW"},
		{"edges -", 0, "main.piped", ""},
		{"check -", 1, "-: rejected: not-pprof", ""},
		{"diff - -", 2, "", "only one input"},
		{"edges -h", 0, "gopgo edges IN", ""},
		{"edge a", 2, "", `unknown command "edge"`},
		{"help", 0, "usage:", ""},
		{"", 2, "", "usage:"},
	} {
		stdout, stderr, status := try(t, strings.Fields(test.args)...)
		if status != test.status || !strings.Contains(stdout, test.stdout) || !strings.Contains(stderr, test.stderr) {
			t.Errorf("gopgo %s: status %d\n%s%s", test.args, status, stdout, stderr)
		}
	}
}

const mixer = "testdata/mixer"

// record returns the path of a new CPU profile of the mixer. It goes by the
// number of samples, so that neither a fast machine nor a busy one has too few.
func record(t *testing.T) string {
	const enough = 50
	for rounds := 8_000_000; rounds < 1<<30; rounds *= 2 {
		data := oracle.Run(t, "go", "run", "-C", mixer, ".", "-rounds", strconv.Itoa(rounds))
		g, err := serialize.ReadCallGraph(bytes.NewReader(data), nil)
		if err != nil {
			t.Fatal(err)
		}
		var samples int64
		for e := range g.Edges() {
			if strings.HasSuffix(e.Caller, "work.Run") {
				samples += e.Weight
			}
		}
		if samples >= enough {
			return oracle.TempFile(t, "cpu.pprof", data)
		}
	}
	t.Fatal("the profiler takes too few samples")
	return ""
}

func compilerProfile(t testing.TB) string {
	return filepath.Join(strings.TrimSpace(string(oracle.Run(t, "go", "env", "GOROOT"))), "src", "cmd", "compile", "default.pgo")
}

func preprofile(t *testing.T, path string) string {
	return string(oracle.Run(t, "go", "tool", "preprofile", "-i", path))
}

// addEdges adds up the edges that Go finds in a profile, by caller, callee and offset.
func addEdges(t *testing.T, sums map[[3]string]int64, path string) {
	lines := strings.Split(preprofile(t, path), "\n")
	for edge := range slices.Chunk(lines[1:len(lines)-1], 3) {
		var offset string
		var weight int64
		if _, err := fmt.Sscan(edge[2], &offset, &weight); err != nil {
			t.Fatal(err)
		}
		sums[[3]string{edge[0], edge[1], offset}] += weight
	}
}

func TestRealProfiles(t *testing.T) {
	inputs := []string{compilerProfile(t), record(t), record(t)}
	want := map[[3]string]int64{}
	for _, path := range inputs {
		if gopgo(t, "edges", path) != preprofile(t, path) {
			t.Errorf("the edges of %s differ from Go's", path)
		}
		// The compiler sees nothing but the preprofile, so the same one means the same build.
		if alone := oracle.TempFile(t, "default.pgo", gopgo(t, "merge", "-gzip", "-o", "-", path)); preprofile(t, alone) != preprofile(t, path) {
			t.Errorf("merging %s alone changes what the compiler sees", path)
		}
		gopgo(t, "check", path)
		addEdges(t, want, path)
	}

	merged := gopgo(t, append([]string{"merge", "-o", "-"}, inputs...)...)
	for _, order := range [][3]int{{0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		if gopgo(t, "merge", "-o", "-", inputs[order[0]], inputs[order[1]], inputs[order[2]]) != merged {
			t.Errorf("order %v gives other bytes", order)
		}
	}
	got := map[[3]string]int64{}
	addEdges(t, got, oracle.TempFile(t, "default.pgo", merged))
	if !maps.Equal(got, want) || len(got) < 1000 {
		t.Errorf("Go finds %d edges in the merge, which are not the sum of the %d in the inputs", len(got), len(want))
	}
}

func TestGoDecidesTheSame(t *testing.T) {
	decisions := func(profile string) string {
		_, stderr, err := oracle.Try(t, "go", "build", "-C", mixer, "-pgo="+profile, "-gcflags=-m", "./work")
		if err != nil {
			t.Fatalf("%v: %s", err, stderr)
		}
		return string(stderr)
	}
	from := func(args ...string) string {
		return decisions(oracle.TempFile(t, "default.pgo", gopgo(t, append(args, "-o", "-")...)))
	}
	const inlined, devirtualized = "inlining call to large", "PGO devirtualizing interface call m.Mix to Shifter.Mix"
	original := record(t)
	want := decisions(original)
	if off := decisions("off"); !strings.Contains(want, inlined) || !strings.Contains(want, devirtualized) || strings.Contains(off, inlined) {
		t.Fatalf("the profile does not make the expected difference:\n%s\nwithout it:\n%s", want, off)
	}
	if got := from("merge", original); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	const large = "example.com/mixer/work.large"
	if got := from("merge", original, "-rename", large+"="+large+"!"); strings.Contains(got, inlined) || !strings.Contains(got, devirtualized) {
		t.Errorf("after renaming:\n%s", got)
	}
	// Run makes both hot calls, and would lose both if it were renamed as a caller too.
	got := from("merge", original, "-noinline", large, "-noinline", "example.com/mixer/work.Run", "-noinline", "absent.F")
	if strings.Contains(got, inlined) || !strings.Contains(got, devirtualized) {
		t.Errorf("with -noinline:\n%s", got)
	}
	decayed := oracle.TempFile(t, "default.pgo", oracle.ReadFile(t, original))
	gopgo(t, "merge", "-o", decayed, "-decay", "0.3", "-equal", "files", original)
	if got := decisions(decayed); !strings.Contains(got, inlined) || !strings.Contains(got, devirtualized) {
		t.Errorf("after decay:\n%s", got)
	}
}

// The longest name that we write is the longest that the compiler reads.
func TestLongestName(t *testing.T) {
	for length, fits := range map[int]bool{65535: true, 65536: false} {
		path := oracle.TempFile(t, "long", "GO PREPROFILE V1\nf\n"+strings.Repeat("x", length)+"\n1 1\n")
		_, stderr, err := oracle.Try(t, "go", "tool", "compile", "-p=work", "-o", filepath.Join(t.TempDir(), "work.o"),
			"-pgoprofile="+path, mixer+"/work/work.go")
		if _, _, status := try(t, "edges", path); (status == 0) != fits || (err == nil) != fits {
			t.Errorf("%d bytes: our status is %d, and the compiler says %v %s", length, status, err, stderr)
		}
	}
}

func goTool(b *testing.B, name string) string {
	return string(bytes.TrimSpace(oracle.Run(b, "go", "tool", "-n", name)))
}

func BenchmarkVersusPreprofile(b *testing.B) {
	in := compilerProfile(b)
	oracle.Race(b, []string{oracle.Build(b, "gopgo"), "edges", in}, []string{goTool(b, "preprofile"), "-i", in})
}

func BenchmarkVersusPprofMerge(b *testing.B) {
	in := slices.Repeat([]string{compilerProfile(b)}, 20)
	oracle.Race(b, append([]string{oracle.Build(b, "gopgo"), "merge", "-o", "-"}, in...),
		append([]string{goTool(b, "pprof"), "-proto", "-symbolize=none"}, in...))
}

func TestBranches(t *testing.T) { withEachToolchain(t, testBranches) }

func testBranches(t *testing.T) {
	cpu := record(t)
	t.Chdir(mixer)
	merged := oracle.TempFile(t, "default.pgo", gopgo(t, "merge", "-o", "-", cpu))
	if _, stderr, status := try(t, "branches", "./...", "-profile", merged); status != 1 || !strings.Contains(stderr, "only call edges") {
		t.Errorf("a merged profile gives status %d, and %q", status, stderr)
	}
	for line := range strings.Lines(gopgo(t, "branches", "./...", "-profile", cpu)) {
		if fields := strings.Fields(line); strings.HasSuffix(line, "x % 1024 != 0\n") {
			var percent float64
			if _, err := fmt.Sscanf(fields[1], "%f%%", &percent); err != nil || percent < 75 || fields[0] != filepath.Join("work", "work.go:18") || fields[3] != "samples" {
				t.Errorf("got %s", line)
			}
			return
		}
	}
	t.Error("the likely branch is not listed")
}

// This test runs "go list" even with -short, since loading packages always does.
func TestBranchesAsWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"go.mod": "module p\ngo 1.26\n",
		"prof":   "p.f:9:0\n 1: 9\n",
		"p.go": `package p
func f(n int) {
	for range n { n++ }
}
func g(ok bool, n int, each func(func() bool)) {
	if !(ok) { panic(n) }
	for range each {
		switch n { case 1: return }
	}
}`,
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	got := strings.Join(strings.Fields(gopgo(t, "branches", "-profile", "prof", "-n", "0", ".")), " ")
	for _, want := range []string{"f (loop goes on)", "p.go:6 0.1% 99.9% static 0.0% g !(ok)", "p.go:8 33.3% 66.7% static 0.0% g$1 (case matches)"} {
		if !strings.Contains(got, want) || strings.Count(got, "p.go:") != 3 {
			t.Errorf("want 3 rows and %q, got %s", want, got)
		}
	}
	for args, want := range map[string]string{
		"branches .":                         "-profile is required",
		"branches -profile prof":             "wrong number of inputs",
		"branches -profile missing .":        "missing",
		"branches -profile prof ./elsewhere": "elsewhere",
		"branches -profile prof p/none/...":  "no packages match",
	} {
		if _, stderr, status := try(t, strings.Fields(args)...); status == 0 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, %s", args, status, stderr)
		}
	}
}
