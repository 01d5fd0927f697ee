package cfg_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/verify"
)

// A function is all that Layout is given.
type function struct {
	graph *cfg.Graph
	flow  *cfg.Flow
	opts  cfg.LayoutOptions
}

func (f function) layout(t rapid.TB) *cfg.Layout {
	t.Helper()
	layout, err := f.graph.Layout(f.flow, &f.opts)
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

func (f function) score(t rapid.TB, order []int) float64 {
	t.Helper()
	score, err := f.graph.LayoutScore(order, f.flow, &f.opts)
	if err != nil {
		t.Fatal(err)
	}
	return score
}

// exactScore follows the definition, in rationals.
func (f function) exactScore(order []int) *big.Rat {
	bytesBetween := func(start, end int) (sum int64) {
		for _, b := range order[start:end] {
			sum += int64(f.opts.Sizes[b])
		}
		return sum
	}
	score := new(big.Rat)
	for from, b := range order {
		for slot, target := range f.graph.Successors(b) {
			var worth *big.Rat
			switch to := slices.Index(order, target); {
			case to == from+1 && !slices.Contains(f.opts.NoFallThrough, b):
				worth = big.NewRat(1, 1)
				if f.graph.NumSlots(b) == 1 {
					worth = big.NewRat(105, 100)
				}
			case to > from:
				worth = big.NewRat(max(0, 1024-bytesBetween(from+1, to)), 10*1024)
			default:
				worth = big.NewRat(max(0, 640-bytesBetween(to, from+1)), 10*640)
			}
			score.Add(score, worth.Mul(worth, new(big.Rat).SetUint64(f.flow.Edges[b][slot])))
		}
	}
	return score
}

func identity(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

// withCounts takes each block's successors and counts in turn: target, count, target, count.
func withCounts(t rapid.TB, blocks [][]int) function {
	successors := make([][]int, len(blocks))
	flow := &cfg.Flow{Calls: 1, Blocks: make([]uint64, len(blocks)), Edges: make([][]uint64, len(blocks))}
	for b, pairs := range blocks {
		for pair := range slices.Chunk(pairs, 2) {
			successors[b] = append(successors[b], pair[0])
			flow.Edges[b] = append(flow.Edges[b], uint64(pair[1]))
			flow.Blocks[pair[0]] += uint64(pair[1])
		}
	}
	return function{graph: graphFrom(t, successors), flow: flow}
}

// drawFunction draws counts that add up, or any at all, and options that some order obeys.
func drawFunction(t *rapid.T) function {
	g := profiletest.Graphs(&profiletest.GraphOptions{MaxBlocks: 40}).Draw(t, "graph")
	n := g.NumBlocks()
	f := function{graph: g, flow: profiletest.Flows(g, nil).Draw(t, "flow")}
	if rapid.Bool().Draw(t, "any counts") {
		for _, counts := range f.flow.Edges {
			for slot := range counts {
				counts[slot] = profiletest.Counts().Draw(t, "count")
			}
		}
	}
	sizes := rapid.OneOf(rapid.IntRange(0, 64), rapid.IntRange(0, 1100), rapid.IntRange(0, math.MaxInt32))
	f.opts.Sizes = rapid.SliceOfN(sizes, n, n).Draw(t, "sizes")
	if rapid.Bool().Draw(t, "plain") {
		return f
	}
	f.flow.Open = rapid.SliceOfN(rapid.Bool(), n, n).Draw(t, "open")
	f.opts.NoFallThrough = rapid.SliceOfN(rapid.IntRange(0, n-1), 0, 4).Draw(t, "no fall-through")
	obeying := identity(n)
	if rapid.Bool().Draw(t, "shuffled") {
		copy(obeying[1:], rapid.Permutation(obeying[1:]).Draw(t, "obeying"))
	}
	for i := 1; i < n; i++ {
		if rapid.IntRange(0, 3).Draw(t, "together") == 3 {
			f.opts.Together = append(f.opts.Together, [2]int{obeying[i-1], obeying[i]})
		}
	}
	return f
}

func obeys(order []int, together [][2]int) bool {
	return !slices.ContainsFunc(together, func(pair [2]int) bool {
		return slices.Index(order, pair[0])+1 != slices.Index(order, pair[1])
	})
}

func TestLayoutObeysAndNeverLoses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFunction(t)
		given := identity(f.graph.NumBlocks())
		layout := f.layout(t)
		order := layout.Order
		if order[0] != 0 || !slices.Equal(slices.Sorted(slices.Values(order)), given) || layout.Cold < 1 {
			t.Fatalf("got %+v", layout)
		}
		warm, cold := order[:layout.Cold], order[layout.Cold:]
		for _, pair := range f.opts.Together {
			if !obeys(order, [][2]int{pair}) || slices.Contains(cold, pair[0]) != slices.Contains(cold, pair[1]) {
				t.Fatalf("%+v parts %v", layout, pair)
			}
		}
		if slices.ContainsFunc(cold, func(b int) bool { return f.flow.Blocks[b] > 0 }) {
			t.Fatalf("a block that ran is cold in %+v", layout)
		}
		if !obeys(given, f.opts.Together) {
			return
		}
		gain := f.exactScore(order).Cmp(f.exactScore(given))
		if gain < 0 || gain == 0 && !slices.IsSorted(warm) || !slices.IsSorted(cold) {
			t.Fatalf("%+v compares as %d with the given order", layout, gain)
		}
	})
}

func TestLayoutScoreFollowsItsDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFunction(t)
		order := rapid.Permutation(identity(f.graph.NumBlocks())).Draw(t, "order")
		want, _ := f.exactScore(order).Float64()
		if got := f.score(t, order); math.Abs(got-want) > want*1e-14 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// seededFunction has the counts of random walks. It is the same in every release.
func seededFunction(t rapid.TB, source *rand.PCG, blocks int) function {
	below := func(n int) int { return int(source.Uint64() % uint64(n)) }
	successors := seededJumps(source, blocks)
	counted := make([][]int, blocks)
	favoured := make([]int, blocks) // the slot that is taken most
	sizes := make([]int, blocks)
	for b, targets := range successors {
		for _, to := range targets {
			counted[b] = append(counted[b], to, 0)
		}
		favoured[b] = below(max(len(targets), 1))
		sizes[b] = 4 + 4*below(1<<below(7))
	}
	for walk := range 20 + blocks {
		b := max(walk-20, 0)
		for steps := 0; steps < 50 && len(successors[b]) > 0; steps++ {
			slot := favoured[b]
			if below(2) == 0 {
				slot = below(len(successors[b]))
			}
			counted[b][2*slot+1]++
			b = successors[b][slot]
		}
	}
	f := withCounts(t, counted)
	f.opts.Sizes = sizes
	return f
}

// bestScore tries every order of the blocks from a position on.
func (f function) bestScore(t *testing.T, order []int, from int) (best float64) {
	if from == len(order) {
		return f.score(t, order)
	}
	for i := from; i < len(order); i++ {
		order[from], order[i] = order[i], order[from]
		best = max(best, f.bestScore(t, order, from+1))
		order[from], order[i] = order[i], order[from]
	}
	return best
}

func TestLayoutIsNearTheBest(t *testing.T) {
	const functions = 300
	source := rand.NewPCG(3, 4)
	var lost, worst float64
	for i := range functions {
		f := seededFunction(t, source, 4+i%5)
		if i%2 == 0 {
			f = farJumps(t, source, 4+i%5, 1)
		}
		if best := f.bestScore(t, identity(f.graph.NumBlocks()), 1); best > 0 {
			loss := 1 - f.score(t, f.layout(t).Order)/best
			lost += loss / functions
			worst = max(worst, loss)
		}
	}
	t.Logf("the mean loss is %.3f%%, and the worst %.1f%%", 100*lost, 100*worst)
	if lost > 0.005 {
		t.Error("that is too much")
	}
}

func TestLayoutOfHugeCounts(t *testing.T) {
	source := rand.NewPCG(5, 6)
	for range 50 {
		f := seededFunction(t, source, 30)
		want := f.score(t, f.layout(t).Order)
		factor := math.MaxUint64 / max(slices.Max(slices.Concat(f.flow.Edges...)), 1)
		for _, counts := range f.flow.Edges {
			for slot := range counts {
				counts[slot] *= factor
			}
		}
		// Rounding may break ties in other ways.
		if got := f.score(t, f.layout(t).Order) / float64(factor); math.Abs(got-want) > want/100 {
			t.Errorf("the score is %v with huge counts, and %v with small ones", got, want)
		}
	}
}

func TestLayoutCases(t *testing.T) {
	diamond := [][]int{{1, 1, 2, 9}, {3, 1}, {3, 9}, {}}
	untaken := [][]int{{1, 0, 3, 9}, {2, 0}, {3, 0}, {}, {}}
	for name, c := range map[string]struct {
		blocks        [][]int
		opts          cfg.LayoutOptions
		guessed, open []bool
		want          string
	}{
		"the likely arm falls through": {blocks: diamond, want: "[0 2 3 1] []"},
		"two light arcs beat a heavy one": {
			blocks: [][]int{{1, 6, 2, 4}, {}, {1, 4}}, want: "[0 2 1] []",
		},
		"a loop is rotated": {
			blocks: [][]int{{1, 1}, {2, 99, 3, 1}, {1, 99}, {}}, want: "[0 2 1 3] []",
		},
		"a tie keeps the order": {
			blocks: [][]int{{2, 5, 1, 5}, {}, {}}, want: "[0 1 2] []",
		},
		"a tie keeps the order where others move": {
			blocks: [][]int{{2, 10}, {}, {4, 5, 3, 5}, {}, {}}, want: "[0 2 3 4] [1]",
		},
		"slots with one target add up": {
			blocks: [][]int{{1, 5, 2, 3, 2, 3}, {}, {}}, want: "[0 2 1] []",
		},
		"a branch has a target before a switch": {
			blocks: [][]int{{1, 100, 2, 0, 2, 0}, {3, 0, 3, 0}, {1, 99}, {}},
			want:   "[0 2 1] [3]",
		},
		"a block that cannot fall through": {
			blocks: [][]int{{1, 9, 2, 1}, {}, {1, 1}},
			opts:   cfg.LayoutOptions{NoFallThrough: []int{0}},
			want:   "[0 2 1] []",
		},
		"a pair": {
			blocks: diamond, opts: cfg.LayoutOptions{Together: [][2]int{{0, 1}, {0, 1}}}, want: "[0 1 2 3] []",
		},
		"cold blocks":          {blocks: untaken, want: "[0 3] [1 2 4]"},
		"a guess":              {blocks: untaken, guessed: []bool{true, false, false, false, false}, want: "[0 3 1 2] [4]"},
		"an open split":        {blocks: untaken, open: []bool{true, false, false, false, false}, want: "[0 3 1 2] [4]"},
		"a guess that is moot": {blocks: untaken, guessed: []bool{false, true, false, false, false}, want: "[0 3] [1 2 4]"},
		"a cold block, tied up": {
			blocks: untaken, opts: cfg.LayoutOptions{Together: [][2]int{{3, 4}, {2, 1}}}, want: "[0 3 4] [2 1]",
		},
	} {
		f := withCounts(t, c.blocks)
		f.opts = c.opts
		f.flow.Guessed = c.guessed
		f.flow.Open = c.open
		layout := f.layout(t)
		if got := fmt.Sprint(layout.Order[:layout.Cold], layout.Order[layout.Cold:]); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestLayoutWithoutCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(nil).Draw(t, "graph")
		plan := placeCounters(t, g, nil)
		for _, flow := range []*cfg.Flow{nil, flowFrom(t, plan, make([]uint64, len(plan.Counters())))} {
			layout, err := g.Layout(flow, nil)
			if err != nil || !slices.Equal(layout.Order, identity(g.NumBlocks())) || layout.Cold != g.NumBlocks() {
				t.Fatalf("got %+v, %v", layout, err)
			}
		}
	})
}

func TestLayoutErrors(t *testing.T) {
	f := withCounts(t, [][]int{{1, 1}, {2, 1}, {}})
	check := func(err error, want string) {
		t.Helper()
		if _, ok := errors.AsType[*cfg.GraphError](err); !ok || err.Error() != "cfg: "+want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for want, opts := range map[string]cfg.LayoutOptions{
		"sizes for 1 blocks, but the graph has 3":                     {Sizes: []int{1}},
		"block 1: the size is -1, but must not be negative":           {Sizes: []int{1, -1, 1}},
		"there is no block 3":                                         {NoFallThrough: []int{3}},
		"there is no block -1":                                        {Together: [][2]int{{1, -1}}},
		"block 1: it cannot come before the entry":                    {Together: [][2]int{{1, 0}}},
		"block 0: blocks 1 and 2 cannot both come straight after it":  {Together: [][2]int{{0, 1}, {0, 2}}},
		"block 2: blocks 0 and 1 cannot both come straight before it": {Together: [][2]int{{0, 2}, {1, 2}}},
		"block 1: its pairs form a cycle":                             {Together: [][2]int{{1, 2}, {2, 1}}},
		"block 2: its pairs form a cycle":                             {Together: [][2]int{{2, 2}}},
	} {
		_, err := f.graph.Layout(f.flow, &opts)
		check(err, want)
	}
	for want, flow := range map[string]cfg.Flow{
		"counts for 3 blocks and for the edges of 0, but the graph has 3": {Blocks: f.flow.Blocks},
		"block 0: 0 counts for 1 slots":                                   {Blocks: f.flow.Blocks, Edges: make([][]uint64, 3)},
		"marks of doubt for 1 blocks, but the graph has 3": {
			Blocks: f.flow.Blocks, Edges: f.flow.Edges, Open: []bool{true},
		},
	} {
		_, err := f.graph.LayoutScore(identity(3), &flow, nil)
		check(err, want)
	}
	for want, order := range map[string][]int{
		"an order of 2 blocks, but the graph has 3": {0, 1},
		"there is no block 3":                       {0, 1, 3},
		"block 1: it is in the order twice":         {0, 1, 1},
	} {
		_, err := f.graph.LayoutScore(order, f.flow, nil)
		check(err, want)
	}
	_, err := new(cfg.Graph).Layout(nil, nil)
	check(err, "the graph has no entry block")
	_, err = new(cfg.Graph).EstimateFlow(nil)
	check(err, "the graph has no entry block")
	_, err = f.graph.EstimateFlow([][]uint32{{1, 1}, nil, nil})
	check(err, "block 0: 2 weights for 1 slots")
}

// Orders may change between releases, but not between machines. If a change to the search
// is meant, renew the figures, and see that the score has not fallen.
func TestGoldenLayouts(t *testing.T) {
	source := rand.NewPCG(7, 8)
	var digest uint64
	var score float64
	add := func(f function) {
		order := f.layout(t).Order
		score += f.score(t, order) / float64(slices.Max(f.flow.Blocks)+1)
		for _, b := range order {
			digest = 31*digest + uint64(b)
		}
	}
	for i := range 200 {
		f := seededFunction(t, source, 2+i*i/50)
		add(f)
		var err error
		if f.flow, err = f.graph.EstimateFlow(f.graph.StaticWeights()); err != nil {
			t.Fatal(err)
		}
		add(f)
	}
	for _, shape := range layoutShapes {
		add(shape.make(t, 3000))
	}
	if got := fmt.Sprintf("%#x %.6f", digest, score); got != "0x35d4968a48f27d36 2884.344022" {
		t.Errorf("the digest and the score are %s", got)
	}
}

func TestEstimateFlow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		structured := rapid.Bool().Draw(t, "structured")
		g := profiletest.Graphs(&profiletest.GraphOptions{Structured: structured}).Draw(t, "graph")
		weights := rapid.SampledFrom([][][]uint32{
			nil, g.StaticWeights(), weightsOf(profiletest.Flows(g, nil).Draw(t, "flow")),
		}).Draw(t, "weights")
		flow, err := g.EstimateFlow(weights)
		if err != nil || flow.Calls == 0 || flow.Adjusted {
			t.Fatalf("got %+v, %v", flow, err)
		}
		verify.Assert(t, verify.Flow(g, flow.Blocks, flow.Edges, nil))
		visits, err := g.Frequencies(weights)
		if err != nil {
			t.Fatal(err)
		}
		layout := function{graph: g, flow: flow}.layout(t)
		for _, b := range layout.Order[layout.Cold:] {
			if visits[b] > 0 {
				t.Fatalf("block %d is cold, with %v visits", b, visits[b])
			}
		}
		hottest := float64(slices.Max(flow.Blocks))
		for b, count := range flow.Blocks {
			if want := visits[b] / slices.Max(visits); structured && math.Abs(float64(count)/hottest-want) > 1e-6 {
				t.Fatalf("the counts are %v, but the visits %v", flow.Blocks, visits)
			}
		}
	})
}

// A server's loop has such weights: it was killed, or left by a call of exit.
func TestEstimateFlowOfALoopThatIsNeverLeft(t *testing.T) {
	g := graphFrom(t, [][]int{{1, 2}, {3}, {3}, {3, 4}, {}})
	flow, err := g.EstimateFlow([][]uint32{{1, 1999}, nil, nil, {1000, 0}, nil})
	if want := []uint64{1e9, 5e5, 9995e5, 4096e9, 1e9}; err != nil || !slices.Equal(flow.Blocks, want) {
		t.Errorf("got %+v, %v", flow, err)
	}
}

func TestEstimateFlowKeepsTheOddsOfAnyWeights(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(&profiletest.GraphOptions{MaxBlocks: 8}).Draw(t, "graph")
		weights := make([][]uint32, g.NumBlocks())
		for b := range weights {
			weights[b] = rapid.SliceOfN(rapid.Uint32Range(0, 3), g.NumSlots(b), g.NumSlots(b)).Draw(t, "weights")
		}
		flow, err := g.EstimateFlow(weights)
		if err != nil {
			t.Fatal(err)
		}
		verify.Assert(t, verify.Flow(g, flow.Blocks, flow.Edges, nil))
		for b, slots := range weights {
			var total float64
			for _, weight := range slots {
				total += float64(weight)
			}
			for slot, weight := range slots {
				const rounding = 100
				want := float64(flow.Blocks[b]) * float64(weight) / total
				if math.Abs(float64(flow.Edges[b][slot])-want) > float64(flow.Blocks[b])/1000+rounding {
					t.Fatalf("block %d has the weights %v in %+v", b, slots, flow)
				}
			}
		}
	})
}

// Visits here span more than a uint64 can, upwards in the nest and downwards in the checks.
func TestEstimateFlowOfExtremes(t *testing.T) {
	const depth = 400
	nest, checks := make([][]int, 2*depth+1), make([][]int, 2*depth+1)
	for i := range depth {
		nest[i] = []int{i + 1}
		nest[depth+i] = []int{depth - 1 - i, depth + i + 1}
		checks[2*i] = []int{2*i + 1, 2*i + 2}
	}
	for _, successors := range [][][]int{nest, checks} {
		g := graphFrom(t, successors)
		flow, err := g.EstimateFlow(g.StaticWeights())
		if err != nil {
			t.Fatal(err)
		}
		verify.Assert(t, verify.Flow(g, flow.Blocks, flow.Edges, nil))
		if cold := (function{graph: g, flow: flow}).layout(t).Cold; cold != g.NumBlocks() || flow.Calls == 0 {
			t.Errorf("%d blocks are not cold, in %d calls", cold, flow.Calls)
		}
	}
}
