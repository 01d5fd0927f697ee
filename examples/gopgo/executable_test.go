package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	google "github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
)

const goldmark = "github.com/yuin/goldmark/..."

// hotCalls returns the calls in goldmark that the compiler inlines for being hot in a
// profile, as "CALLEE FILE:LINE CALLER".
func hotCalls(t *testing.T, path string) map[string]bool {
	_, stderr, err := oracle.Try(t, "go", "build", "-gcflags="+goldmark+"=-d=pgodebug=1 -pgoprofile="+path, goldmark)
	if err != nil {
		t.Fatalf("%v\n%s", err, stderr)
	}
	calls := map[string]bool{}
	allowed := regexp.MustCompile(`hot-budget check allows inlining for call (\S+) .* at (\S+?:\d+)\S* in function (\S+)`)
	for _, match := range allowed.FindAllStringSubmatch(string(stderr), -1) {
		calls[strings.Join(match[1:], " ")] = true
	}
	return calls
}

// edgesOfCalls returns the edge that a profile has for each call of hotCalls.
func edgesOfCalls(t *testing.T, path string, calls map[string]bool) map[string]profile.CallEdge {
	p, err := google.ParseData(oracle.ReadFile(t, path))
	if err != nil {
		t.Fatal(err)
	}
	starts := map[string]int64{}
	for _, f := range p.Function {
		starts[f.Name] = f.StartLine
	}
	edges := map[profile.CallEdge]int64{}
	for e := range edgesIn(t, path).Edges() {
		edges[profile.CallEdge{Caller: e.Caller, Callee: e.Callee, Offset: e.Offset}] = e.Weight
	}
	found := map[string]profile.CallEdge{}
	for call := range calls {
		parts := strings.Fields(call)
		line, _ := strconv.ParseInt(parts[1][strings.LastIndexByte(parts[1], ':')+1:], 10, 64)
		e := profile.CallEdge{Caller: parts[2], Callee: parts[0], Offset: line - starts[parts[2]]}
		e.Weight = edges[e]
		found[call] = e
	}
	return found
}

// rewritten returns the path of a changed copy of a pprof file.
func rewritten(t *testing.T, path string, change func(*google.Profile)) string {
	p, err := google.ParseData(oracle.ReadFile(t, path))
	if err != nil {
		t.Fatal(err)
	}
	change(p)
	var data bytes.Buffer
	if err := p.Write(&data); err != nil {
		t.Fatal(err)
	}
	return oracle.TempFile(t, "other.pprof", data.Bytes())
}

func withoutStartLines(p *google.Profile) {
	for _, f := range p.Function {
		f.StartLine = 0
	}
}

func withoutInlinedFrames(p *google.Profile) {
	for _, l := range p.Location {
		if n := len(l.Line); n > 1 {
			l.Line = []google.Line{{Function: l.Line[n-1].Function, Line: l.Line[0].Line}}
		}
	}
}

func withoutAddresses(p *google.Profile) {
	for _, l := range p.Location {
		l.Address = 0
	}
}

func TestOtherProfilers(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only ELF executables are read")
	}
	withEachToolchain(t, func(t *testing.T) {
		t.Chdir(programs)
		dir := t.TempDir()
		program := filepath.Join(dir, "goldmark")
		oracle.Run(t, "go", "build", "-o", program, "./goldmark")
		length := "-cpu=" + (2 * *freshLength).String()
		own := oracle.TempFile(t, "own.pprof", oracle.Run(t, program, length))
		merged := func(t *testing.T, args ...string) string {
			path := filepath.Join(t.TempDir(), "default.pgo")
			_, stderr, status := try(t, append([]string{"merge", "-o", path, "-exe", program}, args...)...)
			if t.Log(stderr); status != 0 {
				t.FailNow()
			}
			return path
		}

		t.Run("perf", func(t *testing.T) {
			recording := filepath.Join(dir, "perf.data")
			record := []string{"record", "-q", "-N", "-e", "cpu-clock", "-F", "999", "-g", "-o", recording, program, length}
			second, stderr, err := oracle.Try(t, "perf", record...)
			if err != nil {
				oracle.Lack(t, "permission for perf to record ("+string(stderr)+")")
			}
			path := merged(t, recording)
			got := hotCalls(t, path)
			// Go's own profile of the recorded run shows how much is lost by chance.
			fromSecond := hotCalls(t, oracle.TempFile(t, "second.pprof", second))
			isHot := map[profile.CallEdge]bool{}
			for e := range edgesIn(t, path).HotEdges(profile.DefaultHotPercent) {
				e.Weight = 0
				isHot[e] = true
			}
			var inlined, inlinedBySecond, hot, all int64
			for call, e := range edgesOfCalls(t, own, hotCalls(t, own)) {
				weight := e.Weight
				e.Weight = 0
				all += weight
				if got[call] {
					inlined += weight
				}
				if fromSecond[call] {
					inlinedBySecond += weight
				}
				if got[call] || isHot[e] {
					hot += weight
				}
			}
			m := matchesOf(t, "./goldmark", path)[0]
			t.Logf("of a weight of %d in hot inlinings, perf makes %d hot and gets %d inlined; %.1f%% matches the source",
				all, hot, inlined, 100*m.Share)
			t.Logf("a second profile of Go's own gets %d inlined", inlinedBySecond)
			// Two short profiles of Go's own agree no better: chance picks the hottest callee of
			// an indirect call, and the light edges that take a function over its budget.
			if all == 0 || 4*hot < 3*all || 2*inlined < all || m.Share < 0.97 {
				t.Errorf("that is too little: %+v", m)
			}
		})

		for name, c := range map[string]struct {
			change  func(*google.Profile)
			args    []string
			overlap float64
		}{
			"no start lines":    {change: withoutStartLines, overlap: 0.97},
			"no inlined frames": {change: withoutInlinedFrames, overlap: 0.97},
			"nor addresses":     {change: func(p *google.Profile) { withoutStartLines(p); withoutAddresses(p) }, overlap: 0.97},
			"names alone": {overlap: 0.3, change: func(p *google.Profile) {
				withoutStartLines(p)
				withoutAddresses(p)
				withoutInlinedFrames(p)
			}},
			"addresses alone": {args: []string{"-value", "cpu-clock"}, overlap: 0.97, change: func(p *google.Profile) {
				p.SampleType[0].Type = "cpu-clock_sample"
				p.SampleType[1].Type = "cpu-clock"
				p.Function = nil
				for _, l := range p.Location {
					l.Line = nil
				}
			}},
		} {
			t.Run(name, func(t *testing.T) {
				path := rewritten(t, own, c.change)
				o, _ := edgesIn(t, merged(t, append(c.args, path)...)).Overlap(edgesIn(t, own), nil)
				t.Logf("it has %.1f%% of the edges of Go's own profile", 100*o.Similarity)
				if o.Similarity < c.overlap {
					t.Errorf("these are missing: %v\nand these are new: %v", first(o.Entered, 8), first(o.Left, 8))
				}
				stdout, stderr, status := try(t, "check", "-min-match=99", path, "./goldmark")
				refused := status != 0 && strings.Contains(stdout+stderr, "gopgo merge -")
				if !refused || strings.Contains(stdout+stderr, "stale") {
					t.Errorf("without the executable, check says\n%s%s", stdout, stderr)
				}
			})
		}

		other := filepath.Join(t.TempDir(), "goldmark")
		oracle.Run(t, "go", "build", "-o", other, "./gojq")
		for _, path := range []string{own, rewritten(t, own, func(p *google.Profile) { p.Mapping[0].BuildID = "" })} {
			if _, stderr, _ := try(t, "merge", "-o", os.DevNull, "-exe", other, path); !strings.Contains(stderr, "not the same build") {
				t.Errorf("with another executable: %s", stderr)
			}
		}
	})
}

// A build that used a profile has inlined its hot calls. Without inlined frames its own
// profile has no edge for them, though each edge that it has is in the source.
func TestCheckFailsWithoutInlinedFrames(t *testing.T) {
	oracle.Tool(t, "go")
	t.Chdir(t.TempDir())
	saveFile(t, "go.mod", "module p\ngo 1.26\n")
	saveFile(t, "p.go", `package main
func main() { println(work(1)) }
//go:noinline
func work(s int) int { return mix(s) }
func mix(s int) int {`+strings.Repeat("s = s*31 ^ s>>3;", 20)+"return s }")

	// The other functions make it too large a profile to lack inlined calls by chance.
	var others []stack
	for i := range 40 {
		others = append(others, stack{callee: "runtime.f" + strconv.Itoa(i), samples: 1})
	}
	saveProfile(t, "others", usualPeriod, others...)
	whole := rewritten(t, "others", func(p *google.Profile) {
		frame := func(name string, line int64) google.Line {
			f := &google.Function{ID: uint64(len(p.Function) + 1), Name: name, StartLine: line}
			p.Function = append(p.Function, f)
			return google.Line{Function: f, Line: line}
		}
		leaf := &google.Location{ID: 100, Line: []google.Line{frame("main.mix", 5), frame("main.work", 4)}}
		caller := &google.Location{ID: 101, Line: []google.Line{frame("main.main", 2)}}
		p.Location = append(p.Location, leaf, caller)
		values := []int64{1000, 1000 * int64(usualPeriod)}
		p.Sample = append(p.Sample, &google.Sample{Location: []*google.Location{leaf, caller}, Value: values})
	})

	for path, want := range map[string]int{whole: 1, rewritten(t, whole, withoutInlinedFrames): 0} {
		inlinings := profiledInlinings(t, path, ".")
		stdout, stderr, status := try(t, "check", "-min-match=90", path, ".")
		refused := status == 1 && strings.Contains(stderr, "gopgo merge -exe")
		if inlinings != want || refused != (want == 0) || refused == strings.Contains(stdout, "100.0%") {
			t.Errorf("with %d of 1 inlinings, check says\n%s%s", inlinings, stdout, stderr)
		}
	}
}

func TestAColumnNamedAfterAnEvent(t *testing.T) {
	t.Chdir(t.TempDir())
	saveProfile(t, "own", usualPeriod, stack{callee: "main.f", samples: 5})
	path := rewritten(t, "own", func(p *google.Profile) {
		p.SampleType = []*google.ValueType{{Type: "cycles_sample", Unit: "count"}, {Type: "cycles_event", Unit: "count"}}
	})
	if _, stderr, status := try(t, "merge", "-o", "out", path); status != 1 || !strings.Contains(stderr, "-value") {
		t.Errorf("status %d: %s", status, stderr)
	}
	if _, stderr, status := try(t, "merge", "-o", "out", "-value", "cycles", path); status != 1 || !strings.Contains(stderr, "cycles_event") {
		t.Errorf("status %d: %s", status, stderr)
	}
	gopgo(t, "merge", "-o", "out", "-value", "cycles_sample", path)
	if got := callees(t, "out"); got != "f 5" {
		t.Errorf("got %s", got)
	}
}
