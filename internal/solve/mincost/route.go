package mincost

import (
	"math"

	"github.com/pgokit/pgokit/internal/dense"
)

// A router balances nodes by moving flow along usable arcs. Costs play no part, so it
// can move whole amounts, where a network moves steps. It finds a maximum flow, after
// Dinitz (1970): each round labels the nodes by their distance from an excess, and
// fills every path on which the labels rise.
//
// As in a coreSolver, a forward round sends each surplus away, and a backward one
// fetches what is lacking. They take turns, because a round serves many nodes from
// one far better than one from many.
type router struct {
	// The exits of node n are exits[start[n]:start[n+1]]. Their numbers are small, since
	// a router spends most of its time waiting for them to come from memory.
	start   []int32
	exits   []exit
	spare   []int64 // by arc, the flow that it can give up
	surplus []int64 // by node, what comes in less what goes out
	// The state of one round.
	level   []int32
	untried []int32 // by node, the first exit that may still lead somewhere
	queue   []int32
	path    []offer
}

// An exit is one end of a usable arc, as seen from the node that it is at.
type exit struct {
	end  int32 // 2i for the tail of arc i, and 2i+1 for its head
	next int32 // the node at the other end
}

// raises reports whether the arc's flow rises, when a round leaves by the exit.
func (e exit) raises(d direction) bool { return direction(e.end&1) == d }

// An offer is flow that has come to a node, in search of others that need it.
type offer struct {
	node   int32
	amount int64
	taken  int64
}

// maxRouted bounds the sum of the counts that a router is used for, so that its
// amounts cannot overflow.
const maxRouted = 1 << 52

// route changes the flows of the usable arcs, so as to bring each surplus to 0 if it can.
// A required arc that has flow keeps some. If hasty, it gives up where that goes slowly.
func route(arcs []Arc, surplus []int64, usable func(a *Arc) bool, hasty bool) (balanced bool) {
	nodes := len(surplus)
	r := &router{
		spare:   make([]int64, len(arcs)),
		surplus: surplus,
		level:   make([]int32, nodes),
		queue:   make([]int32, 0, nodes),
		untried: make([]int32, nodes),
	}
	r.takeArcs(arcs, usable)
	// In haste, the excess must halve within each so many rounds.
	const patience = 4
	goal := int64(math.MaxInt64)
	d := forward
	for round := 0; ; round++ {
		if hasty && round%patience == 0 {
			excess := r.excess()
			if excess > goal {
				break
			}
			goal = excess / 2
		}
		if !r.label(d) {
			break
		}
		for node, level := range r.level {
			if level == 0 {
				r.spread(int32(node), d)
			}
		}
		d = backward - d
	}
	for i := range arcs {
		arcs[i].Flow += uint64(r.spare[i])
	}
	return allZero(r.surplus)
}

// takeArcs lists the exits of the usable arcs, and takes over the flow that they can spare.
func (r *router) takeArcs(arcs []Arc, usable func(*Arc) bool) {
	nodes := len(r.surplus)
	r.start = make([]int32, nodes+1)
	for i := range arcs {
		if a := &arcs[i]; usable(a) {
			r.start[a.From]++
			r.start[a.To]++
		}
	}
	// Each start is first the end of its list, and moves down as the list is filled.
	for node := range nodes {
		r.start[node+1] += r.start[node]
	}
	r.exits = make([]exit, r.start[nodes])
	for i := len(arcs) - 1; i >= 0; i-- {
		a := &arcs[i]
		if !usable(a) {
			continue
		}
		r.spare[i] = int64(a.spare())
		a.Flow -= a.spare()
		r.start[a.To]--
		r.exits[r.start[a.To]] = exit{end: int32(2*i + 1), next: int32(a.From)}
		r.start[a.From]--
		r.exits[r.start[a.From]] = exit{end: int32(2 * i), next: int32(a.To)}
	}
}

// spare returns the flow that an arc can give up at no cost, if it is free.
func (a *Arc) spare() uint64 {
	if a.Required && a.Flow > 0 {
		return a.Flow - 1
	}
	return a.Flow
}

// excess returns the sum of the surpluses.
func (r *router) excess() (total int64) {
	for _, surplus := range r.surplus {
		total += max(surplus, 0)
	}
	return total
}

// sign is that of the surplus that a round gets rid of.
func (d direction) sign() int64 { return 1 - 2*int64(d) }

// room returns how much can leave by an exit.
func (r *router) room(e exit, d direction) int64 {
	if e.raises(d) {
		return math.MaxInt64
	}
	return r.spare[e.end/2]
}

// label sets each node's level to its distance from an excess, or to none. It reports
// whether any excess can reach a node that needs it.
func (r *router) label(d direction) (found bool) {
	r.queue = r.queue[:0]
	needy := 0 // the nodes in need that have no level yet
	for node, surplus := range r.surplus {
		r.level[node] = dense.None
		if surplus*d.sign() > 0 {
			r.level[node] = 0
			r.queue = append(r.queue, int32(node))
		} else if surplus != 0 {
			needy++
		}
	}
	for i := 0; i < len(r.queue) && needy > 0; i++ {
		node := r.queue[i]
		for _, e := range r.exits[r.start[node]:r.start[node+1]] {
			if r.level[e.next] == dense.None && r.room(e, d) > 0 {
				r.level[e.next] = r.level[node] + 1
				r.queue = append(r.queue, e.next)
				if r.surplus[e.next] != 0 {
					found = true
					needy--
				}
			}
		}
	}
	copy(r.untried, r.start)
	return found
}

// spread offers a node's excess along the paths of rising levels, depth first.
func (r *router) spread(start int32, d direction) {
	r.path = append(r.path[:0], offer{node: start, amount: r.surplus[start] * d.sign()})
	for {
		o := &r.path[len(r.path)-1]
		if o.taken < o.amount && r.offerOnward(o, d) {
			continue
		}
		done := dense.Pop(&r.path)
		if len(r.path) == 0 {
			r.surplus[start] -= done.taken * d.sign()
			return
		}
		o = &r.path[len(r.path)-1]
		o.taken += done.taken
		e := r.exits[r.untried[o.node]]
		if e.raises(d) {
			r.spare[e.end/2] += done.taken
		} else {
			r.spare[e.end/2] -= done.taken
		}
		if done.taken < done.amount {
			r.level[done.node] = dense.None // nothing beyond it can take more in this round
		}
	}
}

// offerOnward passes what is left of an offer through the node's first exit that leads
// to the next level, if it has one. The node there first takes what it needs itself.
func (r *router) offerOnward(o *offer, d direction) bool {
	for i := r.untried[o.node]; i < r.start[o.node+1]; i++ {
		e := r.exits[i]
		if r.level[e.next] != r.level[o.node]+1 || r.room(e, d) == 0 {
			continue
		}
		r.untried[o.node] = i
		amount := min(o.amount-o.taken, r.room(e, d))
		taken := min(amount, max(0, -r.surplus[e.next]*d.sign()))
		r.surplus[e.next] += taken * d.sign()
		r.path = append(r.path, offer{node: e.next, amount: amount, taken: taken})
		return true
	}
	return false
}
