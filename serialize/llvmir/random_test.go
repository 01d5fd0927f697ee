package llvmir_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/verify"
)

// A generator makes modules that parse, each with one node that may not verify.
type generator struct {
	*rand.Rand
	release int
}

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) operand() string {
	if g.IntN(12) > 0 {
		return g.pick("i32", "i32", "i64", "i8", "i128") + " " + g.pick("0", "1", "2", "3", "77", "-1", "4294967296", "18446744073709551617", "u0x1F", "s0x10")
	}
	return g.pick("null", `!""`, `!"expected"`, `!"x"`, "!{}", "!{i32 1}", "!1", "!DIExpression()", "i1 true", "double 1.0", "i32 undef", "i32 poison",
		"i32 zeroinitializer", "i32 add (i32 1, i32 1)", "i8 trunc (i32 257 to i8)", "i64 ptrtoint (i8* @v to i64)", "i8* null", "<2 x i32> <i32 1, i32 2>")
}

// node is right for the site about half of the time.
func (g generator) node(weights int, onFunction bool) string {
	operands, count := []string{`!"branch_weights"`}, weights
	switch choice := g.IntN(20); {
	case choice == 0:
		operands[0] = g.pick(`!"branch_weight"`, `!""`, `!"function_entry_count"`, "null", g.operand())
	case choice < 3:
		operands, count = []string{`!"unknown"`, g.pick(`!"pass"`, `!"pass"`, `!""`, g.operand())}, 0
	case onFunction && choice < 17:
		operands[0], count = g.pick(`!"function_entry_count"`, `!"synthetic_function_entry_count"`), 1
	case choice < 8:
		operands, count = []string{`!"VP"`, g.pick("i32 0", "i32 1", "i32 2", g.operand())}, 1+2*g.IntN(4)
	case choice < 11:
		operands = append(operands, g.pick(`!"expected"`, `!"expected"`, `!"other"`))
	}
	if g.IntN(4) == 0 {
		count += g.IntN(5) - 2
	}
	for range count {
		operands = append(operands, g.operand())
	}
	return "!{" + strings.Join(operands[:max(0, len(operands)+min(count, 0))], ", ") + "}"
}

// site returns the module's code, with @@ where the attachment goes, and how many weights fit.
func (g generator) site() (code string, weights int) {
	n := g.IntN(4)
	list := func(format, separator string) string {
		var items []string
		for i := range n {
			items = append(items, strings.ReplaceAll(format, "#", strconv.Itoa(i)))
		}
		return strings.Join(items, separator)
	}
	callbr := `callbr void asm "", "` + list("!i", ",") + `"() to label %a [` + list("label %t#", ", ") + "]"
	if g.release < 16 {
		callbr = `callbr void asm "", "` + list("X", ",") + `"(` + list("i8* blockaddress(@f, %t#)", ", ") + ") to label %a [" + list("label %t#", ", ") + "]"
	}
	sites := []struct {
		code    string
		weights int
	}{
		{"br i1 %c, label %a, label %t0, @@", 2},
		{"br label %a, @@", 1},
		{"switch i32 %x, label %a [" + list("i32 #, label %t0", " ") + "], @@", n + 1},
		{"indirectbr i8* %p, [" + list("label %t#", ", ") + "], @@", n},
		{callbr + ", @@", n + 1},
		{"invoke void @g() to label %a unwind label %pad, @@ pad: landingpad i32 cleanup ret void", 1 + n%2},
		{"invoke void @g() to label %a unwind label %pad pad: %s = catchswitch within none [label %h] unwind to caller, @@ h: catchpad within %s [] unreachable", 1},
		{"select i1 %c, i32 1, i32 %x, @@ ret void", 2},
		{g.pick("call", "tail call") + " void " + g.pick("@g", "%fp") + "(), @@ ret void", 1},
		{g.pick("add i32 %x, 1", "load i8, i8* %p", "store i8 0, i8* %p", "alloca i8") + ", @@ ret void", 1},
		{g.pick("ret void", "unreachable") + ", @@", 1},
	}
	choice := g.IntN(len(sites) + 2)
	if choice >= len(sites) {
		return g.pick("define void @h() @@ { ret void }", "define void @h() @@ { ret void }", "define void @h() @@ { ret void }",
			"define void @h() @@ @@ { ret void }", "declare @@ void @h()", "@w = global i8 0, @@"), 0
	}
	return "define void @f(i1 %c, i32 %x, i8* %p, void ()* %fp) personality i32 (...)* @personality {\n" +
		sites[choice].code + "\na: ret void t0: ret void t1: ret void t2: ret void }", sites[choice].weights
}

func (g generator) module() string {
	code, weights := g.site()
	node := g.node(weights, !strings.Contains(code, "@f"))
	attachment := g.pick("!prof !0", "!prof !0", "!prof "+node)
	return "@v = global i8 0\ndeclare void @g()\ndeclare i32 @personality(...)\n" +
		strings.ReplaceAll(code, "@@", attachment) + "\n!0 = " + node + "\n!1 = !{i32 1}\n"
}

func TestRandomModulesAgainstLLVM(t *testing.T) {
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64)
	const perBatch = 100
	for release, batches := range map[int]int{22: 20, 19: 1, 16: 1, 14: 1} {
		for batch := range batches {
			t.Run(fmt.Sprint(release, "/", batch), func(t *testing.T) {
				t.Parallel()
				g, accepted := generator{rand.New(rand.NewPCG(seed, uint64(release<<16+batch))), release}, 0
				for range perBatch {
					if agreeWithLLVM(t, g.module(), release) {
						accepted++
					}
				}
				if t.Logf("seed %d: LLVM accepts %d of %d", seed, accepted, perBatch); accepted == 0 || accepted == perBatch {
					t.Error("the generator is one-sided")
				}
			})
		}
	}
}

// agreeWithLLVM compares verdicts, and returns LLVM's.
func agreeWithLLVM(t *testing.T, text string, release int) (accepted bool) {
	t.Helper()
	// Symbolizing the stack makes each of LLVM's crashes slow.
	_, stderr, err := oracle.Try(t, tool("llvm-as", release), "-disable-output", "-disable-symbolication", oracle.TempFile(t, "m.ll", text))
	if strings.Contains(string(stderr), ": error: ") {
		t.Fatalf("the module does not parse: %s\n%s", stderr, text)
	}
	if found := read(t, text).Verify(&verify.Options{LLVM: release}); verify.HasErrors(found) != (err != nil) {
		t.Errorf("LLVM %d says %v: %.200s\nwe say %v of\n%s", release, err, stderr, found, text)
	}
	return err == nil
}

func TestSummaryFlagsAgainstLLVM(t *testing.T) {
	for _, release := range []int{14, 22} {
		for behaviour := range 10 {
			for _, value := range []string{", !{}", ", i32 1", `, !"x"`, "", ", !{}, !{}"} {
				agreeWithLLVM(t, fmt.Sprintf("!llvm.module.flags = !{!0}\n!0 = !{i32 %d, !\"ProfileSummary\"%s}", behaviour, value), release)
			}
		}
	}
}

func TestMisexpectAgainstLLVM(t *testing.T) {
	for _, c := range []struct{ taken, percent int }{{998, 0}, {999, 0}, {948, 5}, {949, 5}, {9, 99}, {8, 99}} {
		const text = `define void @f(i1 %c) {
  br i1 %c, label %a, label %b, !prof !{!"branch_weights", !"expected", i32 2000, i32 1}
a: ret void
b: ret void
}`
		counts := oracle.TempFile(t, "counts", fmt.Sprintf(":ir\nf\n%s\n2\n%d\n%d\n", diamondHash(t, text), 1000, 1000-c.taken))
		oracle.Run(t, "llvm-profdata-22", "merge", counts, "-o", counts+".indexed")
		out, stderr, err := oracle.Try(t, "opt-22", "-S", "-passes=pgo-instr-use", "-pgo-test-profile-file="+counts+".indexed",
			"-pgo-warn-misexpect", fmt.Sprint("-misexpect-tolerance=", c.percent), oracle.TempFile(t, "m.ll", text))
		if err != nil {
			t.Fatalf("%v: %s", err, stderr)
		}
		m, measured := read(t, text), instructions(read(t, string(out)))[0].Prof()
		if weights, _ := measured.Weights(); int(weights[0]) != c.taken {
			t.Fatalf("LLVM attached %v: %s", measured, stderr)
		}
		instructions(m)[0].SetProf(measured)
		found := m.Verify(&verify.Options{Tolerance: float64(c.percent) / 100})
		if warned := strings.Contains(string(stderr), "/ 1000)"); warned != (len(found) > 0) {
			t.Errorf("%+v: LLVM says %q; we say %v", c, stderr, found)
		}
	}
}

// diamondHash returns the hash under which LLVM looks up the module's one function.
func diamondHash(t *testing.T, text string) string {
	instrumented := string(oracle.Run(t, "opt-22", "-S", "-passes=pgo-instr-gen", oracle.TempFile(t, "m.ll", text)))
	_, rest, _ := strings.Cut(instrumented, "@__profn_f, i64 ")
	hash, _, _ := strings.Cut(rest, ",")
	return hash
}
