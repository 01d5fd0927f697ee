package llvmir_test

import (
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

const indirectCalls = `static int __attribute__((noinline)) local(int x) { return 2 * x; }
int __attribute__((noinline)) global(int x) { return x * x; }
int (*table[])(int) = {local, global};
int apply(int (*f)(int), int x) {
  return f(x) + 1;
}
`

// This is the recipe of docs/weights.md. Without -icp-lto, LLVM would look for the
// static function under its file's name, which a sample profile does not have.
func TestRecipePromotesIndirectCalls(t *testing.T) {
	source := oracle.TempFile(t, "calls.c", indirectCalls)
	ir := oracle.Run(t, "clang-22", "-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-S", "-emit-llvm", "-o", "-", source)
	m := read(t, string(ir))
	if _, err := m.Annotate(readSamples(t, "apply:1000:1000\n 1: 1000 local:600 global:400\n"), nil); err != nil {
		t.Fatal(err)
	}
	annotated := oracle.TempFile(t, "annotated.ll", write(t, m))
	promoted := oracle.Run(t, "opt-22", "-passes=pgo-icall-prom", "-icp-lto", "-icp-samplepgo", "-S", annotated)
	assembly := string(oracle.Run(t, "clang-22", "-O2", "-S", "-o", "-", oracle.TempFile(t, "promoted.ll", promoted)))
	for _, callee := range []string{"local", "global"} {
		if !strings.Contains(assembly, "callq\t"+callee) {
			t.Errorf("%s is not called directly:\n%s", callee, assembly)
		}
	}
}
