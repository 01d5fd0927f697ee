package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize"
)

// enterDirWith changes to a new directory that holds the files.
func enterDirWith(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
}

func runLine(t *testing.T, line string) (status int, stdout, stderr string) {
	var out, diagnostics strings.Builder
	status = run(t.Context(), strings.Fields(line), strings.NewReader("f:5:0\n"), &out, &diagnostics)
	return status, out.String(), diagnostics.String()
}

func TestMergeAndShowCommands(t *testing.T) {
	enterDirWith(t, map[string]string{
		"a":        "f:1:1\n 1: 1 g:1\n 1: vtables V:1\n 2: h:1\n  1: 1\n",
		"b":        "f:10:10\n",
		"dir/x":    "f:100:0\n",
		"dir/in/y": "f:1000:0\n",
		"-dash":    "f:7:0\n",
		"context":  "[main:3.1 @ f]:5:1\n 1: 5\n !CFGChecksum: 9\n !Attributes: 2\n",
		"huge":     "f:18446744073709551615:0\n",
		"empty":    "",
		"bad":      "f:1:1\n 1: x\n",
		"list":     codectest.AsSaved("# inputs\nb\n 2,dir \n")["UTF-16LE"],
		"response": "--text 'b'\r\ndir/x",
		"badlist":  "b\n0,b\n",
	})
	for line, want := range map[string]struct {
		status         int
		stdout, stderr string // a part of each
	}{
		"merge --sample --text b dir":           {0, "f:1110:10\n", ""},
		"merge b -j 3 dir/x --text -o -":        {0, "f:110:10\n", ""},
		"merge --text --weighted-input=3,b b":   {0, "f:40:40\n", ""},
		"merge --text --input-files=list":       {0, "f:2210:10\n", ""},
		"merge --text -- b -dash":               {0, "f:17:10\n", ""},
		"merge --text - b":                      {0, "f:15:10\n", ""},
		"merge --text --failure-mode=all - -":   {1, "", "only one input can be standard input"},
		"merge @response":                       {0, "f:110:10\n", ""},
		"merge --text --max-size=4 b":           {1, "", "larger than 4 bytes"},
		"merge --text b empty":                  {0, "f:10:10\n", "empty is empty"},
		"merge --text b huge":                   {0, "f:18446744073709551615:10\n", "warning: saturated: f"},
		"merge --text --failure-mode=all b bad": {0, "f:10:10\n", "skipped-input: bad: line 2"},
		"merge --binary --use-md5 a":            {0, "\xff\xe5", "--use-md5 is ignored"},
		"merge --sample --text empty":           {0, "", "empty is empty"},
		"merge --failure-mode=all bad":          {1, "", "no input could be read"},
		"merge b bad":                           {1, "", "bad:2: malformed"},
		"merge a context":                       {1, "", `"context" is context-sensitive`},
		"merge --instr b":                       {1, "", "wrong kind"},
		"merge empty":                           {1, "", "every input is empty"},
		"merge -f badlist":                      {1, "", "badlist:2"},
		"merge --weighted-input=b":              {1, "", "WEIGHT,FILE"},
		"merge --failure-mode=some b":           {1, "", `"any" or "all"`},
		"merge":                                 {1, "", "no input files"},
		"frobnicate":                            {1, "", "usage"},
		"merge -h":                              {0, "-weighted-input", ""},
		"show a":                                {0, "Fingerprint:", ""},
		"show context":                          {0, "1  [main:3.1 @ f]\n", ""},
		"show --function=f context":             {0, "[main:3.1 @ f]: total 5, head 1, checksum 9, attributes 2\n  1: 5\n", ""},
		"show a --function=0xcc914f75dd4ca18f":  {0, "  1: 1, calls g:1\n  1: vtables V:1\n  2: inlined h: total 1\n    1: 1\n", ""},
		"show a --function=nobody":              {1, "", "nobody: function not found"},
		"show a b":                              {1, "", "one file"},
	} {
		status, stdout, stderr := runLine(t, line)
		if status != want.status || !strings.Contains(stdout, want.stdout) || !strings.Contains(stderr, want.stderr) || want.stderr == "" && stderr != "" {
			t.Errorf("%s: status %d, stdout %q, stderr %q", line, status, stdout, stderr)
		}
	}
}

func TestMergeFlagsReachTheWriter(t *testing.T) {
	const text = "f:1:1\n 1: 1 g:1\n"
	enterDirWith(t, map[string]string{"in": text})
	for flags, opts := range map[string]serialize.WriteOptions{
		"":                        {},
		"--text --binary":         {Format: serialize.SampleBinary},
		"--extbinary --use-md5":   {MD5: true},
		"--compress-all-sections": {Compress: true},
		"--split-layout":          {SplitLayout: true},
	} {
		if status, _, stderr := runLine(t, "merge in -o out "+flags); status != 0 || !bytes.Equal(oracle.ReadFile(t, "out"), codectest.Write(t, codectest.Sample(t, text), &opts)) {
			t.Errorf("%q: status %d, %s", flags, status, stderr)
		}
	}
}

func TestFailedMergeLeavesTheOutput(t *testing.T) {
	enterDirWith(t, map[string]string{"context": "[f]:1:1\n", "bad": "f:1:1\n x\n", "out": "before"})
	for _, line := range []string{"merge bad -o out", "merge --binary context -o out"} {
		status, _, _ := runLine(t, line)
		if entries, _ := os.ReadDir("."); status != 1 || string(oracle.ReadFile(t, "out")) != "before" || len(entries) != 3 {
			t.Errorf("%s: status %d, files %v", line, status, entries)
		}
	}
}

func TestProgressOnATerminal(t *testing.T) {
	// script runs a command on a pseudo-terminal.
	command := oracle.Build(t, "profdata") + " merge -o /dev/null " + oracle.TempFile(t, "in", "f:1:1\n")
	if screen := oracle.Run(t, "script", "-qec", command, os.DevNull); !bytes.Contains(screen, []byte("merging: 1 of 1 files")) {
		t.Errorf("the terminal shows %q", screen)
	}
}

func BenchmarkVersusLLVMSample(b *testing.B) {
	ours, inputs, dir := oracle.Build(b, "profdata"), oracle.Shared(b, "corpus/android-sample/*"), b.TempDir()
	merged, text := filepath.Join(dir, "merged.afdo"), filepath.Join(dir, "merged.txt")
	oracle.Run(b, ours, append([]string{"merge", "-o", merged}, inputs...)...)
	oracle.Run(b, ours, "merge", "--text", "-o", text, merged)
	command := func(program, format string, inputs ...string) []string {
		return append([]string{program, "merge", "--sample", format, "-o", filepath.Join(dir, filepath.Base(program))}, inputs...)
	}
	race := func(name, format string, inputs ...string) {
		b.Run(name, func(b *testing.B) {
			oracle.Race(b, command(ours, format, inputs...), command("llvm-profdata-22", format, inputs...))
		})
	}
	race("merge", "--extbinary", inputs...)
	var twoThirds []string
	for i, input := range inputs {
		if i%3 != 2 {
			twoThirds = append(twoThirds, input)
		}
	}
	race("merge-two-thirds", "--extbinary", twoThirds...)
	race("to-text", "--text", merged)
	race("from-text", "--extbinary", text)
}
