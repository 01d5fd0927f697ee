package samplegcov_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// branchSource has one branch, whose sides are at the offsets 4 and 6.
const branchSource = `extern void left(int), right(int);
int work(int n, int k)
{
  int s = 0;
  if (k > 3)
    left(n);
  else
    right(n);
  return s;
}
`

// A branchCase is a profile of branchSource.
type branchCase struct {
	lines string
	left  float64 // the true percentage of the left side
}

func branchCases() map[string]branchCase {
	const start = "work:4000:1000/ 0: 1000/ 3: 1000/ 7: 1000/ 4: 100"
	const plain = start + "/ 6: 900"
	return map[string]branchCase{
		"plain":             {lines: plain, left: 10},
		"a part":            {lines: plain + "/work.part.0:1:0/ 4: 1", left: 10},
		"a part as target":  {lines: plain + "/other:1:1/ 1: 1 work.part.0:1", left: 10},
		"only clones":       {lines: strings.Replace(plain, "work", "work.constprop.0", 1) + "/work.part.0:1:0/ 4: 1", left: 10},
		"LLVM's suffixes":   {lines: strings.Replace(plain, "work", "work.__uniq.12.llvm.34", 1), left: 10},
		"a discriminator":   {lines: plain + "/ 6.1: 1", left: 10},
		"a saturated count": {lines: start + "/ 6: 18446744073709551615", left: 0},
		"huge counts": {
			lines: "work:1:10000000000000000000/ 0: 10000000000000000000/ 3: 10000000000000000000/ " +
				"4: 1000000000000000000/ 6: 9000000000000000000/ 7: 10000000000000000000",
			left: 10,
		},
	}
}

// gcc returns the path of a release of GCC: the system's, or else conda-forge's.
func gcc(t *testing.T, release int) string {
	t.Helper()
	name := fmt.Sprint("gcc-", release)
	if _, err := exec.LookPath(name); err == nil {
		return oracle.Tool(t, name)
	}
	return oracle.CondaTool(t, name, fmt.Sprint("gcc_impl_linux-64=", release), "x86_64-conda-linux-gnu-gcc")
}

// leftPercent returns the probability that GCC gives to the first side of a source's first branch.
func leftPercent(t *testing.T, compiler, source string, file []byte) float64 {
	t.Helper()
	dump, warnings, err := oracle.Try(t, compiler, "-O2", "-g", "-fauto-profile="+oracle.TempFile(t, "afdo", file),
		"-S", "-o", os.DevNull, "-fdump-tree-optimized=stdout", source)
	found := regexp.MustCompile(`goto <bb \d+>; \[([0-9.]+)%\]`).FindSubmatch(dump)
	if err != nil || len(warnings) > 0 || found == nil {
		t.Fatalf("%v\n%s%s", err, warnings, dump)
	}
	percent, err := strconv.ParseFloat(string(found[1]), 64)
	if err != nil {
		t.Fatal(err)
	}
	return percent
}

// forEachGCC runs a test with a release for each way of reading a file.
func forEachGCC(t *testing.T, test func(t *testing.T, compiler string, release int)) {
	for _, release := range []int{11, 12, 15, 16} {
		t.Run(fmt.Sprint("GCC ", release), func(t *testing.T) { test(t, gcc(t, release), release) })
	}
}

func TestGCCGetsTheTrueProbabilities(t *testing.T) {
	source := oracle.TempFile(t, "work.c", branchSource)
	forEachGCC(t, func(t *testing.T, compiler string, release int) {
		for name, c := range branchCases() {
			file := codectest.Write(t, codectest.SampleOf(t, c.lines), &serialize.WriteOptions{GCC: release})
			if got := leftPercent(t, compiler, source, file); math.Abs(got-c.left) > 0.5 {
				t.Errorf("%s: the left side gets %v%%, want %v%%", name, got, c.left)
			}
		}
	})
}

func TestVersion2SuitsEachOfItsReleases(t *testing.T) {
	source := oracle.TempFile(t, "work.c", branchSource)
	c := branchCases()["a discriminator"]
	file := codectest.Write(t, codectest.SampleOf(t, c.lines), &serialize.WriteOptions{Format: serialize.SampleGCOV2})
	for _, release := range []int{12, 15} {
		if got := leftPercent(t, gcc(t, release), source, file); math.Abs(got-c.left) > 0.5 {
			t.Errorf("GCC %d gives the left side %v%%, want %v%%", release, got, c.left)
		}
	}
}

func TestGCCOnTheCorpus(t *testing.T) {
	source := oracle.Shared(t, "corpus/faults/gcc.c")[0]
	android := oracle.Shared(t, "corpus/android-sample/libui-2024-03-*")[0]
	forEachGCC(t, func(t *testing.T, compiler string, release int) {
		for name, want := range map[string]float64{"gcc-dotted.prof": 10, "gcc-discriminator.prof": 10, "gcc-huge.prof": 0} {
			// Alone, and among the functions of a real profile.
			files := []serialize.File{{Path: oracle.Shared(t, "corpus/faults/"+name)[0]}, {Path: android}}
			for n := range files {
				s, _, err := serialize.MergeFiles[*profile.Sample](t.Context(), files[:n+1], nil)
				if err != nil {
					t.Fatal(err)
				}
				file := codectest.Write(t, s, &serialize.WriteOptions{GCC: release})
				if got := leftPercent(t, compiler, source, file); math.Abs(got-want) > 0.5 {
					t.Errorf("%s in %d files: the first side gets %v%%, want %v%%", name, n+1, got, want)
				}
			}
		}
	})
}

func TestContentIsFittedToTheRelease(t *testing.T) {
	const blocks = "f:16:1/ 1: 2 g:1/ 1.1: 9 g:2/ 1.2: 3/ 2.1: g:1/  1: 1/ 2.2: g:1/  1: 1"
	const clones = "f:1:1/ 1: 1 f.cold:1/f.part.0:2:0/ 2: 2/g.isra.0:3:0/ 1: 3/h.llvm.7:4:0/ 1: 4"
	for _, c := range []struct {
		opts        serialize.WriteOptions
		lines, want string
		losses      []string
	}{
		{
			opts: serialize.WriteOptions{GCC: 12}, lines: blocks, want: "f:11:1/ 1: 9 g:3/ 2: g:2/  1: 2",
			losses: []string{"4 were dropped", "totals"},
		},
		{opts: serialize.WriteOptions{GCC: 11}, lines: "f:1:1/ 1.70000: 1", want: "f:1:1/ 1: 1", losses: []string{"dropped"}},
		{opts: serialize.WriteOptions{GCC: 13}, lines: blocks, want: blocks},
		{opts: serialize.WriteOptions{Format: serialize.SampleGCOV2}, lines: blocks, want: blocks, losses: []string{"GCC 12"}},
		{
			opts: serialize.WriteOptions{Format: serialize.SampleGCOV2}, lines: clones,
			want: "f:3:1/ 1: 1 f:1/ 2: 2/g.isra.0:3:0/ 1: 3/h.llvm.7:4:0/ 1: 4", losses: []string{"2 names"},
		},
		{opts: serialize.WriteOptions{GCC: 16}, lines: clones, want: strings.Replace(clones, "h.llvm.7", "h", 1), losses: []string{"1 names"}},
		{opts: serialize.WriteOptions{Format: serialize.SampleGCOV}, lines: clones, want: clones},
		{
			opts: serialize.WriteOptions{GCC: 15}, lines: "_Z1fv.resume:0:1/_Z1fv.destroy:0:1/g.__uniq.1:0:1/g.__uniq.1.5f8a:0:1",
			want: "_Z1fv:0:2/g:0:2", losses: []string{"4 names"},
		},
		{opts: serialize.WriteOptions{GCC: 15}, lines: "h:1:1/ 1: 1 p.f:1 p.g:1", want: "h:1:1/ 1: 1 p.f:1 p.g:1", losses: []string{"confuses 2"}},
		{
			opts:   serialize.WriteOptions{GCC: 16},
			lines:  "f:0:1/ 1: 18014398509481984/ 2: 400/ 3: 0/ 4: 18446744073709551615/g:400:0/ 1: 400",
			want:   "f:9007199254741092:1/ 1: 4503599627370496/ 2: 100/ 3: 0/ 4: 4503599627370496/g:400:0/ 1: 400",
			losses: []string{"cut: f: ", "totals"},
		},
	} {
		var losses codectest.Losses
		c.opts.OnLoss = losses.Add
		file := codectest.Write(t, codectest.SampleOf(t, c.lines), &c.opts)
		codectest.Equal(t, codectest.Sample(t, file), codectest.SampleOf(t, c.want))
		losses.Mention(t, c.losses...)
	}
}

func TestFunctionsThatGCCWouldConfuseAreRefused(t *testing.T) {
	s := codectest.SampleOf(t, "main.f:0:1/main.g:0:1")
	for release, want := range map[int]error{15: serialize.ErrUnrepresentable, 16: nil} {
		if err := serialize.Write(io.Discard, s, &serialize.WriteOptions{GCC: release}); !errors.Is(err, want) {
			t.Errorf("GCC %d: got %v, want %v", release, err, want)
		}
	}
}

func TestTheReleaseSettlesTheFormat(t *testing.T) {
	s := codectest.SampleOf(t, small)
	for release, want := range map[int]serialize.Format{
		11: serialize.SampleGCOV1, 12: serialize.SampleGCOV2, 15: serialize.SampleGCOV2, 16: serialize.SampleGCOV3,
	} {
		file := codectest.Write(t, s, &serialize.WriteOptions{GCC: release})
		if got, _, err := serialize.Detect(bytes.NewReader(file), nil); got != want {
			t.Errorf("GCC %d gets %v, %v", release, got, err)
		}
	}
	for _, opts := range []serialize.WriteOptions{
		{GCC: 10}, {GCC: 17}, {GCC: -1}, {GCC: 16, Format: serialize.SampleGCOV2}, {GCC: 12, Format: serialize.SampleText},
		{GCC: 12, LLVM: 22}, {LLVM: 22, Format: serialize.SampleGCOV3},
	} {
		if err := serialize.Write(io.Discard, s, &opts); !errors.Is(err, serialize.ErrUnsupported) {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
}

// version3File has the name f twice, in two source files, and a record for each.
func version3File(versionWord uint32) []byte {
	text := func(s string) []byte { return slices.Concat(words(uint32(len(s)+1)), []byte(s), []byte{0}) }
	record := func(timestamp, index, count uint32) []byte {
		return words(4, 0, timestamp, 0, index, 1, 0, 2<<16, 0, count, 0)
	}
	return slices.Concat(
		words(0x67636461, versionWord, 0),
		words(0xa8000000, 17, 0, 9, 0, 4, 0, 2, 0, 2, 0, 1, 0), words(990000, 8, 0, 2, 0),
		words(0xaa000000, 0, 2), text("a.c"), text("b.c"),
		words(3), text(""), words(0xffffffff), text("f"), words(0), text("f"), words(1),
		words(0xac000000, 0, 2), record(77, 1, 9), record(0, 2, 8),
		words(0xae000000, 0, 0))
}

func TestReadVersion3(t *testing.T) {
	for _, word := range []uint32{3, 0x3430372a} {
		file := version3File(word)
		if format, _, err := serialize.Detect(bytes.NewReader(file), nil); format != serialize.SampleGCOV3 {
			t.Errorf("version word %#x gives %v, %v", word, format, err)
		}
		var losses codectest.Losses
		s, err := serialize.ReadSample(bytes.NewReader(file), &serialize.ReadOptions{OnLoss: losses.Add})
		if err != nil {
			t.Fatal(err)
		}
		codectest.Equal(t, s, codectest.SampleOf(t, "f:17:8/ 2: 17"))
		losses.Mention(t, "source files of 2 symbols", "timestamps of 1")
	}
	codectest.Damage(t, version3File(3), read)
}

func TestVersion3OfTheCorpusIsWrittenAgain(t *testing.T) {
	want := oracle.ReadFile(t, oracle.Shared(t, "corpus/faults/gcov3.afdo")[0])
	// The model has no timestamps, and that file's working set is all zeros.
	const timestampAt = 3*4 + 8 // after the tag of the functions
	const workingSetSize = 384 * 4
	want[bytes.Index(want, words(0xac000000))+timestampAt] = 0
	for _, path := range oracle.Shared(t, "corpus/faults/gcov3*.afdo") {
		got, _ := write(t, codectest.Sample(t, oracle.ReadFile(t, path)), serialize.SampleGCOV3)
		if len(got) != len(want) || !bytes.HasPrefix(got, want[:len(want)-workingSetSize]) {
			t.Errorf("%s is written as %x", path, got)
		}
	}
}
