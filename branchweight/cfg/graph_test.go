package cfg

import (
	"errors"
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func mustGraph(t rapid.TB, successors [][]int) *Graph {
	t.Helper()
	g, err := NewGraph(successors)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func wantGraphError(t *testing.T, err error, message string) {
	t.Helper()
	if bad, ok := errors.AsType[*GraphError](err); !ok || bad.Error() != message {
		t.Errorf("got %v, want %s", err, message)
	}
}

func TestGraph(t *testing.T) {
	successors := [][]int{{1, 2, 1}, {0}, nil}
	g, same := mustGraph(t, successors), mustGraph(t, successors)
	successors[0][0] = 2
	if g.NumBlocks() != 3 || g.NumSlots(2) != 0 || g.Successor(1, 0) != 0 ||
		!maps.Equal(maps.Collect(g.Successors(0)), map[int]int{0: 1, 1: 2, 2: 1}) {
		t.Errorf("got %v", g)
	}
	if !g.Equal(same) || g.Equal(mustGraph(t, successors)) || g.Equal(nil) {
		t.Error("Equal is wrong")
	}
}

func TestBadGraph(t *testing.T) {
	for message, successors := range map[string][][]int{
		"cfg: the graph has no entry block":                                  nil,
		"cfg: block 1: slot 0 leads to block 2, but the graph has 2 blocks":  {{1}, {2}},
		"cfg: block 0: slot 1 leads to block -1, but the graph has 2 blocks": {{1, -1}, {}},
	} {
		_, err := NewGraph(successors)
		wantGraphError(t, err, message)
	}
}

func TestGraphPrintsAsGo(t *testing.T) {
	g := mustGraph(t, [][]int{{1, 2, 1}, {0}, nil})
	const want = "cfg.NewGraph([][]int{{1, 2, 1}, {0}, {}})"
	if got := fmt.Sprintf("%v %#v %v", g, g, (*Graph)(nil)); got != want+" "+want+" (*cfg.Graph)(nil)" {
		t.Errorf("got %s", got)
	}
}
