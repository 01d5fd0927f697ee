package mincost

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

// A coreSolver finds the cheapest flow on the links that are left when nothing more
// folds, by successive shortest paths. Each node has a potential, and a link's reduced
// price is its price plus the fall in potential along it. While none of those is
// negative, no cycle lowers the cost, and Dijkstra's algorithm can find paths.
//
// Everything has a direction. Forward, a search follows the flow, and sends a node's
// surplus away. Backward, it goes against the flow, and fetches what a node lacks.
type coreSolver struct {
	net     *network
	links   []link // link i^1 is the reverse of link i
	leaving dense.Groups
	nodes   []coreNode
	hubs    []int // those with the fewest links first
	// The state of one search.
	queue   dense.Heap[price]
	reached []int
	scanned int64 // links, by all searches
}

type coreNode struct {
	potential price
	surplus   int // steps that came in, less those that went out
	// absorbs is set while a hub takes any surplus, and makes up any lack.
	absorbs bool
	// The state of one search.
	seen, settled bool
	distance      price
	via           int
}

const (
	// hubLinks is the number of links from which a node is a hub, such as a wide switch.
	// Searches avoid passing through hubs, where each would have to scan all the links.
	hubLinks = 32
	// fewSteps is the imbalance of a hub up to which such scans cost less than drain.
	fewSteps = 4
)

func newCoreSolver(n *network) *coreSolver {
	c := &coreSolver{net: n}
	var from []int
	index := dense.Filled(n.nodes, dense.None)
	number := func(node int) int {
		if index[node] == dense.None {
			index[node] = len(c.nodes)
			c.nodes = append(c.nodes, coreNode{})
		}
		return index[node]
	}
	for _, l := range n.core {
		l.from = number(l.from)
		l.to = number(l.to)
		c.links = append(c.links, l, l.reversed())
		from = append(from, l.from, l.to)
	}
	c.leaving = dense.GroupBy(len(c.nodes), from)
	for node := range c.nodes {
		if len(c.leaving.Of(node)) >= hubLinks {
			c.hubs = append(c.hubs, node)
		}
	}
	slices.SortStableFunc(c.hubs, func(a, b int) int {
		return cmp.Compare(len(c.leaving.Of(a)), len(c.leaving.Of(b)))
	})
	return c
}

// refine makes the flow the cheapest for the network's new step. It first takes every
// step that pays, which upsets the balance of the nodes, and then restores that.
func (c *coreSolver) refine() {
	for _, l := range c.links {
		for c.reducedPrice(l).negative() {
			c.push(l)
		}
	}
	// Other nodes settle up with the nearest hub, where most of their amounts cancel.
	for _, hub := range c.hubs {
		c.nodes[hub].absorbs = true
	}
	c.balanceOthers(forward)
	c.balanceOthers(backward)
	// Each hub then settles up with those after it.
	for _, hub := range c.hubs {
		c.nodes[hub].absorbs = false
		for d := forward; d <= backward; d++ {
			if c.excess(hub, d) > fewSteps {
				c.drain(hub, d)
			}
			c.balance(hub, d)
		}
	}
}

func (c *coreSolver) stopped() bool { return c.net.overtaken != nil && c.net.overtaken(c.scanned) }

func (c *coreSolver) reducedPrice(l link) price {
	return c.net.price(l.crossing).and(c.nodes[l.from].potential.sub(c.nodes[l.to].potential))
}

func (c *coreSolver) push(l link) {
	c.net.push(l.crossing)
	c.nodes[l.from].surplus--
	c.nodes[l.to].surplus++
}

// along returns the link that flow takes when a search follows link i.
func (c *coreSolver) along(i int, d direction) link { return c.links[i^int(d)] }

// excess returns how many steps a node has to send, or to fetch.
func (c *coreSolver) excess(node int, d direction) int {
	if d == backward {
		return -c.nodes[node].surplus
	}
	return c.nodes[node].surplus
}

func (c *coreSolver) isGoal(node int, d direction) bool {
	return c.nodes[node].absorbs || c.excess(node, d) < 0
}

// balanceOthers takes the nodes that are not hubs in bit-reversed order, so that those
// still out of balance stay evenly spread and most searches are short. In plain order
// each would cross all that went before.
func (c *coreSolver) balanceOthers(d direction) {
	width := bits.Len(uint(len(c.nodes)))
	for i := range uint32(1) << width {
		node := int(bits.Reverse32(i) >> (32 - width))
		if node < len(c.nodes) && !c.nodes[node].absorbs {
			c.balance(node, d)
		}
	}
}

// balance moves a node's excess to the nearest goals. There is always a path, since
// the moves that upset the balance can be undone.
func (c *coreSolver) balance(node int, d direction) {
	for c.excess(node, d) > 0 && !c.stopped() {
		goal := c.nearestGoal(node, d)
		c.pushPath(node, goal, d)
		c.endSearch(c.nodes[goal].distance, d)
	}
}

// drain is balance for a hub, without a scan of its links for each step. The links wait
// in a queue, by the least that a path which starts with them can cost. Paths only ever
// get dearer, so just the link at the front needs a fresh search.
func (c *coreSolver) drain(hub int, d direction) {
	var first dense.Heap[price]
	enqueue := func(i int) {
		if p := c.reducedPrice(c.along(i, d)); !p.blocked() {
			first.Push(p, i)
		}
	}
	for _, i := range c.leaving.Of(hub) {
		enqueue(i)
	}
	c.nodes[hub].settled = true // which keeps searches out
	for c.excess(hub, d) > 0 && !c.stopped() {
		_, i := first.Pop()
		start := c.links[i].to
		goal := c.nearestGoal(start, d)
		if goal == dense.None {
			c.endSearch(price{}, d)
			continue
		}
		// This adds the path's length to the reduced price of link i.
		c.endSearch(c.nodes[goal].distance, d)
		if first.Empty() || !first.Least().less(c.reducedPrice(c.along(i, d))) {
			c.push(c.along(i, d))
			c.pushPath(start, goal, d)
		}
		enqueue(i)
	}
	c.nodes[hub].settled = false
	c.mendPotentials(hub, d)
}

// mendPotentials raises the reduced prices of the links back into a drained hub, which
// its searches ignored, so that none is negative.
func (c *coreSolver) mendPotentials(hub int, d direction) {
	var worst price
	for _, i := range c.leaving.Of(hub) {
		if p := c.reducedPrice(c.along(i, d).reversed()); p.less(worst) {
			worst = p
		}
	}
	radius := worst.negated()
	c.beginSearch(hub)
	for !c.queue.Empty() && c.queue.Least().less(radius) {
		_, node := c.queue.Pop()
		if c.nodes[node].settled {
			continue
		}
		c.nodes[node].settled = true
		for _, i := range c.leaving.Of(node) {
			c.relax(i, d)
		}
	}
	c.endSearch(radius, d)
}

func (c *coreSolver) pushPath(start, goal int, d direction) {
	for node := goal; node != start; node = c.links[c.nodes[node].via].from {
		c.push(c.along(c.nodes[node].via, d))
	}
}

func (c *coreSolver) beginSearch(start int) {
	c.queue.Clear()
	c.queue.Push(price{}, start)
	c.nodes[start].distance = price{}
	c.nodes[start].seen = true
	c.reached = append(c.reached[:0], start)
}

// nearestGoal is Dijkstra's algorithm, stopped at the first goal. It returns none if
// no goal can be reached.
func (c *coreSolver) nearestGoal(start int, d direction) int {
	c.beginSearch(start)
	for !c.queue.Empty() {
		_, node := c.queue.Pop()
		if c.isGoal(node, d) {
			return node
		}
		if c.nodes[node].settled {
			continue
		}
		c.nodes[node].settled = true
		for _, i := range c.leaving.Of(node) {
			next := c.links[i].to
			// No goal can be nearer than one at no further cost.
			if c.relax(i, d) && c.isGoal(next, d) && c.nodes[next].distance == c.nodes[node].distance {
				return next
			}
		}
	}
	return dense.None
}

// relax follows link i from a settled node, and reports whether that is the shortest
// path yet to its other end.
func (c *coreSolver) relax(i int, d direction) bool {
	c.scanned++
	l := c.links[i]
	to := &c.nodes[l.to]
	if to.settled {
		return false
	}
	distance := c.reducedPrice(c.along(i, d)).and(c.nodes[l.from].distance)
	if distance.blocked() || to.seen && !distance.less(to.distance) {
		return false
	}
	if !to.seen {
		c.reached = append(c.reached, l.to)
	}
	to.seen = true
	to.distance = distance
	to.via = i
	c.queue.Push(distance, l.to)
	return true
}

// endSearch shifts the potentials of the nodes within a radius of the start, so that
// the shortest paths to them have reduced prices of zero.
func (c *coreSolver) endSearch(radius price, d direction) {
	for _, node := range c.reached {
		v := &c.nodes[node]
		if v.settled && v.distance.less(radius) {
			shift := radius.sub(v.distance)
			if d == forward {
				shift = shift.negated()
			}
			v.potential = v.potential.add(shift)
		}
		v.seen = false
		v.settled = false
	}
}
