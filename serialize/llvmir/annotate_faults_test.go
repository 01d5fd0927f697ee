package llvmir_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

// compileForProfile returns the IR that the guide's flags give.
func compileForProfile(t *testing.T, compiler, name, source string, flags ...string) string {
	t.Helper()
	flags = append(flags, "-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-S", "-emit-llvm", "-o", "-")
	return string(oracle.Run(t, compiler, append(flags, oracle.TempFile(t, name, source))...))
}

func profOf(t *testing.T, m *llvmir.Module, function string) branchweight.Node {
	t.Helper()
	f, err := m.Lookup(funcref.Name(function))
	if err != nil {
		t.Fatal(err)
	}
	return f.Prof()
}

// importsOf returns the operands of a function's entry count that follow the count.
func importsOf(t *testing.T, m *llvmir.Module, function string) (guids []string) {
	t.Helper()
	node := profOf(t, m, function)
	for i := 2; i < node.Len(); i++ {
		guids = append(guids, node.Operand(i).String())
	}
	return guids
}

const importer = `void far(void), plain(void), rare(void);
volatile int sink;
void near(void) {
  sink++;
}
void host(void) {
  far();
  plain();
  rare();
}
`

// In the profiled binary, host had far inlined, and deeper and near within that.
const importerSamples = `host:90000:9000
 1: far:60000
  1: 9000 callee:9000 seldom:1
  2: deeper:20000
   1: 9000
  3: near:20000
   1: 9000
 2: 9000 plain:9000
 3: rare:2
  1: 2
filler:0:0
 1: 5000
`

func TestImports(t *testing.T) {
	const module = `
define void @host() !dbg !0 {
  call void @far(), !dbg !DILocation(line: 2, scope: !0)
  ret void
}
define void @near() { ret void }
!0 = distinct !DISubprogram(name: "host", line: 1)
`
	contexts := "[host]:9:9\n 1: 9\n[host:1 @ far]:60000:0\n 1: 9000 callee:9000\n[main:1 @ host:1 @ far:2 @ deeper]:20000:0\n 1: 9000\n" +
		"[main:2 @ other]:20000:0\n 1: 5000\n"
	var guids []uint64
	for _, name := range []string{"far", "callee", "deeper"} {
		guids = append(guids, uint64(funcref.Name(name).GUID()))
	}
	slices.Sort(guids)
	for _, samples := range []string{importerSamples, contexts} {
		m := read(t, module)
		branchWeights(t, m, readSamples(t, samples))
		got := profOf(t, m, "host")
		if count, _ := got.EntryCount(); !got.Equal(branchweight.EntryCountNode(count, guids...)) {
			t.Errorf("got %v, want the imports %d", got, guids)
		}
	}
}

func TestImportsAreThoseOfClang(t *testing.T) {
	samples := oracle.TempFile(t, "host.prof", importerSamples)
	theirs := read(t, compileForProfile(t, "clang-22", "host.c", importer, "-flto=thin", "-fprofile-sample-use="+samples))
	ours := read(t, compileForProfile(t, "clang-22", "host.c", importer))
	branchWeights(t, ours, readSamples(t, importerSamples))
	if got, want := importsOf(t, ours, "host"), importsOf(t, theirs, "host"); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got %v, and clang has %v", got, want)
	}
}

func TestCallBrGetsWeightsOnlyWhereAccepted(t *testing.T) {
	const module = `
define void @f() !dbg !0 {
  callbr void asm "", %s to label %%a [label %%b]
a:
  ret void, !dbg !DILocation(line: 2, scope: !0)
b:
  ret void, !dbg !DILocation(line: 3, scope: !0)
}
!0 = distinct !DISubprogram(name: "f", line: 1)
!1 = !{!"clang version %d.0.6"}
`
	for release, operands := range map[int]string{14: `"i"(i8* blockaddress(@f, %b))`, 15: `"!i"()`, 16: `"!i"()`} {
		m := read(t, fmt.Sprintf(module, operands, release))
		got := branchWeights(t, m, readSamples(t, "f:0:0\n 1: 90\n 2: 10\n"))["f"]
		if want := map[bool]string{true: "[90 10]", false: "[]"}[release >= 16]; got != want {
			t.Errorf("LLVM %d: got %s, want %s", release, got, want)
		}
	}
}

func TestEachReleaseAcceptsItsAnnotatedIR(t *testing.T) {
	const source = `int g(int); struct Guard { ~Guard(); };
extern "C" int f(int x, int (*h)(int)) {
  asm goto("" :: "r"(x) :: out);
  { Guard guard; x = h(g(x)); }
  switch (x) { case 1: return g(5); case 7: g(2); }
  return g(0);
out:
  return g(4) + 1;
}
`
	p := readSamples(t, "f:0:100\n 1: 100\n 2: 90 a:60 b:30\n 3: 90\n 4: 50\n 6: 10\n")
	for _, release := range []string{"14", "16", "19", "22"} {
		m := read(t, compileForProfile(t, "clang-"+release, "f.cpp", source))
		branchWeights(t, m, p)
		oracle.Run(t, "llvm-as-"+release, "-disable-output", oracle.TempFile(t, "f.ll", write(t, m)))
	}
}

func TestPartOfACoroutineHasItsProbes(t *testing.T) {
	for _, policy := range []string{"all", "selected"} {
		module := strings.NewReplacer(
			"@work(i1 %k, ptr %p)", `@work.resume(i1 %k, ptr %p) "sample-profile-suffix-elision-policy"="`+policy+`"`,
			`name: "work"`, `name: "work", linkageName: "work.resume"`).Replace(probedChoice)
		if got := branchWeights(t, read(t, module), readSamples(t, probeSamples))["work.resume"]; got != "[100 900]" {
			t.Errorf("the policy %q gives %s", policy, got)
		}
	}
}

func TestInlinedProbesOfOtherCodeAreNotUsed(t *testing.T) {
	m := read(t, probedChoice)
	stale := strings.NewReplacer("1: 900", "1: 5", "88", "89").Replace(probeSamples)
	if got := branchWeights(t, m, readSamples(t, stale))["work"]; got != "[100 900]" {
		t.Errorf("got %s, where the probes of work alone give 100:900", got)
	}
}

func TestAbsoluteLinesAreRefused(t *testing.T) {
	const module = `
define void @%[1]s() !dbg !0 {
  call void @a(), !dbg !DILocation(line: %[3]d1, scope: !0)
  ret void, !dbg !DILocation(line: %[3]d3, scope: !0)
}
!0 = distinct !DISubprogram(name: "%[2]s", linkageName: "%[1]s", line: %[3]d0)
`
	const symbol = "_ZN1l3lex17h0123456789abcdefE"
	for _, c := range []struct {
		name, symbol string
		tens         int
		samples      string
		refused      bool
	}{
		{"rustc's line tables", symbol, 1, "lex:0:0\n 11: 50\n 13: 50\n", true},
		{"clang's line tables", "lex", 4, "lex:0:0\n 41: 50\n 43: 50\n", true},
		{"enough information", symbol, 1, symbol + ":0:0\n 1: 50\n 3: 50\n", false},
		{"a namesake in C", symbol, 1, "lex:0:0\n 1: 60\n 11: 50\n", false},
		{"a colder namesake that fits by chance", symbol, 1, "lex:0:0\n 11: 50\n" + symbol + ":0:0\n 1: 60\n", false},
		{"ten deleted lines", "lex", 1, "lex:0:0\n 11: 50\n 13: 50\n", false},
		{"a function that has shrunk", "lex", 4, "lex:0:0\n 1: 5\n 41: 50\n", false},
	} {
		m := read(t, fmt.Sprintf(module, c.symbol, "lex", c.tens))
		_, err := m.Annotate(readSamples(t, c.samples), nil)
		if refused := errors.Is(err, errors.ErrUnsupported) && strings.Contains(err.Error(), "-Cdebuginfo=1"); refused != c.refused {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}
