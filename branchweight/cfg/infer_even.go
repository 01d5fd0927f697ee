package cfg

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
	"github.com/pgokit/pgokit/internal/solve/mincost"
)

// evenOut chooses among the flows that cost the same as that of the arcs. It holds
// each priced arc, and brings the free ones close to their expected flows.
func (in *inference) evenOut(arcs []mincost.Arc, expected []float64) []uint64 {
	if in.outcome != mincost.Exact {
		return in.evenOutRoughly(arcs, expected)
	}
	free := make([]mincost.Arc, 0, len(arcs))
	for i, a := range arcs {
		if !a.Priced {
			a.Aim(wholeFlow(expected[i]))
			free = append(free, a)
		}
	}
	mincost.Minimize(in.outside()+1, free)

	flows := make([]uint64, len(arcs))
	for i, a := range arcs {
		flows[i] = a.Flow
		if !a.Priced {
			flows[i] = free[0].Flow
			free = free[1:]
		}
	}
	return flows
}

// evenOutRoughly is a quicker and rougher evenOut. The expected flows nearly balance as
// they are, so it takes them, and mends the rest along the shortest paths.
func (in *inference) evenOutRoughly(arcs []mincost.Arc, expected []float64) []uint64 {
	if in.tight {
		return flowsOf(arcs)
	}
	even := slices.Clone(arcs)
	for i := range even {
		a := &even[i]
		if !a.Priced {
			a.Flow = wholeFlow(expected[i])
			if a.Required {
				a.Flow = max(a.Flow, 1)
			}
		}
	}
	// An approximate flow is spread fairly well as it is, so mending is not worth a long wait.
	hasty := in.outcome == mincost.Approximate
	if mincost.BalanceFree(in.outside()+1, even, hasty) {
		return flowsOf(even)
	}
	if hasty {
		in.tight = true
		return flowsOf(arcs)
	}
	// Too much is required. Without that, the arcs' own flow shows that there is a way.
	for i := range even {
		even[i].Required = false
	}
	mincost.BalanceFree(in.outside()+1, even, false)
	return flowsOf(even)
}

func flowsOf(arcs []mincost.Arc) []uint64 {
	flows := make([]uint64, len(arcs))
	for i := range arcs {
		flows[i] = arcs[i].Flow
	}
	return flows
}

// wholeFlow rounds an expected flow. An arc that can carry any is given at least 1,
// which helps to connect loops.
func wholeFlow(expected float64) uint64 {
	switch {
	case expected >= 0x1p64:
		return math.MaxUint64
	case expected > 0:
		return uint64(max(1, math.Round(expected)))
	}
	return 0
}

// expectedFlows estimates the flow on each free arc, of walks that take every slot
// alike, given how often they cross the priced arcs.
func (in *inference) expectedFlows(arcs []mincost.Arc) []float64 {
	// The walks' graph has the blocks, then the outside, and no unlikely edge.
	outside := in.NumBlocks()
	g := emptyGraph(outside+1, len(in.target)+1)
	fixed := make([]bool, outside+1)
	var arcOf []int // by edge of g
	endArc := dense.Filled(in.NumBlocks(), none)
	for i, b := range in.ends {
		endArc[b] = in.endArc(i)
	}
	var targets []int
	for b := range in.NumBlocks() {
		targets = targets[:0]
		for e := range in.edgesFrom(b) {
			if in.order.reaches(b) && !in.unlikely[e] {
				targets = append(targets, in.target[e])
				arcOf = append(arcOf, in.arcOf[e])
			}
		}
		if endArc[b] != none {
			targets = append(targets, outside)
			arcOf = append(arcOf, endArc[b])
		}
		g.addBlock(targets...)
		fixed[b] = in.counts[b].Known
	}
	g.addBlock(0)
	arcOf = append(arcOf, in.callsArc())
	fixed[outside] = true

	flows := make([]float64, len(arcOf))
	for e, a := range arcOf {
		flows[e] = float64(arcs[a].Flow)
	}
	flows = evenFlows(g, fixed, flows)

	expected := make([]float64, len(arcs))
	for e, a := range arcOf {
		expected[a] = flows[e]
	}
	for b := range in.NumBlocks() {
		expected[b] = 0
		for e := range g.edgesFrom(b) {
			expected[b] += flows[e]
		}
	}
	return expected
}
