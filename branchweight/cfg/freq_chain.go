package cfg

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// A chain is a Markov chain that every walk leaves in the end. It finds the
// expected visits to its states by eliminating them one at a time, after Grassmann,
// Taksar and Heyman (1985): the chance of moving on from a state is the sum of its
// ways out, never one minus the chance of staying. With no subtraction, even the
// smallest result keeps its relative accuracy.
//
// States that add the fewest moves go first, which takes linear time on structured
// code. Once that gets dear, the states that are left become a tangle.
type chain struct {
	states     []state
	moves      []move
	find       map[[2]int]int // the moves between remaining states
	queue      heap[work]
	eliminated []int
	rounds     int // the most to iterate for
}

type state struct {
	arriving wide // expected arrivals from outside
	leaving  wide // the chance of leaving the chain
	onward   wide // once eliminated, the chance of not coming straight back
	visits   wide
	rank     int // higher than that of some state that moves to it, unless it has arrivals
	// The lists of moves in and out, which keep those to eliminated states.
	firstIn, firstOut int
	ins, outs         int // the numbers of moves to and from remaining states
	gone              bool
}

type move struct {
	from, to        int
	nextIn, nextOut int
	chance          wide
}

// work is a number of moves to update.
type work uint64

func (a work) Compare(b work) int { return cmp.Compare(a, b) }

const (
	// cheapWork is what an elimination may cost without a look for a better method.
	// It adds about as many moves as it removes.
	cheapWork = 16
	// matrixGain is how many entries of a matrix to accept for each move that the next
	// elimination updates. An entry is far cheaper, and eliminations only get dearer.
	matrixGain = 4096
	// A matrix of up to quickMatrixStates takes about as long to solve as to iterate on.
	quickMatrixStates = 256

	// The limits that ErrTooTangled stands for, where iterating has failed. Eliminations
	// may update baseWork moves, plus workPerMove for each that the chain began with.
	maxMatrixStates = 2048
	baseWork        = 1 << 21
	workPerMove     = 32
)

func (c *chain) reset(states int) {
	c.states = c.states[:0]
	c.moves = c.moves[:0]
	c.eliminated = c.eliminated[:0]
	for range states {
		c.states = append(c.states, state{firstIn: none, firstOut: none})
	}
	// To clear a map takes as long as it once was large, so one in use is replaced.
	if c.find == nil || len(c.find) > 0 {
		c.find = map[[2]int]int{}
	}
}

func (c *chain) connect(from, to int, chance wide) {
	if from == to {
		return
	}
	if m, ok := c.find[[2]int{from, to}]; ok {
		c.moves[m].chance = c.moves[m].chance.add(chance)
		return
	}
	m := len(c.moves)
	source := &c.states[from]
	target := &c.states[to]
	added := move{from: from, to: to, nextIn: target.firstIn, nextOut: source.firstOut, chance: chance}
	c.moves = append(c.moves, added)
	c.find[[2]int{from, to}] = m
	source.firstOut = m
	source.outs++
	target.firstIn = m
	target.ins++
}

// work returns what it would take to eliminate a state.
func (c *chain) work(s int) work { return work(c.states[s].ins) * work(c.states[s].outs) }

// solve sets each state's visits, or reports that it is past the limits.
func (c *chain) solve() bool {
	if !c.reduce() {
		return false
	}
	for _, s := range slices.Backward(c.eliminated) {
		// A state that went earlier has no visits yet, and so adds nothing.
		total := c.states[s].arriving
		for m := c.states[s].firstIn; m != none; m = c.moves[m].nextIn {
			total = total.add(c.states[c.moves[m].from].visits.mul(c.moves[m].chance))
		}
		c.states[s].visits = total.div(c.states[s].onward)
	}
	return true
}

// reduce eliminates states, and sets the visits of any that it leaves.
func (c *chain) reduce() bool {
	c.queue.clear()
	for s := range c.states {
		c.queue.push(c.work(s), s)
	}
	budget := baseWork + workPerMove*uint64(len(c.moves))
	iterated := false
	for len(c.eliminated) < len(c.states) {
		next, s := c.queue.pop()
		if c.states[s].gone || next != c.work(s) {
			continue // the queue has a newer entry
		}
		left := uint64(len(c.states) - len(c.eliminated))
		if next > cheapWork && left > quickMatrixStates && !iterated {
			iterated = true
			if c.iterateRest() {
				return true
			}
		}
		if next > cheapWork && left <= maxMatrixStates && uint64(next) > left*left/matrixGain {
			return c.solveRest(c.remaining(), (*tangle).solveMatrix)
		}
		// The cheapest elimination only gets dearer as a tangle shrinks.
		if left > maxMatrixStates && uint64(next) > budget/(left-maxMatrixStates) {
			return false
		}
		budget = sat.Sub(budget, uint64(next))
		c.eliminate(s)
	}
	return true
}

// eliminate replaces each way through s by a direct move.
func (c *chain) eliminate(s int) {
	v := &c.states[s]
	v.gone = true
	v.onward = v.leaving
	c.eliminated = append(c.eliminated, s)
	outs := make([]move, 0, 8)
	for m := v.firstOut; m != none; m = c.moves[m].nextOut {
		if out := c.moves[m]; !c.states[out.to].gone {
			outs = append(outs, out)
			v.onward = v.onward.add(out.chance)
		}
	}
	for m := v.firstIn; m != none; m = c.moves[m].nextIn {
		from := c.moves[m].from
		source := &c.states[from]
		if source.gone {
			continue
		}
		through := c.moves[m].chance.div(v.onward)
		source.leaving = source.leaving.add(through.mul(v.leaving))
		for _, out := range outs {
			c.connect(from, out.to, through.mul(out.chance))
		}
		source.outs--
		delete(c.find, [2]int{from, s})
		c.queue.push(c.work(from), from)
	}
	for _, out := range outs {
		target := &c.states[out.to]
		target.arriving = target.arriving.add(v.arriving.div(v.onward).mul(out.chance))
		target.ins--
		delete(c.find, [2]int{s, out.to})
		c.queue.push(c.work(out.to), out.to)
	}
}

func (c *chain) remaining() []int {
	var states []int
	for s := range c.states {
		if !c.states[s].gone {
			states = append(states, s)
		}
	}
	return states
}

// iterateRest tries to find the visits of the remaining states by iterating.
func (c *chain) iterateRest() bool {
	states := c.remaining()
	slices.SortFunc(states, func(a, b int) int { return cmp.Compare(c.states[a].rank, c.states[b].rank) })
	return c.solveRest(states, func(t *tangle) []wide { return t.iterate(c.rounds) })
}

// solveRest sets the visits of the remaining states by a method, unless that returns nil.
func (c *chain) solveRest(remaining []int, method func(*tangle) []wide) bool {
	index := make([]int, len(c.states))
	for i, s := range remaining {
		index[s] = i + 1 // state 0 of the tangle is the outside
	}
	t := newTangle(1+len(remaining), len(c.find)+2*len(remaining))
	for _, s := range remaining {
		t.addMove(index[s], c.states[s].leaving)
	}
	t.endState()
	for _, s := range remaining {
		t.addMove(0, c.states[s].arriving)
		for m := c.states[s].firstIn; m != none; m = c.moves[m].nextIn {
			if from := c.moves[m].from; !c.states[from].gone {
				t.addMove(index[from], c.moves[m].chance)
			}
		}
		t.endState()
	}
	visits := method(t)
	if visits == nil {
		return false
	}
	for _, s := range remaining {
		c.states[s].visits = visits[index[s]]
	}
	return true
}
