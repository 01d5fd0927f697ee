package cfg

import (
	"math"
	"slices"
)

// evenOut chooses among the flows that cost the same as that of the arcs. It holds
// each arc that has a cost, and brings the others close to their expected flows.
func (in *inference) evenOut(arcs []arc) []uint64 {
	expected := in.expectedFlows(arcs)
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

// sweeps bounds the effort of expectedFlows, whose result is only a preference.
const sweeps = 24

// expectedFlows estimates the flow on each free arc, of walks that take every slot
// alike, given how often they cross the arcs that have a cost.
//
// That flow is the product of a factor for what lies before the arc and one for
// what lies after it. Iterative proportional fitting finds the factors.
func (in *inference) expectedFlows(arcs []arc) []float64 {
	n := in.NumBlocks()
	// What the free arcs must carry into and out of each known block.
	inflow, outflow := make([]float64, n), make([]float64, n)
	chance, ending := make([]float64, n), make([]float64, n)
	calls := float64(arcs[in.callsArc()].flow)
	inflow[0] = calls
	for i, b := range in.ends {
		ending[b], chance[b], outflow[b] = 1, 1, float64(arcs[in.endArc(i)].flow)
	}
	for e, from := range in.source {
		if !in.unlikely[e] {
			flow := float64(arcs[in.arcOf[e]].flow)
			inflow[in.target[e]] += flow
			outflow[from] += flow
			chance[from]++
		}
	}
	for b := range chance {
		chance[b] = 1 / max(chance[b], 1)
	}
	// before is the factor for the arcs out of a block, with their chance, and
	// after the one for the arcs into it.
	before, after := make([]float64, n), filled(n, 1.0)
	beforeCalls, afterEnds := 0.0, 1.0
	behind := func(b int) (sum float64) {
		if b == 0 {
			sum = beforeCalls
		}
		for _, e := range in.into.of(b) {
			if !in.unlikely[e] {
				sum += before[in.source[e]]
			}
		}
		return sum
	}
	ahead := func(b int) float64 {
		sum := float64(ending[b] * afterEnds)
		for e := in.start[b]; e < in.start[b+1]; e++ {
			if !in.unlikely[e] {
				sum += after[in.target[e]]
			}
		}
		return sum
	}
	for sweep := range sweeps {
		for _, b := range slices.Backward(in.order.forward) {
			if !in.counts[b].Known {
				after[b] = float64(chance[b] * ahead(b))
			} else if sweep > 0 {
				after[b] = factor(inflow[b], behind(b))
			}
		}
		beforeCalls = factor(calls, after[0])
		var ended float64
		for _, b := range in.order.forward {
			if in.counts[b].Known {
				before[b] = factor(outflow[b], ahead(b))
			} else {
				before[b] = float64(chance[b] * behind(b))
			}
			ended += float64(ending[b] * before[b])
		}
		if sweep < sweeps-1 {
			afterEnds = factor(calls, ended)
		}
	}
	expected := make([]float64, len(arcs))
	for e, from := range in.source {
		expected[in.arcOf[e]] = before[from] * after[in.target[e]]
	}
	for b := range n {
		expected[b] = before[b] * ahead(b)
	}
	expected[in.callsArc()] = calls
	for i, b := range in.ends {
		expected[in.endArc(i)] = before[b] * afterEnds
	}
	return expected
}

// factor returns flow / sum, kept small enough that no product overflows.
func factor(flow, sum float64) float64 {
	if flow == 0 {
		return 0
	}
	return min(flow/sum, 0x1p400)
}
