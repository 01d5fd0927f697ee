package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

var linkedModules = map[string]string{
	"filter.c": "void before(void), rarely(void), after(void);\n" +
		"void filter(int k) {\n  before();\n  if (k > 5)\n    rarely();\n  after();\n}\n",
	"steps.c": "volatile int total;\nvoid before(void) {\n  total += 2;\n}\n" +
		"void rarely(void) {\n  total = 0;\n}\nvoid after(void) {\n  total += 3;\n}\n",
	"main.c": "void filter(int);\nextern volatile int total;\n" +
		"int main(int n, char **v) {\n  // new\n  filter(n);\n  return total != 5;\n}\n",
}

// Since this was taken, filter has lost a statement and main has gained a comment.
const linkedProfile = `filter:9000:700
 1: 700 before:700
 2: 5000 trace:5000
 3: 700
 4: 7 rarely:7
 5: 700 after:700
before:700:700
 1: 700
main:1400:1
 1: 700 filter:700
 2: 700
`

func TestModulesRepairedApartStillLink(t *testing.T) {
	samples := oracle.TempFile(t, "old.prof", linkedProfile)
	var annotated []string
	var reports string
	for name, source := range linkedModules {
		ir := oracle.Run(t, "clang-22", "-O2", "-gline-tables-only", "-fdebug-info-for-profiling",
			"-funique-internal-linkage-names", "-S", "-emit-llvm", "-o", "-", oracle.TempFile(t, name, source))
		status, module, stderr := irprofWith(t, string(ir), "annotate", "--profile", samples, "-")
		if status != 0 {
			t.Fatal(stderr)
		}
		annotated = append(annotated, oracle.TempFile(t, name+".ll", module))
		reports += stderr
	}
	if !strings.Contains(reports, "54.3% were dropped") {
		t.Errorf("the deleted statement is not reported:\n%s", reports)
	}
	oracle.Tool(t, "ld.lld-22")
	for _, lto := range []string{"-flto=full", "-flto=thin"} {
		program := filepath.Join(t.TempDir(), "program")
		oracle.Run(t, "clang-22", append([]string{"-O2", lto, "-fuse-ld=lld", "-o", program}, annotated...)...)
		oracle.Run(t, program)
	}
}
