package cfg

import (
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
// code. What is left once the moves are dense goes into a matrix.
type chain struct {
	states     []state
	moves      []move
	find       map[[2]int]int // the moves between remaining states
	queue      heap
	eliminated []int
}

type state struct {
	arriving wide // expected arrivals from outside
	leaving  wide // the chance of leaving the chain
	onward   wide // once eliminated, the chance of not coming straight back
	visits   wide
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

// The limits that ErrTooTangled stands for.
const (
	maxDenseStates = 2048
	// The sparse phase may update this many moves, plus so many per original move.
	baseWork, workPerMove = 1 << 21, 32
)

func (c *chain) reset(states int) {
	c.states, c.moves, c.eliminated = c.states[:0], c.moves[:0], c.eliminated[:0]
	for range states {
		c.states = append(c.states, state{firstIn: none, firstOut: none})
	}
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
	m, a, b := len(c.moves), &c.states[from], &c.states[to]
	c.moves = append(c.moves, move{from, to, b.firstIn, a.firstOut, chance})
	c.find[[2]int{from, to}], a.firstOut, b.firstIn = m, m, m
	a.outs++
	b.ins++
}

// work is the number of moves that eliminating a state would update.
func (c *chain) work(s int) price {
	return price{lo: uint64(c.states[s].ins) * uint64(c.states[s].outs)}
}

// solve sets each state's visits, or reports that it is past the limits.
func (c *chain) solve() bool {
	c.queue.clear()
	for s := range c.states {
		c.queue.push(c.work(s), s)
	}
	budget := baseWork + workPerMove*uint64(len(c.moves))
	for len(c.eliminated) < len(c.states) {
		work, s := c.queue.pop()
		if c.states[s].gone || work != c.work(s) {
			continue
		}
		// An entry of the matrix is far cheaper to update than a move.
		left := uint64(len(c.states) - len(c.eliminated))
		if left <= maxDenseStates && work.lo > 16 && work.lo > left*left/4096 {
			c.solveDense()
			break
		}
		// The cheapest elimination only gets dearer as a tangle shrinks.
		if left > maxDenseStates && work.lo > budget/(left-maxDenseStates) {
			return false
		}
		budget = sat.Sub(budget, work.lo)
		c.eliminate(s)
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

// eliminate replaces each way through s by a direct move.
func (c *chain) eliminate(s int) {
	v := &c.states[s]
	v.gone, v.onward = true, v.leaving
	c.eliminated = append(c.eliminated, s)
	outs := make([]move, 0, 8)
	for m := v.firstOut; m != none; m = c.moves[m].nextOut {
		if out := c.moves[m]; !c.states[out.to].gone {
			outs, v.onward = append(outs, out), v.onward.add(out.chance)
		}
	}
	for m := v.firstIn; m != none; m = c.moves[m].nextIn {
		from := c.moves[m].from
		if a := &c.states[from]; !a.gone {
			through := c.moves[m].chance.div(v.onward)
			a.leaving = a.leaving.add(through.mul(v.leaving))
			for _, out := range outs {
				c.connect(from, out.to, through.mul(out.chance))
			}
			a.outs--
			delete(c.find, [2]int{from, s})
			c.queue.push(c.work(from), from)
		}
	}
	for _, out := range outs {
		b := &c.states[out.to]
		b.arriving = b.arriving.add(v.arriving.div(v.onward).mul(out.chance))
		b.ins--
		delete(c.find, [2]int{s, out.to})
		c.queue.push(c.work(out.to), out.to)
	}
}

// solveDense sets the visits of all remaining states. Row and column 0 of its
// matrix stand for the outside.
func (c *chain) solveDense() {
	remaining, index := []int{none}, make([]int, len(c.states))
	for s := range c.states {
		if !c.states[s].gone {
			index[s], remaining = len(remaining), append(remaining, s)
		}
	}
	n := len(remaining)
	rows := slices.Collect(slices.Chunk(make([]wide, n*n), n))
	for i := 1; i < n; i++ {
		rows[0][i], rows[i][0] = c.states[remaining[i]].arriving, c.states[remaining[i]].leaving
	}
	for _, m := range c.moves {
		if i, j := index[m.from], index[m.to]; i > 0 && j > 0 {
			rows[i][j] = m.chance
		}
	}
	for k := n - 1; k > 0; k-- {
		var onward wide
		for _, chance := range rows[k][:k] {
			onward = onward.add(chance)
		}
		for _, row := range rows[:k] {
			if row[k].fraction == 0 {
				continue
			}
			row[k] = row[k].div(onward)
			for j, chance := range rows[k][:k] {
				row[j] = row[j].add(row[k].mul(chance))
			}
		}
	}
	for k := 1; k < n; k++ {
		total := rows[0][k]
		for i := 1; i < k; i++ {
			total = total.add(c.states[remaining[i]].visits.mul(rows[i][k]))
		}
		c.states[remaining[k]].visits = total
	}
}
