package cfg

import (
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
	"github.com/pgokit/pgokit/internal/solve/mincost"
)

// evenOut chooses among the flows that cost the same as that of the arcs. It holds
// each priced arc, and brings the open ones close to their expected flows.
func (in *inference) evenOut(arcs []mincost.Arc, expected []uint64) []uint64 {
	flows := flowsOf(arcs)
	if len(in.open.arcs) == 0 {
		return flows
	}
	open := in.open.of(arcs)
	switch {
	case in.outcome == mincost.Exact:
		for i := range open {
			open[i].Aim(expected[i])
		}
		mincost.Minimize(in.open.nodes, open)
	case in.tight:
		mincost.Spread(in.open.nodes, open)
	// An approximate flow is spread somewhat as it is, so this is not worth a long wait.
	case !mincost.Redirect(in.open.nodes, open, expected, in.outcome == mincost.Approximate):
		in.tight = true
		return in.evenOut(arcs, expected)
	}
	for i, a := range in.open.arcs {
		flows[a] = open[i].Flow
	}
	return flows
}

// mostlyForced reports whether the counts leave little open. The sign is that many open
// arcs are empty although flow passes both of their ends.
func (in *inference) mostlyForced(arcs []mincost.Arc) bool {
	const (
		busyFlow = 16 // so that rounding does not explain an empty arc
		// On automata, a quarter are empty under Poisson noise, and half under heavier noise.
		emptyShare = 0.4
	)
	busy := make([]bool, in.outside()+1)
	for i := range arcs {
		if a := &arcs[i]; a.Flow > busyFlow {
			busy[a.From] = true
			busy[a.To] = true
		}
	}
	var all, empty float64
	for _, i := range in.open.arcs {
		if a := &arcs[i]; busy[a.From] && busy[a.To] {
			all++
			if a.Flow == 0 {
				empty++
			}
		}
	}
	return empty > emptyShare*all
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

// expectedFlows estimates the flow on each open arc, of walks that take every slot
// alike, given how often they cross the priced arcs.
func (in *inference) expectedFlows(arcs []mincost.Arc) []uint64 {
	if in.tight {
		return nil
	}
	expected := make([]uint64, len(in.open.arcs))
	matters := in.nodesThatMatter(arcs)
	if matters == nil {
		return expected
	}

	// The walks' graph has the blocks that touch such a node, and then the outside.
	number := dense.Filled[int32](in.NumBlocks(), none)
	var outside int
	for b := range number {
		if in.order.reaches(b) && (matters[arcs[b].From] || matters[arcs[b].To]) {
			number[b] = int32(outside)
			outside++
		}
	}
	endArc := dense.Filled(outside, none)
	for i, b := range in.ends {
		if number[b] != none {
			endArc[number[b]] = in.endArc(i)
		}
	}
	g := emptyGraph(outside+1, 2*outside)
	fixed := make([]bool, outside+1)
	arcOf := make([]int, 0, 2*outside) // by edge of g
	var targets []int
	for b, own := range number {
		if own == none {
			continue
		}
		targets = targets[:0]
		for e := range in.edgesFrom(b) {
			if matters[arcs[b].To] && !in.unlikely[e] {
				targets = append(targets, int(number[in.target[e]]))
				arcOf = append(arcOf, in.arcOf[e])
			}
		}
		if matters[arcs[b].To] && endArc[own] != none {
			targets = append(targets, outside)
			arcOf = append(arcOf, endArc[own])
		}
		g.addBlock(targets...)
		fixed[own] = in.counts[b].Known
	}
	fixed[outside] = true
	if matters[in.outside()] {
		g.addBlock(0)
		arcOf = append(arcOf, in.callsArc())
	} else {
		g.addBlock()
	}

	flows := make([]float64, len(arcOf))
	for e, a := range arcOf {
		flows[e] = float64(arcs[a].Flow)
	}
	flows = evenFlows(g, fixed, flows)

	byArc := make([]float64, len(arcs))
	for e, a := range arcOf {
		byArc[a] = flows[e]
	}
	for i, a := range in.open.arcs {
		// The first arcs are the blocks, each of which has what leaves it.
		if a < len(number) && number[a] != none {
			byArc[a] = 0
			for e := range g.edgesFrom(int(number[a])) {
				byArc[a] += flows[e]
			}
		}
		expected[i] = wholeFlow(byArc[a])
	}
	return expected
}

// nodesThatMatter marks those that free arcs join both to an open arc and to some flow.
// No walk leads from them to others. It returns nil if there are none.
func (in *inference) nodesThatMatter(arcs []mincost.Arc) []bool {
	if len(in.open.arcs) == 0 {
		return nil
	}
	joined := dense.NewSets(in.outside() + 1)
	for i := range arcs {
		if a := &arcs[i]; !a.Priced {
			joined.Join(joined.Find(a.To), joined.Find(a.From))
		}
	}
	hasFlow := make([]bool, len(joined))
	for i := range arcs {
		if a := &arcs[i]; a.Flow > 0 {
			hasFlow[joined.Find(a.From)] = true
			hasFlow[joined.Find(a.To)] = true
		}
	}
	matters := make([]bool, len(joined))
	for _, i := range in.open.arcs {
		root := joined.Find(arcs[i].From)
		matters[root] = hasFlow[root]
	}
	if !slices.Contains(matters, true) {
		return nil
	}
	for node := range matters {
		matters[node] = matters[joined.Find(node)]
	}
	return matters
}
