package llvmir_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/verify"
)

// elementwise has an instruction whose operation is spelt like an opcode, and whose
// unnamed result takes the number 0.
const elementwise = `define void @f(ptr %p, i1 %c) {
entry:
  atomicrmw volatile elementwise add ptr %p, <4 x i32> zeroinitializer monotonic, align 16
  br i1 %c, label %1, label %2
  ret void
  ret void
}
`

func TestElementwiseAtomic(t *testing.T) {
	var opcodes []string
	for _, in := range instructions(read(t, elementwise)) {
		opcodes = append(opcodes, in.Opcode())
	}
	if want := []string{"atomicrmw", "br", "ret", "ret"}; !slices.Equal(opcodes, want) {
		t.Errorf("got %v, want %v", opcodes, want)
	}
}

// compareWithClang23 reports whether clang accepts a module, and checks that we agree.
// It leaves out one that clang cannot parse.
func compareWithClang23(t *testing.T, name, text string) (accepted bool) {
	t.Helper()
	clang := oracle.CondaTool(t, "clang-23", "clang-23", "clang-23")
	path := oracle.TempFile(t, "m.ll", text)
	_, stderr, err := oracle.Try(t, clang, "-cc1", "-triple", "x86_64-linux-gnu", "-disable-llvm-passes",
		"-emit-llvm-only", path)
	if err != nil && strings.Contains(string(stderr), path+":") {
		t.Logf("%s: %s", name, stderr)
		return false
	}
	if found := read(t, text).Verify(&verify.Options{LLVM: 23}); verify.HasErrors(found) != (err != nil) {
		t.Errorf("%s: we say %v; clang says %v: %.300s", name, found, err, stderr)
	}
	return err == nil
}

func onInstruction(instruction, node string) string {
	if strings.HasPrefix(instruction, "call") {
		node += "\nret void"
	}
	return fmt.Sprintf("define void @f(ptr %%p, i1 %%c) {\n%s, !prof %s\na: ret void\n}\n", instruction, node)
}

func TestNewRulesAgainstClang23(t *testing.T) {
	if !compareWithClang23(t, "elementwise", elementwise) {
		t.Error("clang rejects an elementwise atomic")
	}
	for _, c := range []struct {
		instruction, operands string
		accepted              bool
	}{
		{"call void %p()", `!"VP", i32 0, i64 3, i64 0, i64 2, i64 0, i64 1`, false},
		{"call void %p()", `!"VP", i32 1, i64 3, i64 8, i64 2, i32 8, i64 1`, false},
		{"call void %p()", `!"VP", i32 2, i64 3, i64 8, i64 -1, i64 8, null`, false},
		{"call void %p()", `!"VP", i32 0, i64 3, i32 -1, i64 2, i64 -1, i64 1`, true},
		{"call void %p()", `!"VP", i32 0, i64 3, i64 undef, i64 2`, false},
		{"call void %p()", `!"VP", i32 0, !"total", i64 8, !"count"`, true},
		{"br label %a", `!"branch_weights", i32 1`, false},
		{"br label %a", `!"unknown", !"pass"`, false},
		{"br i1 %c, label %a, label %a", `!"unknown", !"pass"`, true},
		{"switch i1 %c, label %a []", `!"branch_weights", i32 1`, true},
	} {
		if compareWithClang23(t, c.operands, onInstruction(c.instruction, "!{"+c.operands+"}")) != c.accepted {
			t.Errorf("%s on %s: clang's verdict is not %v", c.operands, c.instruction, c.accepted)
		}
	}
}

func TestOurValueProfilesAgainstClang23(t *testing.T) {
	for kind := range branchweight.ValueVTable + 1 {
		node := branchweight.ValueProfileNode(branchweight.ValueProfile{
			Kind:   kind,
			Total:  10,
			Values: []branchweight.ValueCount{{Count: 1}, {Value: 7, Count: 2}, {Count: 3}, {Value: 7, Count: 4}},
		})
		for _, n := range []branchweight.Node{node, branchweight.MergeCalls(node, node)} {
			if !compareWithClang23(t, n.String(), onInstruction("call void %p()", n.String())) {
				t.Errorf("clang rejects %v", n)
			}
		}
	}
}

func TestCorpusAgainstClang23(t *testing.T) {
	paths := oracle.Shared(t, "corpus/ir/*.ll")
	accepted := 0
	for _, path := range paths {
		if compareWithClang23(t, filepath.Base(path), string(oracle.ReadFile(t, path))) {
			accepted++
		}
	}
	t.Logf("clang accepts %d of %d modules", accepted, len(paths))
	if accepted == 0 {
		t.Error("clang accepts nothing")
	}
}
