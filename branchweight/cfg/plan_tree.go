package cfg

import (
	"cmp"
	"math"
	"slices"
)

// A circuit is a graph redrawn so that flow is conserved at every node. Each block
// is an arc from a node at its start to one at its finish. One more node, the outside,
// is where calls come from and where they end. For "if c { f() }; return":
//
//	outside → [ 0 ] → [ 1 ] → [ 2 ] → outside
//	              └───────────↗
//
// These 7 nodes have 8 arcs: 3 edges, 3 blocks, 1 end and the calls, and they are
// numbered in that order. A spanning tree takes 6 and leaves 2 to be counted. A leaf
// of the tree then has only one unknown arc, which conservation gives; and so on inwards.
type circuit struct {
	graph *Graph
	ends  []int // the blocks in which a call can end, in order
}

func startOf(block int) int  { return 2 * block }
func finishOf(block int) int { return 2*block + 1 }

func (c *circuit) outside() int { return 2 * c.graph.NumBlocks() }

func (c *circuit) blockArc(block int) int { return len(c.graph.target) + block }
func (c *circuit) endArc(i int) int       { return c.blockArc(c.graph.NumBlocks()) + i }
func (c *circuit) callsArc() int          { return c.endArc(len(c.ends)) }

func (c *circuit) nodesOf(arc int) (from, to int) {
	switch {
	case arc < c.blockArc(0):
		return finishOf(c.graph.source[arc]), startOf(c.graph.target[arc])
	case arc < c.endArc(0):
		return startOf(arc - c.blockArc(0)), finishOf(arc - c.blockArc(0))
	case arc < c.callsArc():
		return finishOf(c.ends[arc-c.endArc(0)]), c.outside()
	}
	return c.outside(), startOf(0)
}

// edgeOf returns the edge that an arc is, or its block with the slot -1.
func (c *circuit) edgeOf(arc int) Edge {
	if arc < c.blockArc(0) {
		return c.graph.edgeAt(arc)
	}
	return Edge{Block: arc - c.blockArc(0), Slot: none}
}

// A treeLink is a node of the spanning tree, and the arc between it and its parent.
type treeLink struct{ node, arc int }

// A planner chooses the spanning tree. Its order of arcs is stored data, like all in
// plan_estimate.go.
type planner struct {
	circuit
	outline      *outline
	unsplittable []bool   // by edge
	weights      []uint64 // by edge
}

func newPlanner(g *Graph, opts *PlaceOptions) (*planner, error) {
	p := &planner{circuit: circuit{graph: g}, outline: g.outline(), unsplittable: make([]bool, len(g.target))}
	for _, edge := range opts.Unsplittable {
		e, err := g.edge(edge)
		if err != nil {
			return nil, err
		}
		p.unsplittable[e] = true
	}
	if err := p.findEnds(opts.MayNotReturn); err != nil {
		return nil, err
	}
	return p, p.weigh(opts)
}

func (p *planner) findEnds(mayNotReturn []int) error {
	isEnd := make([]bool, p.graph.NumBlocks())
	for _, b := range mayNotReturn {
		if err := p.graph.checkBlock(b); err != nil {
			return err
		}
		isEnd[b] = p.outline.order.reaches(b)
	}
	regions, _ := p.graph.regions(p.outline.order, p.outline.into)
	for _, r := range regions {
		head := r.blocks[0]
		hasEnd := slices.ContainsFunc(r.blocks, func(b int) bool { return isEnd[b] })
		if p.graph.NumSlots(head) == 0 || r.endless && !hasEnd {
			isEnd[head] = true
		}
	}
	for b, ends := range isEnd {
		if ends {
			p.ends = append(p.ends, b)
		}
	}
	return nil
}

func (p *planner) weigh(opts *PlaceOptions) error {
	g := p.graph
	p.weights = p.outline.defaultWeights()
	for _, edge := range opts.Unlikely {
		e, err := g.edge(edge)
		if err != nil {
			return err
		}
		p.weights[e] = 1
	}
	if len(opts.Weights) != 0 && len(opts.Weights) != g.NumBlocks() {
		return graphErrorf(none, "weights for %d blocks, but the graph has %d", len(opts.Weights), g.NumBlocks())
	}
	for b, known := range opts.Weights {
		if len(known) != 0 && len(known) != g.NumSlots(b) {
			return graphErrorf(b, "%d weights for %d slots", len(known), g.NumSlots(b))
		}
		if len(known) != 0 && slices.Max(known) > 0 {
			for slot, w := range known {
				p.weights[g.start[b]+slot] = uint64(w)
			}
		}
	}
	return nil
}

// place returns where an arc can be counted, or false if it cannot.
func (p *planner) place(arc int) (Place, bool) {
	switch {
	case arc >= p.endArc(0):
		return 0, false
	case arc >= p.blockArc(0):
		return InBlock, true
	case p.graph.NumSlots(p.graph.source[arc]) == 1:
		return InSource, true
	case p.graph.target[arc] != 0 && len(p.outline.into.of(p.graph.target[arc])) == 1:
		return InTarget, true
	}
	return OnSplitEdge, !p.unsplittable[arc]
}

// arcsByPreference returns the arcs of the reachable blocks, starting with those that
// it is most important not to count: those that cannot be, and then those that run most.
//
// Of arcs that run equally often, those that would have to be split come first. Those
// near the entry come last, since a count there survives a call that ends unexpectedly.
func (p *planner) arcsByPreference() []int {
	type candidate struct {
		arc  int
		rank int64
		tie  int
	}
	blockRates, edgeRates := p.outline.rates(p.weights)
	candidates := make([]candidate, 0, p.callsArc()+1)
	add := func(arc int, expected rate) {
		c := candidate{arc: arc, rank: expected.rank(), tie: len(candidates)}
		place, countable := p.place(arc)
		if !countable {
			c.rank = math.MaxInt64
		}
		if place == OnSplitEdge {
			c.tie -= cap(candidates)
		}
		candidates = append(candidates, c)
	}
	for _, b := range slices.Backward(p.outline.order.forward) {
		for e := range p.graph.edgesFrom(b) {
			add(e, edgeRates[e])
		}
		add(p.blockArc(b), blockRates[b])
	}
	for arc := p.endArc(0); arc <= p.callsArc(); arc++ {
		add(arc, rate{})
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(a.tie, b.tie))
	})
	arcs := make([]int, len(candidates))
	for i, c := range candidates {
		arcs[i] = c.arc
	}
	return arcs
}

// plan finds the tree by Kruskal's algorithm.
func (p *planner) plan() *Plan {
	plan := &Plan{circuit: p.circuit}
	joined := newDisjointSets(p.outside() + 1)
	inTree := make([]int, 0, p.outside())
	isCounted := make([]bool, p.endArc(0))
	for _, arc := range p.arcsByPreference() {
		from, to := p.nodesOf(arc)
		fromSet := joined.find(from)
		toSet := joined.find(to)
		_, countable := p.place(arc)
		switch {
		case fromSet != toSet:
			joined[fromSet] = toSet
			inTree = append(inTree, arc)
		case countable:
			isCounted[arc] = true
		default:
			plan.blind = true
		}
	}
	keep := func(arc int) {
		if isCounted[arc] {
			place, _ := p.place(arc)
			plan.counted = append(plan.counted, arc)
			plan.places = append(plan.places, place)
		}
	}
	for b := range p.graph.NumBlocks() {
		keep(p.blockArc(b))
		for e := range p.graph.edgesFrom(b) {
			keep(e)
		}
	}
	plan.tree = p.hang(inTree)
	return plan
}

// hang roots a tree at the outside, by a breadth-first search.
func (c *circuit) hang(arcs []int) []treeLink {
	// Arc i has its two nodes at 2i and 2i+1.
	nodes := make([]int, 0, 2*len(arcs))
	for _, arc := range arcs {
		from, to := c.nodesOf(arc)
		nodes = append(nodes, from, to)
	}
	touching := groupBy(c.outside()+1, nodes)
	links := make([]treeLink, 1, len(arcs)+1)
	links[0] = treeLink{node: c.outside(), arc: none}
	for i := 0; i < len(links); i++ {
		for _, at := range touching.of(links[i].node) {
			if arc := arcs[at/2]; arc != links[i].arc {
				links = append(links, treeLink{node: nodes[at^1], arc: arc})
			}
		}
	}
	return links[1:]
}
