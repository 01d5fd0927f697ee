package cfg

import (
	"github.com/pgokit/pgokit/internal/dense"
	"github.com/pgokit/pgokit/internal/solve/exttsp"
)

// A layoutInput is a flow and options that are known to fit their graph. A list that
// the caller did not need is nil.
type layoutInput struct {
	*Graph
	flow  *Flow
	taken []exttsp.Edge // the edges that have counts, between blocks
	// These are by block.
	sizes       []int
	alwaysJumps []bool
	pairs       []neighbours
}

// neighbours are the blocks that must come straight before and after one, or none.
type neighbours struct{ previous, next int }

func newLayoutInput(g *Graph, flow *Flow, opts *LayoutOptions) (*layoutInput, error) {
	if g.NumBlocks() == 0 {
		return nil, graphErrorf(none, "the graph has no entry block")
	}
	if opts == nil {
		opts = &LayoutOptions{}
	}
	in := &layoutInput{Graph: g}
	if err := in.setFlow(flow); err != nil {
		return nil, err
	}
	if err := in.setSizes(opts.Sizes); err != nil {
		return nil, err
	}
	if err := in.setAlwaysJumps(opts.NoFallThrough); err != nil {
		return nil, err
	}
	return in, in.setPairs(opts.Together)
}

func (in *layoutInput) setFlow(flow *Flow) error {
	if flow == nil {
		in.flow = &Flow{}
		return nil
	}
	n := in.NumBlocks()
	if len(flow.Blocks) != n || len(flow.Edges) != n {
		return graphErrorf(none, "counts for %d blocks and for the edges of %d, but the graph has %d",
			len(flow.Blocks), len(flow.Edges), n)
	}
	for _, marks := range [...][]bool{flow.Guessed, flow.Open} {
		if len(marks) != 0 && len(marks) != n {
			return graphErrorf(none, "marks of doubt for %d blocks, but the graph has %d", len(marks), n)
		}
	}
	in.taken = make([]exttsp.Edge, 0, n/2+1) // about a third of real edges are taken
	for b, counts := range flow.Edges {
		targets := in.successors(b)
		if len(counts) != len(targets) {
			return graphErrorf(b, "%d counts for %d slots", len(counts), len(targets))
		}
		for slot, count := range counts {
			if count > 0 {
				in.taken = append(in.taken, exttsp.Edge{From: int32(b), To: int32(targets[slot]), Count: count})
			}
		}
	}
	in.flow = flow
	return nil
}

func (in *layoutInput) setSizes(sizes []int) error {
	if len(sizes) != 0 && len(sizes) != in.NumBlocks() {
		return graphErrorf(none, "sizes for %d blocks, but the graph has %d", len(sizes), in.NumBlocks())
	}
	for b, size := range sizes {
		if size < 0 {
			return graphErrorf(b, "the size is %d, but must not be negative", size)
		}
	}
	in.sizes = sizes
	return nil
}

func (in *layoutInput) setAlwaysJumps(blocks []int) error {
	if len(blocks) > 0 {
		in.alwaysJumps = make([]bool, in.NumBlocks())
	}
	for _, b := range blocks {
		if err := in.checkBlock(b); err != nil {
			return err
		}
		in.alwaysJumps[b] = true
	}
	return nil
}

func (in *layoutInput) setPairs(pairs [][2]int) error {
	if len(pairs) == 0 {
		return nil
	}
	in.pairs = dense.Filled(in.NumBlocks(), neighbours{previous: none, next: none})
	for _, pair := range pairs {
		if err := in.addPair(pair[0], pair[1]); err != nil {
			return err
		}
	}
	// A block that no run leads to is on a cycle.
	inRun := make([]bool, in.NumBlocks())
	for first := range inRun {
		if in.previous(first) == none {
			for b := first; b != none; b = in.next(b) {
				inRun[b] = true
			}
		}
	}
	for b := range inRun {
		if !inRun[b] {
			return graphErrorf(b, "its pairs form a cycle")
		}
	}
	return nil
}

func (in *layoutInput) addPair(first, second int) error {
	for _, b := range [...]int{first, second} {
		if err := in.checkBlock(b); err != nil {
			return err
		}
	}
	switch next, previous := in.next(first), in.previous(second); {
	case second == 0:
		return graphErrorf(first, "it cannot come before the entry")
	case next != none && next != second:
		return graphErrorf(first, "blocks %d and %d cannot both come straight after it", next, second)
	case previous != none && previous != first:
		return graphErrorf(second, "blocks %d and %d cannot both come straight before it", previous, first)
	}
	in.pairs[first].next = second
	in.pairs[second].previous = first
	return nil
}

func (in *layoutInput) previous(block int) int {
	if in.pairs == nil {
		return none
	}
	return in.pairs[block].previous
}

func (in *layoutInput) next(block int) int {
	if in.pairs == nil {
		return none
	}
	return in.pairs[block].next
}

func (in *layoutInput) size(block int) int {
	if len(in.sizes) == 0 {
		return defaultBlockSize
	}
	return in.sizes[block]
}

func (in *layoutInput) ending(block int) exttsp.Ending {
	switch {
	case in.alwaysJumps != nil && in.alwaysJumps[block]:
		return exttsp.AlwaysJumps
	case in.NumSlots(block) == 1:
		return exttsp.Unconditional
	case in.NumSlots(block) == 2:
		return exttsp.Conditional
	}
	return exttsp.Switch
}

func (in *layoutInput) isDoubtful(block int) bool {
	f := in.flow
	return len(f.Guessed) > 0 && f.Guessed[block] || len(f.Open) > 0 && f.Open[block]
}
