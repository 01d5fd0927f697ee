package cfg

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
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

// A planner chooses the spanning tree. Its order of arcs is stored data, like all in
// plan_estimate.go.
type planner struct {
	circuit
	outline      outline
	countEntry   bool
	unsplittable []bool // by edge, or nil
	// priority says how important it is not to count each arc. It holds weights until then.
	priority []int64
}

func newPlanner(g *Graph, opts *PlaceOptions) (*planner, error) {
	p := &planner{circuit: circuit{graph: g}, outline: g.outline(), countEntry: opts.CountEntry}
	if len(opts.Unsplittable) > 0 {
		p.unsplittable = make([]bool, len(g.target))
	}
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
	g := p.graph
	isEnd := make([]bool, g.NumBlocks())
	for _, b := range mayNotReturn {
		if err := g.checkBlock(b); err != nil {
			return err
		}
		isEnd[b] = p.outline.order.reaches(b)
	}
	for _, b := range p.outline.order.forward {
		isEnd[b] = isEnd[b] || g.NumSlots(b) == 0
	}
	if !p.outline.allLeadTo(isEnd) {
		regions, _ := g.regions(p.outline.order, p.outline.into)
		for _, r := range regions {
			if r.endless && !slices.ContainsFunc(r.blocks, func(b int) bool { return isEnd[b] }) {
				isEnd[r.blocks[0]] = true
			}
		}
	}
	for b, ends := range isEnd {
		if ends {
			p.ends = append(p.ends, b)
		}
	}
	return nil
}

// allLeadTo reports whether a quick search shows that each reachable block leads to a
// marked one. It nearly always does, which saves looking for loops that cannot be left.
func (o *outline) allLeadTo(marked []bool) bool {
	leads := slices.Clone(marked)
	for _, b := range slices.Backward(o.order.forward) {
		for _, to := range o.successors(b) {
			leads[b] = leads[b] || leads[to]
		}
	}
	for _, b := range o.order.forward {
		// Every block of a loop leads to its header.
		header := o.forest.blocks[b].around
		leads[b] = leads[b] || header != none && leads[header]
		if !leads[b] {
			return false
		}
	}
	return true
}

func (p *planner) weigh(opts *PlaceOptions) error {
	g := p.graph
	p.priority = make([]int64, p.callsArc()+1)
	weights := p.priority[:len(g.target)]
	p.outline.setDefaultWeights(weights)
	for _, edge := range opts.Unlikely {
		e, err := g.edge(edge)
		if err != nil {
			return err
		}
		weights[e] = 1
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
				weights[g.start[b]+slot] = int64(w)
			}
		}
	}
	return nil
}

// placeOf returns where an arc can be counted, or false if it cannot.
func (p *planner) placeOf(arc int) (Place, bool) {
	switch {
	case arc >= p.endArc(0):
		return OnEntry, arc == p.callsArc() && p.countEntry
	case arc >= p.blockArc(0):
		return InBlock, true
	case p.graph.NumSlots(p.graph.source[arc]) == 1:
		return InSource, true
	case p.graph.target[arc] != 0 && len(p.outline.into.Of(p.graph.target[arc])) == 1:
		return InTarget, true
	}
	return OnSplitEdge, p.unsplittable == nil || !p.unsplittable[arc]
}

// candidates sets the priorities, and returns the arcs that the tree may take, in the order
// that breaks ties.
//
// Arcs that cannot be counted have the highest priority, and then those that run most. Of
// arcs that run equally often, those that would have to be split come first. Those near the
// entry come last, since a count there survives a call that ends unexpectedly.
func (p *planner) candidates() []int32 {
	p.outline.rank(p.priority[:p.blockArc(0)], p.priority[p.blockArc(0):p.endArc(0)])
	arcs := make([]int32, 0, len(p.priority))
	add := func(arc int) {
		const extreme = math.MaxInt64 / 2 // no rank comes near, except that of 0
		place, countable := p.placeOf(arc)
		priority := 2 * max(p.priority[arc], -extreme)
		if !countable {
			priority = 2 * extreme
		}
		if place == OnSplitEdge {
			priority++
		}
		p.priority[arc] = priority
		arcs = append(arcs, int32(arc))
	}
	for _, b := range slices.Backward(p.outline.order.forward) {
		for e := p.graph.start[b]; e < p.graph.start[b+1]; e++ {
			add(e)
		}
		add(p.blockArc(b))
	}
	for i := range p.ends {
		add(p.endArc(i))
	}
	if !p.countEntry {
		add(p.callsArc())
	}
	return arcs
}

// spanningTree marks the arcs of the tree whose priorities are highest. This is Borůvka's
// algorithm, which needs no sorting: each part of the forest takes its best arc, until no
// arc joins two.
func (p *planner) spanningTree(arcs []int32) (inTree []bool) {
	inTree = make([]bool, len(p.priority))
	parts := dense.NewSets(p.outside() + 1)
	best := dense.Filled[int32](len(parts), none) // by part
	for len(arcs) > 0 {
		joining := arcs[:0]
		for _, arc := range arcs {
			from, to := p.nodesOf(int(arc))
			from, to = parts.Find(from), parts.Find(to)
			if from == to {
				continue
			}
			joining = append(joining, arc)
			for _, part := range [...]int{from, to} {
				if best[part] == none || p.priority[arc] > p.priority[best[part]] {
					best[part] = arc
				}
			}
		}
		arcs = joining
		for part, arc := range best {
			if arc == none {
				continue
			}
			best[part] = none
			if !inTree[arc] {
				inTree[arc] = true
				from, to := p.nodesOf(int(arc))
				parts.Join(parts.Find(to), parts.Find(from))
			}
		}
	}
	return inTree
}

func (p *planner) plan() *Plan {
	arcs := p.candidates()
	// A tree has an arc for each node but the outside.
	counters := len(arcs) - 2*len(p.outline.order.forward) + 1
	plan := &Plan{circuit: p.circuit, inTree: p.spanningTree(arcs), counted: make([]countedArc, 0, counters)}
	count := func(arc int) {
		if plan.inTree[arc] {
			return
		}
		if place, countable := p.placeOf(arc); countable {
			plan.counted = append(plan.counted, countedArc{int32(arc), place})
		} else {
			plan.blind = true
		}
	}
	for arc := p.endArc(0); arc <= p.callsArc(); arc++ {
		count(arc)
	}
	for b := range p.graph.NumBlocks() {
		if p.outline.order.reaches(b) {
			count(p.blockArc(b))
			for e := p.graph.start[b]; e < p.graph.start[b+1]; e++ {
				count(e)
			}
		}
	}
	return plan
}
