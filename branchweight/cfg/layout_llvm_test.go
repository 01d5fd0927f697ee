package cfg_test

import (
	"encoding/json"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func realFunctions(t testing.TB, program string) (functions []function) {
	for _, f := range readMeasured(t, program) {
		flow := &cfg.Flow{Blocks: f.blocks, Edges: f.edges}
		functions = append(functions, function{graph: f.graph, flow: flow, opts: cfg.LayoutOptions{Sizes: f.sizes}})
	}
	return functions
}

// A verdict is what LLVM makes of the orders of a whole program.
type verdict struct {
	Score   float64 `json:"ext-TSP"`
	Taken   float64
	Seconds float64
}

// judge has LLVM lay out a program's functions, and score our orders beside its own.
func judge(t testing.TB, program string, functions []function) (ours, llvm verdict) {
	oracle.Tool(t, "clang++-22")
	oracle.Installed(t, "/usr/lib/llvm-22/include/llvm/Transforms/Utils/CodeLayout.h")
	var orders strings.Builder
	for _, f := range functions {
		fmt.Fprintln(&orders, strings.Trim(fmt.Sprint(f.layout(t).Order), "[]"))
	}
	output := oracle.Run(t, "python3", oracle.Shared(t, "tools/score-layout")[0], "--json",
		oracle.Shared(t, "corpus/layout/"+program+".graphs.gz")[0], oracle.TempFile(t, "orders", orders.String()))
	var rows map[string]verdict
	if err := json.Unmarshal(output, &rows); err != nil {
		t.Fatal(err)
	}
	return rows["yours"], rows["LLVM"]
}

func TestLayoutAgainstLLVM(t *testing.T) {
	for _, program := range []string{"duktape", "gofmt"} {
		functions := realFunctions(t, program)
		ours, llvm := judge(t, program, functions)
		t.Logf("%s: %.5f of LLVM's score, and %.5f of its taken branches", program, ours.Score/llvm.Score, ours.Taken/llvm.Taken)
		if !(ours.Score >= 0.9999*llvm.Score && ours.Taken <= 1.001*llvm.Taken && llvm.Score > 0) {
			t.Errorf("%s: we have %+v, and LLVM %+v", program, ours, llvm)
		}
		var score float64
		for _, f := range functions {
			score += f.score(t, f.layout(t).Order)
		}
		if math.Abs(score-ours.Score) > 1e-9*score {
			t.Errorf("%s: we score our orders at %v, and LLVM at %v", program, score, ours.Score)
		}
	}
}

// Both run on one core, so our time includes that of the garbage collector.
func BenchmarkLayoutVersusLLVM(b *testing.B) {
	for _, program := range []string{"duktape", "gofmt"} {
		b.Run(program, func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			functions := realFunctions(b, program)
			ours, llvm := judge(b, program, functions)
			b.ReportAllocs()
			for b.Loop() {
				for _, f := range functions {
					if _, err := f.graph.Layout(f.flow, &f.opts); err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(llvm.Seconds*float64(b.N)/b.Elapsed().Seconds(), "x-faster")
			b.ReportMetric(ours.Score/llvm.Score, "x-score")
			b.ReportMetric(ours.Taken/llvm.Taken, "x-taken")
		})
	}
}
