package cfg

import "errors"

// endlessTrips is how often a loop without an exit is taken to go round. LLVM uses
// the same figure.
const endlessTrips = 4096

// ErrTooTangled is the error of [Graph.Frequencies] for a loop whose exact solution
// would take too long. That needs thousands of blocks that jump to one another
// without structure; size and nesting alone never cause it.
var ErrTooTangled = errors.New("cfg: a loop is too tangled to solve exactly")

// Frequencies returns the expected number of visits to each block per call, if
// slot i of block b is taken in proportion to weights[b][i]. A block whose weights
// are absent or all zero takes its slots evenly. Nil weights are absent everywhere.
//
// The results solve the flow equations, for irreducible loops too, to within
// rounding. They have the same bits on every machine, and are always finite:
//
//   - A block that cannot be reached, or only through slots of weight zero, has 0.
//   - In a loop that cannot be left, the block that a depth-first search finds
//     first has 4096 visits each time that the loop is entered, and the other
//     blocks have their long-run share in proportion.
//   - A frequency beyond the range of a float64 is [math.MaxFloat64], or 0.
//
// The error is a [*GraphError] if the weights do not fit the graph, or [ErrTooTangled].
func (g *Graph) Frequencies(weights [][]uint32) ([]float64, error) {
	taken, chance, err := g.takenEdges(weights)
	if err != nil {
		return nil, err
	}
	n := g.NumBlocks()
	regions, regionOf := taken.regions(taken.walk(), taken.incoming())
	result, arriving, local := make([]float64, n), make([]wide, n), make([]int, n)
	var c chain
	for r, region := range regions {
		if r == 0 {
			arriving[0] = wide{fraction: 1}
		}
		c.reset(len(region.blocks))
		for i, b := range region.blocks {
			local[b] = i
			if region.endless {
				c.states[0].arriving = c.states[0].arriving.add(arriving[b].mul(wide{fraction: endlessTrips}))
			} else {
				c.states[i].arriving = arriving[b]
			}
		}
		for i, b := range region.blocks {
			if taken.NumSlots(b) == 0 {
				c.states[i].leaving = wide{fraction: 1}
			}
			for e := taken.start[b]; e < taken.start[b+1]; e++ {
				// Each trip round an endless loop counts as a fresh arrival at its head.
				if to := taken.target[e]; regionOf[to] != r || region.endless && local[to] == 0 {
					c.states[i].leaving = c.states[i].leaving.add(chance[e])
				} else {
					c.connect(i, local[to], chance[e])
				}
			}
		}
		if !c.solve() {
			return nil, ErrTooTangled
		}
		for i, b := range region.blocks {
			visits := c.states[i].visits
			result[b] = visits.float()
			for e := taken.start[b]; e < taken.start[b+1]; e++ {
				to := taken.target[e]
				arriving[to] = arriving[to].add(visits.mul(chance[e]))
			}
		}
	}
	return result, nil
}

// takenEdges returns the graph without the edges that are never taken, and the
// probability of each that is left.
func (g *Graph) takenEdges(weights [][]uint32) (*Graph, []wide, error) {
	if len(weights) == 0 {
		weights = make([][]uint32, g.NumBlocks())
	}
	if len(weights) != g.NumBlocks() {
		return nil, nil, graphErrorf(none, "weights for %d blocks, but the graph has %d", len(weights), g.NumBlocks())
	}
	taken, chance := emptyGraph(g.NumBlocks(), len(g.target)), make([]wide, 0, len(g.target))
	var targets []int
	for b, slots := range weights {
		if len(slots) != 0 && len(slots) != g.NumSlots(b) {
			return nil, nil, graphErrorf(b, "%d weights for %d slots", len(slots), g.NumSlots(b))
		}
		var total uint64
		for _, w := range slots {
			total += uint64(w)
		}
		targets = targets[:0]
		for slot, to := range g.successors(b) {
			p := 1 / float64(g.NumSlots(b))
			if total > 0 {
				p = float64(slots[slot]) / float64(total)
			}
			if p > 0 {
				targets, chance = append(targets, to), append(chance, wide{fraction: p})
			}
		}
		taken.addBlock(targets...)
	}
	return taken, chance, nil
}
