package cfg

import (
	"math/bits"
	"slices"
)

// Flow returns the count of every block and edge, given the value of each of
// [Plan.Counters]. If the values add up, this takes linear time.
//
// They do not add up if threads raced for a counter, or a call ended where the plan
// did not expect it: in a process that was killed, say. Some count would then be
// negative, or too large, or in a loop that was never entered. The result is then the
// nearest consistent flow, by the measure of [Graph.Infer] and in the time that it
// takes, and has [Flow.Adjusted] set. Damage that leaves a consistent flow cannot be seen, so
// a flow that is not adjusted is exact only on the terms of [Graph.PlaceCounters].
//
// The error, if there is not one value for each counter, is a [*GraphError].
func (p *Plan) Flow(values []uint64) (*Flow, error) {
	if len(values) != len(p.counted) || len(values) == 0 {
		return nil, graphErrorf(none, "values for %d counters, but the plan has %d", len(values), len(p.counted))
	}
	flows := p.propagate(values)
	if p.blind || p.overflows(flows) || !p.isConnected(flows) {
		return p.infer(values)
	}
	return p.flowOf(flows), nil
}

// propagate returns the flow of each arc, modulo 2^64.
func (p *Plan) propagate(values []uint64) []uint64 {
	type node struct {
		surplus uint64 // what enters, less what leaves
		unknown int32  // how many of its arcs are
		last    int32  // the exclusive or of those, which is the arc once one is left
	}
	nodes := make([]node, p.outside()+1)
	flows := make([]uint64, p.callsArc()+1)
	carry := func(arc int, flow uint64) {
		from, to := p.nodesOf(arc)
		flows[arc] = flow
		nodes[from].surplus -= flow
		nodes[to].surplus += flow
	}
	toggle := func(arc int, change int32) {
		from, to := p.nodesOf(arc)
		for _, n := range [...]int{from, to} {
			nodes[n].unknown += change
			nodes[n].last ^= int32(arc)
		}
	}
	for i, c := range p.counted {
		carry(int(c.arc), values[i])
	}
	for arc, unknown := range p.inTree {
		if unknown {
			toggle(arc, 1)
		}
	}
	// Conservation gives the one unknown arc of a leaf, which may make a leaf of its other node.
	for first := range nodes {
		for leaf := first; nodes[leaf].unknown == 1; {
			arc := int(nodes[leaf].last)
			toggle(arc, -1)
			if from, to := p.nodesOf(arc); from == leaf {
				carry(arc, nodes[leaf].surplus)
				leaf = to
			} else {
				carry(arc, -nodes[leaf].surplus)
				leaf = from
			}
		}
	}
	return flows
}

// overflows reports whether the flow into or out of any node exceeds 64 bits. If none
// does, flows that are conserved modulo 2^64 are truly conserved.
func (c *circuit) overflows(flows []uint64) bool {
	entering := make([]uint64, c.outside()+1)
	leaving := make([]uint64, c.outside()+1)
	for arc, flow := range flows {
		from, to := c.nodesOf(arc)
		var carriedIn, carriedOut uint64
		entering[to], carriedIn = bits.Add64(entering[to], flow, 0)
		leaving[from], carriedOut = bits.Add64(leaving[from], flow, 0)
		if carriedIn+carriedOut != 0 {
			return true
		}
	}
	return false
}

// isConnected reports whether a call could have reached every block that has flow.
func (c *circuit) isConnected(flows []uint64) bool {
	reached := make([]bool, c.graph.NumBlocks())
	reached[0] = flows[c.callsArc()] > 0
	spread(reached, func(b int, visit func(int)) {
		for e := range c.graph.edgesFrom(b) {
			if flows[e] > 0 {
				visit(c.graph.target[e])
			}
		}
	})
	for b := range reached {
		if !reached[b] && flows[c.blockArc(b)] > 0 {
			return false
		}
	}
	return true
}

func (c *circuit) flowOf(flows []uint64) *Flow {
	n := c.graph.NumBlocks()
	f := &Flow{
		Calls:   flows[c.callsArc()],
		Blocks:  slices.Clip(flows[c.blockArc(0):c.blockArc(n)]),
		Edges:   make([][]uint64, n),
		Guessed: make([]bool, n),
		Open:    make([]bool, n),
	}
	for b := range n {
		f.Edges[b] = slices.Clip(flows[c.graph.start[b]:c.graph.start[b+1]])
	}
	return f
}

// infer hands the values to [Graph.Infer], which knows only counts of blocks.
func (p *Plan) infer(values []uint64) (*Flow, error) {
	g := p.graph
	n := g.NumBlocks()
	divided, standIn := p.divide()
	counts := make([]Count, divided.NumBlocks())
	for i, c := range p.counted {
		count := Count{Value: values[i], Known: true}
		if c.place == OnEntry {
			// No way of ending can spoil this count. Moving it by 1 is made to cost as much
			// as hundreds of blocks that should not have run.
			count.Confidence = 1024 * (float64(values[i]) + 1)
		}
		counts[standIn[c.arc]] = count
	}
	inferred, err := divided.Infer(counts, nil)
	if err != nil {
		return nil, err
	}

	flows := make([]uint64, p.callsArc()+1)
	flows[p.callsArc()] = inferred.Calls
	for b := range n {
		flows[p.blockArc(b)] = inferred.Blocks[standIn[p.blockArc(b)]]
		copy(flows[g.start[b]:g.start[b+1]], inferred.Edges[standIn[p.blockArc(b)]])
	}
	f := p.flowOf(flows)
	for i, c := range p.counted {
		f.Adjusted = f.Adjusted || flows[c.arc] != values[i]
	}
	for b := range n {
		f.Open[b] = p.blind && g.NumSlots(b) > 1 && inferred.Open[standIn[p.blockArc(b)]]
		f.Guessed[b] = f.Open[b]
	}
	return f, nil
}

// divide returns a graph in which a block stands in for each counted arc, and each call
// ends in one exit. It has a block for the calls if they are counted, then the plan's blocks,
// then the exit, then the blocks on edges.
func (p *Plan) divide() (divided *Graph, standIn []int) {
	g := p.graph
	standIn = make([]int, p.callsArc()+1)
	isCounted := make([]bool, p.callsArc()+1)
	for _, c := range p.counted {
		isCounted[c.arc] = true
	}
	divided = emptyGraph(g.NumBlocks()+1+len(p.counted), len(g.target)+len(p.counted)+len(p.ends))
	if isCounted[p.callsArc()] {
		divided.addBlock(1)
	}
	entry := divided.NumBlocks()
	exit := entry + g.NumBlocks()
	var targets []int
	var beyond []int // where each block on an edge leads
	for b := range g.NumBlocks() {
		standIn[p.blockArc(b)] = entry + b
		targets = targets[:0]
		for e := range g.edgesFrom(b) {
			to := entry + g.target[e]
			// Infer would not doubt the split between two slots that have one target.
			if isCounted[e] || p.blind {
				standIn[e] = exit + 1 + len(beyond)
				beyond = append(beyond, to)
				to = standIn[e]
			}
			targets = append(targets, to)
		}
		if _, isEnd := slices.BinarySearch(p.ends, b); isEnd {
			targets = append(targets, exit)
		}
		divided.addBlock(targets...)
	}
	divided.addBlock()
	for _, to := range beyond {
		divided.addBlock(to)
	}
	return divided, standIn
}
