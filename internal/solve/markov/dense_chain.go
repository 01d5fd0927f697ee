package markov

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

// A denseChain is what is left of a chain when no state is cheap to eliminate. The outside
// is a state too, number 0, so every state can reach every other and no walk ends. The
// visits to the states are those that balance the flow into each with the flow out of
// it, and give state 0 one visit.
//
// A rate is the flow on a move for each visit to the state that it leaves.
type denseChain struct {
	// The moves into state s are start[s] to start[s+1]-1. None stays in its state.
	start   []int
	from    []int
	rate    []wide
	outRate []wide // by state, the sum of the rates out of it
	// damped makes a sweep go only three quarters of the way, in ratio. That is slower,
	// but stops an error that runs round and round a cycle.
	damped bool
}

func newDenseChain(states, moves int) *denseChain {
	return &denseChain{
		start:   make([]int, 1, states+1),
		from:    make([]int, 0, moves),
		rate:    make([]wide, 0, moves),
		outRate: make([]wide, states),
	}
}

// addMove adds a move into the first state that endState has not yet been called for.
func (d *denseChain) addMove(from int, rate wide) {
	if rate.fraction != 0 {
		d.from = append(d.from, from)
		d.rate = append(d.rate, rate)
	}
}

func (d *denseChain) endState() {
	for m := d.start[len(d.start)-1]; m < len(d.from); m++ {
		d.outRate[d.from[m]] = d.outRate[d.from[m]].add(d.rate[m])
	}
	d.start = append(d.start, len(d.from))
}

func (d *denseChain) numStates() int { return len(d.outRate) }

// solveMatrix returns the visits, by eliminating the states from a full matrix.
func (d *denseChain) solveMatrix() []wide {
	n := d.numStates()
	rows := slices.Collect(slices.Chunk(make([]wide, n*n), n))
	for s := range n {
		for m := d.start[s]; m < d.start[s+1]; m++ {
			rows[d.from[m]][s] = d.rate[m]
		}
	}
	// Once state k is gone, rows[i][k] holds its visits for each to a lower state i.
	for k := n - 1; k > 0; k-- {
		var onward wide
		for _, rate := range rows[k][:k] {
			onward = onward.add(rate)
		}
		for _, row := range rows[:k] {
			if row[k].fraction == 0 {
				continue
			}
			row[k] = row[k].div(onward)
			for j, rate := range rows[k][:k] {
				row[j] = row[j].add(row[k].mul(rate))
			}
		}
	}
	visits := make([]wide, n)
	visits[0] = one
	for k := 1; k < n; k++ {
		for i := range k {
			visits[k] = visits[k].add(visits[i].mul(rows[i][k]))
		}
	}
	return visits
}

const (
	// tolerance is the relative change in a round below which iterating stops.
	tolerance = 1e-12
	// maxRounds is when it gives up at the latest.
	maxRounds = 2000
	// patience is the number of rounds within which the change must halve. At that rate
	// the error that remains is 30 times the last change.
	patience = 20
	// sweeps is how often a round sweeps the states, before and after it turns to their groups.
	sweeps = 2
	// maxCoarsestStates is the size from which a matrix is quicker than more grouping.
	maxCoarsestStates = 32
)

// iterate returns the visits to within about the tolerance, or nil if they do not settle.
// Each state but the outside must have a move from an earlier one.
func (d *denseChain) iterate(rounds int) []wide {
	visits := make([]wide, d.numStates())
	visits[0] = one
	for s := 1; s < len(visits); s++ {
		visits[s] = d.balanced(s, visits)
	}
	goal := math.Inf(1)
	for round := range rounds {
		change := d.improve(visits)
		if change <= tolerance {
			outside := visits[0]
			for s := range visits {
				visits[s] = visits[s].div(outside)
			}
			return visits
		}
		if round%patience != 0 {
			continue
		}
		stalled := change > goal
		if stalled && d.damped {
			break
		}
		d.damped = d.damped || stalled
		goal = change / 2
	}
	return nil
}

// improve brings the visits closer to a multiple of the true ones, by the multilevel
// method of Horton and Leutenegger (1994).
//
// Sweeps soon get the ratios between neighbours right. But flow may circle in one place
// for a billion steps before it moves on, and sweeps would need as many to find that
// out. So neighbours are grouped, and the groups are solved as a smaller dense chain, in
// which the circling does not appear.
//
// It returns the largest relative change that any step made. The net change would not
// do, since sweeps can undo what the groups asked for.
func (d *denseChain) improve(visits []wide) (change float64) {
	if d.numStates() <= maxCoarsestStates {
		outside := visits[0]
		for s, exact := range d.solveMatrix() {
			change = max(change, visits[s].replace(exact.mul(outside)))
		}
		return change
	}
	change = d.sweep(visits)
	groupOf, groups := d.pairUp()
	coarse := d.coarsen(visits, groupOf, groups)
	factors := dense.Filled(groups, one)
	change = max(change, coarse.improve(factors))
	// Where moves are local, groups have far fewer, and flow spreads slowly. A second
	// turn is then both cheap and needed.
	if 2*len(coarse.from) <= len(d.from) {
		change = max(change, coarse.improve(factors))
	}
	for s := range visits {
		visits[s] = visits[s].mul(factors[groupOf[s]])
	}
	return max(change, d.sweep(visits))
}

// sweep balances each state in turn with what now flows into it, as in Gauss-Seidel.
func (d *denseChain) sweep(visits []wide) (change float64) {
	for range sweeps {
		for s := range visits {
			next := d.balanced(s, visits)
			if d.damped {
				halfway := next.mul(visits[s]).sqrt()
				next = next.mul(halfway).sqrt()
			}
			change = max(change, visits[s].replace(next))
		}
	}
	return change
}

// balanced returns the visits at which as much flows out of a state as flows in.
func (d *denseChain) balanced(s int, visits []wide) wide {
	var inflow wide
	for m := d.start[s]; m < d.start[s+1]; m++ {
		inflow = inflow.add(visits[d.from[m]].mul(d.rate[m]))
	}
	return inflow.div(d.outRate[s])
}

// replace sets a, which is not zero, and returns the relative change.
func (a *wide) replace(b wide) float64 {
	ratio := b.div(*a)
	*a = b
	if ratio.scale != 0 {
		return math.MaxFloat64
	}
	return math.Abs(ratio.fraction - 1)
}

// pairUp puts each state in a group with its likeliest successor. A rare move thus
// never lies within a group, and the number of states at least halves.
func (d *denseChain) pairUp() (groupOf []int, groups int) {
	n := d.numStates()
	likeliest := make([]int, n)
	highest := make([]wide, n)
	for s := range n {
		for m := d.start[s]; m < d.start[s+1]; m++ {
			if from := d.from[m]; highest[from].less(d.rate[m]) {
				highest[from] = d.rate[m]
				likeliest[from] = s
			}
		}
	}
	// Pairs come first, so that a long path does not become one group.
	groupOf = dense.Filled(n, dense.None)
	for s, next := range likeliest {
		if groupOf[s] == dense.None && groupOf[next] == dense.None {
			groupOf[s] = groups
			groupOf[next] = groups
			groups++
		}
	}
	for s, next := range likeliest {
		if groupOf[s] == dense.None {
			groupOf[s] = groupOf[next]
		}
	}
	return groupOf, groups
}

// coarsen returns the dense chain of the groups, whose rates are the present flows between
// them. Its visits are the factors by which the visits of each group are wrong.
func (d *denseChain) coarsen(visits []wide, groupOf []int, groups int) *denseChain {
	coarse := newDenseChain(groups, len(d.from))
	coarse.damped = d.damped
	members := dense.GroupBy(groups, groupOf)
	latest := dense.Filled(groups, dense.None) // by group, the latest move out of it
	for group := range groups {
		for _, s := range members.Of(group) {
			for m := d.start[s]; m < d.start[s+1]; m++ {
				from := groupOf[d.from[m]]
				if from == group {
					continue
				}
				flow := visits[d.from[m]].mul(d.rate[m])
				if same := latest[from]; same >= coarse.start[group] {
					coarse.rate[same] = coarse.rate[same].add(flow)
				} else {
					latest[from] = len(coarse.from)
					coarse.addMove(from, flow)
				}
			}
		}
		coarse.endState()
	}
	return coarse
}
