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
	net *network
	// The links that leave node n are links[start[n]:start[n+1]]. Each is listed both ways.
	links []link
	start []int32
	nodes []coreNode
	hubs  []int32 // those with the fewest links first
	// The state of one search.
	queue dense.Heap
	// level holds the nodes that have been settled, of which those from unscanned on have
	// not been scanned. A node at no further cost than the last comes here, not in the queue.
	level     []int32
	unscanned int
	reached   []int32
	scanned   int64 // links, by all searches
}

type coreNode struct {
	potential price
	surplus   int32 // steps that came in, less those that went out
	// absorbs is set while a hub takes any surplus, and makes up any lack.
	absorbs bool
	// The state of one search.
	seen, settled bool
	distance      price
	via           int32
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
	if len(n.core) == 0 {
		return c
	}
	// The nodes that are left are numbered afresh.
	index := dense.Filled[int32](n.nodes, dense.None)
	c.start = make([]int32, 0, len(n.core)+1)
	for _, l := range n.core {
		for _, node := range [...]int32{l.from, l.to} {
			if index[node] == dense.None {
				index[node] = int32(len(c.start))
				c.start = append(c.start, 0)
			}
			c.start[index[node]]++
		}
	}
	c.nodes = make([]coreNode, len(c.start))
	c.start = append(c.start, 0)
	// Each start is first the end of its list, and moves down as the list is filled.
	for node := range c.nodes {
		c.start[node+1] += c.start[node]
	}
	c.links = make([]link, 2*len(n.core))
	for _, l := range slices.Backward(n.core) {
		l.from = index[l.from]
		l.to = index[l.to]
		for _, way := range [...]link{l, l.reversed()} {
			c.start[way.from]--
			c.links[c.start[way.from]] = way
		}
	}
	for node := range int32(len(c.nodes)) {
		if len(c.leaving(node)) >= hubLinks {
			c.hubs = append(c.hubs, node)
		}
	}
	slices.SortStableFunc(c.hubs, func(a, b int32) int { return cmp.Compare(len(c.leaving(a)), len(c.leaving(b))) })
	c.level = make([]int32, 0, len(c.nodes))
	c.reached = make([]int32, 0, len(c.nodes))
	return c
}

func (c *coreSolver) leaving(node int32) []link { return c.links[c.start[node]:c.start[node+1]] }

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
func (c *coreSolver) along(i int32, d direction) link {
	if d == backward {
		return c.links[i].reversed()
	}
	return c.links[i]
}

// excess returns how many steps a node has to send, or to fetch.
func (c *coreSolver) excess(node int32, d direction) int32 {
	if d == backward {
		return -c.nodes[node].surplus
	}
	return c.nodes[node].surplus
}

func (c *coreSolver) isGoal(node int32, d direction) bool {
	return c.nodes[node].absorbs || c.excess(node, d) < 0
}

// balanceOthers takes the nodes that are not hubs in bit-reversed order, so that those
// still out of balance stay evenly spread and most searches are short. In plain order
// each would cross all that went before.
func (c *coreSolver) balanceOthers(d direction) {
	width := bits.Len(uint(len(c.nodes)))
	for i := range uint32(1) << width {
		node := int32(bits.Reverse32(i) >> (32 - width))
		if int(node) < len(c.nodes) && c.excess(node, d) > 0 && !c.nodes[node].absorbs {
			c.balance(node, d)
		}
	}
}

// balance moves a node's excess to the nearest goals. There is always a path, since
// the moves that upset the balance can be undone.
func (c *coreSolver) balance(node int32, d direction) {
	for c.excess(node, d) > 0 && !c.stopped() {
		goal := c.nearestGoal(node, d)
		c.pushPath(node, goal, d)
		c.endSearch(c.nodes[goal].distance, d)
	}
}

// drain is balance for a hub, without a scan of its links for each step. The links wait
// in a queue, by the least that a path which starts with them can cost. Paths only ever
// get dearer, so just the link at the front needs a fresh search.
func (c *coreSolver) drain(hub int32, d direction) {
	var first dense.Heap
	enqueue := func(i int32) {
		if p := c.reducedPrice(c.along(i, d)); !p.blocked() {
			first.Push(p.key(), int(i))
		}
	}
	for i := c.start[hub]; i < c.start[hub+1]; i++ {
		enqueue(i)
	}
	c.nodes[hub].settled = true // which keeps searches out
	for c.excess(hub, d) > 0 && !c.stopped() {
		_, item := first.Pop()
		i := int32(item)
		start := c.links[i].to
		goal := c.nearestGoal(start, d)
		if goal == dense.None {
			c.endSearch(price{}, d)
			continue
		}
		// This adds the path's length to the reduced price of link i.
		c.endSearch(c.nodes[goal].distance, d)
		if first.Empty() || !priceOf(first.Least()).less(c.reducedPrice(c.along(i, d))) {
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
func (c *coreSolver) mendPotentials(hub int32, d direction) {
	var worst price
	for i := c.start[hub]; i < c.start[hub+1]; i++ {
		if p := c.reducedPrice(c.along(i, d).reversed()); p.less(worst) {
			worst = p
		}
	}
	radius := worst.negated()
	c.beginSearch(hub)
	for node := c.nextNode(); node != dense.None && c.nodes[node].distance.less(radius); node = c.nextNode() {
		c.scan(node, d)
	}
	c.endSearch(radius, d)
}

func (c *coreSolver) pushPath(start, goal int32, d direction) {
	for node := goal; node != start; node = c.links[c.nodes[node].via].from {
		c.push(c.along(c.nodes[node].via, d))
	}
}

func (c *coreSolver) beginSearch(start int32) {
	c.queue.Clear()
	c.nodes[start].distance = price{}
	c.nodes[start].seen = true
	c.nodes[start].settled = true
	c.reached = append(c.reached[:0], start)
	c.level = append(c.level[:0], start)
	c.unscanned = 0
}

// nextNode returns the nearest node that has not been scanned, or dense.None.
func (c *coreSolver) nextNode() int32 {
	if c.unscanned < len(c.level) {
		c.unscanned++
		return c.level[c.unscanned-1]
	}
	for !c.queue.Empty() {
		if _, node := c.queue.Pop(); !c.nodes[node].settled {
			c.nodes[node].settled = true
			return int32(node)
		}
	}
	return dense.None
}

// nearestGoal is Dijkstra's algorithm, stopped at the first goal. It returns dense.None if
// no goal can be reached.
func (c *coreSolver) nearestGoal(start int32, d direction) int32 {
	c.beginSearch(start)
	for {
		node := c.nextNode()
		if node == dense.None || c.isGoal(node, d) {
			return node
		}
		known := len(c.level)
		c.scan(node, d)
		// No goal can be nearer than one at no further cost.
		for _, next := range c.level[known:] {
			if c.isGoal(next, d) {
				return next
			}
		}
	}
}

// scan follows each link from a settled node, and notes where that is the shortest path yet.
func (c *coreSolver) scan(node int32, d direction) {
	from := &c.nodes[node]
	c.scanned += int64(len(c.leaving(node)))
	for i, l := range c.leaving(node) {
		to := &c.nodes[l.to]
		length := c.net.price(l.crossing.facing(d))
		if to.settled || length.blocked() {
			continue
		}
		fall := from.potential.sub(to.potential)
		if d == backward {
			fall = fall.negated()
		}
		distance := from.distance.add(length).add(fall)
		if to.seen && !distance.less(to.distance) {
			continue
		}
		if !to.seen {
			c.reached = append(c.reached, l.to)
		}
		to.seen = true
		to.distance = distance
		to.via = c.start[node] + int32(i)
		if distance == from.distance {
			to.settled = true
			c.level = append(c.level, l.to)
		} else {
			c.queue.Push(distance.key(), int(l.to))
		}
	}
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
