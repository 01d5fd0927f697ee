package cfg

import (
	"math"
	"slices"
)

// A tangle is what is left of a chain when no state is cheap to eliminate. The outside
// is a state too, number 0, so every state can reach every other and no walk ends. The
// visits to the states are those that balance the flow into each with the flow out of
// it, and give state 0 one visit.
//
// A rate is the flow on a move for each visit to the state that it leaves.
type tangle struct {
	// The moves into state s are start[s] to start[s+1]-1. None stays in its state.
	start   []int
	from    []int
	rate    []wide
	outRate []wide // by state, the sum of the rates out of it
	// damped makes a sweep go only three quarters of the way, in ratio. That is slower,
	// but stops an error that runs round and round a cycle.
	damped bool
}

func newTangle(states, moves int) *tangle {
	return &tangle{
		start:   make([]int, 1, states+1),
		from:    make([]int, 0, moves),
		rate:    make([]wide, 0, moves),
		outRate: make([]wide, states),
	}
}

// addMove adds a move into the first state that endState has not yet been called for.
func (t *tangle) addMove(from int, rate wide) {
	if rate.fraction != 0 {
		t.from = append(t.from, from)
		t.rate = append(t.rate, rate)
	}
}

func (t *tangle) endState() {
	for m := t.start[len(t.start)-1]; m < len(t.from); m++ {
		t.outRate[t.from[m]] = t.outRate[t.from[m]].add(t.rate[m])
	}
	t.start = append(t.start, len(t.from))
}

func (t *tangle) numStates() int { return len(t.outRate) }

// solveMatrix returns the visits, by eliminating the states from a full matrix.
func (t *tangle) solveMatrix() []wide {
	n := t.numStates()
	rows := slices.Collect(slices.Chunk(make([]wide, n*n), n))
	for s := range n {
		for m := t.start[s]; m < t.start[s+1]; m++ {
			rows[t.from[m]][s] = t.rate[m]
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
	visits[0] = wide{fraction: 1}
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
func (t *tangle) iterate(rounds int) []wide {
	visits := make([]wide, t.numStates())
	visits[0] = wide{fraction: 1}
	for s := 1; s < len(visits); s++ {
		visits[s] = t.balanced(s, visits)
	}
	goal := math.Inf(1)
	for round := range rounds {
		change := t.improve(visits)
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
		if stalled && t.damped {
			break
		}
		t.damped = t.damped || stalled
		goal = change / 2
	}
	return nil
}

// improve brings the visits closer to a multiple of the true ones, by the multilevel
// method of Horton and Leutenegger (1994).
//
// Sweeps soon get the ratios between neighbours right. But flow may circle in one place
// for a billion steps before it moves on, and sweeps would need as many to find that
// out. So neighbours are grouped, and the groups are solved as a smaller tangle, in
// which the circling does not appear.
//
// It returns the largest relative change that any step made. The net change would not
// do, since sweeps can undo what the groups asked for.
func (t *tangle) improve(visits []wide) (change float64) {
	if t.numStates() <= maxCoarsestStates {
		outside := visits[0]
		for s, exact := range t.solveMatrix() {
			change = max(change, visits[s].replace(exact.mul(outside)))
		}
		return change
	}
	change = t.sweep(visits)
	groupOf, groups := t.pairUp()
	coarse := t.coarsen(visits, groupOf, groups)
	factors := filled(groups, wide{fraction: 1})
	change = max(change, coarse.improve(factors))
	// Where moves are local, groups have far fewer, and flow spreads slowly. A second
	// turn is then both cheap and needed.
	if 2*len(coarse.from) <= len(t.from) {
		change = max(change, coarse.improve(factors))
	}
	for s := range visits {
		visits[s] = visits[s].mul(factors[groupOf[s]])
	}
	return max(change, t.sweep(visits))
}

// sweep balances each state in turn with what now flows into it, as in Gauss-Seidel.
func (t *tangle) sweep(visits []wide) (change float64) {
	for range sweeps {
		for s := range visits {
			next := t.balanced(s, visits)
			if t.damped {
				halfway := next.mul(visits[s]).sqrt()
				next = next.mul(halfway).sqrt()
			}
			change = max(change, visits[s].replace(next))
		}
	}
	return change
}

// balanced returns the visits at which as much flows out of a state as flows in.
func (t *tangle) balanced(s int, visits []wide) wide {
	var inflow wide
	for m := t.start[s]; m < t.start[s+1]; m++ {
		inflow = inflow.add(visits[t.from[m]].mul(t.rate[m]))
	}
	return inflow.div(t.outRate[s])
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
func (t *tangle) pairUp() (groupOf []int, groups int) {
	n := t.numStates()
	likeliest := make([]int, n)
	highest := make([]wide, n)
	for s := range n {
		for m := t.start[s]; m < t.start[s+1]; m++ {
			if from := t.from[m]; highest[from].less(t.rate[m]) {
				highest[from] = t.rate[m]
				likeliest[from] = s
			}
		}
	}
	// Pairs come first, so that a long path does not become one group.
	groupOf = filled(n, none)
	for s, next := range likeliest {
		if groupOf[s] == none && groupOf[next] == none {
			groupOf[s] = groups
			groupOf[next] = groups
			groups++
		}
	}
	for s, next := range likeliest {
		if groupOf[s] == none {
			groupOf[s] = groupOf[next]
		}
	}
	return groupOf, groups
}

// coarsen returns the tangle of the groups, whose rates are the present flows between
// them. Its visits are the factors by which the visits of each group are wrong.
func (t *tangle) coarsen(visits []wide, groupOf []int, groups int) *tangle {
	coarse := newTangle(groups, len(t.from))
	coarse.damped = t.damped
	members := groupBy(groups, groupOf)
	latest := filled(groups, none) // by group, the latest move out of it
	for group := range groups {
		for _, s := range members.of(group) {
			for m := t.start[s]; m < t.start[s+1]; m++ {
				from := groupOf[t.from[m]]
				if from == group {
					continue
				}
				flow := visits[t.from[m]].mul(t.rate[m])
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
