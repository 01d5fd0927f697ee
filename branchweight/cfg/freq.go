package cfg

import (
	"errors"

	"github.com/pgokit/pgokit/internal/solve/markov"
)

// ErrTooTangled is the error of [Graph.Frequencies] for a loop that is too dense to
// solve exactly, and on which iterating does not settle either. That needs thousands of
// blocks that jump to one another without structure, in clusters that are slow to mix;
// size and nesting alone never cause it.
var ErrTooTangled = errors.New("cfg: a loop is too tangled to solve exactly")

// Frequencies returns the expected number of visits to each block per call, if
// slot i of block b is taken in proportion to weights[b][i]. A block whose weights
// are absent or all zero takes its slots evenly. Nil weights are absent everywhere.
//
// The results solve the flow equations, for irreducible loops too, to within
// rounding. The exception is a loop in which hundreds of blocks jump to one another
// without structure, as in a generated automaton. It is solved by iterating until no
// frequency changes by one part in 10¹², which leaves each within about one in 10⁹.
//
// The results have the same bits on every machine, and are always finite:
//
//   - A block that cannot be reached, or only through slots of weight zero, has 0.
//   - In a loop that cannot be left, the block that a depth-first search finds
//     first has 4096 visits each time that the loop is entered, and the other
//     blocks have their long-run share in proportion.
//   - A frequency beyond the range of a float64 is [math.MaxFloat64], or 0.
//
// The error is a [*GraphError] if the weights do not fit the graph, or [ErrTooTangled].
func (g *Graph) Frequencies(weights [][]uint32) ([]float64, error) {
	chain, err := g.chain(weights)
	if err != nil {
		return nil, err
	}
	visits, ok := chain.Visits()
	if !ok {
		return nil, ErrTooTangled
	}
	return visits, nil
}

// chain returns the Markov chain whose states are the blocks.
func (g *Graph) chain(weights [][]uint32) (markov.Chain, error) {
	if len(weights) != 0 && len(weights) != g.NumBlocks() {
		return markov.Chain{}, graphErrorf(none, "weights for %d blocks, but the graph has %d", len(weights), g.NumBlocks())
	}
	chances := make([]float64, len(g.target))
	for b := range g.NumBlocks() {
		var slots []uint32
		if len(weights) != 0 {
			slots = weights[b]
		}
		if len(slots) != 0 && len(slots) != g.NumSlots(b) {
			return markov.Chain{}, graphErrorf(b, "%d weights for %d slots", len(slots), g.NumSlots(b))
		}
		split(chances[g.start[b]:g.start[b+1]], slots)
	}
	return markov.Chain{Start: g.start, To: g.target, Chance: chances}, nil
}

// split sets chances in proportion to weights, or evenly if those are absent or all zero.
func split(chances []float64, weights []uint32) {
	var total uint64
	for _, w := range weights {
		total += uint64(w)
	}
	for slot := range chances {
		if total == 0 {
			chances[slot] = 1 / float64(len(chances))
		} else {
			chances[slot] = float64(weights[slot]) / float64(total)
		}
	}
}
