package llvmir_test

import (
	"fmt"
	"strings"
	"testing"
)

// weightsOfF returns the weights that some lines of samples give to the branches of a body.
func weightsOfF(t *testing.T, body, samples string) string {
	t.Helper()
	module := "define void @f(i1 %k, ptr %p) !dbg !0 {\n" + body + "}\n!0 = distinct !DISubprogram(name: \"f\", line: 10)\n"
	return branchWeights(t, read(t, module), readSamples(t, "f:0:0\n"+samples))["f"]
}

func callAt(line int) string {
	return fmt.Sprintf("  call void @g(), !dbg !DILocation(line: %d, scope: !0)\n", line)
}

func oneArm(line int) string {
	return callAt(11) + "  br i1 %k, label %a, label %b\na:\n" + callAt(line) + "  ret void\nb:\n  ret void\n"
}

func TestLineZeroIsNoEvidence(t *testing.T) {
	if got := weightsOfF(t, oneArm(0), " 1: 1000\n 65526: 900\n"); got != "[]" {
		t.Errorf("got %s", got)
	}
}

func TestFunctionWhoseSamplesMissGetsNoWeights(t *testing.T) {
	for missed, want := range map[int]string{2000: "[100 900]", 3000: "[]"} {
		if got := weightsOfF(t, oneArm(12), fmt.Sprintf(" 1: 1000\n 2: 100\n 7: %d\n", missed)); got != want {
			t.Errorf("with %d samples elsewhere, got %s", missed, got)
		}
	}
}

// Only a loop that is small enough to be unrolled in full gets its turns from the code.
func TestWhichLoopsHaveFixedTurns(t *testing.T) {
	for _, c := range []struct {
		turns, blocks, casts int
		want                 string
	}{
		{200, 20, 4, "[20000 100]"},
		{300, 1, 0, "[]"},
		{4, 40, 0, "[]"},
		{4, 1, 12, "[]"},
	} {
		var body strings.Builder
		body.WriteString("entry:\n" + callAt(11) + "  br label %test\ntest:\n  %i0 = phi i32 [ 0, %entry ], [ %next, %latch ]\n")
		for i := range c.casts {
			fmt.Fprintf(&body, "  %%i%d = add i32 %%i%d, 0\n", i+1, i)
		}
		fmt.Fprintf(&body, "  %%more = icmp slt i32 %%i%d, %d\n  br i1 %%more, label %%b0, label %%done\n", c.casts, c.turns)
		for i := range c.blocks {
			fmt.Fprintf(&body, "b%d:\n  br label %%b%d\n", i, i+1)
		}
		fmt.Fprintf(&body, "b%d:\n  br label %%latch\n", c.blocks)
		body.WriteString("latch:\n  %next = add i32 %i0, 1\n  br label %test\ndone:\n  ret void\n")
		if got := weightsOfF(t, body.String(), " 1: 100\n"); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

// A field that is far back in an expression says little of a test of it.
func TestWhichTestsOfAFieldAgree(t *testing.T) {
	for steps, want := range map[int]string{2: "[100 900][100 900]", 6: "[100 900][]"} {
		var body strings.Builder
		for _, name := range []string{"x", "y"} {
			fmt.Fprintf(&body, "%s:\n  %%%[1]sp = getelementptr i8, ptr %%p, i64 8\n  %%%[1]s0 = load i32, ptr %%%[1]sp\n", name)
			for i := range steps {
				fmt.Fprintf(&body, "  %%%s%d = mul i32 %%%[1]s%[3]d, 3\n", name, i+1, i)
			}
			fmt.Fprintf(&body, "  %%%sc = icmp slt i32 %%%[1]s%d, 7\n", name, steps)
			if name == "x" {
				body.WriteString(callAt(11) + "  br i1 %xc, label %a, label %y\na:\n" + callAt(12) + "  br label %y\n")
			}
		}
		body.WriteString("  br i1 %yc, label %b, label %done\nb:\n  br label %done\ndone:\n  ret void\n")
		if got := weightsOfF(t, body.String(), " 1: 1000\n 2: 100\n"); got != want {
			t.Errorf("after %d steps, got %s", steps, got)
		}
	}
}

func TestEachPartOfASplitFunctionGetsCounts(t *testing.T) {
	m := read(t, "define void @f() !dbg !0 {\n"+callAt(11)+"  ret void\n}\n"+
		"define void @f.resume() !dbg !0 {\n"+callAt(12)+"  ret void\n}\n!0 = distinct !DISubprogram(name: \"f\", line: 10)\n")
	branchWeights(t, m, readSamples(t, "f:0:0\n 1: 10\n 2: 1000\n"))
	for name, want := range map[string]uint64{"f": 10, "f.resume": 1000} {
		if got, _ := profOf(t, m, name).EntryCount(); got != want {
			t.Errorf("%s has %d entries, want %d", name, got, want)
		}
	}
}
