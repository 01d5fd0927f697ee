package cfg

import "math"

// evenOut chooses among the flows that cost the same as that of the arcs. It holds
// each arc that has a cost, and brings the others close to their expected flows.
func (in *inference) evenOut(arcs []arc, expected []float64) []uint64 {
	flows, free := make([]uint64, len(arcs)), make([]arc, 0, len(arcs))
	for i, a := range arcs {
		flows[i] = a.flow
		if a.priced {
			continue
		}
		// An arc that can carry flow is given some, which helps to connect loops.
		switch x := expected[i]; {
		case x >= 0x1p64:
			a.aim(math.MaxUint64)
		case x > 0:
			a.aim(uint64(max(1, math.Round(x))))
		default:
			a.aim(0)
		}
		free = append(free, a)
	}
	newNetwork(in.outside()+1, free).minimize()
	for i := range arcs {
		if !arcs[i].priced {
			flows[i], free = free[0].flow, free[1:]
		}
	}
	return flows
}

// expectedFlows estimates the flow on each free arc, of walks that take every slot
// alike, given how often they cross the arcs that have a cost.
func (in *inference) expectedFlows(arcs []arc) []float64 {
	// Node 0 is the outside, and the blocks follow in forward order.
	node := make([]int, in.NumBlocks())
	for i, b := range in.order.forward {
		node[b] = i + 1
	}
	endArc := make([]int, in.NumBlocks())
	for i, b := range in.ends {
		endArc[b] = in.endArc(i)
	}
	g, arcOf, fixed := emptyGraph(len(node)+1, len(in.target)+1), []int{in.callsArc()}, []bool{true}
	g.addBlock(node[0])
	var targets []int
	for _, b := range in.order.forward {
		targets = targets[:0]
		for e := in.start[b]; e < in.start[b+1]; e++ {
			if !in.unlikely[e] {
				targets, arcOf = append(targets, node[in.target[e]]), append(arcOf, in.arcOf[e])
			}
		}
		if endArc[b] != 0 {
			targets, arcOf = append(targets, 0), append(arcOf, endArc[b])
		}
		g.addBlock(targets...)
		fixed = append(fixed, in.counts[b].Known)
	}
	flows := make([]float64, len(arcOf))
	for e, a := range arcOf {
		flows[e] = float64(arcs[a].flow)
	}
	g.spreadEvenly(flows, fixed)

	expected := make([]float64, len(arcs))
	for e, a := range arcOf {
		expected[a] = flows[e]
	}
	for _, b := range in.order.forward {
		expected[b] = 0
		for _, flow := range flows[g.start[node[b]]:g.start[node[b]+1]] {
			expected[b] += flow
		}
	}
	return expected
}

// sweeps bounds the effort of spreadEvenly, whose result is only a preference.
const sweeps = 24

// spreadEvenly replaces the edges' flows by those of greatest entropy that have the
// same totals into and out of each fixed block. Blocks should be in forward order.
//
// Each such flow is the product of a factor for what lies before the edge and one
// for what lies after it. Iterative proportional fitting finds the factors.
func (g *Graph) spreadEvenly(flows []float64, fixed []bool) {
	n, incoming := g.NumBlocks(), g.incoming()
	inflow, outflow := make([]float64, n), make([]float64, n)
	for e, flow := range flows {
		inflow[g.target[e]] += flow
		outflow[g.source[e]] += flow
	}
	before, after := make([]float64, n), filled(n, 1.0)
	behind := func(b int) (sum float64) {
		for _, e := range incoming.of(b) {
			sum += before[g.source[e]]
		}
		return sum
	}
	ahead := func(b int) (sum float64) {
		for _, to := range g.successors(b) {
			sum += after[to]
		}
		return sum
	}
	for sweep := range sweeps {
		for b := n - 1; b >= 0; b-- {
			if !fixed[b] {
				after[b] = factor(ahead(b), float64(g.NumSlots(b)))
			} else if sweep > 0 {
				after[b] = factor(inflow[b], behind(b))
			}
		}
		for b := range n {
			if fixed[b] {
				before[b] = factor(outflow[b], ahead(b))
			} else {
				before[b] = factor(behind(b), float64(g.NumSlots(b)))
			}
		}
	}
	for e := range flows {
		flows[e] = before[g.source[e]] * after[g.target[e]]
	}
}

// factor returns a / b, kept small enough that no product overflows.
func factor(a, b float64) float64 {
	if a == 0 {
		return 0
	}
	return min(a/b, 0x1p400)
}
