package native_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/internal/testing/recordtest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/serialize"
)

const (
	clang        = "clang-22 -O2 -gline-tables-only -fdebug-info-for-profiling "
	workSources  = " testdata/work.c testdata/main.c "
	manyRounds   = "1500000"
	timerFlags   = "-e cpu-clock:u -c 100000 "
	profileFlags = timerFlags + "--user-regs "
)

// sampledFunctions leaves out biased. Its rare side is always mispredicted, and so gets
// up to a third of a real timer's counts for a tenth of the executions.
var sampledFunctions = []string{"clamp", "dispatch"}

// run splits a command at spaces, and then adds arguments that may hold some.
func run(t testing.TB, command string, arguments ...string) []byte {
	t.Helper()
	words := strings.Fields(command)
	return oracle.Run(t, words[0], slices.Concat(words[1:], arguments)...)
}

func compile(t testing.TB, name, command string, arguments ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	run(t, command, append(arguments, "-o", path)...)
	return path
}

// record returns the path of a perf.data file.
func record(t testing.TB, flags string, command ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "perf.data")
	if _, stderr, err := oracle.Try(t, "perf", "record", "-N", "-e", "cpu-clock:u", "-o", path+".trial", "true"); err != nil {
		oracle.Lack(t, "permission for perf to record ("+string(stderr)+")")
	}
	run(t, "perf record -N "+flags, slices.Concat([]string{"-o", path, "--"}, command)...)
	return path
}

func TestWaysOfRecording(t *testing.T) {
	library := compile(t, "libsides.so.1", clang+"-fPIC -shared -Wl,-soname,libsides.so.1 testdata/library.c")
	program := compile(t, "threads", clang+"-fPIE -pie -pthread -fuse-ld=lld testdata/threads.c", library, "-Wl,-rpath,"+filepath.Dir(library))
	link := filepath.Join(t.TempDir(), "libsides.so")
	if err := os.Symlink(library, link); err != nil {
		t.Fatal(err)
	}
	check := func(t *testing.T, data []byte, evidence native.Evidence) *profile.Sample {
		sample, report := convert(t, program, data)
		checkSampledSides(t, sample, "testdata/threads.c", "in_thread", "in_child")
		ofLibrary, libraryReport := convert(t, link, data)
		checkSampledSides(t, ofLibrary, "testdata/library.c", "in_library")
		if used := report.Used + libraryReport.Used; report.Evidence != evidence || used < report.Samples*2/3 {
			t.Errorf("got %+v and %+v", report, libraryReport)
		}
		return sample
	}
	for flags, evidence := range map[string]native.Evidence{
		timerFlags:                         native.TimerSamples,
		profileFlags:                       native.Registers,
		profileFlags + "-z":                native.Registers,
		profileFlags + "--buildid-mmap -g": native.Registers,
		"-e cpu-clock -F 10000 -d -s --sample-cpu --sample-identifier": native.TimerSamples,
		timerFlags + "--call-graph dwarf,512 -m 2048":                  native.Registers,
		"-e page-faults,cpu-clock:k,task-clock:u -c 100000":            native.TimerSamples,
	} {
		t.Run(flags, func(t *testing.T) { check(t, oracle.ReadFile(t, record(t, flags, program)), evidence) })
	}
	for _, flags := range []string{"", "-z"} {
		t.Run("pipe "+flags, func(t *testing.T) {
			check(t, run(t, "perf record -N -o - "+profileFlags+flags, program), native.Registers)
		})
	}
	t.Run("a group with counters", func(t *testing.T) { // the kernel then samples only the first thread
		sample, _ := convert(t, link, oracle.ReadFile(t, record(t, "-e {cpu-clock:u,page-faults}:S -c 100000 -g", program)))
		checkSampledSides(t, sample, "testdata/library.c", "in_library")
	})
	t.Run("script", func(t *testing.T) {
		path := record(t, profileFlags+"-g", program)
		want := check(t, oracle.ReadFile(t, path), native.Registers)
		const script = "perf script --show-mmap-events "
		codectest.Equal(t, check(t, run(t, script+"-G -F pid,ip,uregs -i", path), native.Registers), want)
		want = check(t, run(t, script+"-G -F ip -i", path), native.TimerSamples)
		for _, flags := range []string{"", "-G", "-G --show-task-events --header", "-G -F +pid,+dso,-period"} {
			codectest.Equal(t, check(t, run(t, script+flags+" -i", path), native.TimerSamples), want)
		}
	})
}

func TestWaysOfBuilding(t *testing.T) {
	for _, command := range []string{
		clang + "-fno-pic -no-pie -gdwarf-2",
		clang + "-gdwarf-3 -g -fno-plt -fcf-protection -march=x86-64-v3",
		clang + "-gdwarf-4 -flto -fuse-ld=lld -Wl,--pack-dyn-relocs=relr -static-pie",
		clang + "-gdwarf-5 -gz -flto=thin -fuse-ld=lld -ffunction-sections -Wl,--gc-sections,--icf=all",
		clang + "-fbasic-block-sections=all -funique-internal-linkage-names -Wl,--build-id=none",
		"clang-14 -O1 -g -fdebug-info-for-profiling -gdwarf64 -gdwarf-4",
		"gcc -O2 -g",
		"gcc -O2 -g1 -flto -no-pie -fno-pic",
		"gcc -O2 -gdwarf-2 -ffunction-sections -gz=zlib-gnu",
	} {
		t.Run(command, func(t *testing.T) {
			program := compile(t, "work", command+workSources)
			sample, report := convert(t, program, oracle.ReadFile(t, record(t, profileFlags, program, manyRounds)))
			checkSampledSides(t, sample, workSource, sampledFunctions...)
			if report.Used < report.Samples*9/10 {
				t.Errorf("got %+v", report)
			}
		})
	}
}

func TestSeparateDebugFile(t *testing.T) {
	for _, flags := range []string{"", "-Wl,--build-id=none"} {
		program := compile(t, "work", clang+flags+workSources)
		debug := program + ".debug"
		data := oracle.ReadFile(t, record(t, profileFlags, program, "100000"))
		want, _ := convert(t, program, data)
		run(t, "objcopy --only-keep-debug --compress-debug-sections", program, debug)
		run(t, "strip", program)
		got, _, err := tryConvert(t, program, debug, data)
		if err != nil {
			t.Fatal(err)
		}
		codectest.Equal(t, got, want)
		other := compile(t, "other", clang+"-O1 "+flags+workSources)
		if _, _, err := tryConvert(t, program, other, data); !errors.Is(err, native.ErrMismatch) {
			t.Errorf("with another build's debug file: %v", err)
		}
		if _, _, err := tryConvert(t, debug, "", data); !errors.Is(err, serialize.ErrUnsupported) {
			t.Errorf("with the debug file alone: %v", err)
		}
	}
}

func TestBuildsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		command string
		cause   error
		cure    string
	}{
		{"clang-22 -O2" + workSources, native.ErrNoDebugInfo, "-gline-tables-only -fdebug-info-for-profiling"},
		{"clang-22 -O2 -gline-tables-only" + workSources, native.ErrNoDebugInfo, "-fdebug-info-for-profiling"},
		{"clang++-22 -O2 -gline-tables-only testdata/local.cc", native.ErrNoDebugInfo, "-fdebug-info-for-profiling"},
		{"rustc -O -Cdebuginfo=line-tables-only testdata/sides.rs", native.ErrNoDebugInfo, "-Cdebuginfo=1"},
		{clang + "-g -gsplit-dwarf" + workSources, serialize.ErrUnsupported, "-gsplit-dwarf"},
		{"gcc -O2 -gdwarf-4 -gsplit-dwarf" + workSources, serialize.ErrUnsupported, "-gsplit-dwarf"},
		{clang + "-gdwarf64" + workSources, serialize.ErrUnsupported, "-gdwarf64"},
		{clang + "-fpseudo-probe-for-profiling" + workSources, serialize.ErrUnsupported, "-fpseudo-probe-for-profiling"},
		{clang + "-mllvm -enable-fs-discriminator" + workSources, serialize.ErrUnsupported, "-enable-fs-discriminator"},
	} {
		program := compile(t, "work", c.command)
		_, _, err := tryConvert(t, program, "", oracle.ReadFile(t, record(t, timerFlags, program, "100000")))
		if !errors.Is(err, c.cause) || !strings.Contains(err.Error(), c.cure) {
			t.Errorf("%s: got %v", c.command, err)
		}
	}
}

func TestARebuiltProgramIsRefused(t *testing.T) {
	program := compile(t, "work", clang+workSources)
	rebuilt := compile(t, "work", clang+"-fno-omit-frame-pointer"+workSources)
	for _, flags := range []string{"", "-z"} { // -z leaves out the build IDs
		data := oracle.ReadFile(t, record(t, timerFlags+flags, program, "300000"))
		if _, _, err := tryConvert(t, rebuilt, "", data); !errors.Is(err, native.ErrMismatch) {
			t.Errorf("with %q: got %v", flags, err)
		}
	}
}

func TestALibraryWithLineTablesAloneIsLeftOut(t *testing.T) {
	library := compile(t, "library.o", "clang-22 -O2 -gline-tables-only -c testdata/library.c")
	program := compile(t, "threads", clang+"-pthread testdata/threads.c", library)
	sample, report := convert(t, program, oracle.ReadFile(t, record(t, timerFlags, program)))
	if slices.Contains(slices.Collect(sample.SymbolList()), "in_library") || !strings.Contains(report.Unused[0].Place, "start lines") {
		t.Errorf("in_library would be taken for cold: %+v", report)
	}
}

func written(t testing.TB, sample *profile.Sample, opts *serialize.WriteOptions) string {
	return oracle.TempFile(t, "profile", codectest.Write(t, sample, opts))
}

// checkWeights wants the first weighted branch of a function, in IR, to favour its second side.
func checkWeights(t *testing.T, ir []byte, function string) {
	t.Helper()
	node := regexp.MustCompile(`(?s)\ndefine [^\n]*` + function + `.*?br i1 [^\n]*!prof (!\d+)`).FindSubmatch(ir)
	if node == nil {
		t.Fatalf("%s has no weights", function)
	}
	weights := regexp.MustCompile(string(node[1]) + ` = !\{!"branch_weights", i32 (\d+), i32 (\d+)`).FindSubmatch(ir)
	zero, _ := strconv.Atoi(string(weights[1]))
	other, _ := strconv.Atoi(string(weights[2]))
	if other <= zero {
		t.Errorf("%s has the weights %d and %d", function, zero, other)
	}
}

func TestCompilersUseTheProfile(t *testing.T) {
	t.Run("clang", func(t *testing.T) {
		const command = "clang++-22 -O2 -gline-tables-only -fdebug-info-for-profiling -funique-internal-linkage-names testdata/local.cc "
		program := compile(t, "local", command)
		sample, _ := convert(t, program, oracle.ReadFile(t, record(t, profileFlags, program)))
		checkSampledSides(t, sample, "testdata/local.cc", "hidden")
		checkWeights(t, run(t, command+"-S -emit-llvm -o -", "-fprofile-sample-use="+written(t, sample, nil)), "hidden")
	})
	t.Run("rustc", func(t *testing.T) {
		t.Setenv("RUSTC_BOOTSTRAP", "1")
		const command = "rustc -O -Cdebuginfo=1 -Zdebug-info-for-profiling testdata/sides.rs "
		program := compile(t, "sides", command)
		sample, _ := convert(t, program, oracle.ReadFile(t, record(t, profileFlags, program)))
		checkSampledSides(t, sample, "testdata/sides.rs", "choose")
		ir := compile(t, "sides.ll", command+"--emit=llvm-ir", "-Zprofile-sample-use="+written(t, sample, nil))
		checkWeights(t, oracle.ReadFile(t, ir), "choose")
	})
	for _, release := range []int{12, 16} {
		t.Run(fmt.Sprint("GCC ", release), func(t *testing.T) {
			gcc := oracle.CondaTool(t, fmt.Sprint("gcc-", release), fmt.Sprint("gcc_impl_linux-64=", release), "x86_64-conda-linux-gnu-gcc")
			program := filepath.Join(t.TempDir(), "work")
			oracle.Run(t, gcc, "-O3", "-gdwarf-4", "testdata/work.c", "testdata/main.c", "-o", program)
			sample, _ := convert(t, program, oracle.ReadFile(t, record(t, profileFlags, program, manyRounds)))
			checkSampledSides(t, sample, workSource, sampledFunctions...)
			run(t, "valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes", "--callgrind-out-file="+program+".out", program, "5000")
			sample, _ = convert(t, program, oracle.ReadFile(t, program+".out"))
			checkHotSides(t, sample, workSource, markedFunctions...)
			dump := oracle.Run(t, gcc, "-O2", "-g", "-fauto-profile="+written(t, sample, &serialize.WriteOptions{GCC: release}),
				"-fdump-tree-optimized=stdout", "-S", "testdata/work.c", "-o", os.DevNull)
			// The first branch of biased is taken once in ten.
			match := regexp.MustCompile(`(?s);; Function biased .*?goto <bb \d+>; \[(\d+)\.\d+%\]`).FindSubmatch(dump)
			if percent, _ := strconv.Atoi(string(match[1])); min(percent, 100-percent) < 7 || min(percent, 100-percent) > 13 {
				t.Errorf("the branch has %d%%", percent)
			}
		})
	}
	t.Run("the symbols of GCC's local functions", func(t *testing.T) {
		program := compile(t, "local", "g++ -O2 -g testdata/local.cc")
		sample, _ := convert(t, program, oracle.ReadFile(t, record(t, profileFlags, program)))
		checkSampledSides(t, sample, "testdata/local.cc", "hidden")
		recordOf(t, sample, "_ZN12_GLOBAL__N_16hiddenEm")
	})
}

func TestArm64(t *testing.T) {
	for _, binary := range []string{workArm64, workArm64 + "-gcc"} {
		trace := recordtest.TraceArm64(t, recordtest.Runnable(t, binary))
		exact, _ := convert(t, binary, trace.Branches(2000, isNextIn(t, trace)).File())
		checkHotSides(t, exact, workSource, markedFunctions...)
		sample, report := convert(t, binary, trace.Timer(7, recordtest.AllRegisters).File())
		checkHotSides(t, sample, workSource, markedFunctions...)
		if report.Evidence != native.TimerSamples || distance(t, sample, exact) > 0.08 {
			t.Errorf("got %+v", report)
		}
	}
}

func similarity(t testing.TB, base, test string) (percent float64) {
	overlap := run(t, "llvm-profdata-22 overlap --sample", base, test)
	match := regexp.MustCompile(`Whole program profile similarity: ([\d.]+)%`).FindSubmatch(overlap)
	percent, _ = strconv.ParseFloat(string(match[1]), 64)
	return percent
}

// checkLikeProfgen runs llvm-profgen with the flags that name its input.
func checkLikeProfgen(t *testing.T, sample *profile.Sample, binary string, input ...string) {
	t.Helper()
	theirs := filepath.Join(t.TempDir(), "theirs")
	run(t, "llvm-profgen-22 --format=text", append(input, "--binary="+binary, "--output="+theirs)...)
	if percent := similarity(t, theirs, written(t, sample, nil)); percent < 99 {
		t.Errorf("the profiles are %v%% alike", percent)
	}
	// callgrind does not count the block in which a program exits.
	returns := func(r profile.SampleRecord) bool { return r.Function().String() != "_start" }
	codectest.Equal(t, sample.WithSymbolList(nil).Filter(returns, nil), codectest.Sample(t, oracle.ReadFile(t, theirs)).Filter(returns, nil))
}

func TestBranchRecordsAgreeWithProfgen(t *testing.T) {
	program := compile(t, "work", clang+"-O3 -static-pie"+workSources)
	trace := recordtest.TraceAmd64(t, 50_000, program, "1000")
	data := trace.Branches(1000, isNextIn(t, trace)).File()
	script := run(t, "perf script --show-mmap-events -F ip,brstack -i", oracle.TempFile(t, "perf.data", data))
	sample, report := convert(t, program, data)
	fromScript, scriptReport := convert(t, program, script)
	codectest.Equal(t, fromScript, sample)
	if report.Samples != 1000 || scriptReport.Samples != 1000 || report.Functions < 8 {
		t.Errorf("got %+v and %+v", report, scriptReport)
	}
	checkLikeProfgen(t, sample, program, "--perfscript="+oracle.TempFile(t, "script", script))
}

// The whole trace of a program, as branch records, has the counts that callgrind finds.
func TestCallgrindAgreesWithProfgen(t *testing.T) {
	binary := recordtest.Runnable(t, workAmd64)
	output := filepath.Join(t.TempDir(), "callgrind.out")
	run(t, "valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes --branch-sim=yes", "--callgrind-out-file="+output, binary)
	sample, _ := convert(t, binary, oracle.ReadFile(t, output))

	trace := recordtest.TraceAmd64(t, 1<<20, binary)
	isNext := isNextIn(t, trace)
	ranges := map[string]int{}
	jumps := map[string]int{}
	start := trace.Steps[0].IP
	for i, step := range trace.Steps[1:] {
		if from := trace.Steps[i].IP; from != step.IP && !isNext(from, step.IP) {
			ranges[fmt.Sprintf("%x-%x", start, from)]++
			jumps[fmt.Sprintf("%x->%x", from, step.IP)]++
			start = step.IP
		}
	}
	ranges[fmt.Sprintf("%x-%x", start, trace.Steps[len(trace.Steps)-1].IP)]++
	var text strings.Builder
	for _, counts := range []map[string]int{ranges, jumps} {
		fmt.Fprintln(&text, len(counts))
		for key, count := range counts {
			fmt.Fprintf(&text, "%s:%d\n", key, count)
		}
	}
	checkLikeProfgen(t, sample, binary, "--use-offset=0", "--unsymbolized-profile="+oracle.TempFile(t, "ranges", text.String()))
}

// GCC 16 records how it has unrolled, peeled and vectorized a loop.
func TestCopiesOfALoopAddUp(t *testing.T) {
	const source = `int a[1003], b[1003];
		__attribute__((noipa)) void add(int n) {
			for (int i = 0; i < n; i++)
				a[i] += 3 * b[i];
		}
		int main(void) { add(1003); }`
	gcc := oracle.CondaTool(t, "gcc-16", "gcc_impl_linux-64=16", "x86_64-conda-linux-gnu-gcc")
	program := filepath.Join(t.TempDir(), "loop")
	oracle.Run(t, gcc, "-O3", "-gdwarf-4", oracle.TempFile(t, "loop.c", source), "-o", program)
	run(t, "valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes", "--callgrind-out-file="+program+".out", program)
	sample, _ := convert(t, program, oracle.ReadFile(t, program+".out"))
	if count := lineCount(sample, "add", 2); count < 1000 || count > 1010 {
		t.Errorf("the body ran 1003 times, not %d", count)
	}
	codectest.Write(t, sample, &serialize.WriteOptions{GCC: 16})
}

func TestFunctionsThatGCCMakes(t *testing.T) {
	const source = `static volatile unsigned long sink;
		template <class F> __attribute__((noipa)) void call(F f) { for (int i = 0; i < 1000; i++) f(i); }
		int main() {
			call([](int i) {
				sink = sink * 3 + i;
			});
			call([](int i) __attribute__((noinline)) {
				sink = sink * 5 + i;
			});
		}`
	program := compile(t, "lambdas", "g++ -O2 -gdwarf-4", oracle.TempFile(t, "lambdas.cc", source))
	run(t, "valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes", "--callgrind-out-file="+program+".out", program)
	sample, _ := convert(t, program, oracle.ReadFile(t, program+".out"))
	if inlined, called := lineCount(sample, "operator()", 1), lineCount(sample, "_ZZ4mainENKUl", 1); inlined != 1000 || called != 1000 {
		t.Errorf("the lambdas' bodies ran 1000 times, not %d and %d", inlined, called)
	}
}

func TestAFoldedFunctionIsNotTakenForCold(t *testing.T) {
	const source = `volatile long sink;
		__attribute__((noinline)) void rare(long n) { while (n--) sink += n; }
		__attribute__((noinline)) void busy(long n) { while (n--) sink += n; }
		int main(int count, char **arguments) { if (count > 5) rare(count); else busy(count * 100000000); }`
	program := compile(t, "folded", clang+"-ffunction-sections -fuse-ld=lld -Wl,--icf=all", oracle.TempFile(t, "folded.c", source))
	sample, _ := convert(t, program, oracle.ReadFile(t, record(t, timerFlags, program)))
	if lineCount(sample, "busy", 0) == 0 && slices.Contains(slices.Collect(sample.SymbolList()), "busy") {
		t.Error("busy is listed, and has no counts")
	}
}
