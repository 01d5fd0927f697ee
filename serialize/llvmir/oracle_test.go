package llvmir_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize/llvmir"
	"github.com/pgokit/pgokit/verify"
)

func TestCorpusVerdicts(t *testing.T) {
	table := oracle.Shared(t, "corpus/ir/VERDICTS.tsv")[0]
	rows := strings.Split(strings.TrimSpace(string(oracle.ReadFile(t, table))), "\n")
	releases, compared := strings.Split(rows[0], "\t"), 0
	for _, row := range rows[1:] {
		cells := strings.Split(row, "\t")
		text := string(oracle.ReadFile(t, filepath.Join(filepath.Dir(table), cells[0])))
		m := read(t, text)
		if write(t, m) != text {
			t.Errorf("%s is written back changed", cells[0])
		}
		for i := 1; i < len(cells); i++ {
			if cells[i] == "parse-error" {
				continue
			}
			compared++
			release, _ := strconv.Atoi(strings.TrimPrefix(releases[i], "llvm-"))
			if found := m.Verify(&verify.Options{LLVM: release}); verify.HasErrors(found) != (cells[i] != "accept") {
				t.Errorf("%s: LLVM %d says %s; we say %v", cells[0], release, cells[i], found)
			}
		}
	}
	if t.Logf("%d verdicts", compared); compared == 0 {
		t.Error("the table is empty")
	}
}

func TestClangOutput(t *testing.T) {
	for _, release := range []int{14, 22} {
		for file, driver := range map[string]string{"real.c": "clang", "real.cpp": "clang++"} {
			t.Run(fmt.Sprint(release, "/", file), func(t *testing.T) {
				t.Parallel()
				clang, source, dir := tool(driver, release), filepath.Join("testdata", file), t.TempDir()
				program, indexed := filepath.Join(dir, "program"), filepath.Join(dir, "indexed")
				oracle.Run(t, clang, "-O1", "-fprofile-generate="+filepath.Join(dir, "raw"), source, "-o", program)
				oracle.Run(t, program)
				oracle.Run(t, tool("llvm-profdata", release), "merge", filepath.Join(dir, "raw"), "-o", indexed)
				samples := "main:90000:10\n"
				for line := range 24 {
					samples += fmt.Sprintf(" %d: %d\n %[1]d.1: %d\n", line, line*line*19%700, line*53%400)
				}

				for _, flags := range [][]string{
					{"-O0"},
					{"-O2", "-g"},
					{"-O0", "-fprofile-use=" + indexed},
					{"-O1", "-fprofile-use=" + indexed}, // the level that the profile matches
					{"-O2", "-g", "-fprofile-use=" + indexed},
					{"-O2", "-g", "-fdebug-info-for-profiling", "-fprofile-sample-use=" + oracle.TempFile(t, "samples", samples)},
				} {
					text := string(oracle.Run(t, clang, append(flags, "-S", "-emit-llvm", "-o", "-", source)...))
					if strings.Contains(flags[len(flags)-1], "-use") && flags[0] != "-O0" && !strings.Contains(text, "branch_weights") {
						t.Errorf("%v: the profile was not used", flags)
					}
					checkRealModule(t, text, release)
				}
			})
		}
		t.Run(fmt.Sprint(release, "/funclets"), func(t *testing.T) {
			text := oracle.Run(t, tool("clang++", release), "--target=x86_64-pc-windows-msvc", "-S", "-emit-llvm", "-o", "-", "testdata/funclets.cpp")
			checkRealModule(t, string(text), release)
		})
	}
}

func TestRustOutput(t *testing.T) {
	for _, flags := range [][]string{{"-Copt-level=0"}, {"-Copt-level=2", "-g"}} {
		path := filepath.Join(t.TempDir(), "real.ll")
		oracle.Run(t, "rustc", append(flags, "--edition=2021", "--emit=llvm-ir", "-o", path, "testdata/real.rs")...)
		if _, stderr, err := oracle.Try(t, "llvm-as-22", "-disable-output", path); err != nil {
			t.Skipf("LLVM 22 cannot read the IR of this rustc: %s", stderr)
		}
		checkRealModule(t, string(oracle.ReadFile(t, path)), 22)
	}
}

func TestAwkwardModuleAgainstLLVM(t *testing.T) {
	text := awkward(t)
	m := read(t, text)
	compareGraphs(t, m, text, 22)
	compareOpcodes(t, m, string(oracle.Run(t, "opt-22", "-S", "testdata/awkward.ll")))
	checkRewrite(t, m, 22)
}

func tool(name string, release int) string { return fmt.Sprint(name, "-", release) }

func checkRealModule(t *testing.T, text string, release int) {
	t.Helper()
	m := read(t, text)
	if write(t, m) != text {
		t.Error("the module is written back changed")
	}
	verify.Assert(t, m.Verify(&verify.Options{LLVM: release}), verify.RuleWeightsAllZero)
	compareGraphs(t, m, text, release)
	compareOpcodes(t, m, text)
	checkRewrite(t, m, release)
}

var (
	blockLine = regexp.MustCompile(`(?m)^ - (.*): float = `)
	edgeLine  = regexp.MustCompile(`(?m)^  edge (.*) -> (.*) probability is `)
)

// compareGraphs has LLVM list each function's blocks and then its edges.
func compareGraphs(t *testing.T, m *llvmir.Module, text string, release int) {
	t.Helper()
	path := oracle.TempFile(t, "m.ll", strings.ReplaceAll(text, " optnone", "")) // or the passes would not run
	_, report, err := oracle.Try(t, tool("opt", release), "-disable-output", "-passes=instnamer,print<block-freq>,print<branch-prob>", path)
	if err != nil {
		t.Fatalf("%v: %s", err, report)
	}
	functions, theirs := slices.Collect(m.Functions()), strings.Split(string(report), "block-frequency-info: ")[1:]
	if len(functions) != len(theirs) || len(theirs) == 0 {
		t.Fatalf("%d functions; LLVM has %d", len(functions), len(theirs))
	}
	for i, f := range functions {
		numbers := map[string]int{}
		for number, match := range blockLine.FindAllStringSubmatch(theirs[i], -1) {
			numbers[match[1]] = number
		}
		number := func(name string) int { return numbers[strings.Trim(name, `%"`)] }
		var got, want [][2]int
		for _, match := range edgeLine.FindAllStringSubmatch(theirs[i], -1) {
			want = append(want, [2]int{number(match[1]), number(match[2])})
		}
		for b, block := range f.Blocks() {
			if _, err := strconv.Atoi(block.Name()); err != nil && number(block.Name()) != b {
				t.Errorf("%s: block %d is %s; LLVM disagrees", f.Name(), b, block.Name())
			}
			for _, target := range f.Graph().Successors(b) {
				got = append(got, [2]int{b, target})
			}
		}
		if !strings.HasPrefix(theirs[i], f.Name()+"\n") || len(numbers) != f.Graph().NumBlocks() || !slices.Equal(got, want) {
			t.Errorf("%s has %d blocks and the edges %v; LLVM has %d and %v", f.Name(), f.Graph().NumBlocks(), got, len(numbers), want)
		}
	}
}

var instructionLine = regexp.MustCompile(`(?m)^  (?:%(?:"[^"]*"|\S+) = )?(?:(?:must|no)?tail )?([a-z_]+)`)

// compareOpcodes relies on LLVM's printer to start each instruction on a line.
func compareOpcodes(t *testing.T, m *llvmir.Module, printed string) {
	t.Helper()
	var got, want []string
	for _, match := range instructionLine.FindAllStringSubmatch(printed, -1) {
		want = append(want, match[1])
	}
	for _, in := range instructions(m) {
		got = append(got, in.Opcode())
	}
	if !slices.Equal(got, want) {
		t.Errorf("%d instructions, which are not the %d that LLVM prints", len(got), len(want))
	}
}

// checkRewrite puts a node wherever one can go, and has LLVM read them all back.
func checkRewrite(t *testing.T, m *llvmir.Module, release int) {
	t.Helper()
	annotateEverything(m)
	verify.Assert(t, m.Verify(&verify.Options{LLVM: release}), verify.RuleMisexpect, verify.RuleWeightUnreachable)
	printed := string(oracle.Run(t, tool("opt", release), "-S", oracle.TempFile(t, "m.ll", write(t, m))))
	back := read(t, printed)
	if !slices.EqualFunc(profs(m), profs(back), branchweight.Node.Equal) {
		t.Error("LLVM reads other nodes than were set")
	}
	back.SetSummary(llvmir.InstrProf, summary)
	if write(t, back) != printed {
		t.Error("LLVM reads another summary than was set")
	}
}

func annotateEverything(m *llvmir.Module) {
	var serial uint32
	m.SetSummary(llvmir.InstrProf, summary)
	for f := range m.Functions() {
		f.SetProf(branchweight.EntryCountNode(uint64(serial)))
		for number, b := range f.Blocks() {
			for in := range b.Instructions() {
				slots := f.Graph().NumSlots(number)
				weights := make([]uint32, map[string]int{"call": 1, "select": 2, "invoke": 2, "switch": slots, "br": slots &^ 1}[in.Opcode()])
				for i := range weights {
					serial++
					weights[i] = cmp.Or(serial%1000, 1)
				}
				if in.SetProf(branchweight.Node{}); len(weights) > 0 {
					in.SetProf(branchweight.WeightsNode(weights))
				}
			}
		}
	}
}

func TestUnreachableArmsAgainstLLVM(t *testing.T) {
	for arm, dead := range arms {
		_, report, err := oracle.Try(t, "opt-22", "-disable-output", "-passes=print<branch-prob>", oracle.TempFile(t, "m.ll", armModule(arm)))
		if err != nil || strings.Contains(string(report), "= 90.00%") == dead {
			t.Errorf("%s: %v\n%s", arm, err, report)
		}
	}
}
