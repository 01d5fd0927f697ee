package cfg

import (
	"hash/fnv"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// exactFrequencies solves the flow equations in rationals. It returns nil if a
// loop that runs has no exit.
func exactFrequencies(g *Graph, weights [][]uint32) []*big.Rat {
	n := g.NumBlocks()
	rows := make([][]*big.Rat, n)
	for b := range rows {
		for range n + 1 {
			rows[b] = append(rows[b], new(big.Rat))
		}
		rows[b][b].SetInt64(1)
	}
	rows[0][n].SetInt64(1)
	seen := make([]bool, n)
	var visit func(int)
	visit = func(b int) {
		if seen[b] {
			return
		}
		seen[b] = true
		var total int64
		for _, w := range weights[b] {
			total += int64(w)
		}
		for slot, to := range g.Successors(b) {
			p := big.NewRat(1, int64(g.NumSlots(b)))
			if total > 0 {
				p.SetFrac64(int64(weights[b][slot]), total)
			}
			if rows[to][b].Sub(rows[to][b], p); p.Sign() > 0 {
				visit(to)
			}
		}
	}
	visit(0)
	for k, pivot := range rows {
		if pivot[k].Sign() == 0 {
			return nil
		}
		for i, row := range rows {
			if i == k || row[k].Sign() == 0 {
				continue
			}
			times := new(big.Rat).Quo(row[k], pivot[k])
			for j := k; j <= n; j++ {
				row[j].Sub(row[j], new(big.Rat).Mul(times, pivot[j]))
			}
		}
	}
	result := make([]*big.Rat, n)
	for b, row := range rows {
		result[b] = row[n].Quo(row[n], row[b])
	}
	return result
}

func mustFrequencies(t rapid.TB, g *Graph, weights [][]uint32) []float64 {
	t.Helper()
	visits, err := g.Frequencies(weights)
	if err != nil {
		t.Fatal(err)
	}
	return visits
}

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-12*want }

func checkExact(t rapid.TB, g *Graph, weights [][]uint32) {
	got := mustFrequencies(t, g, weights)
	for b, exact := range exactFrequencies(g, weights) {
		if want, _ := exact.Float64(); !near(got[b], want) {
			t.Fatalf("block %d has %v, want %v", b, got[b], want)
		}
	}
	if slices.ContainsFunc(got, func(x float64) bool { return !(x >= 0 && x <= math.MaxFloat64) }) {
		t.Fatalf("got %v", got)
	}
}

func TestFrequenciesAgainstRationals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGraph(t, 20)
		weights := make([][]uint32, g.NumBlocks())
		for b := range weights {
			if n := g.NumSlots(b); rapid.IntRange(0, 5).Draw(t, "weighted") < 5 {
				weights[b] = rapid.SliceOfN(rapid.Uint32(), n, n).Draw(t, "weights")
			}
		}
		checkExact(t, g, weights)
	})
}

// denseGraph returns a loop of n blocks, each with slots to others at random, and an exit.
func denseGraph(t rapid.TB, n, slots int) (*Graph, [][]uint32) {
	random := rand.New(rand.NewPCG(3, 4))
	successors, weights := make([][]int, n+1), make([][]uint32, n+1)
	for b := range n {
		successors[b], weights[b] = []int{b + 1}, []uint32{1 + random.Uint32N(100)}
		for range slots {
			successors[b] = append(successors[b], int(random.Uint64()%uint64(n)))
			weights[b] = append(weights[b], 1+random.Uint32N(1000))
		}
	}
	return mustGraph(t, successors), weights
}

func TestDenseLoop(t *testing.T) {
	g, weights := denseGraph(t, 30, 5)
	checkExact(t, g, weights)
}

func TestFrequenciesOfOddGraphs(t *testing.T) {
	for name, c := range map[string]struct {
		successors [][]int
		weights    [][]uint32
		want       []float64
	}{
		"unreachable":       {[][]int{{}, {1, 0}}, nil, []float64{1, 0}},
		"never taken":       {[][]int{{1, 2}, {1}, {}}, [][]uint32{{0, 5}, nil, nil}, []float64{1, 0, 1}},
		"endless":           {[][]int{{1, 4}, {2, 3}, {1}, {1}, {}}, nil, []float64{1, 2048, 1024, 1024, 0.5}},
		"endless entry":     {[][]int{{0}}, nil, []float64{4096}},
		"endless, two ways": {[][]int{{1, 2}, {2}, {1, 2}}, nil, []float64{1, 4096, 8192}},
		"exit never taken":  {[][]int{{1}, {1, 2}, {}}, [][]uint32{nil, {5, 0}, nil}, []float64{1, 4096, 0}},
		"long loop":         {[][]int{{1}, {1, 2}, {}}, [][]uint32{nil, {999999, 1}, nil}, []float64{1, 1e6, 1}},
	} {
		if got := mustFrequencies(t, mustGraph(t, c.successors), c.weights); !slices.EqualFunc(got, c.want, near) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// Each block goes back to the first half of the time, so block b runs 2^(n-b) times.
func TestFrequenciesBeyondFloat64(t *testing.T) {
	const n = 3000
	successors := make([][]int, n+1)
	for b := range n {
		successors[b] = []int{b + 1, 0}
	}
	for b, got := range mustFrequencies(t, mustGraph(t, successors), nil) {
		if want := min(math.Ldexp(1, n-b), math.MaxFloat64); !near(got, want) {
			t.Fatalf("block %d has %v, want %v", b, got, want)
		}
	}
	if got := mustFrequencies(t, shapeGraph(t, "ladder", n), nil); got[n-2] != 0 || got[1000] != 0x1p-1000 || !near(got[n-1], 1) {
		t.Errorf("the ladder has %v, %v and %v", got[1000], got[n-2], got[n-1])
	}
}

func TestBadWeights(t *testing.T) {
	g := mustGraph(t, [][]int{{1, 1}, {}})
	_, err := g.Frequencies([][]uint32{{1, 2}})
	wantGraphError(t, err, "cfg: weights for 1 blocks, but the graph has 2")
	_, err = g.Frequencies([][]uint32{{1}, nil})
	wantGraphError(t, err, "cfg: block 0: 1 weights for 2 slots")
}

func digest(values []uint64) uint64 {
	h := fnv.New64a()
	for _, v := range values {
		h.Write(strconv.AppendUint([]byte{' '}, v, 16))
	}
	return h.Sum64()
}

func TestGoldenFrequencies(t *testing.T) {
	for _, c := range []struct {
		blocks, slots int
		want          uint64
	}{{6, 1, 0xe78eb4f179cb816}, {300, 1, 0x815e68240ed5c976}, {60, 6, 0x5df13f9fcfae5c7d}, {800, 2, 0x17dcf348464aab58}} {
		g, weights := denseGraph(t, c.blocks, c.slots)
		var bits []uint64
		for _, visits := range mustFrequencies(t, g, weights) {
			bits = append(bits, math.Float64bits(visits))
		}
		if got := digest(bits); got != c.want {
			t.Errorf("%d blocks: the bits hash to %#x, want %#x", c.blocks, got, c.want)
		}
	}
}

func BenchmarkScalingFrequencies(b *testing.B) {
	benchmarkShapes(b, 20_000, func(g *Graph) func() error {
		return func() error { _, err := g.Frequencies(nil); return err }
	})
}
