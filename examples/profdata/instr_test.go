package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func TestInstrCommands(t *testing.T) {
	enterDirWith(t, map[string]string{
		"raw":   string(oracle.ReadFile(t, "../../internal/codec/instrraw/testdata/fe22.profraw")),
		"rich":  codectest.Lines(codectest.RichInstr),
		"other": codectest.Lines(":csir/f/1/2/35/35/$2/1/1/idle/1/1/0"),
		"remap": "idle f\n",
	})
	mustRun(t, "merge", "rich", "-o", "indexed", "--indexed-version=14")
	for line, want := range map[string]string{
		"show raw":                                  "Version:            10\nIndexed version:    13\nFlags:              none\nBinary ID:  ",
		"show indexed":                              "Version:            14\nFlags:              ir, entry-first, temporal\nTraces:             1 of 1 seen",
		"show other":                                "Context-sensitive records",
		"show indexed --function=main":              "call-target site 0: f:70 a.c;g:30 (unknown):2\n",
		"show rich --function=f":                    "counters [70 0]\n  bitmap 0580\nf: hash 0x0000000000000009",
		"merge --instr --text raw raw":              "main\n# Func Hash:",
		"merge --text --sparse other":               "0x1\n\n\n\x00",
		"merge --text --no-function=^f other":       ":csir\nidle\n",
		"merge --text -r remap --function=^i other": ":csir\n\x00",
		"overlap rich indexed":                      "Values of kind vtable\nSimilarity:         100.000%",
	} {
		if got := mustRun(t, strings.Fields(line)...); !strings.Contains(got+"\x00", want) {
			t.Errorf("%s: no %q in\n%s", line, want, got)
		}
	}
	for line, want := range map[string]string{
		"merge raw rich":                "front-end instrumentation",
		"merge raw --sample":            "wrong kind",
		"merge raw --indexed-version=6": "versions 7 to 14",
		"show indexed --function=g":     "not found",
	} {
		if status, _, stderr := runLine(t, line); status != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, %q", line, status, stderr)
		}
	}
}

func BenchmarkVersusLLVMInstr(b *testing.B) {
	ours := oracle.Build(b, "profdata")
	race := func(b *testing.B, dir string) {
		out := b.TempDir()
		oracle.Race(b, []string{ours, "merge", dir, "-o", filepath.Join(out, "ours")}, []string{"llvm-profdata-22", "merge", dir, "-o", filepath.Join(out, "theirs")})
	}
	b.Run("android", func(b *testing.B) { race(b, oracle.Shared(b, "corpus/android-instr")[0]) })
	b.Run("fleet", func(b *testing.B) {
		fleet := b.TempDir()
		oracle.Run(b, "python3", oracle.Shared(b, "tools/make-raw-fleet")[0], fleet, "--clang", oracle.Tool(b, "clang-22"))
		race(b, fleet)
	})
}
