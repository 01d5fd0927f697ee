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
	// In bit-reversed order the nodes still out of balance stay evenly spread, so
	// most searches are short. In plain order each would cross all that went before.
	width := bits.Len(uint(len(c.nodes)))
	for i := range uint32(1) << width {
		node := int(bits.Reverse32(i) >> (32 - width))
		for node < len(c.nodes) && c.nodes[node].surplus > 0 {
			c.drain(n, node)
		}
	}
}

// drain sends one step from source to the nearest node that is short of flow. There
// is always a path, since the moves that upset the balance can be undone.
func (c *core) drain(n *network, source int) {
	sink := c.search(n, source)
	for node := sink; node != source; node = c.links[c.nodes[node].via].from {
		c.push(n, c.links[c.nodes[node].via])
	}
	farthest := c.nodes[sink].distance
	for _, node := range c.reached {
		v := &c.nodes[node]
		if v.settled {
			v.potential = v.potential.add(v.distance).sub(farthest)
		}
		v.seen, v.settled = false, false
	}
}

// search is Dijkstra's algorithm, stopped at the first node that is short of flow.
func (c *core) search(n *network, source int) int {
	c.queue.clear()
	c.queue.push(price{}, source)
	c.nodes[source].distance, c.nodes[source].seen = price{}, true
	c.reached = append(c.reached[:0], source)
	for {
		distance, node := c.queue.pop()
		if c.nodes[node].surplus < 0 {
			return node
		}
		if c.nodes[node].settled {
			continue
		}
		c.nodes[node].settled = true
		for _, i := range c.leaving.of(node) {
			l := c.links[i]
			to := &c.nodes[l.to]
			if to.settled {
				continue
			}
			d := c.reducedPrice(n, l).and(distance)
			if d.blocked() || to.seen && !d.less(to.distance) {
				continue
			}
			if !to.seen {
				c.reached = append(c.reached, l.to)
			}
			to.distance, to.via, to.seen = d, i, true
			if d == distance && to.surplus < 0 {
				return l.to
			}
			c.queue.push(d, l.to)
		}
	}
}
