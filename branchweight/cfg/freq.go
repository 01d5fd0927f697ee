package cfg

import "errors"

// endlessTrips is how often a loop without an exit is taken to go round. LLVM uses
// the same figure.
const endlessTrips = 4096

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
	return g.frequencies(weights, maxRounds)
}

func (g *Graph) frequencies(weights [][]uint32, rounds int) ([]float64, error) {
	taken, chance, err := g.takenEdges(weights)
	if err != nil {
		return nil, err
	}
	n := g.NumBlocks()
	s := regionSolver{
		Graph:    taken,
		chance:   chance,
		arriving: make([]wide, n),
		state:    make([]int, n),
		rank:     make([]int, n),
		chain:    chain{rounds: rounds},
	}
	order := taken.walk()
	for i, b := range order.forward {
		s.rank[b] = i
	}
	var regions []region
	regions, s.regionOf = taken.regions(order, taken.incoming())
	if n > 0 {
		s.arriving[0] = wide{fraction: 1}
	}

	// No edge leads back to an earlier region, so all arrivals at each are known in its turn.
	result := make([]float64, n)
	for _, r := range regions {
		s.load(r)
		if !s.chain.solve() {
			return nil, ErrTooTangled
		}
		for i, b := range r.blocks {
			visits := s.chain.states[i].visits
			result[b] = visits.float()
			for e := range taken.edgesFrom(b) {
				to := taken.target[e]
				s.arriving[to] = s.arriving[to].add(visits.mul(chance[e]))
			}
		}
	}
	return result, nil
}

// A regionSolver states one region after another as a Markov chain.
type regionSolver struct {
	*Graph
	chance []wide // by edge
	// The rest are by block.
	regionOf []int
	arriving []wide // from earlier regions
	state    []int  // in its region's chain
	rank     []int  // in forward order
	chain    chain
}

func (s *regionSolver) load(r region) {
	c := &s.chain
	c.reset(len(r.blocks))
	for i, b := range r.blocks {
		s.state[b] = i
		c.states[i].rank = s.rank[b]
		if r.endless {
			c.states[0].arriving = c.states[0].arriving.add(s.arriving[b].mul(wide{fraction: endlessTrips}))
		} else {
			c.states[i].arriving = s.arriving[b]
		}
	}
	for i, b := range r.blocks {
		if s.NumSlots(b) == 0 {
			c.states[i].leaving = wide{fraction: 1}
		}
		for e := range s.edgesFrom(b) {
			// Each trip round an endless loop counts as a fresh arrival at its head.
			to := s.target[e]
			if s.regionOf[to] != s.regionOf[b] || r.endless && to == r.blocks[0] {
				c.states[i].leaving = c.states[i].leaving.add(s.chance[e])
			} else {
				c.connect(i, s.state[to], s.chance[e])
			}
		}
	}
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
	taken := emptyGraph(g.NumBlocks(), len(g.target))
	chance := make([]wide, 0, len(g.target))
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
				targets = append(targets, to)
				chance = append(chance, wide{fraction: p})
			}
		}
		taken.addBlock(targets...)
	}
	return taken, chance, nil
}
