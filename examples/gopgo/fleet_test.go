package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	google "github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// A stack is some samples in which main.main calls a function from its first line.
type stack struct {
	callee  string
	samples int64
	handler string // a label
}

func saveFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

// saveProfile writes a profile as the runtime would.
func saveProfile(t *testing.T, path string, period time.Duration, stacks ...stack) {
	t.Helper()
	cpu := &google.ValueType{Type: "cpu", Unit: "nanoseconds"}
	p := &google.Profile{SampleType: []*google.ValueType{{Type: "samples", Unit: "count"}, cpu}, PeriodType: cpu, Period: int64(period)}
	location := func(name string) *google.Location {
		f := &google.Function{ID: uint64(len(p.Function) + 1), Name: name, StartLine: 1}
		l := &google.Location{ID: f.ID, Address: f.ID, Line: []google.Line{{Function: f, Line: 2}}}
		p.Function = append(p.Function, f)
		p.Location = append(p.Location, l)
		return l
	}
	caller := location("main.main")
	for _, s := range stacks {
		sample := &google.Sample{Location: []*google.Location{location(s.callee), caller}, Value: []int64{s.samples, s.samples * int64(period)}}
		if s.handler != "" {
			sample.Label = map[string][]string{"handler": {s.handler}}
		}
		p.Sample = append(p.Sample, sample)
	}
	var out strings.Builder
	if err := p.Write(&out); err != nil {
		t.Fatal(err)
	}
	saveFile(t, path, out.String())
}

const usualPeriod = 10 * time.Millisecond

// callees returns the edges of a file as "f 1, g 2".
func callees(t *testing.T, path string) string {
	t.Helper()
	text := strings.TrimPrefix(gopgo(t, "edges", path), "GO PREPROFILE V1\nmain.main\nmain.")
	return strings.TrimSpace(strings.NewReplacer("\nmain.main\nmain.", ", ", "\n1 ", " ").Replace(text))
}

func TestMergeOfAFleet(t *testing.T) {
	t.Chdir(t.TempDir())
	saveProfile(t, "web/1", usualPeriod, stack{"main.f", 500, "search"}, stack{"main.g", 100, "health"})
	saveProfile(t, "web/2", usualPeriod, stack{"main.f", 200, ""})
	saveProfile(t, "batch/1", time.Millisecond, stack{"main.H[go.shape.int]", 1000, ""})
	saveFile(t, "list", "\ufeff# the fleet\r\n2,web/2\r\n\r\nweb/1 \r\n")
	saveFile(t, "names", "# too large\r\nmain.f \r\nmain.absent\r\n")
	for args, want := range map[string]string{
		"web":                         "f 700, g 100",
		"web batch":                   "f 7000000000, H[go.shape.int] 1000000000, g 1000000000",
		"-f list":                     "f 900, g 100",
		"-weighted-input 3,web web/2": "f 1700, g 300",
		"web -":                       "f 700, g 100, f\nmain.piped 1",
		"-equal files web batch":      "f 5500000000, H[go.shape.int] 3000000000, g 500000000",
		"-equal groups batch web":     "H[go.shape.int] 4500000000, f 3937500000, g 562500000",
		"-equal groups web web/2":     "f 7333333333, g 666666667",
		"-equal groups -f list":       "f 7555555556, g 444444444",
		"web -keep-label handler":     "f 500, g 100",
		"web -drop-label handler":     "f 200",
		"web -noinline-file names":    "f! 700, g 100",
		"web -noinline main.main":     "f 700, g 100",
		"batch -noinline main.H":      "H[go.shape.int]! 1000",
		"web -drop-label handler=health -drop-label handler=other": "f 700",
		"web -keep-label handler -keep-label handler=health":       "f 500, g 100",
		"web -noinline main.f -noinline main.g":                    "f! 700, g! 100",
	} {
		gopgo(t, append([]string{"merge", "-o", "out"}, strings.Fields(args)...)...)
		if got := strings.ReplaceAll(callees(t, "out"), "\nmain.f\n", ", f\n"); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}

	before := oracle.ReadFile(t, "out")
	saveFile(t, "empty", "")
	saveProfile(t, "idle", usualPeriod)
	for _, test := range []struct {
		args   string
		status int
		stderr string
	}{
		{"web -keep-label typo", 1, "the labels leave no samples"},
		{"empty", 1, "the inputs have no samples"},
		{"idle empty -equal files", 1, "the inputs have no samples"},
		{"empty -if-changed", 1, "the inputs have no samples"},
		{"empty -decay 0.5", 1, "the inputs have no samples"},
		{"-f empty", 1, "no input files"},
		{"web -noinline-file missing", 1, "missing"},
		{"web list -equal files", 1, "list"},
		{"web -keep-label =x", 2, "want KEY"},
		{"web -equal hosts", 2, "want files or groups"},
		{"web -decay 2", 2, "from 0 to 1"},
		{"web -decay NaN", 2, "from 0 to 1"},
		{"web -decay 0.5 ./out", 2, "must not be an input"},
		{"web -if-changed -o -", 2, "regular file"},
		{"web -if-changed -tolerance x", 2, "want a percentage"},
	} {
		_, stderr, status := try(t, append([]string{"merge", "-o", "out"}, strings.Fields(test.args)...)...)
		if status != test.status || !strings.Contains(stderr, test.stderr) || !bytes.Equal(oracle.ReadFile(t, "out"), before) {
			t.Errorf("%s: status %d\n%s", test.args, status, stderr)
		}
	}
}

func TestRefreshes(t *testing.T) {
	t.Chdir(t.TempDir())
	saveProfile(t, "monday", usualPeriod, stack{callee: "main.f", samples: 800}, stack{callee: "main.g", samples: 200}, stack{callee: "main.rare", samples: 1})
	saveProfile(t, "tuesday", usualPeriod, stack{callee: "main.f", samples: 785}, stack{callee: "main.g", samples: 215})
	saveProfile(t, "changed", usualPeriod, stack{callee: "main.f", samples: 600}, stack{callee: "main.g", samples: 400})
	longAgo := time.Unix(1e9, 0)
	for _, step := range []struct{ args, want, stderr string }{
		{"monday -if-changed -decay 0.5", "f 800, g 200, rare 1", ""},
		{"tuesday -if-changed", "", "left as it is"},
		{"tuesday -if-changed -decay 0.5", "", "left as it is"},
		{"changed -if-changed -tolerance 200", "", "left as it is"},
		{"monday -if-changed -noinline main.rare", "f 800, g 200, rare! 1", ""},
		{"tuesday -if-changed -noinline main.rare", "", "left as it is"},
		{"tuesday -if-changed -decay 0.5", "f 11850000000, g 3150000000, rare 5000000", ""},
		{"changed -if-changed -decay 0.1", "f 7185000000, g 4315000000", "out: 1 edges faded"},
		{"monday -if-changed", "f 800, g 200, rare 1", ""},
	} {
		_, stderr, status := try(t, append([]string{"merge", "-o", "out"}, strings.Fields(step.args)...)...)
		info, err := os.Stat("out")
		if status != 0 || err != nil || !strings.Contains(stderr, step.stderr) {
			t.Fatalf("%s: status %d, %v\n%s", step.args, status, err, stderr)
		}
		untouched := info.ModTime().Equal(longAgo)
		if untouched != (step.want == "") || !untouched && callees(t, "out") != step.want {
			t.Fatalf("%s: untouched is %v, with %q", step.args, untouched, callees(t, "out"))
		}
		if err := os.Chtimes("out", longAgo, longAgo); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAThinProfileGivesWay(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, step := range []struct {
		f, g int64
		want string
	}{
		{24, 6, "f 24, g 6"},
		{28, 7, "f 24, g 6"},
		{80, 20, "f 80, g 20"},
		{949, 237, "f 949, g 237"},
		{24, 6, "f 949, g 237"},
		{9490, 2370, "f 949, g 237"},
	} {
		saveProfile(t, "in", usualPeriod, stack{callee: "main.f", samples: step.f}, stack{callee: "main.g", samples: step.g})
		gopgo(t, "merge", "-o", "out", "-if-changed", "in")
		if got := callees(t, "out"); got != step.want {
			t.Errorf("after %d samples: got %q, want %q", step.f+step.g, got, step.want)
		}
	}
}

func TestAPreprofileInNanoseconds(t *testing.T) {
	t.Chdir(t.TempDir())
	edges := "GO PREPROFILE V1\n"
	for i := range 10 {
		edges += fmt.Sprintf("main.main\nmain.old%d\n1 %d\n", i, (i+1)*int(usualPeriod))
	}
	saveFile(t, "edges", edges)
	saveProfile(t, "runtime", usualPeriod, stack{callee: "main.f", samples: 100})
	gopgo(t, "merge", "-o", "out", "edges", "runtime")
	if got := callees(t, "out"); !strings.HasPrefix(got, "f 1000000000, old9 100000000,") {
		t.Errorf("a second must outweigh a tenth of one: got %s", got)
	}
}

func TestVerdicts(t *testing.T) {
	t.Chdir(t.TempDir())
	saveProfile(t, "a", usualPeriod, stack{callee: "main.f", samples: 800}, stack{callee: "main.g", samples: 200})
	saveProfile(t, "b", time.Millisecond, stack{callee: "main.f", samples: 500}, stack{callee: "main.g", samples: 200}, stack{callee: "main.h", samples: 100}, stack{callee: "main.i", samples: 200})
	saveProfile(t, "thin", usualPeriod, stack{callee: "main.f", samples: 40}, stack{callee: "main.g", samples: 9}, stack{callee: "main.h", samples: 1})
	for _, test := range []struct {
		args   string
		status int
		ending string // of the output
	}{
		{"diff a b -exit-code -n 1", 3, "entered the hot set: 2\n+ main.main -> main.i (line +1, weight 200)\nleft the hot set: 0\n"},
		{"check thin", 0, "50 in all, and just one for 1 of its edges (2% of the weight); profile about 5 more seconds of CPU time\n"},
		{"check thin a", 0, "a: Go can use this profile: 2 edges, 2 of them hot\n"},
		{"check missing.pprof a", 1, "a: Go can use this profile: 2 edges, 2 of them hot\n"},
		{"check -json a", 0, `{"file":"a","usable":true,"findings":[],"edges":2,"hotEdges":2,"samples":1000,"singleEdges":0,"singleShare":0,"secondsNeeded":0}` + "\n"},
	} {
		stdout, stderr, status := try(t, strings.Fields(test.args)...)
		if status != test.status || !strings.HasSuffix(stdout, test.ending) {
			t.Errorf("%s: status %d\n%s%s", test.args, status, stdout, stderr)
		}
	}

	for args, start := range map[string]string{
		"diff a thin": "unchanged: sampling explains the difference between 1000 and 50 samples\n  so few samples",
		"diff a a":    "unchanged: sampling explains the difference between 1000 and 1000 samples\noverlap",
		"diff a b":    "changed: sampling does not explain the difference between 1000 and 1000 samples\n   80.0% to  50.0%  main.main -> main.f (line +1)\n",
	} {
		if got := gopgo(t, strings.Fields(args)...); !strings.HasPrefix(got, start) {
			t.Errorf("%s: the verdict is not first in\n%s", args, got)
		}
	}

	var d diffReport
	err := json.Unmarshal([]byte(gopgo(t, "diff", "-json", "a", "b")), &d)
	if err != nil || !d.Changed || len(d.Edges) != 3 || d.Edges[1] != (edgeShift{"main.main", "main.i", 1, 0, 0.2}) {
		t.Errorf("got %+v, %v", d, err)
	}
	stdout, _, _ := try(t, "check", "-json", "missing.pprof", "-")
	if !strings.Contains(stdout, `"error":"open missing.pprof`) || !strings.Contains(stdout, `"problem":"not-pprof"`) {
		t.Errorf("got %s", stdout)
	}
}

func TestBranchesMarksGuesses(t *testing.T) {
	t.Chdir(t.TempDir())
	saveFile(t, "go.mod", "module p\ngo 1.26\n")
	saveFile(t, "p.go", "package p\nfunc f(a []int, x, y int) {\n\tif x > 0 || y > 0 {\n\t\ta[0] += a[1]\n\t}\n\ta[2] += a[3]\n}")
	saveFile(t, "prof", "p.f:0:0\n 0: 300\n 1: 200\n 2: 640\n 4: 800\n")
	if got := gopgo(t, "branches", "-profile", "prof", "."); strings.Count(got, " guess ") != 2 {
		t.Errorf("got\n%s", got)
	}
}

func TestTheFaultyUnits(t *testing.T) {
	dir := oracle.Shared(t, "corpus/faults")[0]
	once := oracle.TempFile(t, "once", gopgo(t, "merge", "-o", "-", filepath.Join(dir, "nanoseconds-only.pprof")))
	for _, short := range []string{filepath.Join(dir, "nanoseconds-only.pprof"), once} {
		sum := oracle.TempFile(t, "sum", gopgo(t, "merge", "-o", "-", short, filepath.Join(dir, "runtime.pprof")))
		if got := gopgo(t, "edges", sum); !strings.Contains(got, " 60000000000\n") || !strings.HasSuffix(got, " 10000000\n") {
			t.Errorf("got %s", got)
		}
	}
}
