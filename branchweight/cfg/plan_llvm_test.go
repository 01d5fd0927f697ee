package cfg_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

// A countedFunction is a function of a real program, and how it ran.
type countedFunction struct {
	graph   *cfg.Graph
	weights [][]uint32
	flow    *cfg.Flow
	unwinds []cfg.Edge
}

func readModule(t *testing.T, text []byte) *llvmir.Module {
	m, err := llvmir.Read(bytes.NewReader(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// countWithLLVM runs a whole program with LLVM's counters on its edges. It returns
// the functions that ran, and the number of increments that were executed.
func countWithLLVM(t *testing.T, source string) (functions []countedFunction, increments uint64) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	opt := func(args ...string) []byte {
		return oracle.Run(t, "opt-22", append(args, "-pgo-instr-select=false", "-disable-vp", "-strip-debug")...)
	}
	// Blocks need names, to be found again once edges have been split.
	opt("-passes=instnamer", "-S", source, "-o", at("named.ll"))
	opt("-passes=pgo-instr-gen,instrprof", at("named.ll"), "-o", at("counting.bc"))
	oracle.Run(t, "clang-22", "-w", "-c", "-O0", "-Xclang", "-disable-llvm-passes",
		at("counting.bc"), "-o", at("counting.o"))
	link := []string{"-fprofile-generate", "-no-pie", at("counting.o"), "-o", at("counting")}
	oracle.Run(t, "clang++-22", append(link, strings.Fields(os.Getenv("PGOKIT_LINK"))...)...)
	oracle.Run(t, "env", "LLVM_PROFILE_FILE="+at("run.profraw"), at("counting"), "1")

	counters, err := serialize.ReadInstr(bytes.NewReader(oracle.ReadFile(t, at("run.profraw"))), nil)
	if err != nil {
		t.Fatal(err)
	}
	increments = counters.Summary().TotalCount
	oracle.Run(t, "llvm-profdata-22", "merge", at("run.profraw"), "-o", at("run.profdata"))
	used := readModule(t, opt("-passes=pgo-instr-use", "-pgo-test-profile-file="+at("run.profdata"),
		"-pgo-fix-entry-count=false", "-S", at("named.ll")))
	annotated := slices.Collect(used.Functions())
	for i, f := range slices.Collect(readModule(t, oracle.ReadFile(t, at("named.ll"))).Functions()) {
		if calls, _ := annotated[i].Prof().EntryCount(); calls > 0 {
			functions = append(functions, trueCounts(f, annotated[i], calls))
		}
	}
	return functions, increments
}

// trueCounts reads a function's counts off its annotated copy, whose weights are
// counts as long as they fit in 32 bits.
func trueCounts(f, annotated *llvmir.Function, calls uint64) countedFunction {
	nodeOf := map[string]branchweight.Node{}
	for _, block := range annotated.Blocks() {
		nodeOf[block.Name()] = block.Terminator().Prof()
	}
	g := f.Graph()
	c := countedFunction{graph: g, flow: &cfg.Flow{Blocks: make([]uint64, g.NumBlocks())}}
	for b, block := range f.Blocks() {
		var weights []uint32
		// A branch that never ran keeps any hint that it had.
		if node := nodeOf[block.Name()]; !node.Equal(block.Terminator().Prof()) {
			weights, _ = node.Weights()
		}
		c.weights = append(c.weights, weights)
		c.flow.Edges = append(c.flow.Edges, make([]uint64, g.NumSlots(b)))
		if block.Terminator().Opcode() == "invoke" {
			c.unwinds = append(c.unwinds, cfg.Edge{Block: b, Slot: 1})
		}
	}
	// A count runs on through blocks that have one slot.
	enter := func(b int, count uint64) {
		c.flow.Blocks[b] += count
		for count > 0 && g.NumSlots(b) == 1 {
			c.flow.Edges[b][0] += count
			b = g.Successor(b, 0)
			c.flow.Blocks[b] += count
		}
	}
	enter(0, calls)
	for b, weights := range c.weights {
		for slot, w := range weights {
			c.flow.Edges[b][slot] = uint64(w)
			enter(g.Successor(b, slot), uint64(w))
		}
	}
	return c
}

// increments returns how many increments a plan would have executed.
func (f countedFunction) increments(t *testing.T, opts *cfg.PlaceOptions) (sum uint64) {
	for _, value := range valuesOf(placeCounters(t, f.graph, opts), f.flow) {
		sum += value
	}
	return sum
}

// wholePrograms returns the IR of programs that run by themselves, given a seed. By
// default that is one shared program, on the system's C++ library. PGOKIT_PROGRAMS is a
// pattern of .ll files to take instead, and PGOKIT_LINK lists what to link them with.
func wholePrograms(t *testing.T) []string {
	if pattern := os.Getenv("PGOKIT_PROGRAMS"); pattern != "" {
		paths, err := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Fatalf("no program matches %s: %v", pattern, err)
		}
		return paths
	}
	source := oracle.Shared(t, "programs/libcxx-containers/driver.cpp")[0]
	path := filepath.Join(t.TempDir(), "containers.ll")
	oracle.Run(t, "clang++-22", "-O1", "-std=c++17", "-S", "-emit-llvm", source, "-o", path)
	return []string{path}
}

func TestFewerIncrementsThanLLVM(t *testing.T) {
	for _, path := range wholePrograms(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			functions, theirs := countWithLLVM(t, path)
			var byDefault, unsplit, weighted uint64
			for _, f := range functions {
				byDefault += f.increments(t, nil)
				unsplit += f.increments(t, &cfg.PlaceOptions{Unsplittable: f.unwinds, Unlikely: f.unwinds})
				weighted += f.increments(t, &cfg.PlaceOptions{Weights: f.weights})
			}
			share := func(ours uint64) float64 { return float64(ours) / float64(theirs) }
			t.Logf("of LLVM's %d increments: %.3f by default, %.3f without splitting unwind edges, %.3f with weights",
				theirs, share(byDefault), share(unsplit), share(weighted))
			if byDefault > theirs || unsplit > theirs || weighted >= byDefault {
				t.Error("that is too many")
			}
		})
	}
}
