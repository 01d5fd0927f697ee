// Package markov finds how often a random walk visits each state of a Markov chain. Its
// results have the same bits on every machine.
//
// The chain is cut into strongly connected components, which are solved in turn. Each
// step leaves the next only the states that it cannot handle cheaply:
//
//  1. A state whose visits are a fixed multiple of an earlier one's is absorbed by it.
//  2. States with few moves are eliminated (eliminate.go).
//  3. The rest are solved as a matrix, or by iterating (dense_chain.go).
package markov

import "iter"

// EndlessTrips is how often a walk is taken to go round a component without an exit.
// LLVM uses the same figure for loops.
const EndlessTrips = 4096

// A Chain is a Markov chain of fewer than 2^31 states. The moves out of state s are
// Start[s] to Start[s+1]-1, and their chances add up to 1. A walk starts at state 0, and
// ends in a state without moves.
type Chain struct {
	Start  []int
	To     []int     // by move
	Chance []float64 // by move; 0, or at least 2^-256
}

// Visits returns the expected visits to each state, as the nearest finite float64.
//
// In a component that cannot be left, the state that a depth-first search finds first has
// 4096 visits for each arrival, and the others have their long-run share in proportion.
//
// It fails for a component that is too dense to solve exactly, if iterating does not
// settle either.
func (c Chain) Visits() (visits []float64, ok bool) { return c.visits(maxRounds) }

func (c Chain) visits(rounds int) ([]float64, bool) {
	n := max(0, len(c.Start)-1)
	visits := make([]float64, n)
	if n == 0 {
		return visits, true
	}
	s := solver{Chain: c, states: make([]progress, n), kept: eliminator{rounds: rounds}}
	s.states[0].amount = one
	// No move leads back to an earlier component, so all arrivals at each are known in its turn.
	for component := range c.components {
		if !s.solve(component) {
			return nil, false
		}
		for _, state := range component {
			visits[state] = s.states[state].amount.float()
		}
		s.depart(component)
	}
	return visits, true
}

// A solver works on one component after another.
type solver struct {
	Chain
	states []progress
	kept   eliminator // of the states that are not absorbed
}

type progress struct {
	// amount is first the arrivals from earlier components, then the visits for each visit
	// to the owner, and last the visits.
	amount wide
	// owner is the state that has absorbed this one, or this one if it is kept.
	owner int32
	index int32 // of a kept state, in the eliminator
	// reached is set once the turn of its component has come.
	reached bool
}

// The owners of a state that absorb has not yet decided on.
const (
	unseen  = -2
	unowned = -1
)

// moves yields the moves out of a state that can be taken.
func (c *Chain) moves(state int32) iter.Seq2[int32, wide] {
	return func(yield func(int32, wide) bool) {
		for m := c.Start[state]; m < c.Start[state+1]; m++ {
			if c.Chance[m] > 0 && !yield(int32(c.To[m]), wide{fraction: c.Chance[m]}) {
				return
			}
		}
	}
}

// solve turns the arrivals at a component's states into visits.
func (s *solver) solve(component []int32) bool {
	head := component[0]
	if len(component) == 1 && !s.returnsAtOnce(head) {
		return true
	}
	endless := s.enter(component)
	s.absorb(component)
	s.load(component, endless)
	if !s.kept.solve() {
		return false
	}
	for _, state := range component {
		p := &s.states[state]
		p.amount = p.amount.mul(s.kept.states[s.states[p.owner].index].visits)
	}
	return true
}

func (s *solver) returnsAtOnce(state int32) bool {
	for to := range s.moves(state) {
		if to == state {
			return true
		}
	}
	return false
}

// enter makes a component the present one, and reports whether it cannot be left. All
// its arrivals then go to its head.
func (s *solver) enter(component []int32) (endless bool) {
	for _, state := range component {
		s.states[state].reached = true
		s.states[state].owner = unseen
	}
	for _, state := range component {
		for to := range s.moves(state) {
			if !s.states[to].reached {
				return false
			}
		}
	}
	var arriving wide
	for _, state := range component {
		arriving = arriving.add(s.states[state].amount)
		s.states[state].amount = wide{}
	}
	s.states[component[0]].amount = arriving.mul(wide{fraction: EndlessTrips})
	return true
}

// absorb gives each state an owner. A state is kept if walks arrive at it from an earlier
// component, by a move that leads back, or from states of different owners. Of a loop
// without others inside it, only the head is kept.
func (s *solver) absorb(component []int32) {
	for _, state := range component {
		p := &s.states[state]
		p.owner = unowned
		if p.amount.fraction != 0 {
			p.owner = state
		}
		for to := range s.moves(state) {
			if target := &s.states[to]; target.reached && target.owner != unseen {
				target.owner = to
			}
		}
	}
	// Every other move leads forward, so a state's owner is final when its turn comes.
	for _, state := range component {
		owner := s.states[state].owner
		for to := range s.moves(state) {
			switch p := &s.states[to]; {
			case !p.reached:
			case p.owner == unowned:
				p.owner = owner
			case p.owner != owner:
				p.owner = to
			}
		}
	}
}

// load gives the eliminator the kept states. Each has the moves of all that it owns.
func (s *solver) load(component []int32, endless bool) {
	var kept int32
	for _, state := range component {
		if p := &s.states[state]; p.owner == state {
			p.index = kept
			kept++
		}
	}
	s.kept.reset(int(kept))
	for _, state := range component {
		p := &s.states[state]
		from := s.states[p.owner].index
		source := &s.kept.states[from]
		if p.owner == state {
			source.arriving = p.amount
			p.amount = one
		}
		for to, chance := range s.moves(state) {
			flow := p.amount.mul(chance)
			switch target := &s.states[to]; {
			// Each trip round an endless component counts as a fresh arrival at its head.
			case !target.reached, endless && to == component[0]:
				source.leaving = source.leaving.add(flow)
			case target.owner == to:
				s.kept.connect(from, target.index, flow)
			default:
				target.amount = target.amount.add(flow)
			}
		}
	}
}

// depart passes the walks that leave a solved component on to the later ones.
func (s *solver) depart(component []int32) {
	for _, state := range component {
		visits := s.states[state].amount
		for to, chance := range s.moves(state) {
			if p := &s.states[to]; !p.reached {
				p.amount = p.amount.add(visits.mul(chance))
			}
		}
	}
}
