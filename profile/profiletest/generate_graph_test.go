package profiletest_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/verify"
)

func ExampleFlows() {
	// In a test, call Draw inside rapid.Check.
	graph := profiletest.Graphs(&profiletest.GraphOptions{Structured: true}).Example(1)
	flow := profiletest.Flows(graph, nil).Example(1)
	fmt.Println(verify.Flow(graph, flow.Blocks, flow.Edges, nil))
	// Output: []
}

func exitsOf(g *cfg.Graph) (exits int) {
	dominators := g.Dominators()
	for b := range g.NumBlocks() {
		if g.NumSlots(b) == 0 && dominators.Reachable(b) {
			exits++
		}
	}
	return exits
}

func TestGraphsHaveEveryOddity(t *testing.T) {
	seen := map[string]bool{}
	for seed := range 200 {
		g := profiletest.Graphs(nil).Example(seed)
		seen[fmt.Sprint(min(exitsOf(g), 2), " exits")] = true
		seen[fmt.Sprint("reducible: ", g.Loops().Reducible())] = true
		seen[fmt.Sprint("last is reachable: ", g.Dominators().Reachable(g.NumBlocks()-1))] = true
		seen[fmt.Sprint("slots repeat: ", g.NumSlots(0) > 1 && g.Successor(0, 0) == g.Successor(0, 1))] = true
	}
	if len(seen) != 3+2+2+2 {
		t.Errorf("only these were drawn: %v", seen)
	}
}

func TestStructuredGraphs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(&profiletest.GraphOptions{MaxBlocks: 30, Structured: true}).Draw(t, "graph")
		predecessors := g.Predecessors()
		isOrphan := func(edges []cfg.Edge) bool { return len(edges) == 0 }
		if g.NumBlocks() > 30 || exitsOf(g) != 1 || !g.Loops().Reducible() ||
			!isOrphan(predecessors[0]) || slices.ContainsFunc(predecessors[1:], isOrphan) {
			t.Fatal("the graph is not structured")
		}
	})
}

func TestFlowsAndSamplesFitTheirGraph(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := profiletest.Graphs(nil).Draw(t, "graph")
		flow := profiletest.Flows(g, nil).Draw(t, "flow")
		verify.Assert(t, verify.Flow(g, flow.Blocks, flow.Edges, nil))

		at := func(b int) profile.Location { return profile.Location{Offset: uint16(b)} }
		samples := profiletest.FunctionSamples(funcref.Name("f"), flow, at).Draw(t, "samples")
		record, err := samples.Lookup(funcref.Name("f"))
		if err != nil || record.Head() != flow.Calls {
			t.Fatalf("the head is %d, not %d: %v", record.Head(), flow.Calls, err)
		}
		for line, count := range record.Lines() {
			if truth := float64(flow.Blocks[line.Offset]); math.Abs(float64(count)-truth) > 3*math.Sqrt(truth) {
				t.Fatalf("line %v has %d, far from %v", line, count, truth)
			}
		}
	})
}
