package cfg

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// unknown stands for an unknown count in tables.
const unknown = 1<<64 - 2

func countsOf(values ...uint64) []Count {
	counts := make([]Count, len(values))
	for b, v := range values {
		counts[b] = Count{Value: v, Known: v != unknown}
	}
	return counts
}

// mayEnd reports whether a call can end in a block: it has no successor, or all
// that it leads to leads back to it, and the first found of those is a successor.
func mayEnd(g *Graph, b int) bool {
	after := reachableFrom(g, b, none)
	for other, reached := range after {
		if reached && !reachableFrom(g, other, none)[b] {
			return false
		}
	}
	order := g.walk().preorder
	head := slices.IndexFunc(order, func(b int) bool { return after[b] })
	return g.NumSlots(b) == 0 || head >= 0 && slices.Contains(g.successors(b), order[head])
}

// mustInfer also checks that the flow is conserved and connected. In a property, it
// treats half of the graphs as if they had large cores.
func mustInfer(t rapid.TB, g *Graph, counts []Count, opts *InferOptions) *Flow {
	t.Helper()
	problem, err := newInference(g, counts, opts)
	if err != nil {
		t.Fatal(err)
	}
	if property, ok := t.(*rapid.T); ok && rapid.Bool().Draw(property, "as a large core") {
		problem.largeCore = 0
	}
	f := problem.result(problem.solve())
	in, used := make([]big.Int, g.NumBlocks()), make([][]int, g.NumBlocks())
	in[0].SetUint64(f.Calls)
	for b, edges := range f.Edges {
		left := new(big.Int).SetUint64(f.Blocks[b])
		for slot, to := range g.Successors(b) {
			flow := new(big.Int).SetUint64(edges[slot])
			in[to].Add(&in[to], flow)
			if left.Sub(left, flow); flow.Sign() > 0 {
				used[b] = append(used[b], to)
			}
		}
		if left.Sign() < 0 || left.Sign() > 0 && !mayEnd(g, b) {
			t.Fatalf("block %d loses %v in %v", b, left, f)
		}
	}
	for b, connected := range reachableFrom(mustGraph(t, used), 0, none) {
		if !in[b].IsUint64() || in[b].Uint64() != f.Blocks[b] || f.Blocks[b] > 0 && (!connected || f.Calls == 0) {
			t.Fatalf("block %d receives %v in %v", b, &in[b], f)
		}
	}
	return f
}

var anyConfidence = rapid.SampledFrom([]float64{0, 0, 0, 0.01, 3, math.SmallestNonzeroFloat64, math.MaxFloat64})

func TestInferConservesFlow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGraph(t, 30)
		value := rapid.OneOf(rapid.Uint64Range(0, 3), rapid.Uint64Range(0, 1000), rapid.Uint64(), rapid.Just[uint64](math.MaxUint64))
		counts, opts := make([]Count, g.NumBlocks()), &InferOptions{}
		for b := range counts {
			counts[b] = Count{Value: value.Draw(t, "count"), Confidence: anyConfidence.Draw(t, "confidence"), Known: rapid.IntRange(0, 3).Draw(t, "known") < 3}
			if g.NumSlots(b) > 0 && rapid.IntRange(0, 5).Draw(t, "unlikely") == 5 {
				opts.Unlikely = append(opts.Unlikely, Edge{b, 0})
			}
		}
		mustInfer(t, g, counts, opts)
	})
}

func TestInferKeepsConsistentCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGraph(t, 25)
		random, visits := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), make([]uint64, g.NumBlocks())
		ends := make([]bool, len(visits))
		for b := range ends {
			ends[b] = mayEnd(g, b)
		}
		for range rapid.IntRange(0, 30).Draw(t, "calls") {
			for b := 0; ; b = g.Successor(b, random.IntN(g.NumSlots(b))) {
				if visits[b]++; ends[b] && (g.NumSlots(b) == 0 || random.IntN(4) == 0) {
					break
				}
			}
		}
		most := math.MaxUint64 / max(1, slices.Max(visits))
		// Counts of 1 can leave only a Hamiltonian path to connect the blocks by.
		times := rapid.SampledFrom([]uint64{8, 1000, most / 3, most}).Draw(t, "times")
		counts := make([]Count, len(visits))
		for b := range counts {
			counts[b] = Count{Value: visits[b] * times, Confidence: anyConfidence.Draw(t, "confidence"), Known: rapid.IntRange(0, 3).Draw(t, "known") < 3}
		}
		for b, got := range mustInfer(t, g, counts, nil).Blocks {
			if counts[b].Known && got != counts[b].Value {
				t.Fatalf("block %d changed from %d to %d", b, counts[b].Value, got)
			}
		}
	})
}

// cost is the measure that Infer documents.
func cost(counts []Count, blocks []uint64) (total float64) {
	for b, c := range counts {
		for k := uint64(0); c.Known && k < blocks[b]; k++ {
			total += c.confidence() * (1 - float64(c.Value)/(float64(k)+0.5))
		}
	}
	return total
}

// bruteForce tries every conserved flow with at most limit on each edge and call. It
// returns the least cost, and whether every flow of that cost is connected.
func bruteForce(g *Graph, counts []Count, limit uint64) (least float64, connected bool) {
	reachable, ends := reachableFrom(g, 0, none), make([]bool, g.NumBlocks())
	for b := range ends {
		ends[b] = mayEnd(g, b)
	}
	flows, blocks := make([]uint64, len(g.target)+1), make([]uint64, g.NumBlocks())
	out := slices.Clone(blocks)
	least = math.Inf(1)
	for more := true; more; {
		clear(blocks)
		clear(out)
		blocks[0] = flows[len(g.target)]
		for e, to := range g.target {
			blocks[to] += flows[e]
			out[g.source[e]] += flows[e]
		}
		conserved := true
		for b, in := range blocks {
			conserved = conserved && (in == out[b] || ends[b] && in > out[b]) && (reachable[b] || in == 0)
		}
		if conserved {
			if c := cost(counts, blocks); c < least+1e-9 {
				connected = (connected || c < least-1e-9) && joined(g, flows, blocks)
				least = min(least, c)
			}
		}
		more = false
		for i := 0; i < len(flows) && !more; i++ {
			flows[i] = (flows[i] + 1) % (limit + 1)
			more = flows[i] != 0
		}
	}
	return least, connected
}

func joined(g *Graph, flows, blocks []uint64) bool {
	reached := make([]bool, len(blocks))
	reached[0] = flows[len(g.target)] > 0
	for range blocks {
		for e, to := range g.target {
			reached[to] = reached[to] || reached[g.source[e]] && flows[e] > 0
		}
	}
	for b, count := range blocks {
		if count > 0 && !reached[b] {
			return false
		}
	}
	return true
}

func TestInferAgainstBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGraph(t, 5)
		for len(g.target) > 7 {
			g = anyGraph(t, 4)
		}
		counts := make([]Count, g.NumBlocks())
		for b := range counts {
			counts[b] = Count{Value: rapid.Uint64Range(0, 4).Draw(t, "count"), Known: rapid.IntRange(0, 5).Draw(t, "known") < 5}
			counts[b].Confidence = rapid.SampledFrom([]float64{0, 0.01, 0.5, 3}).Draw(t, "confidence")
		}
		f, err := g.Infer(counts, nil)
		if err != nil {
			t.Fatal(err)
		}
		// Connecting a loop has a cost of its own, which TestInferCases pins.
		if least, connected := bruteForce(g, counts, 4); connected && cost(counts, f.Blocks) > least+1e-9 {
			t.Fatalf("%v costs %v, but %v is possible", f, cost(counts, f.Blocks), least)
		}
	})
}

func TestInferCases(t *testing.T) {
	const most = math.MaxUint64
	diamond, fork := [][]int{{1, 2}, {3}, {3}, {}}, [][]int{{1, 2}, {}, {}}
	for name, c := range map[string]struct {
		successors [][]int
		counts     []uint64
		unlikely   []Edge
		want       []uint64
		edges      []uint64 // of the entry
		guessed    bool     // the entry
	}{
		"noise is shared by size": {diamond, []uint64{1000, 800, 100, 1000}, nil, []uint64{967, 860, 107, 967}, []uint64{860, 107}, false},
		"unknown takes the rest":  {diamond, []uint64{100, 70, unknown, 100}, nil, []uint64{100, 70, 30, 100}, []uint64{70, 30}, false},
		"in the overview":         {diamond, []uint64{14, 8, unknown, 8}, nil, []uint64{11, 8, 3, 11}, []uint64{8, 3}, false},
		"zero does not":           {diamond, []uint64{100, 70, 0, 100}, nil, []uint64{90, 90, 0, 90}, []uint64{90, 0}, false},
		"no data":                 {diamond, []uint64{100, unknown, unknown, 100}, nil, []uint64{100, 50, 50, 100}, []uint64{50, 50}, true},
		"nothing known":           {diamond, []uint64{unknown, unknown, unknown, unknown}, nil, []uint64{0, 0, 0, 0}, []uint64{0, 0}, true},
		"largest counts":          {diamond, []uint64{most, most - 7, 7, most}, nil, []uint64{most, most - 7, 7, most}, []uint64{most - 7, 7}, false},
		"low outlier":             {[][]int{{1}, {2}, {3}, {}}, []uint64{1e6, 1e6, 0, 1e6}, nil, []uint64{75e4, 75e4, 75e4, 75e4}, []uint64{75e4}, false},
		"shared target":           {[][]int{{1, 1, 2}, {}, {}}, []uint64{100, 70, 30}, nil, []uint64{100, 70, 30}, []uint64{35, 35, 30}, false},
		"sampled dead end":        {fork, []uint64{100, 70, 30}, []Edge{{0, 1}}, []uint64{100, 70, 30}, []uint64{70, 30}, false},
		"unlikely":                {fork, []uint64{100, 90, unknown}, []Edge{{0, 1}}, []uint64{95, 95, 0}, []uint64{95, 0}, false},
		"only unlikely exits":     {[][]int{{1}, {1, 2}, {}}, []uint64{100, 900, unknown}, []Edge{{1, 1}}, []uint64{100, 900, 100}, []uint64{100}, false},
		"never returns":           {[][]int{{1}, {2, 3}, {1}, {1}}, []uint64{1, 1000, 600, 400}, nil, []uint64{1, 1000, 600, 400}, []uint64{1}, false},
		"unreachable":             {[][]int{{}, {1, 0}}, []uint64{5, 9}, nil, []uint64{5, 0}, []uint64{}, false},
		"island":                  {[][]int{{1, 3}, {2}, {2, 3}, {}}, []uint64{10, 0, 1000, 10}, nil, []uint64{10, 1, 1000, 10}, []uint64{1, 9}, false},
		"one call, two loops":     {[][]int{{1, 3}, {2}, {1, 3}, {4, 1}, {}}, []uint64{1, 1, 1, 1, 1}, nil, []uint64{1, 1, 1, 1, 1}, []uint64{1, 0}, false},
		"only a loop is known":    {[][]int{{1}, {1, 2}, {}}, []uint64{unknown, 1000, unknown}, nil, []uint64{1, 1000, 1}, []uint64{1}, false},
		"uneven arms": {[][]int{{1, 4}, {2}, {3}, {4}, {}}, []uint64{100, unknown, unknown, unknown, unknown}, nil,
			[]uint64{100, 50, 50, 50, 100}, []uint64{50, 50}, true},
	} {
		f := mustInfer(t, mustGraph(t, c.successors), countsOf(c.counts...), &InferOptions{c.unlikely})
		if !slices.Equal(f.Blocks, c.want) || !slices.Equal(f.Edges[0], c.edges) || f.Guessed[0] != c.guessed {
			t.Errorf("%s: got %v", name, f)
		}
	}
}

func TestInferWeighsByConfidence(t *testing.T) {
	line, diamond := mustGraph(t, [][]int{{1}, {}}), mustGraph(t, [][]int{{1, 2}, {3}, {3}, {}})
	for _, c := range []struct {
		graph       *Graph
		counts      []uint64
		confidences []float64
		want        []uint64
	}{
		// Blocks that run together get the weighted mean of their counts.
		{line, []uint64{1000, 2000}, []float64{0, 1}, []uint64{1500, 1500}},
		{line, []uint64{1000, 2000}, []float64{3, 0}, []uint64{1250, 1250}},
		{line, []uint64{1000, 2000}, []float64{3e200, 1e200}, []uint64{1250, 1250}},
		{line, []uint64{1000, 2000}, []float64{0, 0.01}, []uint64{1010, 1010}},
		{diamond, []uint64{100, 70, unknown, 100}, []float64{0, 1e-9, 0, 0}, []uint64{100, 70, 30, 100}},
	} {
		counts := countsOf(c.counts...)
		for b := range counts {
			counts[b].Confidence = c.confidences[b]
		}
		if got := mustInfer(t, c.graph, counts, nil).Blocks; !slices.Equal(got, c.want) {
			t.Errorf("%v at %v: got %v, want %v", c.counts, c.confidences, got, c.want)
		}
	}
	for text, bad := range map[string]float64{"-1": -1, "NaN": math.NaN(), "+Inf": math.Inf(1)} {
		_, err := line.Infer([]Count{{}, {Confidence: bad}}, nil)
		wantGraphError(t, err, "cfg: block 1: the confidence is "+text+", but must be finite and not negative")
	}
}

func TestInferBadInput(t *testing.T) {
	g := mustGraph(t, [][]int{{1}, {}})
	_, err := g.Infer(countsOf(1), nil)
	wantGraphError(t, err, "cfg: counts for 1 blocks, but the graph has 2")
	_, err = g.Infer(countsOf(1, 1), &InferOptions{Unlikely: []Edge{{0, 1}}})
	wantGraphError(t, err, "cfg: block 0: there is no slot 1")
	_, err = g.Infer(countsOf(1, 1), &InferOptions{Unlikely: []Edge{{2, 0}}})
	wantGraphError(t, err, "cfg: there is no block 2")
}

// noisyCounts leaves a fifth of the blocks unknown.
func noisyCounts(n int, most uint64) []Count {
	random, counts := rand.New(rand.NewPCG(5, 6)), make([]Count, n)
	for b := range counts {
		counts[b] = Count{Value: random.Uint64() % most, Known: random.Uint64()%5 > 0}
	}
	return counts
}

func TestGoldenInfer(t *testing.T) {
	g, _ := denseGraph(t, 200, 1)
	for most, want := range map[uint64]uint64{1000: 0x287f7dc4f7339efc, math.MaxUint64: 0xa2ffd8cd31b7cace} {
		if got := digest(slices.Concat(mustInfer(t, g, noisyCounts(g.NumBlocks(), most), nil).Edges...)); got != want {
			t.Errorf("counts below %d: the edges hash to %#x, want %#x", most, got, want)
		}
	}
}

func BenchmarkScalingInfer(b *testing.B) {
	benchmarkShapes(b, 2000, func(g *Graph) func() error {
		counts := noisyCounts(g.NumBlocks(), 1e6)
		return func() error { _, err := g.Infer(counts, nil); return err }
	})
}
