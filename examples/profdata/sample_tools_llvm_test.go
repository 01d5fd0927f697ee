package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
)

// comparableSamples returns the profiles of the corpus that LLVM reads rightly.
func comparableSamples(t *testing.T) []string {
	return slices.DeleteFunc(oracle.Shared(t, "corpus/sample/*"), func(path string) bool {
		return !regexp.MustCompile(`(prof|proftext|txt|expected)$`).MatchString(path) || strings.Contains(path, "md5-collision")
	})
}

// textOfBoth returns what profdata and llvm-profdata write, given the same flags.
func textOfBoth(t *testing.T, flags, path string) (ours, theirs string) {
	t.Helper()
	args := append(strings.Fields("merge --sample --text "+flags), path)
	return mustRun(t, args...), string(oracle.Run(t, "llvm-profdata-22", args...))
}

// splitHeader returns the key of a header line, and where its head starts and what it is.
func splitHeader(line string) (key string, at int, head uint64) {
	at = strings.LastIndexByte(line, ':') + 1
	head, _ = strconv.ParseUint(strings.TrimSpace(line[at:]), 10, 64)
	return line[:strings.LastIndexByte(line[:at-1], ':')], at, head
}

// withMeasuredHeads puts back in LLVM's flat text the measured heads that it
// replaced: those of functions never inlined, and those above its estimate.
func withMeasuredHeads(flat, input string) string {
	measured, inlined := map[string]uint64{}, map[string]bool{}
	inlinee := regexp.MustCompile(`^ +[\d.]+: (\D.*):\d+\n`)
	for line := range strings.Lines(input) {
		if line[0] != ' ' {
			key, _, head := splitHeader(line)
			measured[key] = head
		} else if m := inlinee.FindStringSubmatch(line); m != nil {
			inlined[m[1]] = true
		}
	}
	var text strings.Builder
	for line := range strings.Lines(flat) {
		if line[0] != ' ' {
			if key, at, estimate := splitHeader(line); measured[key] > estimate || measured[key] > 0 && !inlined[key] {
				line = fmt.Sprintf("%s%d\n", line[:at], measured[key])
			}
		}
		text.WriteString(line)
	}
	return text.String()
}

func checkTransformEqualsLLVM(t *testing.T, flags, path string) {
	t.Helper()
	ours, theirs := textOfBoth(t, flags, path)
	switch {
	case strings.Contains(flags, "=flat"):
		theirs = withMeasuredHeads(theirs, mustRun(t, "merge", "--text", path))
	case strings.Contains(flags, "merged-base"):
		// A top-level record has the attributes of all its contexts here, and of the first there.
		topLevel := regexp.MustCompile(`(?m)^ !Attributes: \d+\n`)
		ours, theirs = topLevel.ReplaceAllString(ours, ""), topLevel.ReplaceAllString(theirs, "")
	}
	if ours != theirs {
		t.Errorf("%s %s (-LLVM +ours):\n%.3000s", flags, path, cmp.Diff(theirs, ours))
	}
}

func layoutFlags() []string {
	const layout = "--convert-sample-profile-layout="
	return []string{layout + "flat", layout + "nest", layout + "nest --generate-merged-base-profiles"}
}

func coldContextFlags() (all []string) {
	const trim, merge = "--sample-trim-cold-context ", "--sample-merge-cold-context "
	for _, step := range []string{trim, merge, trim + merge, trim + merge + "--sample-frame-depth-for-cold-context=2 "} {
		all = append(all, step, step+"--profile-summary-cold-count=150", step+"--profile-summary-cutoff-cold=800000")
	}
	return all
}

func TestSampleTransformsEqualLLVM(t *testing.T) {
	for _, path := range comparableSamples(t) {
		flags := append(layoutFlags(), "--function=main|o$ --no-function=^ext")
		// LLVM crashes on cold functions without contexts, or removes them.
		if strings.HasPrefix(mustRun(t, "merge", "--text", path), "[") {
			flags = append(flags, coldContextFlags()...)
		}
		for _, flags := range flags {
			checkTransformEqualsLLVM(t, flags, path)
		}
	}
	for _, pass := range []string{"Base", "Pass1", "Pass2", "Pass3", "PassLast"} {
		checkTransformEqualsLLVM(t, "--profile-isfs --fs-discriminator-pass="+pass, oracle.Shared(t, "corpus/sample/sample-fs.proftext")[0])
	}
	checkTransformEqualsLLVM(t, "-r "+oracle.Shared(t, "corpus/sample/*.remap")[0], oracle.Shared(t, "corpus/sample/sample-profile.proftext")[0])
	checkTransformEqualsLLVM(t, "--fs-discriminator-pass=Base", oracle.Shared(t, "corpus/android-sample/libui-2024-03-*")[0])
}

func TestAndroidFlattenEqualsLLVM(t *testing.T) {
	for _, path := range oracle.Shared(t, "corpus/android-sample/*") {
		checkTransformEqualsLLVM(t, layoutFlags()[0], path)
	}
}

// asContexts returns a profile with a context for each record of s, at any depth.
func asContexts(t *testing.T, s *profile.Sample) *profile.Sample {
	var b profile.SampleBuilder
	var add func(callers []profile.Frame, r profile.SampleRecord)
	add = func(callers []profile.Frame, r profile.SampleRecord) {
		context := append(slices.Clone(callers), profile.Frame{Function: r.Function()})
		record := b.AddContext(context, r.Total(), r.Head())
		for at, count := range r.Lines() {
			record.AddCount(at, count)
			for target, count := range r.CallTargets(at) {
				record.AddCallTarget(at, target, count)
			}
		}
		for at, inlinee := range r.Inlinees() {
			context[len(callers)].Location = at
			add(context, inlinee)
		}
	}
	for r := range s.Records() {
		add(nil, r)
	}
	contexts, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	return contexts
}

// The corpus has only small context-sensitive profiles, so this makes a large one.
func TestAndroidAsContextsEqualsLLVM(t *testing.T) {
	s := codectest.Sample(t, oracle.ReadFile(t, oracle.Shared(t, "corpus/android-sample/libbinder-2024-03-*")[0]))
	path := oracle.TempFile(t, "contexts", codectest.Write(t, asContexts(t, s), nil))
	const trim, merge = "--sample-trim-cold-context --profile-summary-cutoff-cold=990000 ", "--sample-merge-cold-context "
	for _, flags := range append(layoutFlags(), trim, merge, trim+merge, trim+layoutFlags()[1]) {
		checkTransformEqualsLLVM(t, flags, path)
	}
}

// randomContexts returns a profile in which most contexts have a caller, and
// totals are often too small for the calls taken off them.
func randomContexts(random *rand.Rand) string {
	var text strings.Builder
	name := func() string { return string(rune('a' + random.IntN(3))) }
	location := func() string { return []string{"1", "1.1", "2"}[random.IntN(3)] }
	for range 150 {
		context := name()
		for range random.IntN(4) {
			context += ":" + location() + " @ " + name()
		}
		fmt.Fprintf(&text, "[%s]:%d:%d\n", context, random.IntN(1<<random.IntN(9)), random.IntN(3))
		for range random.IntN(3) {
			fmt.Fprintf(&text, " %s: %d %s:%d\n", location(), random.IntN(3)*random.IntN(60), name(), random.IntN(60))
		}
	}
	return text.String()
}

func TestRandomContextsEqualLLVM(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		path := oracle.TempFile(t, "contexts", randomContexts(random))
		for _, flags := range append(layoutFlags(), coldContextFlags()...) {
			checkTransformEqualsLLVM(t, flags, path)
		}
		nested := oracle.TempFile(t, "nested", mustRun(t, "merge", "--text", layoutFlags()[1], path))
		checkTransformEqualsLLVM(t, layoutFlags()[0], nested)
		checkOverlapEqualsLLVM(t, path, oracle.TempFile(t, "other", randomContexts(random)))
	}
}

func checkOverlapEqualsLLVM(t *testing.T, base, test string) {
	t.Helper()
	ours := regexp.MustCompile(`[\d.]+%?`).FindAllString(mustRun(t, "overlap", "--topn=0", base, test), -1)
	_, report, _ := strings.Cut(string(oracle.Run(t, "llvm-profdata-22", "overlap", "--sample", base, test)), "Program level:")
	// Two empty sets are alike here, and have no score there.
	report = regexp.MustCompile(`-?nan%`).ReplaceAllString(report, "100.000%")
	theirs := regexp.MustCompile(`[\d.]+%?`).FindAllString(report, -1)
	// We print each total before its unique share; LLVM prints both shares first.
	ours[2], ours[3], ours[4], ours[5] = ours[3], ours[5], ours[2], ours[4]
	if !slices.Equal(ours, theirs) {
		t.Errorf("%s and %s:\nours %v\nLLVM %v", filepath.Base(base), filepath.Base(test), ours, theirs)
	}
}

func TestSampleOverlapEqualsLLVM(t *testing.T) {
	pair := oracle.Shared(t, "corpus/sample/sample-overlap-*")
	checkOverlapEqualsLLVM(t, pair[0], pair[1])
	// Neighbours are one library at two dates, or else two libraries.
	paths := oracle.Shared(t, "corpus/android-sample/*")
	for i := range paths[1:] {
		checkOverlapEqualsLLVM(t, paths[i], paths[i+1])
	}
}
