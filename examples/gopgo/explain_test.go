package main

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize"
)

func explained(t *testing.T, args ...string) explanation {
	t.Helper()
	var e explanation
	if err := json.Unmarshal([]byte(gopgo(t, append([]string{"explain", "-json"}, args...)...)), &e); err != nil {
		t.Fatal(err)
	}
	return e
}

// inlinedCalls returns the edges that a binary's DWARF has as inlined, with no weight.
func inlinedCalls(t *testing.T, path string) map[callEdge]bool {
	f, err := elf.Open(path)
	if err != nil {
		t.Skipf("this test reads only ELF: %v", err)
	}
	defer f.Close() //nolint:errcheck // only read
	data, err := f.DWARF()
	if err != nil {
		t.Fatal(err)
	}
	declarations := data.Reader()
	declaration := func(e *dwarf.Entry) (name string, line int64) {
		if origin, ok := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok {
			declarations.Seek(origin)
			if e, err = declarations.Next(); err != nil {
				t.Fatal(err)
			}
		}
		name, _ = e.Val(dwarf.AttrName).(string)
		line, _ = e.Val(dwarf.AttrDeclLine).(int64)
		return name, line
	}

	calls := map[callEdge]bool{}
	var open []*dwarf.Entry // for each level of nesting, the function that it is in
	for entries := data.Reader(); ; {
		e, err := entries.Next()
		switch {
		case err != nil:
			t.Fatal(err)
		case e == nil:
			return calls
		case e.Tag == 0:
			open = open[:len(open)-1]
			continue
		case e.Tag == dwarf.TagInlinedSubroutine:
			caller, start := declaration(open[len(open)-1])
			callee, _ := declaration(e)
			line, _ := e.Val(dwarf.AttrCallLine).(int64)
			calls[callEdge{Caller: caller, Callee: callee, Offset: line - start}] = true
		}
		if e.Children && e.Tag == dwarf.TagLexDwarfBlock {
			open = append(open, open[len(open)-1])
		} else if e.Children {
			open = append(open, e)
		}
	}
}

// confirmInlining builds a program, and checks that it has just those edges inlined that are said to be.
func confirmInlining(t *testing.T, e explanation, buildArgs ...string) {
	binary := filepath.Join(t.TempDir(), "program")
	oracle.Run(t, "go", append([]string{"build", "-o", binary}, buildArgs...)...)
	calls := inlinedCalls(t, binary)
	confirmed := 0
	for _, d := range e.Edges {
		d.Weight = 0
		said := d.Outcome == serialize.GoInlined || d.Outcome == serialize.GoPartlyInlined
		if said != calls[d.callEdge] {
			t.Errorf("the binary disagrees: %+v", d)
		} else if said {
			confirmed++
		}
	}
	t.Logf("the binary has %d of %d edges inlined", confirmed, len(e.Edges))
	if confirmed == 0 {
		t.Error("nothing is inlined")
	}
}

// outcomesModule copies testdata/outcomes to a new working directory, with a
// profile of its comments in "profile". It returns the outcome of each edge.
func outcomesModule(t *testing.T) map[callEdge]string {
	oracle.Tool(t, "go")
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/outcomes")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	// The large functions take many lines that are all alike.
	const step = "\tx = x*31 + x>>3\n"
	source := string(oracle.ReadFile(t, "calls/calls.go")) +
		"\nfunc costly(x int) int {\n" + strings.Repeat(step, 300) + "\treturn x\n}\n" +
		"\nfunc Big(x int) int {\n" + strings.Repeat(step, 600) + "\treturn medium(x) // calls.medium big-caller\n}\n"
	saveFile(t, "calls/calls.go", source)

	const module = "example.com/outcomes/"
	want := map[callEdge]string{
		{Caller: "main.main", Callee: "main.local", Offset: 4, Weight: 100}:        "inlined",
		{Caller: module + "calls.gone", Callee: "main.local", Weight: 100}:         "no-matching-caller",
		{Caller: "runtime.mallocgc", Callee: "runtime.nextFreeFast", Weight: 1000}: "",
	}
	declaration := regexp.MustCompile(`^func (\w+)`)
	var caller string
	var start int
	for i, line := range strings.Split(source, "\n") {
		if match := declaration.FindStringSubmatch(line); match != nil {
			caller, start = match[1], i
		}
		_, comment, _ := strings.Cut(line, " // ")
		weight := int64(100)
		for pair := range slices.Chunk(strings.Fields(comment), 2) {
			callee := strings.TrimPrefix(module+pair[0], module+"runtime.")
			if !strings.HasPrefix(callee, module) {
				callee = pair[0]
			}
			want[callEdge{Caller: module + "calls." + caller, Callee: callee, Offset: int64(i - start), Weight: weight}] = pair[1]
			weight--
		}
	}
	text := "GO PREPROFILE V1\n"
	for e := range want {
		text += fmt.Sprintf("%s\n%s\n%d %d\n", e.Caller, e.Callee, e.Offset, e.Weight)
	}
	saveFile(t, "edges", text)
	gopgo(t, "merge", "-o", "profile", "edges")
	return want
}

func TestExplain(t *testing.T) { withEachToolchain(t, testExplain) }

func testExplain(t *testing.T) {
	want := outcomesModule(t)
	e := explained(t, "profile", ".")
	got := map[callEdge]string{}
	var total float64
	for _, d := range e.Edges {
		got[d.callEdge] = string(d.Outcome)
		if d.Devirtualized {
			got[d.callEdge] = "+" + string(d.Outcome)
		}
	}
	for edge, outcome := range want {
		if got[edge] != outcome {
			t.Errorf("%v: got %q, want %q", edge, got[edge], outcome)
		}
	}
	for _, outcome := range e.Totals {
		total += outcome.Share
	}
	if total < 0.999 || total > 1.001 || e.Explained < 0.6 || e.Explained > 0.7 {
		t.Errorf("the totals are %v of %v", total, e.Explained)
	}
	// With the same flags, the build cache has all but the link.
	confirmInlining(t, e, append(serialize.GoExplainFlags("example.com/outcomes/..."), "-pgo=profile", ".")...)

	text := strings.Join(strings.Fields(gopgo(t, "explain", "-n", "0", "edges", ".")), " ")
	for _, part := range []string{
		"too-costly calls.Direct+4 -> calls.costly: cost 2702 exceeds budget 2000",
		"inlined calls.Dynamic+5 -> calls.medium: devirtualized first",
		"4.8% big-caller 1",
	} {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in %s", part, text)
		}
	}
}

// Without a program, every function counts.
func TestExplainALibrary(t *testing.T) {
	outcomesModule(t)
	for _, d := range explained(t, "profile", "./calls").Edges {
		if strings.HasSuffix(d.Caller, ".unused") && d.Outcome != serialize.GoInlined || d.Caller == "main.main" {
			t.Errorf("got %+v", d)
		}
	}

	saveFile(t, "empty", "")
	saveFile(t, "foreign", "GO PREPROFILE V1\nexample.com/outcomes/v2/calls.Direct\nf\n1 1\n")
	saveFile(t, "broken/broken.go", "package broken\nvar x int = \"\"\n")
	for args, want := range map[string]string{
		"profile":           "want a profile, and packages",
		"empty ./calls":     "no hot edges",
		"foreign ./calls":   "no hot edge starts in these packages",
		"profile ./missing": "missing",
		"profile ./broken":  "broken.go:2",
		"profile other/...": "no packages match",
	} {
		if stdout, stderr, status := try(t, strings.Fields("explain "+args)...); status == 0 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d\n%s%s", args, status, stdout, stderr)
		}
	}
}

func TestExplainWithAnotherToolchain(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the other toolchain is a shell script")
	}
	outcomesModule(t)
	installed, dir := oracle.Tool(t, "go"), t.TempDir()
	t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	for build, want := range map[string]string{
		`exit 0`: "not understood",
		`"$go" "$@" 2>&1 | sed 's/ | / ; /g' >&2`:                         "not understood",
		`"$go" "$@" 2>&1 | sed 's/inlining tree/inline table/' >&2`:       "not understood",
		`"$go" "$@" 2>&1 | sed 's/can inline/may inline/' >&2`:            "not understood",
		`"$go" "$@" 2>&1 | sed 's/hottest callee/best callee/' >&2`:       "not understood",
		`"$go" "$@" 2>&1 | sed 's/PGO devirtualizing/speculating/' >&2`:   "not understood",
		`"$go" "$@" 2>&1 | sed 's/CALL/BL/' >&2`:                          "not understood",
		`"$go" "$@" 2>&1 | sed 's/from-CDF=/from-CDF=1/' >&2`:             "another hot set",
		`case "$*" in *pctab*) echo unknown debug key >&2; exit 1;; esac`: "unknown debug key",
	} {
		script := fmt.Sprintf("#!/bin/sh\ngo=%q\n[ \"$1\" = build ] || exec \"$go\" \"$@\"\n%s\n", installed, build)
		if err := os.WriteFile(filepath.Join(dir, "go"), []byte(script), 0o777); err != nil {
			t.Fatal(err)
		}
		if stdout, stderr, status := try(t, "explain", "profile", "./calls"); status != 1 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d\n%s", build, status, stderr)
		}
	}
}
