package verify_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/verify"
)

func graph(t rapid.TB, successors [][]int) *cfg.Graph {
	t.Helper()
	g, err := cfg.NewGraph(successors)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestGoldenFlow(t *testing.T) {
	const most = math.MaxUint64
	twice, endless, reentered := [][]int{{1, 1}, {}}, [][]int{{1}, {1}}, [][]int{{0, 1}, {}}
	for _, c := range []struct {
		successors [][]int
		blocks     []uint64
		edges      [][]uint64
		opts       verify.Options
		want       string
	}{
		{twice, []uint64{100, 95}, [][]uint64{{50, 50}, {}}, verify.Options{Tolerance: 0.05}, ""},
		{twice, []uint64{100, 94}, [][]uint64{{50, 50}, {}}, verify.Options{Tolerance: 0.05}, "flow-in"},
		{twice, []uint64{2, 0}, [][]uint64{{1, 0}, {}}, verify.Options{Slack: 1}, ""},
		{twice, []uint64{2, 0}, [][]uint64{{1, 0}, {}}, verify.Options{Tolerance: math.NaN()}, "flow-out flow-in"},
		{twice, []uint64{most, most - 1}, [][]uint64{{most, 0}, {}}, verify.Options{}, "flow-in"},
		{twice, []uint64{most, most}, [][]uint64{{most, 1}, {}}, verify.Options{}, "flow-out flow-in"},
		{twice, []uint64{most, most}, [][]uint64{{most, 1}, {}}, verify.Options{Slack: 1}, ""},
		{twice, []uint64{most, most}, [][]uint64{{most, most}, {}}, verify.Options{Tolerance: 0.4}, "flow-out flow-in"},
		{endless, []uint64{1, 100}, [][]uint64{{1}, {99}}, verify.Options{}, ""},
		{endless, []uint64{1, 100}, [][]uint64{{2}, {98}}, verify.Options{}, "flow-out"},
		{reentered, []uint64{10, 1}, [][]uint64{{9, 1}, {}}, verify.Options{}, ""},
		{reentered, []uint64{8, 1}, [][]uint64{{9, 1}, {}}, verify.Options{}, "flow-in flow-out"},
		{twice, []uint64{1}, nil, verify.Options{}, "!flow-shape"},
	} {
		if got := verdict(verify.Flow(graph(t, c.successors), c.blocks, c.edges, &c.opts)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	if got := verdict(verify.Flow(nil, nil, nil, nil)); got != "!flow-shape" {
		t.Errorf("no graph gives %q", got)
	}
	found := verify.Flow(graph(t, twice), []uint64{1, 1}, [][]uint64{{most, most}, {}}, nil)
	if !strings.Contains(fmt.Sprint(found), "36893488147419103230") {
		t.Errorf("the sum is wrong in %v", found)
	}
}

// The counts of real walks conserve flow, and stop doing so if any edge's is changed.
func TestFlowOfWalks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(2, 10).Draw(t, "blocks")
		successors, blocks, edges := make([][]int, n), make([]uint64, n), make([][]uint64, n)
		for b := range n - 1 {
			successors[b] = append([]int{b + 1}, rapid.SliceOfN(rapid.IntRange(0, n-1), 0, 3).Draw(t, "targets")...)
			edges[b] = make([]uint64, len(successors[b]))
		}
		for _, choices := range rapid.SliceOf(rapid.SliceOf(rapid.IntRange(0, 11))).Draw(t, "walks") {
			for b := 0; ; {
				if blocks[b]++; b == n-1 {
					break
				}
				slot := 0
				if len(choices) > 0 {
					slot, choices = choices[0]%len(edges[b]), choices[1:]
				}
				edges[b][slot]++
				b = successors[b][slot]
			}
		}
		g := graph(t, successors)
		verify.Assert(t, verify.Flow(g, blocks, edges, nil))

		b := rapid.IntRange(0, n-2).Draw(t, "changed")
		edges[b][0]++
		found := verify.Flow(g, blocks, edges, nil)
		if verdict(found) != "flow-out flow-in" || found[0].Block != fmt.Sprint(b) || found[1].Block != fmt.Sprint(b+1) {
			t.Fatalf("got %v", found)
		}
	})
}

func TestFlowOfAPlan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(nil).Draw(t, "graph")
		opts := &cfg.PlaceOptions{MayNotReturn: rapid.SliceOfN(rapid.IntRange(0, g.NumBlocks()-1), 0, 3).Draw(t, "ends")}
		plan, err := g.PlaceCounters(opts)
		if err != nil {
			t.Fatal(err)
		}
		flow := profiletest.Flows(g, opts).Draw(t, "flow")
		verify.Assert(t, verify.Flow(g, flow.Blocks, flow.Edges, &verify.Options{Plan: plan}))
	})

	g := graph(t, [][]int{{1}, {2}, {}})
	plan, err := g.PlaceCounters(&cfg.PlaceOptions{MayNotReturn: []int{0}})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		blocks []uint64
		plan   *cfg.Plan
		want   string
	}{
		{[]uint64{2, 1, 1}, plan, ""},
		{[]uint64{2, 1, 1}, nil, "flow-out"},
		{[]uint64{1, 2, 2}, plan, "flow-out"}, // calls cannot start there
		{[]uint64{2, 2, 1}, plan, "flow-out"}, // nor end elsewhere
		{[]uint64{1, 1, 1}, new(cfg.Plan), "!flow-shape"},
	} {
		edges := [][]uint64{c.blocks[1:2], c.blocks[2:], {}}
		if got := verdict(verify.Flow(g, c.blocks, edges, &verify.Options{Plan: c.plan})); got != c.want {
			t.Errorf("%v: got %q, want %q", c.blocks, got, c.want)
		}
	}
}

func TestFlowAllocatesLittle(t *testing.T) {
	const n = 1000
	successors, blocks, edges := make([][]int, n), make([]uint64, n), make([][]uint64, n)
	for b := range n - 1 {
		successors[b] = []int{b + 1, 0}
		edges[b] = []uint64{7, 0}
		blocks[b] = 7
	}
	blocks[n-1] = 7
	g := graph(t, successors)
	if got := testing.AllocsPerRun(5, func() { verify.Assert(t, verify.Flow(g, blocks, edges, nil)) }); got > 4 {
		t.Errorf("%v allocations", got)
	}
}
