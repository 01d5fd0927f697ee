// Package exttsp orders the nodes of a graph in memory so that its heavy edges are
// short. The measure is the extended travelling-salesman score of Newell and Pupyrev,
// "Improved Basic Block Reordering" (2020), with the parameters of LLVM.
//
// The best order is NP-hard to find. An edge that falls through earns ten times what any
// jump does, so [Problem.Solve] settles those edges first, and the jumps after them:
//
//  1. Nodes that there is no reason to part become one unit (contract.go).
//  2. A matching chooses the edges that fall through (match.go).
//  3. These join units into chains, and jumps gather chains into a first order (cluster.go).
//  4. Other edges are made to fall through where that pays, now that the jumps have
//     lengths (swap.go).
//  5. Each chain moves to its best place among its neighbours (sift.go).
//
// All arithmetic is in integers, so every machine finds the same order.
package exttsp

import (
	"github.com/pgokit/pgokit/internal/dense"
	"github.com/pgokit/pgokit/internal/u128"
)

const none = dense.None

// What an edge earns for each of its count. The scale makes every figure a whole number.
const (
	scale = 51200

	unconditionalWorth = scale * 105 / 100
	conditionalWorth   = scale
	shortestJumpWorth  = scale / 10

	forwardReach  = 1024 // the bytes at which a jump earns nothing
	backwardReach = 640
	forwardDecay  = shortestJumpWorth / forwardReach // for each byte
	backwardDecay = shortestJumpWorth / backwardReach
)

// jumpWorth is what a jump earns that lands so many bytes past the end of its node.
func jumpWorth(length int64) int64 {
	return max(0, shortestJumpWorth+min(-forwardDecay*length, backwardDecay*length))
}

// An Ending is how control leaves a node.
type Ending uint8

// The endings.
const (
	Unconditional Ending = iota
	Conditional
	Switch      // scores as Conditional does
	AlwaysJumps // even to the next node
)

// worth is what an edge to the next node earns.
func (e Ending) worth() int64 {
	return [...]int64{unconditionalWorth, conditionalWorth, conditionalWorth, shortestJumpWorth}[e]
}

// A Node is a piece of code.
type Node struct {
	next   int32
	size   int16
	ending Ending
}

// NewNode returns a node of so many bytes. The node next, unless it is [dense.None], must
// come straight after it.
func NewNode(size int, ending Ending, next int32) Node {
	// No jump that passes a larger node earns anything, so its true size does not matter.
	return Node{next: next, size: int16(min(size, forwardReach)), ending: ending}
}

// An Edge is a transfer of control, and how often it was made.
type Edge struct {
	From, To int32
	Count    uint64
}

// A Problem is a graph to put in order. Node 0 stays first. The links from nodes to their
// next form paths, and none leads to node 0. The edges are sorted by From, and have
// counts above 0.
type Problem struct {
	Nodes []Node
	Edges []Edge
}

// Score returns the score of the nodes in the order that they are listed in.
func (p *Problem) Score() float64 {
	order := make([]int32, len(p.Nodes))
	for i := range order {
		order[i] = int32(i)
	}
	return p.score(order, make([]placement, len(order))).Float() / scale
}

// A placement is where an order puts a node.
type placement struct {
	position int32
	address  int64
}

// score returns the exact score of an order, times scale. It overwrites placements.
func (p *Problem) score(order []int32, placements []placement) u128.Uint {
	var address int64
	for position, node := range order {
		placements[node] = placement{int32(position), address}
		address += int64(p.Nodes[node].size)
	}
	var score u128.Uint
	for _, e := range p.Edges {
		from, to := placements[e.From], placements[e.To]
		worth := p.Nodes[e.From].ending.worth()
		if to.position != from.position+1 {
			worth = jumpWorth(to.address - from.address - int64(p.Nodes[e.From].size))
		}
		score = score.Add(u128.Product(e.Count, uint64(worth)))
	}
	return score
}

// Solve returns the nodes in an order that scores well, each before its next. It is the
// given order, with those links made good, unless another scores higher.
func (p *Problem) Solve() []int32 {
	given := p.givenOrder()
	if len(p.Edges) == 0 || len(p.Nodes) < 3 {
		return given
	}
	found := p.search()
	placements := make([]placement, len(p.Nodes))
	if p.score(given, placements).Less(p.score(found, placements)) {
		return found
	}
	return given
}

func (p *Problem) givenOrder() []int32 {
	follows := make([]bool, len(p.Nodes))
	for _, node := range p.Nodes {
		if node.next != none {
			follows[node.next] = true
		}
	}
	order := make([]int32, 0, len(p.Nodes))
	for first := range int32(len(p.Nodes)) {
		for node := first; !follows[first] && node != none; node = p.Nodes[node].next {
			order = append(order, node)
		}
	}
	return order
}

func (p *Problem) search() []int32 {
	units, runs := newGraph(p)
	order := firstOrder(units, fallThroughs(units))
	if len(order) < 3 {
		return runs.expand(order)
	}
	s := newSequence(units, order)
	s.improve()
	chains, links := units.contract(s.chains())
	order = links.expand(sift(chains, links.coarsen(order)))
	return runs.expand(order)
}
