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
// takes, and has [Flow.Adjusted] set. Damage that leaves a consistent flow cannot be seen.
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
	flows := make([]uint64, p.callsArc()+1)
	surplus := make([]uint64, p.outside()+1) // what enters a node, less what leaves
	carry := func(arc int, flow uint64) {
		from, to := p.nodesOf(arc)
		flows[arc] = flow
		surplus[from] -= flow
		surplus[to] += flow
	}
	for i, arc := range p.counted {
		carry(arc, values[i])
	}
	for _, link := range slices.Backward(p.tree) {
		if from, _ := p.nodesOf(link.arc); from == link.node {
			carry(link.arc, surplus[link.node])
		} else {
			carry(link.arc, -surplus[link.node])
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
	for i, arc := range p.counted {
		counts[standIn[arc]] = Count{Value: values[i], Known: true}
	}
	inferred, err := divided.Infer(counts, nil)
	if err != nil {
		return nil, err
	}

	flows := make([]uint64, p.callsArc()+1)
	flows[p.callsArc()] = inferred.Calls
	for b := range n {
		flows[p.blockArc(b)] = inferred.Blocks[b]
		copy(flows[g.start[b]:g.start[b+1]], inferred.Edges[b])
	}
	f := p.flowOf(flows)
	for i, arc := range p.counted {
		f.Adjusted = f.Adjusted || flows[arc] != values[i]
	}
	for b := range n {
		f.Open[b] = p.blind && g.NumSlots(b) > 1 && inferred.Open[b]
		f.Guessed[b] = f.Open[b]
	}
	return f, nil
}

// divide returns a graph in which a block stands in for each counted arc, and each call
// ends in one exit. It has the plan's blocks, then the exit, then the blocks on edges.
func (p *Plan) divide() (divided *Graph, standIn []int) {
	g := p.graph
	exit := g.NumBlocks()
	standIn = make([]int, p.endArc(0))
	isCounted := make([]bool, p.endArc(0))
	for _, arc := range p.counted {
		isCounted[arc] = true
	}
	divided = emptyGraph(exit+1+len(p.counted), len(g.target)+len(p.counted)+len(p.ends))
	var targets []int
	var beyond []int // where each block on an edge leads
	for b := range g.NumBlocks() {
		standIn[p.blockArc(b)] = b
		targets = targets[:0]
		for e := range g.edgesFrom(b) {
			to := g.target[e]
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
