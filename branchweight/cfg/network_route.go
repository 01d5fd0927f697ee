package cfg

import "math"

// A router balances nodes by moving flow along free arcs. Costs play no part, so it
// can move whole amounts, where a network moves steps. It finds a maximum flow, after
// Dinitz (1970): each round labels the nodes by their distance from an excess, and
// fills every path on which the labels rise.
//
// As in a coreSolver, a forward round sends each surplus away, and a backward one
// fetches what is lacking. They take turns, because a round serves many nodes from
// one far better than one from many.
type router struct {
	// Arc i has its tail at ends[2i] and its head at ends[2i+1], or none if it is not to be used.
	ends    []int
	at      groups
	spare   []int64 // by arc, the flow that it can give up
	surplus []int64 // by node, what comes in less what goes out
	// The state of one round.
	level   []int
	untried [][]int // by node, the ends at it that may still lead somewhere
	queue   []int
	path    []offer
}

// An offer is flow that has come to a node, in search of others that need it.
type offer struct {
	node   int
	amount int64
	taken  int64
}

// maxRouted bounds the sum of the counts that a router is used for, so that its
// amounts cannot overflow.
const maxRouted = 1 << 52

// route changes the flows of the usable arcs, so as to balance as many nodes as it can.
// A required arc that has flow keeps some.
func route(nodes int, arcs []arc, usable func(a *arc) bool) *router {
	r := &router{
		ends:    filled(2*len(arcs), none),
		spare:   make([]int64, len(arcs)),
		surplus: make([]int64, nodes),
		level:   make([]int, nodes),
		untried: make([][]int, nodes),
	}
	for i := range arcs {
		a := &arcs[i]
		r.surplus[a.from] -= int64(a.flow)
		r.surplus[a.to] += int64(a.flow)
		if usable(a) {
			r.ends[2*i] = a.from
			r.ends[2*i+1] = a.to
			r.spare[i] = int64(a.spare())
			a.flow -= a.spare()
		}
	}
	r.at = groupBy(nodes, r.ends)
	for d := forward; r.label(d); d = backward - d {
		for node, level := range r.level {
			if level == 0 {
				r.spread(node, d)
			}
		}
	}
	for i := range arcs {
		arcs[i].flow += uint64(r.spare[i])
	}
	return r
}

// spare returns the flow that an arc can give up at no cost, if it is free.
func (a *arc) spare() uint64 {
	if a.required && a.flow > 0 {
		return a.flow - 1
	}
	return a.flow
}

func (r *router) balanced() bool {
	for _, surplus := range r.surplus {
		if surplus != 0 {
			return false
		}
	}
	return true
}

// sign is that of the surplus that a round gets rid of.
func (d direction) sign() int64 { return 1 - 2*int64(d) }

// raises reports whether the flow of an arc rises, when a round crosses it from an end.
func raises(end int, d direction) bool { return direction(end&1) == d }

// room returns how much can cross an arc from one of its ends.
func (r *router) room(end int, d direction) int64 {
	if raises(end, d) {
		return math.MaxInt64
	}
	return r.spare[end/2]
}

// label sets each node's level to its distance from an excess, or to none. It reports
// whether any excess can reach a node that needs it.
func (r *router) label(d direction) (found bool) {
	r.queue = r.queue[:0]
	for node, surplus := range r.surplus {
		r.level[node] = none
		if surplus*d.sign() > 0 {
			r.level[node] = 0
			r.queue = append(r.queue, node)
		}
	}
	for i := 0; i < len(r.queue); i++ {
		node := r.queue[i]
		found = found || r.surplus[node]*d.sign() < 0
		r.untried[node] = r.at.of(node)
		for _, end := range r.untried[node] {
			next := r.ends[end^1]
			if r.level[next] == none && r.room(end, d) > 0 {
				r.level[next] = r.level[node] + 1
				r.queue = append(r.queue, next)
			}
		}
	}
	return found
}

// spread offers a node's excess along the paths of rising levels, depth first.
func (r *router) spread(start int, d direction) {
	r.path = append(r.path[:0], offer{node: start, amount: r.surplus[start] * d.sign()})
	for {
		o := &r.path[len(r.path)-1]
		if o.taken < o.amount && len(r.untried[o.node]) > 0 {
			r.offerOnward(o, d)
			continue
		}
		done := pop(&r.path)
		if len(r.path) == 0 {
			r.surplus[start] -= done.taken * d.sign()
			return
		}
		o = &r.path[len(r.path)-1]
		o.taken += done.taken
		end := r.untried[o.node][0]
		if raises(end, d) {
			r.spare[end/2] += done.taken
		} else {
			r.spare[end/2] -= done.taken
		}
		if done.taken < done.amount {
			r.untried[o.node] = r.untried[o.node][1:] // nothing beyond it can take more
		}
	}
}

// offerOnward passes what is left of an offer over the node's first untried arc, or
// strikes that off. The next node first takes what it needs itself.
func (r *router) offerOnward(o *offer, d direction) {
	end := r.untried[o.node][0]
	next := r.ends[end^1]
	if r.level[next] != r.level[o.node]+1 || r.room(end, d) == 0 {
		r.untried[o.node] = r.untried[o.node][1:]
		return
	}
	amount := min(o.amount-o.taken, r.room(end, d))
	taken := min(amount, max(0, -r.surplus[next]*d.sign()))
	r.surplus[next] += taken * d.sign()
	r.path = append(r.path, offer{node: next, amount: amount, taken: taken})
}
