package exttsp

// runs returns, for each node, the one that need never be parted from its end, or none.
// Besides the links that the problem demands, those are the edges that are the only way
// out of one node and the only way into another.
func (p *Problem) runs() []int32 {
	type ways struct {
		in, out    int32
		heaviestIn uint64
	}
	nodes := make([]ways, len(p.Nodes))
	nodes[0].in = 1 // the call
	next := make([]int32, len(p.Nodes))
	for i, node := range p.Nodes {
		next[i] = node.next
		if node.next != none {
			nodes[i].out++
			nodes[node.next].in++
		}
	}
	for _, e := range p.Edges {
		if e.From != e.To {
			nodes[e.From].out++
			nodes[e.To].in++
			nodes[e.To].heaviestIn = max(nodes[e.To].heaviestIn, e.Count)
		}
	}
	for _, e := range p.Edges {
		only := e.From != e.To && nodes[e.From].out == 1 && nodes[e.To].in == 1
		// A loop is best opened at a light edge. If the counts add up, an earlier one is as light.
		if only && e.Count >= nodes[e.From].heaviestIn && p.Nodes[e.From].ending != AlwaysJumps {
			next[e.From] = e.To
		}
	}
	// A loop that nothing enters is opened anywhere that the problem allows.
	for _, node := range cyclesOf(next) {
		for p.Nodes[node].next != none {
			node = next[node]
		}
		next[node] = none
	}
	return next
}

// cyclesOf returns one item of each cycle that the links form.
func cyclesOf(next []int32) (found []int32) {
	visitor := make([]int32, len(next)) // 1 more than the item from which each was reached
	for start := range int32(len(next)) {
		item := start
		for item != none && visitor[item] == 0 {
			visitor[item] = start + 1
			item = next[item]
		}
		if item != none && visitor[item] == start+1 {
			found = append(found, item)
		}
	}
	return found
}

// A contraction makes one whole of each path of parts.
type contraction struct {
	// These are by whole.
	first []int32
	sizes []int64
	// These are by part.
	next  []int32 // or none
	parts []part
}

type part struct {
	whole   int32
	follows bool
	address int64 // in the whole
}

func newContraction(next []int32, sizeOf func(part int32) int64) contraction {
	parts := make([]part, len(next))
	wholes := len(next)
	for _, u := range next {
		if u != none {
			parts[u].follows = true
			wholes--
		}
	}
	c := contraction{first: make([]int32, 0, wholes), sizes: make([]int64, 0, wholes), next: next, parts: parts}
	for first := range int32(len(parts)) {
		if parts[first].follows {
			continue
		}
		var size int64
		for u := first; u != none; u = next[u] {
			parts[u].whole = int32(len(c.first))
			parts[u].address = size
			size += sizeOf(u)
		}
		c.first = append(c.first, first)
		c.sizes = append(c.sizes, size)
	}
	return c
}

// lift turns an arc between parts into one between wholes, unless it stays within one.
func (c *contraction) lift(a arc) (lifted arc, crosses bool) {
	from, to := c.parts[a.from], c.parts[a.to]
	if c.next[a.from] != none || to.follows {
		a.bonus = 0
	}
	a.from = from.whole
	a.to = to.whole
	a.offset += to.address - from.address
	return a, a.from != a.to
}

// contract returns the graph in which each path of next is one unit. Its arcs overwrite those of g.
func (g *graph) contract(next []int32) (*graph, contraction) {
	c := newContraction(next, func(u int32) int64 { return g.sizes[u] })
	coarse := &graph{sizes: c.sizes, arcs: g.arcs[:0], total: g.total}
	for _, a := range g.arcs {
		if lifted, crosses := c.lift(a); crosses {
			coarse.arcs = append(coarse.arcs, lifted)
		}
	}
	return coarse, c
}

// coarsen turns an order of the parts into one of the wholes.
func (c *contraction) coarsen(order []int32) []int32 {
	coarse := make([]int32, 0, len(c.first))
	for _, u := range order {
		if !c.parts[u].follows {
			coarse = append(coarse, c.parts[u].whole)
		}
	}
	return coarse
}

// expand turns an order of the wholes into one of their parts.
func (c *contraction) expand(order []int32) []int32 {
	fine := make([]int32, 0, len(c.next))
	for _, whole := range order {
		for u := c.first[whole]; u != none; u = c.next[u] {
			fine = append(fine, u)
		}
	}
	return fine
}
