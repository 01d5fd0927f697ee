package cfg_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/verify"
)

func graphFrom(t rapid.TB, successors [][]int) *cfg.Graph {
	t.Helper()
	g, err := cfg.NewGraph(successors)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func placeCounters(t rapid.TB, g *cfg.Graph, opts *cfg.PlaceOptions) *cfg.Plan {
	t.Helper()
	plan, err := g.PlaceCounters(opts)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func flowFrom(t rapid.TB, plan *cfg.Plan, values []uint64) *cfg.Flow {
	t.Helper()
	flow, err := plan.Flow(values)
	if err != nil {
		t.Fatal(err)
	}
	return flow
}

// valuesOf returns what the counters would hold, by where their increments go.
func valuesOf(plan *cfg.Plan, flow *cfg.Flow) []uint64 {
	var values []uint64
	for _, c := range plan.Counters() {
		switch c.Place {
		case cfg.OnEntry:
			values = append(values, flow.Calls)
		case cfg.InBlock:
			values = append(values, flow.Blocks[c.Block])
		case cfg.InSource:
			values = append(values, total(flow.Edges[c.Block]))
		case cfg.InTarget:
			values = append(values, flow.Blocks[plan.Graph().Successor(c.Block, c.Slot)])
		case cfg.OnSplitEdge:
			values = append(values, flow.Edges[c.Block][c.Slot])
		}
	}
	return values
}

func total(counts []uint64) (sum uint64) {
	for _, count := range counts {
		sum += count
	}
	return sum
}

func drawEdges(t *rapid.T, g *cfg.Graph, label string) []cfg.Edge {
	edges := slices.Concat(g.Predecessors()...)
	return slices.DeleteFunc(edges, func(cfg.Edge) bool { return !rapid.Bool().Draw(t, label) })
}

func weightsOf(flow *cfg.Flow) (weights [][]uint32) {
	for _, edges := range flow.Edges {
		weights = append(weights, branchweight.Fit(edges))
	}
	return weights
}

// drawPlaceOptions leaves every edge splittable.
func drawPlaceOptions(t *rapid.T, g *cfg.Graph) *cfg.PlaceOptions {
	if rapid.Bool().Draw(t, "defaults") {
		return nil
	}
	return &cfg.PlaceOptions{
		MayNotReturn: rapid.SliceOfN(rapid.IntRange(0, g.NumBlocks()-1), 0, 3).Draw(t, "may not return"),
		Unlikely:     drawEdges(t, g, "unlikely"),
		Weights:      weightsOf(profiletest.Flows(g, nil).Draw(t, "earlier flow")),
		CountEntry:   rapid.Bool().Draw(t, "count entry"),
		Salt:         rapid.Uint64().Draw(t, "salt"),
	}
}

// reachableFrom returns the blocks that paths from start lead to, without passing avoid.
func reachableFrom(g *cfg.Graph, start, avoid int) []int {
	var found []int
	for queue := []int{start}; len(queue) > 0; queue = queue[1:] {
		if b := queue[0]; b != avoid && !slices.Contains(found, b) {
			found = append(found, b)
			for _, to := range g.Successors(b) {
				queue = append(queue, to)
			}
		}
	}
	slices.Sort(found)
	return found
}

func TestPlanRecoversEveryCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(nil).Draw(t, "graph")
		opts := drawPlaceOptions(t, g)
		plan := placeCounters(t, g, opts)
		want := profiletest.Flows(g, opts).Draw(t, "flow")
		if diff := cmp.Diff(want, flowFrom(t, plan, valuesOf(plan, want))); diff != "" {
			t.Fatalf("with %v (-want +got):\n%s", plan.Counters(), diff)
		}

		// With the outside as a node, a tree has as many edges as there are blocks.
		blocks := reachableFrom(g, 0, -1)
		edges := 1 + len(plan.Ends())
		for _, b := range blocks {
			edges += g.NumSlots(b)
		}
		if got := len(plan.Counters()); got != edges-len(blocks) {
			t.Fatalf("%d counters, want %d", got, edges-len(blocks))
		}
		for _, end := range plan.Ends() {
			named := opts != nil && slices.Contains(opts.MayNotReturn, end)
			leadsToAnother := slices.ContainsFunc(reachableFrom(g, end, -1), func(b int) bool {
				return b != end && slices.Contains(plan.Ends(), b)
			})
			if leadsToAnother && !named {
				t.Fatalf("the end %d is not needed", end)
			}
		}
		for i, c := range plan.Counters() {
			onEntry := i == 0 && opts != nil && opts.CountEntry
			if (c.Place == cfg.OnEntry) != onEntry || (c.Slot < 0) != (c.Place == cfg.InBlock || onEntry) || plan.Hash() >= 1<<60 {
				t.Fatalf("the counter is %v, and the hash %#x", c, plan.Hash())
			}
		}
	})
}

func TestPlanSplitsNoEdgeThatItMayNot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(nil).Draw(t, "graph")
		opts := &cfg.PlaceOptions{
			Unsplittable: drawEdges(t, g, "unsplittable"),
			MayNotReturn: rapid.SliceOfN(rapid.IntRange(0, g.NumBlocks()-1), 0, 2).Draw(t, "may not return"),
			CountEntry:   rapid.Bool().Draw(t, "count entry"),
		}
		plan := placeCounters(t, g, opts)
		for _, c := range plan.Counters() {
			edge := cfg.Edge{Block: c.Block, Slot: c.Slot}
			if c.Place == cfg.OnSplitEdge && slices.Contains(opts.Unsplittable, edge) {
				t.Fatalf("%v is split", c)
			}
		}
		want := profiletest.Flows(g, opts).Draw(t, "flow")
		got := flowFrom(t, plan, valuesOf(plan, want))
		if got.Adjusted || !slices.Equal(got.Blocks, want.Blocks) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		for b := range want.Edges {
			if !got.Guessed[b] && !slices.Equal(got.Edges[b], want.Edges[b]) {
				t.Fatalf("block %d has %v, want %v or a warning", b, got.Edges[b], want.Edges[b])
			}
		}
	})
}

func TestPlanWithTrueWeightsIsCheapest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(nil).Filter(func(g *cfg.Graph) bool {
			return g.Loops().Reducible() && !slices.ContainsFunc(placeCounters(t, g, nil).Ends(), func(b int) bool {
				return g.NumSlots(b) > 0
			})
		}).Draw(t, "graph")
		fitsWeights := func(f *cfg.Flow) bool { return slices.Max(f.Blocks) < 1<<31 }
		flow := profiletest.Flows(g, nil).Filter(fitsWeights).Draw(t, "flow")
		best := total(valuesOf(placeCounters(t, g, &cfg.PlaceOptions{Weights: weightsOf(flow)}), flow))
		other := total(valuesOf(placeCounters(t, g, &cfg.PlaceOptions{Unlikely: drawEdges(t, g, "unlikely")}), flow))
		if best > other+other/256 { // rates are compared to ten bits
			t.Fatalf("%d increments, but another plan has %d", best, other)
		}
	})
}

func TestPlanMakesAnyValuesConsistent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(nil).Draw(t, "graph")
		plan := placeCounters(t, g, &cfg.PlaceOptions{CountEntry: rapid.Bool().Draw(t, "count entry")})
		n := len(plan.Counters())
		values := rapid.SliceOfN(profiletest.Counts(), n, n).Draw(t, "values")
		flow := flowFrom(t, plan, values)
		verify.Assert(t, verify.Flow(g, flow.Blocks, flow.Edges, nil))
		if flow.Adjusted == slices.Equal(valuesOf(plan, flow), values) || slices.Contains(flow.Guessed, true) {
			t.Fatalf("got %+v", flow)
		}
	})
}

func TestPlanRepairsARaceWithLittleChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(nil).Draw(t, "graph")
		plan := placeCounters(t, g, nil)
		values := valuesOf(plan, profiletest.Flows(g, nil).Draw(t, "flow"))
		i := rapid.IntRange(0, len(values)-1).Draw(t, "counter")
		lost := min(values[i], rapid.Uint64Range(1, 100).Draw(t, "lost"))
		values[i] -= lost
		for j, got := range valuesOf(plan, flowFrom(t, plan, values)) {
			if max(got, values[j])-min(got, values[j]) > lost {
				t.Fatalf("counter %d went from %d to %d, though only %d were lost", j, values[j], got, lost)
			}
		}
	})
}

func TestPlanOfAProcessKilledInALoop(t *testing.T) {
	g := graphFrom(t, [][]int{{1, 3}, {1, 2}, {}, {}})
	plan := placeCounters(t, g, nil)
	// The call is missing from the count of the exit that it would have taken.
	killed := &cfg.Flow{Blocks: []uint64{0, 0, 0, 0}, Edges: [][]uint64{{0, 0}, {5000, 0}, {}, {}}}
	flow := flowFrom(t, plan, valuesOf(plan, killed))
	if !flow.Adjusted || flow.Calls != 1 || flow.Edges[1][0] != 5000 {
		t.Errorf("got %+v", flow)
	}
}

func TestEntryCountSurvivesAnyEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(nil).Draw(t, "graph")
		anywhere := rapid.SliceOfN(rapid.IntRange(0, g.NumBlocks()-1), 1, 4).Draw(t, "ends")
		truth := profiletest.Flows(g, &cfg.PlaceOptions{MayNotReturn: anywhere}).Draw(t, "flow")
		plan := placeCounters(t, g, &cfg.PlaceOptions{CountEntry: true})
		if got := flowFrom(t, plan, valuesOf(plan, truth)); got.Calls != truth.Calls {
			t.Fatalf("got %+v, want %d calls", got, truth.Calls)
		}
	})
}

func TestCallThatNeverReturns(t *testing.T) {
	g := graphFrom(t, [][]int{{1, 2}, {3}, {3}, {}})
	exited := &cfg.Flow{Calls: 1, Blocks: []uint64{1, 0, 0, 0}, Edges: [][]uint64{{0, 0}, {0}, {0}, {}}}
	for want, opts := range map[string]cfg.PlaceOptions{
		"0 [0 0 0 0] false": {}, // as the documentation warns
		"1 [1 1 0 1] false": {CountEntry: true},
		"1 [1 0 0 0] false": {CountEntry: true, MayNotReturn: []int{0}},
	} {
		plan := placeCounters(t, g, &opts)
		flow := flowFrom(t, plan, valuesOf(plan, exited))
		if got := fmt.Sprint(flow.Calls, flow.Blocks, flow.Adjusted); got != want {
			t.Errorf("%+v: got %s, want %s", opts, got, want)
		}
	}
}

func TestSaltChangesOnlyTheHash(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(nil).Draw(t, "graph")
		salts := rapid.SliceOfNDistinct(rapid.Uint64(), 2, 2, rapid.ID).Draw(t, "salts")
		one := placeCounters(t, g, &cfg.PlaceOptions{Salt: salts[0]})
		other := placeCounters(t, g, &cfg.PlaceOptions{Salt: salts[1]})
		if one.Hash() == other.Hash() || !slices.Equal(one.Counters(), other.Counters()) {
			t.Fatalf("got %#x %v and %#x %v", one.Hash(), one.Counters(), other.Hash(), other.Counters())
		}
	})
}

func TestPlaceErrors(t *testing.T) {
	g := graphFrom(t, [][]int{{1, 1}, {}})
	_, noBlocks := new(cfg.Graph).PlaceCounters(nil)
	_, noValues := placeCounters(t, g, nil).Flow(nil)
	_, noPlan := new(cfg.Plan).Flow(nil)
	errs := []error{noBlocks, noValues, noPlan}
	for _, opts := range []cfg.PlaceOptions{
		{Unsplittable: []cfg.Edge{{Block: 1}}},
		{Unlikely: []cfg.Edge{{Block: 2}}},
		{MayNotReturn: []int{-1}},
		{Weights: [][]uint32{{1, 1}}},
		{Weights: [][]uint32{{1}, nil}},
	} {
		_, err := g.PlaceCounters(&opts)
		errs = append(errs, err)
	}
	for i, err := range errs {
		if _, ok := errors.AsType[*cfg.GraphError](err); !ok {
			t.Errorf("case %d gave %v", i, err)
		}
	}
}

// seededJumps returns a graph that is the same in every release. Its edges mostly
// lead a little way ahead.
func seededJumps(source *rand.PCG, blocks int) [][]int {
	below := func(n int) int { return int(source.Uint64() % uint64(n)) }
	successors := make([][]int, blocks)
	for b := range successors {
		for range []int{0, 1, 1, 1, 2, 2, 2, 2, 2, 4}[below(10)] {
			successors[b] = append(successors[b], min(max(b+below(9)-2, 0), blocks-1))
		}
		if len(successors[b]) > 0 && below(4) > 0 {
			successors[b][0] = min(b+1, blocks-1)
		}
	}
	return successors
}

// Plans are stored data. If this test fails, profiles that users hold no longer match.
func TestGoldenPlans(t *testing.T) {
	diamond := [][]int{{1, 2}, {3}, {3}, {}}
	for _, c := range []struct {
		successors [][]int
		opts       cfg.PlaceOptions
		want       string
	}{
		{successors: [][]int{{}}, want: "0xd61e2bbc9ceb51b [{0 -1 in the block}]"},
		{successors: diamond, want: "0x4dd2d0ecd8a227f [{0 0 in the target} {0 1 in the target}]"},
		{
			successors: diamond,
			opts:       cfg.PlaceOptions{MayNotReturn: []int{1}},
			want:       "0xe22a74428c7ae56 [{0 0 in the target} {0 1 in the target} {1 0 in the source}]",
		},
		{
			successors: [][]int{{1, 2}, {2}, {}},
			want:       "0xc8abd14a3781dd4 [{0 0 in the target} {0 1 on a split edge}]",
		},
		{
			successors: [][]int{{1}, {2, 3}, {1}, {}},
			want:       "0x629596e63d8c42d [{0 -1 in the block} {1 0 in the target}]",
		},
		{successors: [][]int{{1}, {1}}, want: "0xbe521be82a7d60c [{0 -1 in the block} {1 -1 in the block}]"},
		{
			successors: [][]int{{1, 1}, {}},
			opts:       cfg.PlaceOptions{Unsplittable: []cfg.Edge{{}}},
			want:       "0x1f57fd6e8a347c [{0 -1 in the block} {0 1 on a split edge}]",
		},
		{successors: diamond, opts: cfg.PlaceOptions{Salt: 1}, want: "0x31a4c92fdd7f450 [{0 0 in the target} {0 1 in the target}]"},
		{successors: diamond, opts: cfg.PlaceOptions{CountEntry: true}, want: "0xdea85c8d81f7465 [{0 -1 on entry} {0 1 in the target}]"},
		{
			successors: [][]int{{0, 1}, {}},
			opts:       cfg.PlaceOptions{CountEntry: true, Salt: math.MaxUint64},
			want:       "0xe7ffd12f9d49fdc [{0 -1 on entry} {0 0 on a split edge}]",
		},
	} {
		plan := placeCounters(t, graphFrom(t, c.successors), &c.opts)
		if got := fmt.Sprintf("%#x %v", plan.Hash(), plan.Counters()); got != c.want {
			t.Errorf("%v has %q, want %q", c.successors, got, c.want)
		}
	}

	source := rand.NewPCG(1, 2)
	var digest, saltedDigest uint64
	for i := range 400 {
		g := graphFrom(t, seededJumps(source, 1+i/4))
		opts := &cfg.PlaceOptions{MayNotReturn: []int{i / 8}, Weights: make([][]uint32, g.NumBlocks())}
		for _, e := range slices.Concat(g.Predecessors()...) {
			switch choice := source.Uint64() % 8; choice {
			case 0:
				opts.Unlikely = append(opts.Unlikely, e)
			case 1:
				opts.Unsplittable = append(opts.Unsplittable, e)
			}
			if e.Block%2 == 0 {
				opts.Weights[e.Block] = append(opts.Weights[e.Block], uint32(source.Uint64())>>(source.Uint64()%33))
			}
		}
		digest = 31*digest + placeCounters(t, g, nil).Hash()
		digest = 31*digest + placeCounters(t, g, opts).Hash()
		opts.CountEntry = true
		opts.Salt = digest
		saltedDigest = 31*saltedDigest + placeCounters(t, g, opts).Hash()
	}
	if saltedDigest != 0xe4a195592fd51432 {
		t.Errorf("the digest of those that count entries is %#x", saltedDigest)
	}
	if digest != 0xa63ea71366d262f5 {
		t.Errorf("the digest of the random plans is %#x", digest)
	}
}

// largeShapes are graphs on which a careless method would take quadratic time. Each
// function gives the successors of block b of n, but for the last, which is the exit.
var largeShapes = map[string]func(b, n int) []int{
	"ifs": func(b, n int) []int { return []int{b + 1, min(b+2, n-1)} },
	// Half the blocks are headers. Each of the others is a latch, and can leave all the loops.
	"nest": func(b, n int) []int {
		if b < n/2 {
			return []int{b + 1}
		}
		return []int{b + 1, n - 1 - b, n - 1}
	},
	"irreducible": func(b, n int) []int { return []int{b + 1, int(uint64(b) * 7919 % uint64(n))} },
}

func largeGraph(t rapid.TB, shape string, n int) *cfg.Graph {
	successors := make([][]int, n)
	for b := range n - 1 {
		successors[b] = largeShapes[shape](b, n)
	}
	return graphFrom(t, successors)
}

// straightThrough returns the flow of calls that always take slot 0 of a large shape.
func straightThrough(g *cfg.Graph, calls uint64) *cfg.Flow {
	flow := &cfg.Flow{Calls: calls, Blocks: slices.Repeat([]uint64{calls}, g.NumBlocks())}
	for b := range g.NumBlocks() {
		edges := make([]uint64, g.NumSlots(b))
		copy(edges, []uint64{calls})
		flow.Edges = append(flow.Edges, edges)
	}
	return flow
}

func TestPlansOfLargeGraphs(t *testing.T) {
	n := 100_000
	if testing.Short() {
		n = 10_000
	}
	for shape := range largeShapes {
		g := largeGraph(t, shape, n)
		plan := placeCounters(t, g, nil)
		want := straightThrough(g, math.MaxUint64)
		got := flowFrom(t, plan, valuesOf(plan, want))
		if got.Adjusted || !slices.EqualFunc(got.Edges, want.Edges, slices.Equal) {
			t.Errorf("%s: the flow is wrong", shape)
		}
	}
}

func BenchmarkPlan(b *testing.B) {
	for _, shape := range []string{"ifs", "nest", "irreducible"} {
		for _, n := range []int{10_000, 100_000, 1_000_000} {
			b.Run(fmt.Sprint(shape, "/", n), func(b *testing.B) {
				g := largeGraph(b, shape, n)
				values := valuesOf(placeCounters(b, g, nil), straightThrough(g, 7))
				for b.Loop() {
					flowFrom(b, placeCounters(b, g, nil), values)
				}
			})
		}
	}
}
