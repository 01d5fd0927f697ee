package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// Both util.cc have a static "step" and "pick" with one hash each, and other counts.
const utilOfProject = `
static int __attribute__((noinline)) step(int x) { return x % MODULUS ? x + 1 : sink(x); }
static int __attribute__((noinline)) pick(int x) { return x > 90 * MODULUS ? sink(x) : x; }
namespace {
struct Up : Op { int run(int x) override { return x & 1 ? step(x) : x; } };
struct Down : Op { int run(int x) override { return pick(x) - 1; } };
}
Op *MAKE(int n) { if (n % MODULUS == 0) return new Down; return new Up; }
`

func projectFiles(root string) map[string]string {
	const header = "struct Op { virtual int run(int) = 0; };\nint sink(int);\nOp *net(int), *db(int);\n"
	return map[string]string{
		root + "/net/util.cc": header + strings.NewReplacer("MODULUS", "3", "MAKE", "net").Replace(utilOfProject),
		root + "/db/util.cc":  header + strings.NewReplacer("MODULUS", "7", "MAKE", "db").Replace(utilOfProject),
		root + "/main.cc": header + `
volatile int total;
int sink(int x) { return total += x; }
[[gnu::abi_tag(TAG), gnu::noinline]] int tagged(int x) { return x % 5 ? x : sink(x); }
static int __attribute__((noinline)) drive(Op *op) { int sum = 0; for (int i = 0; i < 1000; i++) sum += op->run(i); return sum; }
int main() { for (int n = 0; n < 20; n++) total += drive(net(n)) + drive(db(n)) + tagged(n); }
`,
	}
}

// A cxxBuild is the project in one directory.
type cxxBuild struct {
	root  string
	flags []string
}

func (b cxxBuild) sources(t *testing.T) (paths []string) {
	for _, name := range []string{"net/util.cc", "db/util.cc", "main.cc"} {
		path, err := filepath.Abs(filepath.Join(b.root, name))
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

// train leaves the files app and run.profdata in the root.
func (b cxxBuild) train(t *testing.T, generate string) {
	oracle.Run(t, "clang++-22", slices.Concat(b.flags, b.sources(t), []string{generate, "-o", b.root + "/app"})...)
	runInstrumented(t, b.root+"/app", b.root+"/run.profraw")
	outputOfLine(t, "merge "+b.root+"/run.profraw -o "+b.root+"/run.profdata")
}

func runInstrumented(t *testing.T, program, raw string) {
	t.Setenv("LLVM_PROFILE_FILE", raw)
	oracle.Run(t, "./"+program)
}

func outputOfLine(t *testing.T, line string) string {
	t.Helper()
	return mustRun(t, strings.Fields(line)...)
}

func reportOf(t *testing.T, line string) (report matchReport) {
	t.Helper()
	if err := json.Unmarshal([]byte(outputOfLine(t, "rematch --json "+line)), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

// ir returns the optimized IR of all sources.
func (b cxxBuild) ir(t *testing.T, profile string) (ir string) {
	for _, source := range b.sources(t) {
		ir += string(oracle.Run(t, "clang++-22", append(b.flags, "-fprofile-use="+profile, "-w", "-S", "-emit-llvm", "-o", "-", source)...))
	}
	return ir
}

var (
	moduleName       = regexp.MustCompile(`(?m)^source_filename = "(.*)"`)
	profiledFunction = regexp.MustCompile(`(?m)^define (internal )?.*@"?([^"(]+)"?\(.* !prof `)
)

// appliedShare returns the share of a profile's counts whose functions have an
// entry count in the modules that LLVM printed just after it read that profile.
func appliedShare(t *testing.T, profile, printed string) float64 {
	applied := map[string]bool{}
	for module := range strings.SplitSeq(printed, "; ModuleID") {
		for _, f := range profiledFunction.FindAllStringSubmatch(module, -1) {
			if f[1] != "" {
				f[2] = moduleName.FindStringSubmatch(module)[1] + ";" + f[2]
			}
			applied[f[2]] = true
		}
	}
	var used, all float64
	for record := range codectest.Instr(t, oracle.ReadFile(t, profile)).Records() {
		name, _ := record.Function().Name()
		for _, count := range record.Counters() {
			if all += float64(count); applied[name] {
				used += float64(count)
			}
		}
	}
	return used / all
}

func (b cxxBuild) appliedShare(t *testing.T, profile string) float64 {
	_, printed, err := oracle.Try(t, "clang++-22", slices.Concat(b.flags, b.sources(t),
		[]string{"-fprofile-use=" + profile, "-w", "-mllvm", "-print-after=pgo-instr-use", "-o", "optimized"})...)
	if err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	return appliedShare(t, profile, string(printed))
}

func sameShare(t *testing.T, what string, reported, applied float64) {
	t.Helper()
	if t.Logf("%s: %.2f%% reported, %.2f%% applied", what, 100*reported, 100*applied); !(math.Abs(reported-applied) <= 0.01) {
		t.Fail()
	}
}

func TestRematchAfterAProjectMoves(t *testing.T) {
	files := projectFiles("old")
	for _, root := range []string{"elsewhere/new", "edited"} {
		for name, text := range projectFiles(root) {
			files[name] = text
		}
	}
	files["edited/db/util.cc"] = strings.NewReplacer("pick", "choose", "x + 1 :", "(x > 9 ? sink(x + 2) : 1) :").Replace(files["edited/db/util.cc"])
	enterDirWith(t, files)
	build := func(root, tag string) cxxBuild {
		b := cxxBuild{root: root, flags: []string{"-O2", "-fno-rtti", `-DTAG="` + tag + `"`, "-mllvm", "-enable-vtable-value-profiling", "-mllvm", "-enable-vtable-profile-use"}}
		b.train(t, "-fprofile-generate")
		return b
	}
	build("old", "v1")
	moved, edited := build("elsewhere/new", "v2"), build("edited", "v1")

	want := moved.ir(t, "elsewhere/new/run.profdata")
	if moved.ir(t, "old/run.profdata") == want {
		t.Fatal("the move made no difference")
	}
	oracle.Run(t, "llvm-profdata-22", "merge", "old/run.profraw", "-o", "llvm.profdata") // with no names for vtables
	for _, line := range []string{
		"--today=elsewhere/new/app old/run.profdata",
		"--today=elsewhere/new/run.profraw old/run.profraw",
		"--today=elsewhere/new/app llvm.profdata",
	} {
		outputOfLine(t, "rematch --min-match=100 -o repaired "+line)
		if got := moved.ir(t, "repaired"); got != want {
			t.Errorf("%s: %s", line, firstDifference(got, want))
		}
	}

	for _, b := range []cxxBuild{moved, edited} {
		report := reportOf(t, "--today="+b.root+"/app -o repaired old/run.profdata")
		sameShare(t, b.root, report.Share, b.appliedShare(t, "old/run.profdata"))
		sameShare(t, b.root+", repaired", report.RepairedShare, b.appliedShare(t, "repaired"))
	}
	text := outputOfLine(t, "rematch --today=edited/app --topn=99 old/run.profdata")
	for _, line := range []string{`changed +\S+/old/db/util.cc;_ZL4stepi\n`, `gone +\S+/old/db/util.cc;_ZL4picki\n`, `renamed +\S+/old/net/util.cc;_ZL4stepi -> `} {
		if !regexp.MustCompile(line).MatchString(text) {
			t.Errorf("no %s in\n%s", line, text)
		}
	}

	outputOfLine(t, "rematch --today=old/app --min-match=100 -o same old/run.profdata")
	if !slices.Equal(oracle.ReadFile(t, "same"), oracle.ReadFile(t, "old/run.profdata")) {
		t.Error("a fresh profile changed")
	}
}

const crate = `
use std::hint::black_box;
trait Shape { fn area(&self, k: u32) -> u32; }
struct Square(u32);
struct Wedge(u32);
impl Shape for Square { fn area(&self, k: u32) -> u32 { if k % 3 == 0 { self.0 * k } else { black_box(k) } } }
impl Shape for Wedge { fn area(&self, k: u32) -> u32 { if k % 7 == 0 { self.0 / 2 } else { black_box(k + 1) } } }
#[inline(never)]
fn count<T: Copy + Into<u64>>(items: &[T], m: u64) -> u32 {
    let mut n = 0;
    for x in items { if (*x).into() % m == 0 { n += black_box(1); } }
    n
}
fn main() {
    let shapes: [&dyn Shape; 3] = [&Square(2), &Wedge(3), &Wedge(4)];
    let mut sum = count(black_box(&[1u8, 2, 3, 4]), black_box(2));
    for k in 0..1000 { for s in shapes { sum = sum.wrapping_add(black_box(s).area(k)); } }
    #[cfg(twins)]
    { sum += count(black_box(&[7u16; 900]), black_box(5)); }
    black_box(sum);
}
`

func TestRematchAfterACrateChangesItsVersion(t *testing.T) {
	enterDirWith(t, map[string]string{"demo.rs": crate})
	for name, test := range map[string]struct {
		flags    []string
		complete bool
	}{
		"default": {complete: true},
		"v0":      {flags: []string{"--cfg=twins", "-Csymbol-mangling-version=v0"}, complete: true},
		// Where symbols do not spell their types, the two instances of count cannot be told apart.
		"twins": {flags: []string{"--cfg=twins"}},
	} {
		// Cargo passes a hash of the version as metadata.
		rustc := func(version string, more ...string) string {
			_, printed, err := oracle.Try(t, "rustc", slices.Concat(test.flags, more, []string{"--edition=2021", "-O", "-Ccodegen-units=1", "-Cmetadata=" + version, "demo.rs"})...)
			if err != nil {
				t.Fatalf("%v: %s", err, printed)
			}
			return string(printed)
		}
		for _, version := range []string{"1", "2"} {
			rustc(version, "-Cprofile-generate", "-o", "app"+version)
			runInstrumented(t, "app"+version, "run.profraw")
			outputOfLine(t, "merge run.profraw -o profile"+version)
		}
		use := func(profile string) (ir string, share float64) {
			printed := rustc("2", "-Cprofile-use="+profile, "-Cllvm-args=-print-after=pgo-instr-use", "--emit=llvm-ir")
			return string(oracle.ReadFile(t, "demo.ll")), appliedShare(t, profile, printed)
		}
		report := reportOf(t, "--today=app2 -o repaired profile1")
		stale, before := use("profile1")
		repaired, after := use("repaired")
		fresh, _ := use("profile2")
		sameShare(t, name, report.Share, before)
		sameShare(t, name+", repaired", report.RepairedShare, after)
		if stale == fresh || test.complete && repaired != fresh {
			t.Errorf("%s: %s", name, firstDifference(repaired, fresh))
		}
	}
}

func TestRematchSamplesByAnExecutableAndItsLibrary(t *testing.T) {
	const library = "int sink(int);\nint scale(int x) {\n%s  x = sink(x);\n  return x * 3;\n}\n"
	const program = "int scale(int);\nint sink(int x) { return x; }\nint main(int n, char **v) {\n%s  n = scale(n);\n  return n - 3;\n}\n"
	enterDirWith(t, map[string]string{
		"scale.c": fmt.Sprintf(library, "\n\n"),
		"main.c":  fmt.Sprintf(program, "\n"),
		"old":     "main:20:1\n 1: 10 scale:10\n 2: 10\nscale:60:10\n 1: 30 sink:30\n 2: 30\n",
	})
	flags := []string{"-O1", "-gline-tables-only", "-fdebug-info-for-profiling"}
	oracle.Run(t, "clang-22", append(flags, "-shared", "-fPIC", "scale.c", "-o", "libscale.so")...)
	oracle.Run(t, "clang-22", append(flags, "main.c", "./libscale.so", "-o", "app")...)
	if report := reportOf(t, "--today=app old"); report.RepairedShare != 0.25 || report.Outside != 60 {
		t.Errorf("without the library: %+v", report)
	}
	const want = "scale:60:10\n 3: 30 sink:30\n 4: 30\nmain:20:1\n 2: 10 scale:10\n 3: 10\n"
	if got := outputOfLine(t, "rematch --today=app --today=libscale.so -o - old"); got != want {
		t.Errorf("got\n%s", got)
	}

	oracle.Run(t, "clang-22", "-O1", "-gline-tables-only", "main.c", "./libscale.so", "-o", "app")
	if status, _, stderr := runLine(t, "rematch --today=app old"); status != 2 || !strings.Contains(stderr, "-fdebug-info-for-profiling") {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestCorrelatedMergesAreLLVMs(t *testing.T) {
	files := projectFiles(".")
	files["demo.rs"] = crate
	enterDirWith(t, files)
	cxx := []string{"clang++-22", "-O1", "-g", `-DTAG="v"`, "net/util.cc", "db/util.cc", "main.cc", "-Wl,--build-id", "-mllvm", "-disable-vp", "-mllvm"}
	rust := []string{"rustc", "--edition=2021", "-O", "-g", "demo.rs", "-Clink-arg=-Wl,--build-id", "-Cllvm-args=-disable-vp"}
	for mode, option := range map[string]string{"binary": "--binary-file=app", "debug-info": "--debug-info=app"} {
		correlate := "-profile-correlate=" + mode
		for _, command := range [][]string{
			append(slices.Clone(cxx), correlate, "-fprofile-generate"),
			append(slices.Clone(cxx), correlate, "-fprofile-instr-generate", "-fcoverage-mapping", "-fuse-ld=lld", "-Wl,--gc-sections", "-ffunction-sections"),
			append(slices.Clone(rust), "-Cllvm-args="+correlate, "-Cprofile-generate"),
			append(slices.Clone(rust), "-Cllvm-args="+correlate, "-Cinstrument-coverage"),
		} {
			oracle.Run(t, command[0], append(command[1:], "-o", "app")...)
			runInstrumented(t, "app", "1.profraw")
			runInstrumented(t, "app", "2.profraw")
			line := "merge --text 1.profraw --weighted-input=3,2.profraw -o - " + option
			got, want := outputOfLine(t, line), string(oracle.Run(t, "llvm-profdata-22", strings.Fields(line)...))
			if got != want || !strings.Contains(got, "main") {
				t.Errorf("%q: %s", command, firstDifference(got, want))
			}
			if shown := outputOfLine(t, "show --all-functions 1.profraw "+option); !strings.Contains(shown, "main") {
				t.Errorf("%q: show prints\n%s", command, shown)
			}
		}
	}
}

func TestPartlyCorrelatedProgramLosesNoFunction(t *testing.T) {
	enterDirWith(t, projectFiles("."))
	merged := func(clang string, modes [3]string, option string) string {
		var objects []string
		for i, source := range []string{"net/util.cc", "db/util.cc", "main.cc"} {
			objects = append(objects, fmt.Sprint(i, ".o"))
			flags := strings.Fields(`-g -c -DTAG="v" -fprofile-generate -mllvm -disable-vp ` + modes[i])
			oracle.Run(t, clang, append(flags, source, "-o", objects[i])...)
		}
		oracle.Run(t, clang, append(objects, "-fprofile-generate", "-o", "app")...)
		if err := os.RemoveAll("run.profraw"); err != nil {
			t.Fatal(err)
		}
		runInstrumented(t, "app", "run.profraw")
		return outputOfLine(t, "merge --text run.profraw "+option)
	}
	const binary, debugInfo = "-mllvm -profile-correlate=binary", "-mllvm -profile-correlate=debug-info"
	for clang, builds := range map[string][][3]string{
		"clang++-22": {{binary, "", debugInfo}, {debugInfo, binary, ""}},
		"clang++-16": {{"-mllvm -debug-info-correlate", "", ""}, {"", "-mllvm -debug-info-correlate", ""}},
	} {
		want := merged(clang, [3]string{}, "")
		for _, modes := range builds {
			if got := merged(clang, modes, "--debug-info=app"); got != want {
				t.Errorf("%s %q: %s", clang, modes, firstDifference(got, want))
			}
		}
	}
}
