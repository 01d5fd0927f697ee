package cfg_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/profile/profiletest"
)

func TestPredecessors(t *testing.T) {
	got := graphFrom(t, [][]int{{1, 1}, {0, 1}, {1}}).Predecessors()
	if want := "[[{1 0}] [{0 0} {0 1} {1 1} {2 0}] []]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// naturalLoop follows the definition. It returns nil if header heads no loop.
func naturalLoop(g *cfg.Graph, header int) []int {
	dominators := g.Dominators()
	var blocks []int
	for _, e := range g.Predecessors()[header] {
		if !dominators.Dominates(header, e.Block) {
			continue
		}
		blocks = append(blocks, header)
		for _, b := range reachableFrom(g, 0, -1) {
			if slices.Contains(reachableFrom(g, b, header), e.Block) {
				blocks = append(blocks, b)
			}
		}
	}
	slices.Sort(blocks)
	return slices.Compact(blocks)
}

func TestLoopsFollowTheDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		opts := &profiletest.GraphOptions{Structured: rapid.Bool().Draw(t, "structured")}
		g := profiletest.Graphs(opts).Draw(t, "graph")
		forest := g.Loops()
		loops := make([][]int, g.NumBlocks())
		for header := range loops {
			loops[header] = naturalLoop(g, header)
			if got := slices.Sorted(forest.Blocks(header)); !slices.Equal(got, loops[header]) {
				t.Fatalf("loop %d has %v, want %v", header, got, loops[header])
			}
		}
		forward := make([][]int, g.NumBlocks())
		for b := range g.NumBlocks() {
			around := []int{-1, -1} // then the loops that have b, from the outermost
			for header := range forest.Headers() {
				if slices.Contains(loops[header], b) {
					around = append(around, header)
				}
			}
			depth := len(around) - 2
			if forest.Depth(b) != depth || forest.Header(b) != around[depth+1] || forest.Parent(b) != around[depth] {
				t.Fatalf("block %d should be in %v", b, around[2:])
			}
			for header := range loops {
				if forest.Contains(header, b) != slices.Contains(loops[header], b) {
					t.Fatalf("Contains(%d, %d) is wrong", header, b)
				}
			}
			for slot, to := range g.Successors(b) {
				isBack := g.Dominators().Dominates(to, b)
				if forest.IsBackEdge(cfg.Edge{Block: b, Slot: slot}) != isBack {
					t.Fatalf("IsBackEdge(%d, %d) is wrong", b, slot)
				}
				if !isBack {
					forward[b] = append(forward[b], to)
				}
			}
		}
		withoutBackEdges := graphFrom(t, forward)
		onCycle := func(b int) bool {
			return slices.ContainsFunc(forward[b], func(to int) bool {
				return slices.Contains(reachableFrom(withoutBackEdges, to, -1), b)
			})
		}
		if forest.Reducible() == slices.ContainsFunc(reachableFrom(g, 0, -1), onCycle) {
			t.Fatal("Reducible is wrong")
		}
	})
}

func TestStaticWeights(t *testing.T) {
	got := graphFrom(t, [][]int{
		0: {7, 1}, // a check
		1: {2, 6}, // the guard of a loop
		2: {3},
		3: {4, 5}, // an if in the loop
		4: {5},
		5: {3, 6}, // its latch
		6: {},
		7: {},
	}).StaticWeights()
	if want := "[[32 256] [512 256] [] [] [] [256 32] [] []]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
