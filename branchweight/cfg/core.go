package cfg

import "math/bits"

// A core is what is left of a network when nothing more folds. It is solved by
// successive shortest paths: a potential at each node keeps every link's reduced
// price from being negative, which proves that no cycle lowers the cost.
type core struct {
	links   []link // each in both directions
	leaving groups
	nodes   []coreNode
	queue   heap
	reached []int
}

type coreNode struct {
	potential price
	surplus   int // steps that came in, less those that went out
	// The state of one search.
	distance      price
	via           int
	seen, settled bool
}

func newCore(nodes int, links []link) core {
	var c core
	var from []int
	index := filled(nodes, none)
	for _, l := range links {
		for _, node := range [...]int{l.from, l.to} {
			if index[node] == none {
				index[node], c.nodes = len(c.nodes), append(c.nodes, coreNode{})
			}
		}
		a, b := index[l.from], index[l.to]
		c.links, from = append(c.links, link{l.way, a, b}, link{l.way.reverse(), b, a}), append(from, a, b)
	}
	c.leaving = groupBy(len(c.nodes), from)
	return c
}

func (c *core) reducedPrice(n *network, l link) price {
	return n.price(l.way).and(c.nodes[l.from].potential.sub(c.nodes[l.to].potential))
}

func (c *core) push(n *network, l link) {
	n.push(l.way)
	c.nodes[l.from].surplus--
	c.nodes[l.to].surplus++
}

func (c *core) refine(n *network) {
	for _, l := range c.links {
		for c.reducedPrice(n, l).negative() {
			c.push(n, l)
		}
	}
	// A search that passed through a hub would scan all its links. So other nodes
	// first settle up with the nearest hub, where most of their amounts cancel.
	c.balance(n, quest{sign: +1, spareHubs: true})
	c.balance(n, quest{sign: -1, spareHubs: true})
	c.balance(n, quest{sign: +1})
}

// hubLinks is the number of links from which a node is a hub.
const hubLinks = 32

func (c *core) isHub(node int) bool { return len(c.leaving.of(node)) >= hubLinks }

// A quest says where searches begin and end.
type quest struct {
	// sign is +1 to send a surplus away, and -1 to fetch what is lacking.
	sign int
	// spareHubs makes a hub the end of a search, and never its beginning.
	spareHubs bool
}

// along returns the link that flow takes when a search follows link i.
func (c *core) along(i int, q quest) link {
	if q.sign < 0 {
		i ^= 1
	}
	return c.links[i]
}

func (c *core) isGoal(node int, q quest) bool {
	return q.sign*c.nodes[node].surplus < 0 || q.spareHubs && c.isHub(node)
}

// balance takes the nodes in bit-reversed order, so that those still out of balance
// stay evenly spread and most searches are short. In plain order each would cross
// all that went before.
func (c *core) balance(n *network, q quest) {
	width := bits.Len(uint(len(c.nodes)))
	for i := range uint32(1) << width {
		node := int(bits.Reverse32(i) >> (32 - width))
		for node < len(c.nodes) && q.sign*c.nodes[node].surplus > 0 && !c.isGoal(node, q) {
			c.move(n, node, q)
		}
	}
}

// move sends one step between a node and the nearest goal. There is always a path,
// since the moves that upset the balance can be undone.
func (c *core) move(n *network, start int, q quest) {
	goal := c.search(n, start, q)
	for node := goal; node != start; node = c.links[c.nodes[node].via].from {
		c.push(n, c.along(c.nodes[node].via, q))
	}
	farthest := c.nodes[goal].distance
	for _, node := range c.reached {
		v := &c.nodes[node]
		if nearer := farthest.sub(v.distance); v.settled && q.sign > 0 {
			v.potential = v.potential.sub(nearer)
		} else if v.settled {
			v.potential = v.potential.add(nearer)
		}
		v.seen, v.settled = false, false
	}
}

// search is Dijkstra's algorithm, stopped at the first goal.
func (c *core) search(n *network, start int, q quest) int {
	c.queue.clear()
	c.queue.push(price{}, start)
	c.nodes[start].distance, c.nodes[start].seen = price{}, true
	c.reached = append(c.reached[:0], start)
	for {
		distance, node := c.queue.pop()
		if c.isGoal(node, q) {
			return node
		}
		if c.nodes[node].settled {
			continue
		}
		c.nodes[node].settled = true
		for _, i := range c.leaving.of(node) {
			next := c.links[i].to
			to := &c.nodes[next]
			if to.settled {
				continue
			}
			d := c.reducedPrice(n, c.along(i, q)).and(distance)
			if d.blocked() || to.seen && !d.less(to.distance) {
				continue
			}
			if !to.seen {
				c.reached = append(c.reached, next)
			}
			to.distance, to.via, to.seen = d, i, true
			if d == distance && c.isGoal(next, q) {
				return next
			}
			c.queue.push(d, next)
		}
	}
}
