package cfg_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// This file uses only the public API, so that a copy of it measures an older release.

// A measuredFunction is a real compiler's graph, with its exact counts.
type measuredFunction struct {
	graph   *cfg.Graph
	sizes   []int
	blocks  []uint64
	edges   [][]uint64
	weights [][]uint32
}

func readMeasured(b testing.TB, program string) (functions []measuredFunction) {
	path := oracle.Shared(b, "corpus/layout/"+program+".graphs.gz")[0]
	unzipped, err := gzip.NewReader(bytes.NewReader(oracle.ReadFile(b, path)))
	if err != nil {
		b.Fatal(err)
	}
	in := bufio.NewReader(unzipped)
	next := func() (n uint64) {
		_, err = fmt.Fscan(in, &n)
		return n
	}
	for blocks := next(); err == nil; blocks = next() {
		var f measuredFunction
		successors := make([][]int, blocks)
		for block := range successors {
			f.sizes = append(f.sizes, int(next()))
			f.blocks = append(f.blocks, next())
			edges := make([]uint64, next())
			for slot := range edges {
				successors[block] = append(successors[block], int(next()))
				edges[slot] = next()
			}
			f.edges = append(f.edges, edges)
			f.weights = append(f.weights, branchweight.Fit(edges))
		}
		if f.graph, err = cfg.NewGraph(successors); err != nil {
			b.Fatal(err)
		}
		functions = append(functions, f)
	}
	return functions
}

// benchmarkMeasured times what prepare returns on every function, and reports by block.
func benchmarkMeasured(b *testing.B, prepare func(measuredFunction) func() error) {
	for _, program := range []string{"duktape", "gofmt"} {
		b.Run(program, func(b *testing.B) {
			var runs []func() error
			var blocks int
			for _, f := range readMeasured(b, program) {
				runs = append(runs, prepare(f))
				blocks += len(f.blocks)
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				for _, run := range runs {
					if err := run(); err != nil {
						b.Fatal(err)
					}
				}
			}
			runtime.ReadMemStats(&after)
			total := float64(b.N) * float64(blocks)
			b.ReportMetric(float64(b.Elapsed())/total, "ns/block")
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/total, "B/block")
			b.ReportMetric(float64(after.Mallocs-before.Mallocs)/total, "allocs/block")
		})
	}
}

func BenchmarkRealFrequencies(b *testing.B) {
	for _, kind := range []string{"weighted", "even"} {
		b.Run(kind, func(b *testing.B) {
			benchmarkMeasured(b, func(f measuredFunction) func() error {
				if kind == "even" {
					f.weights = nil
				}
				return func() error { _, err := f.graph.Frequencies(f.weights); return err }
			})
		})
	}
}

// The counts are like those of timer samples: the hottest block has a million, each is off by
// a random factor, confidences lie far apart, and some blocks may have no count.
func BenchmarkRealInfer(b *testing.B) {
	for _, missing := range []int{0, 20} {
		b.Run(fmt.Sprintf("%d%%-missing", missing), func(b *testing.B) {
			benchmarkMeasured(b, func(f measuredFunction) func() error {
				random := rand.New(rand.NewPCG(1, uint64(len(f.blocks))))
				scale := 1e6 / float64(max(1, slices.Max(f.blocks)))
				counts := make([]cfg.Count, len(f.blocks))
				for block, exact := range f.blocks {
					counts[block] = cfg.Count{
						Value:      uint64(float64(exact) * scale * math.Exp(random.NormFloat64()/2)),
						Known:      random.IntN(100) >= missing,
						Confidence: 0.25 * math.Pow(12_000, random.Float64()),
					}
				}
				return func() error { _, err := f.graph.Infer(counts, nil); return err }
			})
		})
	}
}
