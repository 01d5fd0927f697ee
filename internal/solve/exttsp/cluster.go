package exttsp

// A cluster is a list of units that will be laid out together.
type cluster struct {
	first, last int32
	units       int32
	// start and end are addresses, from an origin of the cluster's own.
	start, end int64
}

// A seat is a unit's place in a cluster.
type seat struct {
	cluster, next int32
	address       int64
}

type clustering struct {
	seats    []seat    // by unit
	clusters []cluster // one that was absorbed has no units
}

// firstOrder chains the units along the chosen arcs, and then gathers the chains by their
// heaviest jumps, much as in Pettis and Hansen, "Profile Guided Code Positioning" (1990).
func firstOrder(g *graph, chosen []bool) []int32 {
	c := clustering{seats: make([]seat, len(g.sizes)), clusters: make([]cluster, len(g.sizes))}
	for i, size := range g.sizes {
		id := int32(i)
		c.seats[i] = seat{cluster: id, next: none}
		c.clusters[i] = cluster{first: id, last: id, units: 1, end: size}
	}
	for i := range g.arcs {
		if chosen[i] {
			c.chain(&g.arcs[i])
		}
	}
	// A cycle that the matching had left is now open, and its two ends are free.
	for i := range g.arcs {
		if !chosen[i] && g.arcs[i].bonus > 0 {
			c.chain(&g.arcs[i])
		}
	}
	// Large clusters wait until the small ones have found places beside them.
	for i := range g.arcs {
		c.gather(&g.arcs[i], largeCluster)
	}
	if len(g.sizes) > 2*largeCluster {
		for i := range g.arcs {
			c.gather(&g.arcs[i], int32(len(g.sizes)))
		}
	}
	return c.order()
}

// chain makes an arc fall through, if both its ends are still free.
func (c *clustering) chain(a *arc) {
	fromID, toID := c.seats[a.from].cluster, c.seats[a.to].cluster
	from, to := &c.clusters[fromID], &c.clusters[toID]
	if fromID != toID && from.last == a.from && to.first == a.to && from.units+to.units <= maxChain {
		c.join(fromID, toID)
	}
}

// gather puts the clusters at the ends of a jump side by side, the way round that
// makes the jump earn more. It does nothing if both have more units than the limit.
func (c *clustering) gather(a *arc, limit int32) {
	fromID, toID := c.seats[a.from].cluster, c.seats[a.to].cluster
	from, to := &c.clusters[fromID], &c.clusters[toID]
	if fromID == toID || min(from.units, to.units) > limit {
		return
	}
	length := c.seats[a.to].address - c.seats[a.from].address + a.offset
	forward := length + from.end - to.start
	backward := to.end - from.start - length
	if from.first == 0 || to.first != 0 && forward*forwardDecay <= backward*backwardDecay {
		c.join(fromID, toID)
	} else {
		c.join(toID, fromID)
	}
}

// join puts one cluster before another. The smaller moves, so no unit does so often.
func (c *clustering) join(frontID, backID int32) {
	front, back := c.clusters[frontID], c.clusters[backID]
	joined := cluster{first: front.first, last: back.last, units: front.units + back.units}
	size := front.end - front.start + back.end - back.start
	if front.units >= back.units {
		c.move(backID, frontID, front.end-back.start)
		joined.start = front.start
	} else {
		c.move(frontID, backID, back.start-front.end)
		joined.start = back.end - size
	}
	joined.end = joined.start + size
	c.seats[front.last].next = back.first
	c.clusters[c.seats[front.first].cluster] = joined
}

func (c *clustering) move(from, to int32, shift int64) {
	for u := c.clusters[from].first; u != none; u = c.seats[u].next {
		c.seats[u].cluster = to
		c.seats[u].address += shift
	}
	c.clusters[from].units = 0
}

// order lists the clusters, which no arc joins, by their first units.
func (c *clustering) order() []int32 {
	order := make([]int32, 0, len(c.seats))
	for first := range int32(len(c.seats)) {
		if c.clusters[c.seats[first].cluster].first == first {
			for u := first; u != none; u = c.seats[u].next {
				order = append(order, u)
			}
		}
	}
	return order
}
