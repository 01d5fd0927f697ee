package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/internal/testing/recordtest"
	"github.com/pgokit/pgokit/serialize"
)

// enter goes to a folder with the executable "work-amd64", its counts in "counts", and
// recordings with a few, some and many samples.
func enter(t *testing.T) {
	binary := recordtest.Stored(t, "work-amd64")
	counts := recordtest.Stored(t, "work.callgrind")
	trace := &recordtest.Trace{Maps: recordtest.FixedMaps(t, binary)}
	for _, address := range recordtest.Executed(t, counts) {
		trace.Steps = append(trace.Steps, recordtest.Step{IP: address})
	}
	few := trace.Timer(100, 0)
	few.Add(recordtest.Sample{IP: 1 << 63, Kernel: true})
	few.Lose(4)
	files := map[string][]byte{
		"work-amd64": oracle.ReadFile(t, binary),
		"stripped":   bytes.ReplaceAll(oracle.ReadFile(t, binary), []byte(".debug_"), []byte(".other_")),
		"counts":     oracle.ReadFile(t, counts),
		"few":        few.File(),
		"some":       trace.Timer(20, 0).File(),
		"many":       trace.Timer(5, 0).Pipe(),
	}
	t.Chdir(t.TempDir())
	for name, data := range files {
		if err := os.WriteFile(name, data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func runLine(t *testing.T, line string) (status int, stdout, stderr string) {
	var out, messages strings.Builder
	status = run(t.Context(), strings.Fields(line), bytes.NewReader(oracle.ReadFile(t, "many")), &out, &messages)
	return status, out.String(), messages.String()
}

func TestMessages(t *testing.T) {
	enter(t)
	const binary = "--binary=work-amd64 "
	for _, c := range []struct {
		line   string
		status int
		phrase string
	}{
		{binary + "--perfdata=few -o out", 0, "used 802 of 803 samples (99.9%), in 10 functions\n   0.1% in [kernel]\nwarning: that is too few"},
		{binary + "--perfdata=few -o out", 0, "perf lost 4"},
		{binary + "--perfdata=some -o out", 0, "that is usable"},
		{binary + "--perfdata=- -o out", 0, "that is enough\nnote: the executable was matched by name"},
		{binary + "--perfdata=some --perfscript=some some -o out", 0, "used 12027 of"},
		{binary + "--callgrind=counts --format=text -o out", 0, "no place for the symbol list"},
		{binary + "counts some -o out", exitFailure, `"counts" is exact counts, but "some" is timer samples`},
		{binary + "absent -o out", exitFailure, "absent"},
		{binary + "--max-size=1000 some -o out", exitFailure, "limit"},
		{"--binary=stripped some -o out", exitFailure, "--debug-binary"},
		{binary + "some -o some", exitUsage, "both an input and the output"},
		{binary + "some", exitUsage, "no --output"},
		{binary + "-o out", exitUsage, "no recording"},
		{"some -o out", exitUsage, "no --binary"},
		{binary + "some -o out --format=json", exitUsage, "none of"},
		{binary + "some -o out --format=text --gcc-release=12", exitUsage, "leave out --format"},
	} {
		if status, _, stderr := runLine(t, c.line); status != c.status || !strings.Contains(stderr, c.phrase) {
			t.Errorf("%s: status %d and\n%s", c.line, status, stderr)
		}
	}
	if left, _ := filepath.Glob("*"); len(left) != 7 {
		t.Errorf("the folder has %q", left)
	}
}

func TestFormats(t *testing.T) {
	enter(t)
	for flags, want := range map[string]serialize.Format{
		"":                 serialize.SampleExtBinary,
		"--format=text":    serialize.SampleText,
		"--format=binary":  serialize.SampleBinary,
		"--gcc-release=16": serialize.SampleGCOV3,
	} {
		_, stdout, stderr := runLine(t, "--binary=work-amd64 counts --output=- "+flags)
		if got, _, err := serialize.Detect(strings.NewReader(stdout), nil); got != want {
			t.Errorf("%q writes %v: %v\n%s", flags, got, err, stderr)
		}
	}
}
