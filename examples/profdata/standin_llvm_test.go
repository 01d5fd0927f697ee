package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
)

const llvmProfdata = "llvm-profdata-22"

var eachFlag = flag.Bool("each-flag", false, "compare show with LLVM's for each flag alone too, which takes minutes")

// runAsLLVM runs the program as if its name were llvm-profdata.
func runAsLLVM(t testing.TB, args ...string) (status int, stdout, stderr string) {
	var out, diagnostics strings.Builder
	status = dialectOf("llvm-profdata").run(t.Context(), args, strings.NewReader(""), &out, &diagnostics)
	return status, out.String(), diagnostics.String()
}

// firstDifference describes where two texts part.
func firstDifference(got, want string) string {
	gotLines := strings.SplitAfter(got, "\n")
	wantLines := strings.SplitAfter(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			return fmt.Sprintf("line %d is %q, want %q", i+1, gotLines[i], wantLines[i])
		}
	}
	return fmt.Sprintf("%d lines, want %d", len(gotLines), len(wantLines))
}

// sortTies puts the rows of a table in one order where their first cells are
// equal, since LLVM takes their order from a hash table.
func sortTies(text string) string {
	lines := strings.SplitAfter(text, "\n")
	heading := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, " Function name\n") })
	if heading < 0 {
		return text
	}
	firstCell := func(row string) string {
		cell, _, _ := strings.Cut(strings.TrimSpace(row), " ")
		return cell
	}
	for rows := lines[heading+1:]; len(rows) > 0; {
		tied := 1
		for tied < len(rows) && firstCell(rows[tied]) == firstCell(rows[0]) {
			tied++
		}
		slices.Sort(rows[:tied])
		rows = rows[tied:]
	}
	return strings.Join(lines, "")
}

// compareWithLLVM runs both tools. It returns false if LLVM's fails.
func compareWithLLVM(t *testing.T, args ...string) bool {
	t.Helper()
	want, _, err := oracle.Try(t, llvmProfdata, args...)
	if err != nil {
		return false
	}
	status, got, stderr := runAsLLVM(t, args...)
	if status != 0 {
		t.Errorf("%q: %s", args, stderr)
	} else if got, want := sortTies(got), sortTies(string(want)); got != want {
		t.Errorf("%q: %s", args, firstDifference(got, want))
	}
	return true
}

func TestTranscriptIsLLVMs(t *testing.T) {
	oracle.Tool(t, llvmProfdata)
	for _, entry := range enterTranscript(t) {
		if got := string(oracle.Run(t, llvmProfdata, entry.args...)); got != entry.output {
			t.Errorf("%q: %s", entry.args, firstDifference(got, entry.output))
		}
	}
}

func TestGeneratedProfilesAsLLVM(t *testing.T) {
	oracle.Tool(t, llvmProfdata)
	examples := 12
	if *eachFlag {
		examples = 120
	}
	// LLVM prints a value's count as negative from 2^63 on.
	signedCounts := rapid.Map(profiletest.Counts(), func(count uint64) uint64 { return min(count, 1<<56) })
	instrs := profiletest.Instrs(&profiletest.Options{Counts: signedCounts})
	// For no functions, it says that "-nan%" of them are hot.
	samples := profiletest.Samples(nil).Filter(func(s *profile.Sample) bool { return s.Len() > 0 })

	compared := 0
	compare := func(p profile.Profile, flags string) {
		path := oracle.TempFile(t, "generated", codectest.Write(t, p, nil))
		if compareWithLLVM(t, append([]string{"show", path}, strings.Fields(flags)...)...) {
			compared++
		}
	}
	for seed := range examples {
		compare(samples.Example(seed), "--sample --detailed-summary --hot-func-list")
		compare(samples.Example(seed), "--sample --json")
		compare(instrs.Example(seed), "--all-functions "+instrDetails+" "+instrTotals)
	}
	// Some are of an indexed version that is too new for it.
	if compared < 2*examples+examples/2 {
		t.Errorf("LLVM read only %d files", compared)
	}
}

// The flags of show that can be given together, and those that exclude others.
const (
	instrDetails = "--counts --ic-targets --memop-sizes --show-vtables"
	instrTotals  = "--topn=3 --detailed-summary --binary-ids --profile-version --temporal-profile-traces"
)

func instrFlagSets() []string {
	sets := []string{
		"--all-functions " + instrDetails + " " + instrTotals,
		"--function=a --value-cutoff=2 --showcs --detailed-summary --detailed-summary-cutoffs=999990,7,500000",
		"--covered",
	}
	if *eachFlag {
		sets = append(sets, "--list-below-cutoff --value-cutoff=20", "--text --all-functions")
		sets = append(sets, "", "--all-functions", "--function=a", "--value-cutoff=2", "--showcs", "--topn=1000")
		sets = append(sets, strings.Fields(instrDetails+" "+instrTotals)...)
		for _, name := range strings.Fields(instrDetails + " --showcs --value-cutoff=2") {
			sets = append(sets, "--all-functions "+name)
		}
	}
	return sets
}

func sampleFlagSets() []string {
	sets := []string{"--all-functions --detailed-summary --hot-func-list", "--json", "--function=main"}
	if *eachFlag {
		sets = append(sets, "", "--all-functions", "--detailed-summary", "--hot-func-list", "--topn=100", "--counts",
			"--function=a", "--show-format=json", "--profile-isfs --fs-discriminator-pass=Base")
	}
	return sets
}

// isFaultOfLLVM reports whether LLVM prints something wrong for a file of the corpus.
func isFaultOfLLVM(path, flags string) bool {
	switch name := filepath.Base(path); {
	case name == "bin22.profraw" || name == "dbg22.profraw":
		return true // it shows no functions, though there are counters; we ask for the executable
	case name == "md5-collision.proftext":
		return true // it takes two functions for one
	case name == "dso22.profraw":
		return strings.Contains(flags, "--topn") // it prints freed memory for a name
	case strings.HasPrefix(name, "mcdc") || strings.HasPrefix(name, "contc"):
		// In text, it gives a record without a bitmap that of the one before.
		return strings.HasSuffix(name, ".expected") && strings.Contains(flags, "--text")
	}
	return false
}

// compareShow compares the tools on each file that LLVM reads, and returns how many those are.
func compareShow(t *testing.T, kind string, paths, flagSets []string) int {
	compared := 0
	for _, path := range paths {
		read := false
		for _, flags := range flagSets {
			if isFaultOfLLVM(path, flags) {
				continue
			}
			if !compareWithLLVM(t, slices.Concat([]string{"show", kind, path}, strings.Fields(flags))...) {
				if read {
					t.Errorf("%s: LLVM fails with %s", path, flags)
				}
				break
			}
			read = true
		}
		if read {
			compared++
		}
	}
	t.Logf("compared %d of %d files, with %d sets of flags", compared, len(paths), len(flagSets))
	return compared
}

func TestShowInstrAsLLVM(t *testing.T) {
	paths := slices.Concat(oracle.Shared(t, "corpus/instr/*/*"), oracle.Shared(t, "corpus/instr-modes/*"))
	if !*eachFlag {
		// These are the text forms of other files.
		paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, ".expected") })
	}
	if compareShow(t, "--instr", paths, instrFlagSets()) < 60 {
		t.Error("too few files were compared")
	}
}

func TestShowSampleAsLLVM(t *testing.T) {
	paths := oracle.Shared(t, "corpus/sample/*")
	if compareShow(t, "--sample", paths, sampleFlagSets()) < 20 {
		t.Error("too few files were compared")
	}
}

// The flags of overlap, for either kind.
func overlapFlagSets() []string {
	return []string{"", "--value-cutoff=5", "--function=a --similarity-cutoff=900000"}
}

func TestOverlapAsLLVM(t *testing.T) {
	for _, pair := range [][]string{
		{"--instr", "instr/llvm-11/overlap_1.proftext", "instr/llvm-11/overlap_2.proftext"},
		{"--instr", "instr/llvm-11/overlap_1_vp.proftext", "instr/llvm-11/overlap_2_vp.proftext"},
		{"--instr", "instr/llvm-11/overlap_1_cs.proftext", "instr/llvm-11/overlap_2_cs.proftext"},
		{"--cs", "instr/llvm-11/overlap_1_cs.proftext", "instr/llvm-11/overlap_2_cs.proftext"},
		{"--cs", "instr/llvm-11/overlap_1.proftext", "instr/llvm-11/overlap_2.proftext"},
		{"--instr", "instr-modes/vt22.profraw", "instr-modes/ir22.profraw"},
		{"--instr", "instr-modes/ir22.profraw", "instr-modes/ir32_22.profraw"},
		{"--instr", "instr-modes/fe22.profraw", "instr-modes/mcdc22.profraw"},
		{"--sample", "sample/sample-overlap-0.proftext", "sample/sample-overlap-2.proftext"},
		{"--sample", "sample/sample-profile.proftext", "sample/sample-overlap-0.proftext"},
		{"--sample", "sample/inline.prof", "sample/sample-profile.proftext"},
		{"--sample", "sample/cs-sample.proftext", "sample/cs-sample-preinline.proftext"},
	} {
		base := oracle.Shared(t, "corpus/"+pair[1])[0]
		test := oracle.Shared(t, "corpus/"+pair[2])[0]
		for _, flags := range overlapFlagSets() {
			args := append([]string{"overlap", pair[0], base, test}, strings.Fields(flags)...)
			if !compareWithLLVM(t, args...) {
				t.Errorf("LLVM fails with %q", args)
			}
		}
	}
}

// largestAndroidSample returns the path of the largest sample profile of the corpus.
func largestAndroidSample(t testing.TB) string {
	return oracle.Shared(t, "corpus/android-sample/libart_arm-2023-10-28-*")[0]
}

func TestProductionProfilesAsLLVM(t *testing.T) {
	samples := oracle.Shared(t, "corpus/android-sample/libui-*")
	counters := oracle.Shared(t, "corpus/android-instr/hwui-*")
	if *eachFlag {
		samples = []string{largestAndroidSample(t), oracle.Shared(t, "corpus/android-sample/libart_arm-2023-11-*")[0]}
	}
	for _, args := range [][]string{
		{"show", "--sample", "--detailed-summary", "--hot-func-list", samples[0]},
		{"show", "--sample", "--json", samples[0]},
		{"overlap", "--sample", "--similarity-cutoff=900000", samples[0], samples[1]},
		slices.Concat([]string{"show", "--all-functions", counters[0]}, strings.Fields(instrDetails+" "+instrTotals)),
		{"overlap", "--value-cutoff=1000", counters[0], counters[1]},
	} {
		if !compareWithLLVM(t, args...) {
			t.Errorf("LLVM fails with %q", args)
		}
	}
}

// TestEveryFlagOfLLVMIsKnown checks that each is implemented, accepted, or refused by name.
func TestEveryFlagOfLLVMIsKnown(t *testing.T) {
	flagName := regexp.MustCompile(`(?m)^ +--?([a-z][a-z0-9-]*)`)
	for _, command := range []string{"merge", "show", "overlap"} {
		help := oracle.Run(t, llvmProfdata, command, "--help-hidden")
		matches := flagName.FindAllStringSubmatch(string(help), -1)
		if len(matches) < 10 {
			t.Errorf("%s has only %d flags", command, len(matches))
		}
		for _, match := range matches {
			_, _, stderr := runAsLLVM(t, command, "--"+match[1])
			if strings.Contains(stderr, "not defined") {
				t.Errorf("%s: %s", command, stderr)
			}
		}
	}
}

func BenchmarkVersusShow(b *testing.B) {
	standIn := linkAsLLVM(b)
	samples := largestAndroidSample(b)
	counters := oracle.Shared(b, "corpus/instr/llvm-12-to-14/bench-cargo_testsuite.profdata")[0]
	race := func(name string, args ...string) {
		b.Run(name, func(b *testing.B) {
			oracle.Race(b, append([]string{standIn, "show"}, args...), append([]string{llvmProfdata, "show"}, args...))
		})
	}
	race("sample", "--sample", samples)
	race("sample-json", "--sample", "--json", samples)
	race("instr", "--all-functions", "--counts", counters)
}

// linkAsLLVM builds the program, and returns a link to it that is named llvm-profdata.
func linkAsLLVM(t testing.TB) string {
	link := filepath.Join(t.TempDir(), "llvm-profdata")
	if err := os.Symlink(oracle.Build(t, "profdata"), link); err != nil {
		t.Fatal(err)
	}
	return link
}
