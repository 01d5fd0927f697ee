package markov

import (
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
	"github.com/pgokit/pgokit/internal/sat"
)

// An eliminator solves a chain that every walk leaves in the end. It finds the
// expected visits to the states by eliminating them one at a time, after Grassmann,
// Taksar and Heyman (1985): the chance of moving on from a state is the sum of its
// ways out, never one minus the chance of staying. With no subtraction, even the
// smallest result keeps its relative accuracy.
//
// States that add the fewest moves go first, which takes linear time on a sparse,
// nested chain. Once that gets dear, the states that are left become a denseChain.
//
// Each state must have arrivals, or a move from a lower one.
type eliminator struct {
	states []state
	moves  []move
	// find has the index of the move between two states. Entries of earlier chains stay,
	// since to clear a map takes as long as it once was large.
	find       map[[2]int32]int32
	queue      dense.Heap
	eliminated []int32
	rounds     int // the most to iterate for
}

type state struct {
	arriving wide // expected arrivals from outside
	leaving  wide // the chance of leaving the chain
	onward   wide // once eliminated, the chance of not coming straight back
	visits   wide
	// The lists of moves in and out, which keep those to eliminated states.
	firstIn, firstOut int32
	ins, outs         int32 // the numbers of moves to and from remaining states
	gone              bool
}

type move struct {
	from, to        int32
	nextIn, nextOut int32
	chance          wide
}

const (
	// cheapWork is what an elimination may cost without a look for a better method.
	// It adds about as many moves as it removes.
	cheapWork = 16
	// matrixGain is how many entries of a matrix to accept for each move that the next
	// elimination updates. An entry is far cheaper, and eliminations only get dearer.
	matrixGain = 4096
	// A matrix of up to quickMatrixStates takes about as long to solve as to iterate on.
	quickMatrixStates = 256

	// The limits past which solving fails, where iterating has. Eliminations
	// may update baseWork moves, plus workPerMove for each that the chain began with.
	maxMatrixStates = 2048
	baseWork        = 1 << 21
	workPerMove     = 32
)

func (e *eliminator) reset(states int) {
	e.states = slices.Grow(e.states[:0], states)
	e.moves = e.moves[:0]
	e.eliminated = slices.Grow(e.eliminated[:0], states)
	for range states {
		e.states = append(e.states, state{firstIn: dense.None, firstOut: dense.None})
	}
}

func (e *eliminator) connect(from, to int32, chance wide) {
	if from == to {
		return
	}
	if m, ok := e.between(from, to); ok {
		e.moves[m].chance = e.moves[m].chance.add(chance)
		return
	}
	m := int32(len(e.moves))
	source := &e.states[from]
	target := &e.states[to]
	added := move{from: from, to: to, nextIn: target.firstIn, nextOut: source.firstOut, chance: chance}
	e.moves = append(e.moves, added)
	if e.find == nil {
		e.find = map[[2]int32]int32{}
	}
	e.find[[2]int32{from, to}] = m
	source.firstOut = m
	source.outs++
	target.firstIn = m
	target.ins++
}

// between returns the move from one state to another.
func (e *eliminator) between(from, to int32) (m int32, ok bool) {
	m, ok = e.find[[2]int32{from, to}]
	return m, ok && int(m) < len(e.moves) && e.moves[m].from == from && e.moves[m].to == to
}

// work returns how many moves it would update to eliminate a state.
func (e *eliminator) work(s int32) uint64 { return uint64(e.states[s].ins) * uint64(e.states[s].outs) }

func (e *eliminator) enqueue(s int32) { e.queue.Push(dense.Key{Lo: e.work(s)}, int(s)) }

// solve sets each state's visits, or reports that it is past the limits.
func (e *eliminator) solve() bool {
	if !e.reduce() {
		return false
	}
	for _, s := range slices.Backward(e.eliminated) {
		// A state that went earlier has no visits yet, and so adds nothing.
		total := e.states[s].arriving
		for m := e.states[s].firstIn; m != dense.None; m = e.moves[m].nextIn {
			total = total.add(e.states[e.moves[m].from].visits.mul(e.moves[m].chance))
		}
		e.states[s].visits = total.div(e.states[s].onward)
	}
	return true
}

// reduce eliminates states, and sets the visits of any that it leaves.
func (e *eliminator) reduce() bool {
	e.queue.Clear()
	for s := range e.states {
		e.enqueue(int32(s))
	}
	budget := baseWork + workPerMove*uint64(len(e.moves))
	iterated := false
	for len(e.eliminated) < len(e.states) {
		key, item := e.queue.Pop()
		next := key.Lo
		s := int32(item)
		if e.states[s].gone || next != e.work(s) {
			continue // the queue has a newer entry
		}
		left := uint64(len(e.states) - len(e.eliminated))
		if next > cheapWork && left > quickMatrixStates && !iterated {
			iterated = true
			if e.solveRest(func(d *denseChain) []wide { return d.iterate(e.rounds) }) {
				return true
			}
		}
		if next > cheapWork && left <= maxMatrixStates && next > left*left/matrixGain {
			return e.solveRest((*denseChain).solveMatrix)
		}
		// The cheapest elimination only gets dearer as a dense chain shrinks.
		if left > maxMatrixStates && next > budget/(left-maxMatrixStates) {
			return false
		}
		budget = sat.Sub(budget, next)
		e.eliminate(s)
	}
	return true
}

// eliminate replaces each way through s by a direct move.
func (e *eliminator) eliminate(s int32) {
	v := &e.states[s]
	v.gone = true
	v.onward = v.leaving
	e.eliminated = append(e.eliminated, s)
	outs := make([]move, 0, 8)
	for m := v.firstOut; m != dense.None; m = e.moves[m].nextOut {
		if out := e.moves[m]; !e.states[out.to].gone {
			outs = append(outs, out)
			v.onward = v.onward.add(out.chance)
		}
	}
	for m := v.firstIn; m != dense.None; m = e.moves[m].nextIn {
		from := e.moves[m].from
		source := &e.states[from]
		if source.gone {
			continue
		}
		through := e.moves[m].chance.div(v.onward)
		source.leaving = source.leaving.add(through.mul(v.leaving))
		for _, out := range outs {
			e.connect(from, out.to, through.mul(out.chance))
		}
		source.outs--
		e.enqueue(from)
	}
	for _, out := range outs {
		target := &e.states[out.to]
		target.arriving = target.arriving.add(v.arriving.div(v.onward).mul(out.chance))
		target.ins--
		e.enqueue(out.to)
	}
}

func (e *eliminator) remaining() []int {
	var states []int
	for s := range e.states {
		if !e.states[s].gone {
			states = append(states, s)
		}
	}
	return states
}

// solveRest sets the visits of the remaining states by a method, unless that returns nil.
func (e *eliminator) solveRest(method func(*denseChain) []wide) bool {
	remaining := e.remaining()
	index := make([]int, len(e.states))
	moves := 2 * len(remaining) // to and from the outside
	for i, s := range remaining {
		moves += int(e.states[s].ins)
		index[s] = i + 1 // state 0 of the dense chain is the outside
	}
	d := newDenseChain(1+len(remaining), moves)
	for _, s := range remaining {
		d.addMove(index[s], e.states[s].leaving)
	}
	d.endState()
	for _, s := range remaining {
		d.addMove(0, e.states[s].arriving)
		for m := e.states[s].firstIn; m != dense.None; m = e.moves[m].nextIn {
			if from := e.moves[m].from; !e.states[from].gone {
				d.addMove(index[from], e.moves[m].chance)
			}
		}
		d.endState()
	}
	visits := method(d)
	if visits == nil {
		return false
	}
	for _, s := range remaining {
		e.states[s].visits = visits[index[s]]
	}
	return true
}
