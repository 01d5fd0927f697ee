package serialize_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

// settled takes the two departures from LLVM out of a text profile: it sorts the
// values of equal count at a site, and hides the names of targets without a record.
func settled(text string) []string {
	lines := strings.Split(text, "\n")
	recorded := map[string]bool{}
	for i, line := range lines {
		if line == "# Func Hash:" {
			recorded[lines[i-1]] = true
		}
	}
	inSites, named, start, last := false, false, 0, ""
	for i, line := range lines {
		if strings.HasPrefix(line, "# ValueKind") {
			inSites, named = true, !strings.Contains(line, "MemOP")
		}
		count := ""
		if colon := strings.LastIndexByte(line, ':'); inSites && colon > 0 && line[0] != '#' {
			if count = line[colon:]; named && !recorded[line[:colon]] {
				lines[i] = "** External Symbol **" + count
			}
		}
		if count == "" || count != last {
			slices.Sort(lines[start:i])
			start = i
		}
		inSites, last = inSites && line != "", count
	}
	return lines
}

func sameInstrText(t codectest.T, what, ours, theirs string) {
	t.Helper()
	if a, b := settled(ours), settled(theirs); !slices.Equal(a, b) {
		t.Fatalf("%s (-LLVM +ours):\n%.3000s", what, cmp.Diff(b, a))
	}
}

func instrTextOfLLVM(t testing.TB, release int, args ...string) string {
	t.Helper()
	return string(oracle.Run(t, fmt.Sprint("llvm-profdata-", release), append([]string{"merge", "-j", "1", "--text", "-o", "-"}, args...)...))
}

func instrCorpus(t *testing.T) []string {
	paths := slices.Concat(oracle.Shared(t, "corpus/instr/*/*"), oracle.Shared(t, "corpus/instr-modes/*"), oracle.Shared(t, "corpus/android-instr/*"))
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, ".expected") })
}

func TestInstrCorpusEqualsLLVM(t *testing.T) {
	for _, path := range instrCorpus(t) {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			p, err := serialize.ReadFile[*profile.Instr](t.Context(), path, nil)
			name := filepath.Base(path)
			if want := map[string]error{
				"empty.proftext": serialize.ErrEmpty, "bin22.profraw": serialize.ErrNeedsExecutable, "dbg22.profraw": serialize.ErrNeedsExecutable,
			}[name]; !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			} else if err != nil {
				return
			}
			ours := codectest.InstrText(t, p)
			switch expected, err := os.ReadFile(path + ".expected"); {
			case err == nil:
				sameInstrText(t, "the text", ours, string(expected))
			case name == "bench-tokio-rt.profraw":
				sameInstrText(t, "the text", ours, instrTextOfLLVM(t, 16, path))
			case name != "contic22.profraw": // which no LLVM reads
				sameInstrText(t, "the text", ours, instrTextOfLLVM(t, 22, path))
			}

			indexed := codectest.Write(t, p, nil)
			sameInstrText(t, "our indexed file", ours, instrTextOfLLVM(t, 22, oracle.TempFile(t, "ours.profdata", indexed)))
			checkInstrLookups(t, indexed)
			if bytes.HasPrefix(oracle.ReadFile(t, path), indexed[:8]) {
				checkInstrLookups(t, oracle.ReadFile(t, path))
			}
		})
	}
}

// checkInstrLookups finds each function through the hash table, and compares it with a full read.
func checkInstrLookups(t *testing.T, indexed []byte) {
	t.Helper()
	file, err := serialize.OpenInstr(bytes.NewReader(indexed), int64(len(indexed)), nil)
	if err != nil {
		t.Fatal(err)
	}
	for want := range codectest.Instr(t, indexed).Records() {
		got, err := file.Lookup(want.Function(), want.Hash())
		if got, want := codectest.DescribeInstr(got), codectest.DescribeInstr(want); err != nil || got != want {
			t.Fatalf("looked up %s, %v; want %s", got, err, want)
		}
	}
}

func TestOneMergeMixesRawVersions(t *testing.T) {
	var files []serialize.File
	var texts []string
	var versions []int
	for _, name := range []string{
		"instr/llvm-11/c-general", "instr/llvm-14/c-general", "instr/llvm-18/c-general", "instr/llvm-19/c-general", "instr-modes/mcdc23",
	} {
		path := oracle.Shared(t, "corpus/"+name+".profraw")[0]
		files, texts = append(files, serialize.File{Path: path}), append(texts, path+".expected")
		versions = append(versions, codectest.Instr(t, oracle.ReadFile(t, path)).RawVersion())
	}
	merged, _, err := serialize.MergeFiles[*profile.Instr](t.Context(), files, nil)
	if err != nil || !slices.Equal(versions, []int{5, 8, 9, 10, 11}) {
		t.Fatal(versions, err)
	}
	// The oldest file disagrees with the next three on some shapes. LLVM sides with its first input.
	slices.Reverse(texts)
	sameInstrText(t, "the merge", codectest.InstrText(t, merged), instrTextOfLLVM(t, 22, texts...))
}

func TestEachLLVMReadsItsIndexedVersions(t *testing.T) {
	p := codectest.Instr(t, codectest.Lines(codectest.RichInstr))
	for release, newest := range map[int]int{14: 7, 16: 9, 19: 12, 22: 13} {
		for version := 7; version <= newest; version++ {
			file := codectest.Write(t, p, &serialize.WriteOptions{IndexedVersion: version})
			sameInstrText(t, fmt.Sprintf("version %d in LLVM %d", version, release),
				codectest.InstrText(t, codectest.Instr(t, file)), instrTextOfLLVM(t, release, oracle.TempFile(t, "profdata", file)))
		}
	}
}

func TestStoredSummariesEqualLLVM(t *testing.T) {
	for _, pattern := range []string{"android-instr/hwui*", "instr/llvm-11/cs.proftext", "instr-modes/rs22.profraw"} {
		path := oracle.Shared(t, "corpus/"+pattern)[0]
		theirs := filepath.Join(t.TempDir(), "theirs")
		oracle.Run(t, "llvm-profdata-22", "merge", path, "-o", theirs)
		// The summaries lie between the header and the first bucket.
		end := 72 + 448
		p := codectest.Instr(t, oracle.ReadFile(t, path))
		if p.Flags()&profile.InstrContextSensitive != 0 {
			end += 448
		}
		if ours := codectest.Write(t, p, &serialize.WriteOptions{IndexedVersion: 13}); !bytes.Equal(ours[72:end], oracle.ReadFile(t, theirs)[72:end]) {
			t.Errorf("%s: the stored summaries differ", path)
		}
	}
}

func TestRandomInstrMergesEqualLLVM(t *testing.T) {
	oracle.Tool(t, "llvm-profdata-22")
	profiles := profiletest.Instrs(&profiletest.Options{Basic: true, Counts: rapid.Uint64Range(1, 1<<50)})
	rapid.Check(t, func(r *rapid.T) {
		var files [][]byte
		var paths []string
		for _, p := range rapid.SliceOfN(profiles, 1, 3).Draw(r, "profiles") {
			files = append(files, codectest.Write(r, p, nil))
			paths = append(paths, oracle.TempFile(t, "profdata", files[len(files)-1]))
		}
		// Where shapes conflict, LLVM lets the first input win.
		if merged, losses, err := codectest.MergeInstr(r, files...); err != nil {
			r.Fatal(err)
		} else if len(losses) == 0 {
			sameInstrText(r, "the merge", codectest.InstrText(r, merged), instrTextOfLLVM(t, 22, paths...))
		}
	})
}

// A build is a program of the test data, and a compiler's flags to instrument it and to use the profile.
type build struct {
	release       int
	source        string
	generate, use string
}

// profiles runs the program twice, and returns it with our merge and the release's own.
func (b build) profiles(t *testing.T) (program, ours, theirs string) {
	dir := t.TempDir()
	program, ours, theirs = filepath.Join(dir, "program"), filepath.Join(dir, "ours.profdata"), filepath.Join(dir, "theirs.profdata")
	b.clang(t, b.generate+" -Wl,--build-id -o "+program)
	merge := []string{"merge", "-o", theirs}
	if b.release >= 19 {
		merge = append(merge, "--keep-vtable-symbols")
	}
	var files []serialize.File
	// With these, no known call target ties with an unknown one. LLVM would put the
	// unknown one first, and we put it last.
	for _, rounds := range []string{"61", "1003"} {
		raw := filepath.Join(dir, rounds+".profraw")
		oracle.Run(t, "env", "LLVM_PROFILE_FILE="+raw, program, rounds)
		files, merge = append(files, serialize.File{Path: raw}), append(merge, raw)
	}
	oracle.Run(t, fmt.Sprint("llvm-profdata-", b.release), merge...)
	merged, _, err := serialize.MergeFiles[*profile.Instr](t.Context(), files, nil)
	if err == nil {
		err = serialize.WriteFile(t.Context(), ours, merged, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return program, ours, theirs
}

func (b build) clang(t *testing.T, flags string) string {
	t.Helper()
	out, warnings, err := oracle.Try(t, fmt.Sprint("clang-", b.release), append(strings.Fields(flags), "../internal/codec/instrraw/testdata/"+b.source)...)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("clang %s: %v\n%s", flags, err, warnings)
	}
	return string(out)
}

func TestCompilersUseOurMergeAsTheirOwn(t *testing.T) {
	const checked = " -Wprofile-instr-out-of-date -Wprofile-instr-missing -Wprofile-instr-unprofiled -mllvm -pgo-warn-missing-function"
	builds := []build{{22, "shapes.cpp", "-O1 -fno-rtti -fprofile-generate -mllvm -enable-vtable-value-profiling", "-O1 -fno-rtti -mllvm -enable-vtable-profile-use"}}
	for _, release := range []int{14, 16, 19, 22} {
		builds = append(builds,
			build{release, "program.c", "-fprofile-instr-generate", ""},
			build{release, "program.c", "-fprofile-generate", ""},
			build{release, "program.c", "-O2 -fprofile-generate", "-O2"})
	}
	for _, b := range builds {
		t.Run(fmt.Sprint(b.release, b.generate), func(t *testing.T) {
			t.Parallel()
			_, ours, theirs := b.profiles(t)
			use := b.use + checked + " -S -emit-llvm -o - -fprofile-use="
			got, want := b.clang(t, use+ours), b.clang(t, use+theirs)
			if got != want || !strings.Contains(got, `"branch_weights"`) {
				t.Errorf("the IR has no weights, or differs (-LLVM +ours):\n%s", cmp.Diff(want, got))
			}
		})
	}
}

func TestCoverageOfOurMerge(t *testing.T) {
	for _, release := range []int{14, 16, 19, 22} {
		b, report := build{release: release, source: "program.c", generate: "-fprofile-instr-generate -fcoverage-mapping"}, []string{"report"}
		if release >= 19 {
			b.generate, report = b.generate+" -fcoverage-mcdc", append(report, "--show-mcdc-summary")
		}
		program, ours, theirs := b.profiles(t)
		cover := func(data string) string {
			out, warnings, err := oracle.Try(t, fmt.Sprint("llvm-cov-", release), append(report, program, "--instr-profile="+data)...)
			if err != nil || len(warnings) > 0 {
				t.Fatalf("%v\n%s", err, warnings)
			}
			return string(out)
		}
		// The last column is that of MC/DC, where there is one.
		if got, want := cover(ours), cover(theirs); got != want || strings.HasSuffix(got, " 0.00%\n") {
			t.Errorf("LLVM %d reports\n%s\nof ours, and of its own\n%s", release, got, want)
		}
	}
}

func TestFleetOfOneProgram(t *testing.T) {
	dir := t.TempDir()
	oracle.Run(t, "python3", oracle.Shared(t, "tools/make-raw-fleet")[0], dir,
		"--clang", oracle.Tool(t, "clang-22"), "--runs", "12", "--functions", "3000")
	paths, err := filepath.Glob(filepath.Join(dir, "*.profraw"))
	if err != nil || len(paths) != 12 {
		t.Fatal(paths, err)
	}
	var merged *profile.Instr
	workers := 0
	if err := profiletest.CheckOrder(len(paths), func(order []int) ([]byte, error) {
		var files []serialize.File
		for _, i := range order {
			files = append(files, serialize.File{Path: paths[i]})
		}
		workers++
		if merged, _, err = serialize.MergeFiles[*profile.Instr](t.Context(), files, &serialize.MergeOptions{Workers: workers}); err != nil {
			return nil, err
		}
		return codectest.Write(t, merged, nil), nil
	}, &profiletest.OrderOptions{Orders: 6}); err != nil {
		t.Fatal(err)
	}
	// One site of main passes 255 values, which LLVM cuts after each input.
	rest := merged.Filter(func(r profile.InstrRecord) bool { return !r.Function().Same(funcref.Name("main")) }, nil)
	theirs := regexp.MustCompile(`(?s)\nmain\n.*?\n\n`).ReplaceAllString(instrTextOfLLVM(t, 22, paths...), "\n")
	sameInstrText(t, "the fleet", codectest.InstrText(t, rest), theirs)
}

func TestInstrOverlapEqualsLLVM(t *testing.T) {
	paths := slices.Concat(oracle.Shared(t, "corpus/android-instr/*"), oracle.Shared(t, "corpus/instr/llvm-11/overlap_?_vp.proftext"))
	score := regexp.MustCompile(`(?m)^ *(Edge|IndirectCall|MemOP) profile overlap: (.*)%`)
	for i := range paths[1:] {
		test := codectest.Instr(t, oracle.ReadFile(t, paths[i+1]))
		o, err := codectest.Instr(t, oracle.ReadFile(t, paths[i])).Overlap(test, &profile.OverlapOptions{LLVMTotals: true})
		if err != nil {
			t.Fatal(err)
		}
		ours := map[string]profile.OverlapScore{"Edge": o.OverlapScore, "IndirectCall": o.Values[profile.ValueCallTarget], "MemOP": o.Values[profile.ValueMemOpSize]}
		theirs := score.FindAllStringSubmatch(string(oracle.Run(t, "llvm-profdata-22", "overlap", paths[i], paths[i+1])), -1)
		if len(theirs) != 1+len(o.Values) {
			t.Errorf("%s: LLVM has the scores %q, and we %v", paths[i], theirs, o.Values)
		}
		for _, m := range theirs {
			if got := fmt.Sprintf("%.3f", 100*ours[m[1]].Similarity); got != m[2] {
				t.Errorf("%s, %s: got %s, want %s", paths[i], m[1], got, m[2])
			}
		}
	}
}
