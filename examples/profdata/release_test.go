package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func TestInstrEditFlags(t *testing.T) {
	enterDirWith(t, map[string]string{
		"traces":  codectest.Lines(":ir/:temporal_prof_traces/2/2/1/f,g/1/f,h"),
		"counts":  codectest.Lines(":ir/f/1/2/0/4/main/1/1/100"),
		"samples": "f:900:0\n 1: 900\n",
	})
	const supplement = "merge --text counts --supplement-instr-with-sample=samples "
	checkOutcomes(t, map[string]outcome{
		"merge --text traces --temporal-profile-max-trace-length=1": {stdout: "1\nf,\n# Weight:\n1\nf,\n", stderr: "of 2 traces"},
		"merge --text traces --temporal-profile-trace-reservoir-size=1": {
			stdout: "Traces:\n1\n# Temporal Profile Trace Stream Size:\n2\n", stderr: "1 of 2 traces",
		},
		"merge --text samples --temporal-profile-max-trace-length=1": {stdout: "f:900:0", stderr: "is ignored"},

		supplement: {stdout: "Values:\n0\n4\n"},
		supplement + "--suppl-min-size-threshold=0":                               {stdout: "Values:\n0\n12\n"},
		supplement + "--suppl-min-size-threshold=0 --instr-prof-cold-threshold=3": {stdout: "Values:\n0\n4\n"},
		supplement + "--suppl-min-size-threshold=0 --zero-counter-threshold=0": {
			stdout: "Values:\n18446744073709551615\n4\n", stderr: "marked hot or warm",
		},
		"merge counts --supplement-instr-with-sample=counts": {status: 1, stderr: "wrong kind"},
	})
}

// enterDirOfFormats makes a file of each kind that some release cannot use, and returns their names.
func enterDirOfFormats(t *testing.T) []string {
	raw := func(name string) string {
		return string(oracle.ReadFile(t, "../../internal/codec/instrraw/testdata/"+name+".profraw"))
	}
	files := map[string]string{
		"raw8":     raw("ir16"),
		"raw10":    raw("temporal22"),
		"static":   codectest.Lines(":ir/a.c;f/1/1/1"),
		"rich":     codectest.Lines(codectest.RichInstr),
		"swift":    codectest.Lines("$a/1/1/1/$0/$b/1/1/1"),
		"coverage": codectest.Lines(":ir/:single_byte_coverage/f/1/1/1"),
		"loops":    codectest.Lines(":ir/:instrument_loop_entries/f/1/1/1"),
		"marked":   codectest.Lines(":ir/f/1/1/18446744073709551615/g/1/1/1"),
		"guessed":  codectest.Lines("f/0x0123456789abcdef/1/1"),
		"wide":     codectest.Lines("f/0xf123456789abcdef/1/1"),
		"samples":  "f:9:1\n 1: 9\n",
		"flat":     "f:9:1\n 1: 9\n !Flat\n",
		"bom":      "\ufefff:9:1\n 1: 9\n",
		"graph":    codectest.Lines("GO PREPROFILE V1/main.main/main.f/2 90"),
	}
	enterDirWith(t, files)
	for _, line := range []string{
		"samples --gcc -o gcov", "samples --gcc2 -o gcov2", "samples -o ext", "samples --binary -o binary",
		"loops -o loops.indexed", "rich -o rich.indexed", "wide --indexed-version=13 -o relabeled",
	} {
		if status, _, stderr := runLine(t, "merge "+line); status != 0 {
			t.Fatalf("%s: %s", line, stderr)
		}
	}
	const versionOffset = 9
	ext := oracle.ReadFile(t, "ext")
	ext[versionOffset] = 104
	if err := os.WriteFile("ext104", ext, 0o666); err != nil {
		t.Fatal(err)
	}
	names, err := filepath.Glob("*")
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestVerifyForARelease(t *testing.T) {
	enterDirOfFormats(t)
	fails := func(phrase string) outcome { return outcome{status: 1, stdout: phrase} }
	checkOutcomes(t, map[string]outcome{
		"verify raw10 static gcov ext binary flat swift graph rich.indexed loops marked": {},
		"verify --llvm=16 raw8 marked":  {},
		"verify --llvm=18 static swift": {},
		"verify --llvm=23 ext104":       {},

		"verify raw8":                   fails("raw version 8, only its own, 10; expected the file that profdata merge --llvm=22"),
		"verify --llvm=23 raw10":        fails("raw version 10, only its own, 11"),
		"verify gcov2":                  fails("which is for GCC"),
		"verify ext104":                 fails("version 104"),
		"verify bom":                    fails("byte-order mark"),
		"verify --llvm=22 graph":        fails("which is for Go"),
		"verify --llvm=19 flat":         fails("!Flat"),
		"verify --llvm=17 swift":        fails("$0 lines"),
		"verify --llvm=17 coverage":     fails(":single_byte_coverage"),
		"verify --llvm=17 static":       fails("expected a colon, as after profdata merge --llvm=17 [unmatchable-name]"),
		"verify --llvm=19 loops":        fails("entries of loops"),
		"verify --llvm=15 marked":       fails("hot or warm mark"),
		"verify --llvm=18 rich.indexed": fails("at most 11 for LLVM 18, as after profdata merge --llvm=18 [too-new]"),

		"verify --llvm=19 guessed": {stdout: "warning: a few hashes look like those of clang 22"},
		"verify relabeled":         {stdout: "warning: the hashes are those of a clang before 22"},
		"merge --llvm=13 samples":  {status: 1, stderr: "from 14 to 23"},
	})
}

// mend writes a file for a release, under the name "mended", and reports whether it could.
func mend(t *testing.T, name, format string, release int) bool {
	status, stdout, _ := runLine(t, fmt.Sprintf("merge --llvm=%d %s %s", release, format, name))
	if err := os.WriteFile("mended", []byte(stdout), 0o666); err != nil {
		t.Fatal(err)
	}
	return status == 0
}

// isBeyondMending reports whether the release would misread the file's counters in that format.
func isBeyondMending(name, format string, release int) bool {
	return strings.HasPrefix(name, "loops") && release < 20 || name == "coverage" && format == "--text" && release < 18
}

func TestMergeForAReleaseMendsWhatVerifyFinds(t *testing.T) {
	for _, name := range enterDirOfFormats(t) {
		if name == "graph" {
			continue // only its pprof file has the samples
		}
		for _, release := range []int{14, 17, 18, 22} {
			for _, format := range []string{"--extbinary", "--text"} {
				written := mend(t, name, format, release)
				if !written && isBeyondMending(name, format, release) {
					continue
				}
				status, stdout, stderr := runLine(t, fmt.Sprintf("verify --llvm=%d mended", release))
				if !written || status != 0 {
					t.Errorf("%s, written %s for LLVM %d: %s%s", name, format, release, stdout, stderr)
				}
			}
		}
	}
}

// Each release opens just the files in which verify finds no fault of format or
// version, and opens all that we write for it.
func TestVerifyAgreesWithEachRelease(t *testing.T) {
	compact := oracle.Tool(t, "llvm-profdata-14")
	names := append(enterDirOfFormats(t), "compact")
	oracle.Run(t, compact, "merge", "--sample", "--compbinary", "samples", "-o", "compact")
	for _, name := range names {
		// These open, and are then misread.
		if slices.Contains([]string{"graph", "bom", "marked"}, name) {
			continue
		}
		kind := "--instr"
		if status, _, _ := runLine(t, "merge --instr -o - "+name); status != 0 {
			kind = "--sample"
		}
		for _, release := range []int{14, 16, 19, 22} {
			opens := func(path string) bool {
				_, _, err := oracle.Try(t, fmt.Sprint("llvm-profdata-", release), "show", kind, path)
				return err == nil
			}
			_, found, _ := runLine(t, fmt.Sprintf("verify --llvm=%d %s", release, name))
			refused := strings.Contains(found, "error: ") &&
				(strings.Contains(found, "[wrong-format]") || strings.Contains(found, "[too-new]"))
			// LLVM 19 drops the flag of loop entries in silence.
			if opens(name) == refused && (name != "loops.indexed" || release != 19) {
				t.Errorf("LLVM %d opens %s: %t; verify says %q", release, name, refused, found)
			}
			if !refused {
				continue
			}
			for _, format := range []string{"--extbinary", "--text"} {
				if name == "compact" && format == "--text" {
					continue // it has only GUIDs, which text cannot hold
				}
				if isBeyondMending(name, format, release) {
					continue
				}
				if !mend(t, name, format, release) || !opens("mended") {
					t.Errorf("LLVM %d cannot open %s, written %s for it", release, name, format)
				}
			}
		}
	}
}
