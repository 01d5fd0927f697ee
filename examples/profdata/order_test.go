package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func runOrder(t testing.TB, args ...string) (status int, stdout, stderr string) {
	var out, diagnostics strings.Builder
	status = run(t.Context(), append([]string{"order"}, args...), strings.NewReader(""), &out, &diagnostics)
	return status, out.String(), diagnostics.String()
}

// temporalProfile writes a text profile of traces, which are names between commas.
func temporalProfile(t testing.TB, traces ...string) string {
	text := fmt.Sprintf(":ir\n:temporal_prof_traces\n%d\n%[1]d\n", len(traces))
	for _, trace := range traces {
		text += "1\n" + trace + "\n"
	}
	for _, name := range []string{"main", "a.c;helper", "last"} {
		text += "\n" + name + "\n1\n1\n1\n"
	}
	return oracle.TempFile(t, "temporal.proftext", text)
}

const smallOrder = "# Ordered 3 functions\n# Total area under the page fault curve: 3.000000e+00\n" +
	machOWarning + "\nmain\n# a.c\nhelper\nlast\n"

func TestOrder(t *testing.T) {
	path := temporalProfile(t, "main,a.c;helper,last", "main,a.c;helper,last")
	output := filepath.Join(t.TempDir(), "order.txt")
	status, _, stderr := runOrder(t, path, "--num-test-traces=1", "-o", output)
	if got := string(oracle.ReadFile(t, output)); status != 0 || stderr != "" || got != smallOrder {
		t.Errorf("status %d, %s%s", status, stderr, got)
	}

	for message, c := range map[string]struct {
		args   []string
		status int
	}{
		"less than the profile's 2 traces": {[]string{"--num-test-traces=2", path}, 1},
		"takes one profile":                {nil, 1},
		"both an input and the output":     {[]string{path, "-o", path}, 1},
		"no temporal traces":               {[]string{oracle.TempFile(t, "plain", ":ir\nf\n1\n1\n1\n")}, 0},
		"left out 1 of 2 functions":        {[]string{temporalProfile(t, "main,a.c;#odd")}, 0},
	} {
		if status, _, stderr := runOrder(t, c.args...); status != c.status || !strings.Contains(stderr, message) {
			t.Errorf("%q: status %d, %s", c.args, status, stderr)
		}
	}
}

func TestOrderLayoutIsLLVMs(t *testing.T) {
	path := temporalProfile(t, "main,a.c;helper,last", "main,a.c;helper,last")
	if got := string(oracle.Run(t, "llvm-profdata-22", "order", "--num-test-traces=1", path)); got != smallOrder {
		t.Errorf("LLVM prints\n%s", got)
	}
}

// duktape holds the source of a JavaScript engine, from Debian's duktape-dev.
const duktape = "/usr/share/duktape"

// traceDuktape returns an object file of Duktape, one of a program that uses it, and a
// profile of 60 runs of that program on different tasks.
func traceDuktape(t *testing.T) (objects []string, merged string) {
	clang := oracle.Tool(t, "clang-22")
	source := oracle.Installed(t, filepath.Join(duktape, "duktape.c"))
	dir := t.TempDir()
	for i, file := range []string{source, "testdata/order/run.c"} {
		objects = append(objects, filepath.Join(dir, fmt.Sprint(i, ".o")))
		oracle.Run(t, clang, "-c", "-ffunction-sections", "-fprofile-generate", "-mllvm", "-pgo-temporal-instrumentation",
			"-I", duktape, file, "-o", objects[i])
	}
	program := filepath.Join(dir, "run")
	oracle.Run(t, clang, append(objects, "-fprofile-generate", "-lm", "-o", program)...)

	tasks := slices.Collect(strings.Lines(string(oracle.ReadFile(t, "testdata/order/tasks.js"))))
	random := rand.New(rand.NewPCG(1, 2))
	raw := t.TempDir()
	for i := range 60 {
		var chosen []string
		for range 1 + random.IntN(5) {
			chosen = append(chosen, tasks[random.IntN(len(tasks))])
		}
		t.Setenv("LLVM_PROFILE_FILE", filepath.Join(raw, fmt.Sprint(i, ".profraw")))
		oracle.Run(t, program, chosen...)
	}
	merged = filepath.Join(dir, "merged.profdata")
	if status := run(t.Context(), []string{"merge", raw, "-o", merged}, nil, os.Stdout, os.Stderr); status != 0 {
		t.Fatal("the merge failed")
	}
	return objects, merged
}

func printedArea(t *testing.T, output string) float64 {
	_, rest, _ := strings.Cut(output, "page fault curve: ")
	line, _, _ := strings.Cut(rest, "\n")
	area, err := strconv.ParseFloat(line, 64)
	if err != nil {
		t.Fatal(err)
	}
	return area
}

var textSymbol = regexp.MustCompile(`(?m)^\w+ [tT] (\S+)$`)

func TestOrderOfRealProgram(t *testing.T) {
	objects, merged := traceDuktape(t)

	// We write the traces in the order that we hold them out in, so LLVM holds out the same.
	for _, held := range []string{"10", "20", "40"} {
		_, output, _ := runOrder(t, "--num-test-traces", held, merged)
		ours := printedArea(t, output)
		theirs := printedArea(t, string(oracle.Run(t, "llvm-profdata-22", "order", "--num-test-traces", held, merged)))
		t.Logf("%s of 60 traces held out: area %.0f, LLVM's %.0f, ratio %.2f", held, ours, theirs, ours/theirs)
		if ours > theirs {
			t.Error("the area is larger than LLVM's")
		}
	}

	_, output, _ := runOrder(t, merged)
	want := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	program := filepath.Join(t.TempDir(), "ordered")
	oracle.Run(t, "clang-22", append(objects, "-fprofile-generate", "-lm", "-o", program,
		"--ld-path="+oracle.Tool(t, "ld.lld-22"), "-Wl,--no-warn-symbol-ordering",
		"-Wl,--symbol-ordering-file="+oracle.TempFile(t, "order.txt", output))...)
	var got []string
	for _, match := range textSymbol.FindAllStringSubmatch(string(oracle.Run(t, "llvm-nm-22", "-n", program)), -1) {
		if slices.Contains(want, match[1]) {
			got = append(got, match[1])
		}
	}
	// A function that is inlined everywhere has no symbol.
	want = slices.DeleteFunc(want, func(symbol string) bool { return !slices.Contains(got, symbol) })
	if len(want) < 500 || !slices.Equal(got, want) {
		t.Errorf("the program does not have the %d functions in their order", len(want))
	}
}
