// Package cfg analyses the caller's control-flow graph.
//
// A [Graph] is block numbers and successor slots, and nothing else, so any IR can
// be described by one. These things can be asked of it:
//
//   - [Graph.Frequencies]: how often each block runs per call, given branch weights;
//   - [Graph.Infer]: which block and edge counts best explain noisy samples;
//   - [Graph.PlaceCounters]: what to count, so as to know every count exactly;
//   - [Graph.Layout]: in what order to emit the blocks, and which are cold;
//   - [Graph.Loops], [Graph.Predecessors] and [Graph.StaticWeights]: its structure,
//     and what that suggests of its branches;
//   - [Graph.Dominators]: a total order of definitions and uses, and the predicate
//     that covers each use.
//
// Results depend only on the arguments: never on addresses, map order or the
// machine. No function recurses to a depth that the graph decides.
//
// The package knows nothing of source positions or profiles. To get weights from
// those, see package [github.com/pgokit/pgokit/profile/annotate].
package cfg

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// A Graph is the control flow of one function. Its blocks are numbered from 0, and
// block 0 is the entry. Each block has a list of successor slots, numbered from 0
// in the order of its branch weights. Several slots may name one block, any block
// may be a target, and blocks need not be reachable.
//
// A Graph is immutable and safe for concurrent use. Make one with [NewGraph].
// Its accessors, like a slice, panic if a block or slot is out of range.
type Graph struct {
	// Edges are numbered in block and slot order. Those of block b are
	// start[b] to start[b+1]-1.
	start          []int
	source, target []int
}

// An Edge is one successor slot of one block.
type Edge struct{ Block, Slot int }

// A GraphError reports a graph that is not well formed, or data that does not fit
// its graph.
type GraphError struct {
	Block  int // the block at fault, or -1 if it is no single one
	Reason string
}

// Error names the block and the reason.
func (e *GraphError) Error() string {
	if e.Block < 0 {
		return "cfg: " + e.Reason
	}
	return fmt.Sprintf("cfg: block %d: %s", e.Block, e.Reason)
}

func graphErrorf(block int, format string, args ...any) error {
	return &GraphError{Block: max(block, -1), Reason: fmt.Sprintf(format, args...)}
}

// NewGraph returns the graph in which slot i of block b leads to successors[b][i].
// It keeps no reference to its argument. The error, if there is no block or a
// successor is out of range, is a [*GraphError].
func NewGraph(successors [][]int) (*Graph, error) {
	if len(successors) == 0 {
		return nil, graphErrorf(-1, "the graph has no entry block")
	}
	g := emptyGraph(len(successors), len(successors))
	for b, targets := range successors {
		for slot, target := range targets {
			if target < 0 || target >= len(successors) {
				return nil, graphErrorf(b, "slot %d leads to block %d, but the graph has %d blocks",
					slot, target, len(successors))
			}
		}
		g.addBlock(targets...)
	}
	return g, nil
}

// emptyGraph returns a graph with room for so many blocks and edges.
func emptyGraph(blocks, edges int) *Graph {
	return &Graph{start: make([]int, 1, blocks+1), source: make([]int, 0, edges), target: make([]int, 0, edges)}
}

func (g *Graph) addBlock(targets ...int) {
	for range targets {
		g.source = append(g.source, g.NumBlocks())
	}
	g.target = append(g.target, targets...)
	g.start = append(g.start, len(g.target))
}

// NumBlocks returns the number of blocks.
func (g *Graph) NumBlocks() int { return max(0, len(g.start)-1) }

// NumSlots returns the number of successor slots of a block.
func (g *Graph) NumSlots(block int) int { return len(g.successors(block)) }

// Successor returns the block that a slot leads to.
func (g *Graph) Successor(block, slot int) int { return g.successors(block)[slot] }

// Successors yields each slot of a block, in order, with the block that it leads to.
func (g *Graph) Successors(block int) iter.Seq2[int, int] { return slices.All(g.successors(block)) }

// Equal reports whether g and o have the same blocks and slots.
func (g *Graph) Equal(o *Graph) bool {
	if g == nil || o == nil {
		return g == o
	}
	return slices.Equal(g.start, o.start) && slices.Equal(g.target, o.target)
}

// String returns the call of [NewGraph] that makes g, which can be pasted into a test.
func (g *Graph) String() string {
	if g == nil {
		return "(*cfg.Graph)(nil)"
	}
	lists := make([]string, g.NumBlocks())
	for b := range lists {
		targets := make([]string, g.NumSlots(b))
		for slot, to := range g.successors(b) {
			targets[slot] = strconv.Itoa(to)
		}
		lists[b] = "{" + strings.Join(targets, ", ") + "}"
	}
	return "cfg.NewGraph([][]int{" + strings.Join(lists, ", ") + "})"
}

// GoString is [Graph.String], for the verb %#v, with which rapid prints what it drew.
func (g *Graph) GoString() string { return g.String() }

func (g *Graph) successors(block int) []int { return g.target[g.start[block]:g.start[block+1]] }

// edgesFrom yields the numbers of the edges out of a block.
func (g *Graph) edgesFrom(block int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for e := g.start[block]; e < g.start[block+1]; e++ {
			if !yield(e) {
				return
			}
		}
	}
}

// edge returns the number of an edge that the caller named.
func (g *Graph) edge(e Edge) (int, error) {
	if err := g.checkBlock(e.Block); err != nil {
		return 0, err
	}
	if e.Slot < 0 || e.Slot >= g.NumSlots(e.Block) {
		return 0, graphErrorf(e.Block, "there is no slot %d", e.Slot)
	}
	return g.start[e.Block] + e.Slot, nil
}

func (g *Graph) checkBlock(block int) error {
	if block < 0 || block >= g.NumBlocks() {
		return graphErrorf(-1, "there is no block %d", block)
	}
	return nil
}
