package main

import (
	"context"
	"io"
	"strings"
	"testing"
)

// run runs the program under its own name.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return dialect{}.run(ctx, args, stdin, stdout, stderr)
}

// An outcome is what a command line should give.
type outcome struct {
	status int
	stdout string // a part of it
	stderr string // a part of it, or all of it if empty
}

func checkOutcomes(t *testing.T, outcomes map[string]outcome) {
	t.Helper()
	for line, want := range outcomes {
		status, stdout, stderr := runLine(t, line)
		stderrFits := strings.Contains(stderr, want.stderr) && (want.stderr != "" || stderr == "")
		if status != want.status || !strings.Contains(stdout, want.stdout) || !stderrFits {
			t.Errorf("%s: status %d, stdout %q, stderr %q; want %+v", line, status, stdout, stderr, want)
		}
	}
}

func TestMergeFlagsOfLLVM(t *testing.T) {
	enterDirWith(t, map[string]string{
		"samples":  "f:1:1\n",
		"counters": ":ir\nidle\n7\n1\n0\n",
		"empty":    "",
		"bad":      "f:1:1\n 1: x\n",
	})
	const indexed = "\xfflprofi\x81"
	checkOutcomes(t, map[string]outcome{
		"merge --failure-mode=warn --text bad samples":        {stdout: "f:1:1\n", stderr: "skipped-input: bad"},
		"merge --failure-mode=warn bad":                       {stdout: indexed, stderr: "skipped-input: bad"},
		"merge --failure-mode=warn samples missing":           {status: 1, stderr: "missing: "},
		"merge --failure-mode=all z samples missing":          {status: 1, stderr: "missing: "},
		"merge -sparse empty empty":                           {stdout: indexed, stderr: "empty is empty"},
		"merge --dump-input-file-list --weighted-input=3,bad": {stdout: "3,bad\n"},

		"merge --keep-vtable-symbols counters":                    {stdout: indexed},
		"merge --extbinary-write-vtable-type-prof --text samples": {stdout: "f:1:1\n"},

		"merge --text --sparse samples":             {stdout: "f:1:1\n", stderr: "--sparse is ignored: it is for instr"},
		"merge counters --sample-trim-cold-context": {stdout: indexed, stderr: "context is ignored: it is for sample"},
		"merge counters --output-size-limit=9":      {stdout: "idle", stderr: "--output-size-limit is ignored"},

		"merge counters --debuginfod":        {status: 1, stderr: "--debuginfod needs LLVM's own"},
		"merge counters --correlate=binary":  {status: 1, stderr: "name each with --binary-file"},
		"merge counters --memprof-version=3": {status: 1, stderr: "memory profiles are not supported"},
	})
}
