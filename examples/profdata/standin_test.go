package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// A transcriptEntry is a command line, and what llvm-profdata 22 prints for it.
type transcriptEntry struct {
	args   []string
	output string
}

// enterTranscript changes to the directory of the transcript's inputs, and returns
// its entries. Each starts with a line "$ ARGUMENTS".
func enterTranscript(t *testing.T) []transcriptEntry {
	t.Chdir("testdata/standin")
	var entries []transcriptEntry
	for line := range strings.Lines(string(oracle.ReadFile(t, "transcript.txt"))) {
		if args, isCommand := strings.CutPrefix(line, "$ "); isCommand {
			entries = append(entries, transcriptEntry{args: strings.Fields(args)})
		} else {
			entries[len(entries)-1].output += line
		}
	}
	return entries
}

func TestStandInFollowsTheTranscript(t *testing.T) {
	for _, entry := range enterTranscript(t) {
		status, got, stderr := runAsLLVM(t, entry.args...)
		if status != 0 || got != entry.output {
			t.Errorf("%q: status %d, %s: %s", entry.args, status, stderr, firstDifference(got, entry.output))
		}
	}
}

func TestDialectOf(t *testing.T) {
	for program, want := range map[string]dialect{
		"profdata":                   {},
		"/llvm-profdata/bin/pgo":     {},
		"llvm-profdata":              {isLLVM: true},
		"/usr/bin/llvm-profdata-22":  {isLLVM: true, release: 22},
		"llvm-profdata19":            {isLLVM: true, release: 19},
		"llvm-profdata-mp-19.1.exe":  {isLLVM: true, release: 19},
		"llvm-profdata90":            {isLLVM: true},
		"tools/LLVM-PROFDATA.EXE":    {isLLVM: true},
		"aarch64-none-llvm-profdata": {isLLVM: true},
	} {
		if got := dialectOf(program); got != want {
			t.Errorf("%s: got dialect %+v", program, got)
		}
	}
}

func TestOwnNameTakesLLVMsLayoutForItsFlags(t *testing.T) {
	enterDirWith(t, map[string]string{
		"counters": ":ir\nmain\n7\n1\n5\n",
		"samples":  "f:1:1\n 1: 1\n",
		"graph":    "GO PREPROFILE V1\nmain.main\nmain.f\n1 5\n",
	})
	checkOutcomes(t, map[string]outcome{
		"show counters --topn=1":                          {stdout: "Hottest functions"},
		"show counters --topn=1 --counts":                 {stdout: "Top 1 functions with the largest"},
		"show counters -o -":                              {stdout: "Instrumentation level: IR"},
		"show samples --all-functions --function=g":       {stdout: "Function: f: 1, 1", stderr: "--function is ignored"},
		"overlap samples samples":                         {stdout: "Similarity:         100.000%"},
		"overlap samples samples --function=f":            {stdout: "Whole program profile similarity: 100.000%"},
		"--version":                                       {stdout: "pgokit profdata"},
		"merge -version":                                  {stdout: "pgokit profdata"},
		"show --help-hidden":                              {stdout: "-all-functions"},
		"show counters --counts --demangle":               {status: 1, stderr: "--demangle is not for llvm-profdata's layout"},
		"show counters --json":                            {status: 1, stderr: "JSON is only for sample profiles"},
		"show samples --json --function=f":                {status: 1, stderr: "leave out --function"},
		"show samples --show-format=yaml":                 {status: 1, stderr: "YAML"},
		"show graph --counts":                             {status: 1, stderr: "no layout for call graph data"},
		"overlap graph graph --function=f":                {status: 1, stderr: "no layout for call graph data"},
		"show --memory counters":                          {status: 1, stderr: "--memory needs LLVM's own"},
		"show counters --detailed-summary-cutoffs=x":      {status: 1, stderr: "from 0 to 1000000"},
		"merge counters --binary-file=samples -o samples": {status: 1, stderr: "both an input and the output"},
		"show counters -o ./counters":                     {status: 1, stderr: "both an input and the output"},
	})

	if mustRun(t, "show", "--covered", "counters", "-o", "out") != "" || string(oracle.ReadFile(t, "out")) != "main\n" {
		t.Error("-o did not take the output")
	}
}

func TestStandInDefaults(t *testing.T) {
	enterDirWith(t, map[string]string{"empty": ""})
	if _, stdout, _ := runAsLLVM(t, "--version"); !strings.Contains(stdout, "LLVM version 22.") {
		t.Errorf("the version is %q", stdout)
	}
	status, _, stderr := runAsLLVM(t, "merge", "empty", "-o", "out")
	if _, shown, _ := runAsLLVM(t, "show", "out"); status != 0 || !strings.Contains(shown, "Total functions: 0\n") {
		t.Errorf("status %d, %s; the output shows as %q", status, stderr, shown)
	}
}

// The text of a large profile is spelled in pieces on several goroutines.
func TestLargeProfileShowsInOrder(t *testing.T) {
	const numFunctions = 1500
	var text, want strings.Builder
	for i := range numFunctions {
		inlinees := 1
		if i%500 == 7 {
			inlinees = 12000 // more than may wait for their turn
		}
		fmt.Fprintf(&text, "f%d:%d:0\n", i, numFunctions-i)
		fmt.Fprintf(&want, "Function: f%d: %d, 0, 0 sampled lines\n", i, numFunctions-i)
		want.WriteString("No samples collected in the function's body\nSamples collected in inlined callsites {\n")
		for line := range inlinees {
			fmt.Fprintf(&text, " %d: g:%d\n", line, i)
			fmt.Fprintf(&want, "  %d: inlined callee: g: %d, 0, 0 sampled lines\n", line, i)
			want.WriteString("    No samples collected in the function's body\n    No inlined callsites in this function\n")
		}
		want.WriteString("}\n")
	}
	path := oracle.TempFile(t, "large", text.String())

	if _, got, _ := runAsLLVM(t, "show", path); got != want.String() {
		t.Error(firstDifference(got, want.String()))
	}
	_, asJSON, _ := runAsLLVM(t, "show", "--json", path)
	var functions []struct{ Name string }
	if err := json.Unmarshal([]byte(asJSON), &functions); err != nil || len(functions) != numFunctions {
		t.Fatalf("%d functions in the JSON, %v", len(functions), err)
	}
	for i, f := range functions {
		if f.Name != fmt.Sprint("f", i) {
			t.Fatalf("function %d is %s", i, f.Name)
		}
	}
}

func TestFailedWriteIsReported(t *testing.T) {
	closed, err := os.Open(os.DevNull) // for reading only
	if err != nil {
		t.Fatal(err)
	}
	defer closed.Close() //nolint:errcheck // only read
	var stderr strings.Builder
	args := []string{"show", "testdata/standin/nested.prof"}
	if status := dialectOf("llvm-profdata").run(t.Context(), args, nil, closed, &stderr); status != 1 || stderr.Len() == 0 {
		t.Errorf("status %d, %q", status, &stderr)
	}
}
