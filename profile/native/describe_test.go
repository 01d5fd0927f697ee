package native_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/profile/rematch"
)

// sitesOf lists a function's lines: "2>g" calls g, and "3*" is an indirect call.
func sitesOf(f rematch.Function) string {
	var sites []string
	for _, s := range f.Sites {
		site := fmt.Sprint(s.Location.Offset)
		if !s.Callee.IsZero() {
			site += ">" + s.Callee.String()
		} else if s.Indirect {
			site += "*"
		}
		sites = append(sites, site)
	}
	slices.Sort(sites)
	return strings.Join(slices.Compact(sites), " ")
}

func TestDescribe(t *testing.T) {
	program, err := openInstrumented(t, "lines").Describe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range program.Functions {
		got = append(got, fmt.Sprintf("%v %t: %s", f.Name, f.Partial, sitesOf(f)))
	}
	slices.Sort(got)
	if want := []string{"odd true: 1 2 2>imported 3", "shared false: 0", "work false: 0 1>odd 2 2>other 3 3*"}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	// The file of "other" has no line tables.
	for name, want := range map[string]bool{"work": true, "deleted": true, "other": false, "imported": false} {
		if program.Covers(funcref.Name(name)) != want {
			t.Errorf("covering %s is not %t", name, want)
		}
	}
}

func TestDescribeRefusesProbes(t *testing.T) {
	probed := codectest.Sample(t, "work:5:1\n 1: 5\n !CFGChecksum: 9\n")
	if _, err := openInstrumented(t, "lines").Describe(t.Context(), probed); !errors.Is(err, errors.ErrUnsupported) {
		t.Error(err)
	}
}

func TestDescribeRefusesABuildWithoutTheProfilesDiscriminators(t *testing.T) {
	for text, want := range map[string]error{
		"work:5:1\n 1.1: 5\n":                      native.ErrNoDebugInfo,
		"work:5:1\n 1: odd:5\n  2.1: 5\n":          native.ErrNoDebugInfo,
		"imported:5:1\n 1.1: 5\nwork:5:1\n 1: 5\n": nil,
	} {
		if _, err := openInstrumented(t, "mcdc-debug").Describe(t.Context(), codectest.Sample(t, text)); !errors.Is(err, want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// describeFile returns the functions of an executable by name.
func describeFile(t *testing.T, path string) map[string]rematch.Function {
	e, err := native.Open(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close() //nolint:errcheck // only read
	program, err := e.Describe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	functions := map[string]rematch.Function{}
	for _, f := range program.Functions {
		functions[f.Name.String()] = f
	}
	return functions
}

func TestDescribeKeepsTheLinesOfUnknownCode(t *testing.T) {
	object := oracle.ReadFile(t, instrPath("lines"))
	f, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		t.Fatal(err)
	}
	const invalidOpcode = 0x06
	text := f.Section(".text")
	copy(object[text.Offset:], bytes.Repeat([]byte{invalidOpcode}, int(text.Size)))
	if got := sitesOf(describeFile(t, oracle.TempFile(t, "a.so", object))["work"]); got != "0* 1>odd 2* 3*" {
		t.Errorf("got %s", got)
	}
}

func TestDescribeGivesBaseDiscriminators(t *testing.T) {
	source := oracle.TempFile(t, "a.c", "void a(void), b(void);\nvoid f(int x) {\n  x ? a() : b(); a();\n}\n")
	var calls [2][]string
	for i, flags := range [][]string{nil, {"-mllvm", "-enable-fs-discriminator"}} {
		oracle.Run(t, "clang-22", append(flags, "-O1", "-shared", "-gline-tables-only", "-fdebug-info-for-profiling", source, "-o", source+".so")...)
		for _, site := range describeFile(t, source+".so")["f"].Sites {
			if !site.Callee.IsZero() {
				calls[i] = append(calls[i], fmt.Sprint(site.Location, site.Callee))
			}
		}
		slices.Sort(calls[i])
	}
	if len(calls[0]) != 3 || !slices.Equal(calls[0], calls[1]) {
		t.Errorf("the calls are %q, but with flow-sensitive discriminators %q", calls[0], calls[1])
	}
}

func TestDescribeTakesNoSourceNameForASymbol(t *testing.T) {
	source := oracle.TempFile(t, "demo.rs", "#[inline(never)]\nfn lexeme() { std::hint::black_box(1); }\nfn main() { lexeme() }\n")
	for level, want := range map[string]int{"1": 1, "line-tables-only": 0} {
		oracle.Run(t, "rustc", "-O", "-Cdebuginfo="+level, source, "-o", source+".exe")
		names := slices.DeleteFunc(slices.Collect(maps.Keys(describeFile(t, source+".exe"))), func(name string) bool {
			return !strings.Contains(name, "lexeme")
		})
		if len(names) != want || slices.Contains(names, "lexeme") {
			t.Errorf("-Cdebuginfo=%s gives %q", level, names)
		}
	}
}
