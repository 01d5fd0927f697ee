package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/verify"
)

// selectWith returns a module whose one select has these operands as its weights.
func selectWith(operands string) string {
	return "define void @f(i1 %c) {\n  select i1 %c, i8 0, i8 1, !prof !{!\"branch_weights\", " + operands + "}\n  ret void\n}\n"
}

func TestVerifyCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"hint.ll": selectWith(`!"expected", i32 9, i32 1`), "zero.ll": selectWith("i32 0, i32 0"), "-short.ll": selectWith("i32 1"), "a.bc": "BC\xc0\xde",
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args           string
		status         int
		stdout, stderr string // a part of each, which is empty if the part is
	}{
		{"verify hint.ll", 0, "", ""},
		{"verify --json hint.ll", 0, "[]\n", ""},
		{"verify hint.ll zero.ll", 0, "zero.ll:2:29: warning: every weight is 0", ""},
		{"verify hint.ll --llvm=16", 1, "[weight-origin]\n", ""},
		{"verify -- hint.ll -short.ll", 1, "-short.ll:2:29: error: select has 1 weight; expected 2 [weight-count]\n", ""},
		{"verify -", 1, "<stdin>:2:29: error: ", ""},
		{"verify a.bc ./-short.ll", 2, "[weight-count]", "llvm-dis"},
		{"verify absent.ll", 2, "", "absent.ll"},
		{"verify --llvm=17 hint.ll", 1, "[weight-origin]\n", ""},
		{"verify --llvm=13 hint.ll", 2, "", "from 14 to 23"},
		{"verify --fast hint.ll", 2, "", "-fast"},
		{"verify", 2, "", "no input file"},
		{"verify -h", 0, "-llvm release", ""},
		{"help", 0, "irprof verify", ""},
		{"mend", 2, "", "unknown command"},
		{"", 2, "", "usage"},
	} {
		var stdout, stderr strings.Builder
		status := run(t.Context(), strings.Fields(c.args), strings.NewReader(selectWith("null")), &stdout, &stderr)
		has := func(got, part string) bool { return strings.Contains(got, part) && (part == "") == (got == "") }
		if status != c.status || !has(stdout.String(), c.stdout) || !has(stderr.String(), c.stderr) {
			t.Errorf("irprof %s: status %d, stdout %q, stderr %q", c.args, status, &stdout, &stderr)
		}
	}
}

func TestVerifyJSON(t *testing.T) {
	var stdout strings.Builder
	run(t.Context(), []string{"verify", "-", "--json"}, strings.NewReader(selectWith("null")), &stdout, io.Discard)
	var found []verify.Diagnostic
	err := json.Unmarshal([]byte(stdout.String()), &found)
	want := verify.Position{Input: "<stdin>", Line: 2, Column: 29, Function: "f", Block: "0"}
	if err != nil || len(found) != 2 || found[0].Position != want || found[1].Rule != verify.RuleWeightType {
		t.Errorf("got %s, %v", &stdout, err)
	}
}

func TestVerifyCannotPrint(t *testing.T) {
	r, w := io.Pipe()
	r.CloseWithError(io.ErrShortWrite)
	stdin := strings.NewReader(selectWith("i32 0, i32 0"))
	if status := run(t.Context(), []string{"verify", "-"}, stdin, w, io.Discard); status != exitTrouble {
		t.Errorf("status %d", status)
	}
}

// largeModule has clang compile many instances of std::map and std::sort, and
// gives every function, call and branch a node of its own.
func largeModule(b *testing.B, instances int, flags ...string) string {
	source := `#include <algorithm>
#include <map>
#include <vector>
template <int N> struct Key { int n; bool operator<(Key o) const { return n < o.n; } };
template <int N> int distinct(std::vector<Key<N>> keys) {
  std::sort(keys.begin(), keys.end());
  std::map<Key<N>, int> seen;
  for (auto key : keys) seen[key]++;
  return seen.size();
}
`
	for i := range instances {
		source += fmt.Sprintf("template int distinct(std::vector<Key<%d>>);\n", i)
	}
	path := filepath.Join(b.TempDir(), "large.ll")
	oracle.Run(b, "clang++-22", append(flags, "-S", "-emit-llvm", "-o", path, oracle.TempFile(b, "large.cpp", source))...)
	module, err := console{opener: new(cli.Opener)}.readModule(path)
	if err != nil {
		b.Fatal(err)
	}
	var count uint32
	for f := range module.Functions() {
		f.SetProf(branchweight.EntryCountNode(uint64(count)))
		for number, block := range f.Blocks() {
			for in := range block.Instructions() {
				if count++; in.Opcode() == "call" {
					in.SetProf(branchweight.WeightsNode([]uint32{count}))
				} else if in.Opcode() == "br" && f.Graph().NumSlots(number) == 2 {
					in.SetProf(branchweight.WeightsNode([]uint32{count, 1}))
				}
			}
		}
	}
	var text strings.Builder
	if size, err := module.WriteTo(&text); err != nil || size < 20e6 {
		b.Fatalf("wrote %d bytes, want 20 MB: %v", size, err)
	}
	b.Logf("the module has %.1f MB", float64(text.Len())/1e6)
	return oracle.TempFile(b, "annotated.ll", text.String())
}

func BenchmarkVersusLLVMAs(b *testing.B) {
	irprof := oracle.Build(b, "irprof")
	for _, c := range []struct {
		flag      string
		instances int
	}{{"-g", 36}, {"-g0", 90}} {
		b.Run(c.flag[1:], func(b *testing.B) {
			path := largeModule(b, c.instances, c.flag)
			oracle.Race(b, []string{irprof, "verify", path}, []string{"llvm-as-22", "-disable-output", path})
		})
	}
}
