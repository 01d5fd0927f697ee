package cfg

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/internal/solve/mincost"
)

// heavyTailedCounts has nothing to do with any flow. A count exceeds 100k once in k times.
func heavyTailedCounts(n int) []Count {
	random := rand.New(rand.NewPCG(7, 8))
	counts := make([]Count, n)
	for b := range counts {
		counts[b] = Count{Value: 100 << 20 / (1 + random.Uint64()>>44), Known: random.Uint64()%5 > 0}
	}
	return counts
}

func TestGoldenInferLargeCore(t *testing.T) {
	g, weights := denseGraph(t, 1000, 2)
	nearlyRight := noisyCounts(g.NumBlocks(), 100)
	for b, visits := range mustFrequencies(t, g, weights) {
		nearlyRight[b].Value += uint64(visits * 10)
	}
	for name, c := range map[string]struct {
		counts []Count
		tight  bool
		want   uint64
	}{
		"nearly right": {nearlyRight, false, 0xbdea049ee19fa6c},
		"heavy-tailed": {heavyTailedCounts(g.NumBlocks()), true, 0xa2c91effa481572c},
	} {
		if got := digest(slices.Concat(mustInfer(t, g, c.counts, nil).Edges...)); got != c.want {
			t.Errorf("%s: the edges hash to %#x, want %#x", name, got, c.want)
		}
		in, err := newInference(g, c.counts, nil)
		if err != nil {
			t.Fatal(err)
		}
		if in.solve(); in.outcome != mincost.Approximate || in.tight != c.tight {
			t.Errorf("%s: the outcome is %d, and tight is %v", name, in.outcome, in.tight)
		}
	}
}

// Even where the counts force nearly everything, what they leave open is spread.
func TestLargeCoreSpreadsWhatIsOpen(t *testing.T) {
	const n = 1000
	mesh, _ := denseGraph(t, n, 2)
	counts := heavyTailedCounts(n + 1)
	successors := make([][]int, n+1)
	for b := range n {
		successors[b] = slices.Clone(mesh.successors(b))
	}
	// The first slot of every tenth block passes a diamond without counts, and a loop.
	var forks []int
	for b := 0; b < n; b += 10 {
		fork := len(successors)
		forks = append(forks, fork)
		successors = append(successors, []int{fork + 1, fork + 2}, []int{fork + 3}, []int{fork + 3}, []int{fork + 3, b + 1})
		counts = append(counts, make([]Count, 4)...)
		successors[b][0] = fork
	}
	f := mustInfer(t, mustGraph(t, successors), counts, nil)
	for _, fork := range forks {
		total := f.Blocks[fork]
		if slices.Max(f.Edges[fork]) > total*6/10+2 || f.Blocks[fork+3] > openTrips*total {
			t.Errorf("block %d splits as %v, and its loop runs %d times", fork, f.Edges[fork], f.Blocks[fork+3])
		}
	}
}

func TestLargeCoreKeepsConsistentCounts(t *testing.T) {
	g, _ := denseGraph(t, 1000, 2)
	counts := heavyTailedCounts(g.NumBlocks())
	for b, count := range mustInfer(t, g, counts, nil).Blocks {
		counts[b].Value = 8 * count
	}
	for b, got := range mustInfer(t, g, counts, nil).Blocks {
		if counts[b].Known && got != counts[b].Value {
			t.Fatalf("block %d changed from %d to %d", b, counts[b].Value, got)
		}
	}
}
