package cfg

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/solve/mincost"
)

// structuredGraph returns nested ifs and loops, with break and continue.
func structuredGraph(t rapid.TB, random *rand.Rand, statements int) *Graph {
	successors := [][]int{nil, nil}
	block := func(targets ...int) int {
		successors = append(successors, targets)
		return len(successors) - 1
	}
	// code returns the first block of so many statements, which go on to next.
	var code func(size, next, head, exit int) int
	code = func(size, next, head, exit int) int {
		for size > 0 {
			inner := random.IntN(size)
			size -= inner + 1
			switch random.IntN(5) {
			case 0:
				next = block(code(inner/2, next, head, exit), code(inner-inner/2, next, head, exit))
			case 1, 2:
				loop := block()
				body := code(inner, block(loop), loop, next)
				successors[loop] = []int{body, next}
				next = loop
			case 3:
				next = block(head, code(inner, next, head, exit))
			default:
				next = block(exit, code(inner, next, head, exit))
			}
		}
		return block(next)
	}
	first := code(statements, 1, 1, 1)
	successors[0] = []int{first}
	return mustGraph(t, successors)
}

// One walk through each known block, and one to connect it, explain all the counts.
func TestInferIsModest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		g := structuredGraph(t, random, rapid.IntRange(1, 40).Draw(t, "statements"))
		if rapid.Bool().Draw(t, "unstructured") {
			g = anyGraph(t, 30)
		}
		most := rapid.SampledFrom([]uint64{3, 1000, 1 << 40}).Draw(t, "most")
		rarity := rapid.IntRange(2, 10).Draw(t, "rarity")
		counts := make([]Count, g.NumBlocks())
		var demand uint64
		for b := range counts {
			if random.IntN(rarity) == 0 {
				counts[b] = Count{Value: random.Uint64N(most), Known: true}
				demand += 2 * counts[b].Value
			}
		}
		if f := mustInfer(t, g, counts, nil); slices.Max(f.Blocks) > openTrips*demand {
			t.Fatalf("%v with %v gives %v", g, counts, f.Blocks)
		}
	})
}

func TestInferOpenLoops(t *testing.T) {
	g := mustGraph(t, [][]int{{1}, {2, 8}, {3}, {4, 7}, {5, 6}, {6}, {3}, {1}, {}})
	f := mustInfer(t, g, countsOf(unknown, unknown, unknown, unknown, 2, 0, unknown, unknown, unknown), nil)
	if slices.Max(f.Blocks) > 8 || !f.Guessed[1] || !f.Guessed[3] || f.Open[4] {
		t.Errorf("nested loops: got %v", f)
	}

	// At even odds, 60 ways back to the head would make 2^60 trips.
	successors := make([][]int, 62)
	successors[0] = []int{1}
	for b := 1; b <= 60; b++ {
		successors[b] = []int{1, b + 1}
	}
	counts := make([]Count, len(successors))
	counts[0] = Count{Value: 100, Known: true}
	f = mustInfer(t, mustGraph(t, successors), counts, nil)
	if slices.Max(f.Blocks) > 100*openTrips+100 || slices.Contains(f.Guessed[1:61], false) {
		t.Errorf("many ways back: got %v", f)
	}

	// An interpreter keeps the weights of its sampled cases, though one case is open.
	g = mustGraph(t, [][]int{{1}, {2, 3, 4, 5}, {1}, {1}, {1}, {}})
	f = mustInfer(t, g, countsOf(1, unknown, 700, 300, unknown, unknown), nil)
	if f.Guessed[1] || !f.Open[1] {
		t.Errorf("interpreter: got %v", f)
	}
}

// canMove reports whether a cycle of free arcs changes the flow on arc i, by a search
// for the rest of the cycle in each direction.
func canMove(nodes int, arcs []mincost.Arc, flows []uint64, twins []int32, i int) bool {
	successors := make([][]int, nodes)
	hasFlow := false
	for j, a := range arcs {
		switch {
		case twins[j] == twins[i]:
			hasFlow = hasFlow || flows[j] > 0
		case !a.Priced:
			successors[a.From] = append(successors[a.From], a.To)
			if flows[j] > 0 {
				successors[a.To] = append(successors[a.To], a.From)
			}
		}
	}
	g := emptyGraph(nodes, 0)
	for _, targets := range successors {
		g.addBlock(targets...)
	}
	a := arcs[i]
	return !a.Priced && (reachableFrom(g, a.To, none)[a.From] || hasFlow && reachableFrom(g, a.From, none)[a.To])
}

func TestMovableArcsAgainstSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGraph(t, 12)
		counts := make([]Count, g.NumBlocks())
		for b := range counts {
			counts[b] = Count{Value: rapid.Uint64Range(0, 5).Draw(t, "count"), Known: rapid.Bool().Draw(t, "known")}
		}
		in, err := newInference(g, counts, nil)
		if err != nil {
			t.Fatal(err)
		}
		arcs, flows := in.solve()
		twins := in.firstOfTwins(arcs)
		for i, got := range in.movableArcs(arcs, flows) {
			if got != canMove(in.outside()+1, arcs, flows, twins, i) {
				t.Fatalf("arc %d of %v with %v: movable is %v", i, arcs, flows, got)
			}
		}
	})
}

func TestOpenBranches(t *testing.T) {
	// if a && b { then } else { otherwise }
	and := [][]int{{1, 3}, {2, 3}, {}, {}}
	for name, c := range map[string]struct {
		successors [][]int
		counts     []uint64
		open       []int
	}{
		"either test may fail": {and, []uint64{100, unknown, 90, 10}, []int{0, 1}},
		"neither fails":        {and, []uint64{100, unknown, 100, 0}, nil},
		"both are sampled":     {and, []uint64{100, 95, 90, 10}, nil},
		"no count of calls":    {[][]int{{1}, {1, 2}, {}}, []uint64{unknown, 1000, unknown}, []int{1}},
		"shared target":        {[][]int{{1, 1, 2}, {}, {}}, []uint64{100, 70, 30}, nil},
		"only one way to go":   {[][]int{{1, 2}, {}, {}}, []uint64{unknown, unknown, 0}, nil},
	} {
		f := mustInfer(t, mustGraph(t, c.successors), countsOf(c.counts...), nil)
		for b, open := range f.Open {
			if open != slices.Contains(c.open, b) || f.Guessed[b] {
				t.Errorf("%s: block %d of %v", name, b, f)
			}
		}
	}
}
