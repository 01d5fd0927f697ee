package cfg

import (
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
	"github.com/pgokit/pgokit/internal/solve/mincost"
)

// connected marks the blocks that flow reaches from the entry.
func (in *inference) connected(flows []uint64) []bool {
	if flows[in.callsArc()] == 0 {
		return make([]bool, in.NumBlocks())
	}
	return in.reachedBy(func(e int) bool { return flows[in.arcOf[e]] > 0 })
}

// reroutes bounds the search for a connected flow at no extra cost. To find one
// whenever there is one would solve the Hamiltonian path problem.
const reroutes = 4

// connectedFlows turns the cheapest flow into one in which no sampled block is an
// island, where flow circles without being entered.
func (in *inference) connectedFlows(arcs []mincost.Arc) []uint64 {
	in.tight = in.outcome == mincost.Approximate && in.mostlyForced(arcs)
	expected := in.expectedFlows(arcs)
	flows := in.evenOut(arcs, expected)
	tree := in.connectingTree(arcs, flows)
	needsCost := func(a int) bool { return flows[a] == 0 && arcs[a].Priced }
	for try := 0; try < reroutes && !in.tight && tree != nil && !slices.ContainsFunc(tree, needsCost); try++ {
		for _, a := range tree {
			arcs[a].Required = arcs[a].Required || flows[a] == 0
		}
		flows = in.evenOut(arcs, expected)
		tree = in.connectingTree(arcs, flows)
	}
	if tree == nil {
		return flows
	}
	// Requiring the whole tree keeps the change from cutting off other blocks.
	for _, a := range tree {
		arcs[a].Required = true
	}
	if in.outcome == mincost.Approximate {
		// A few units more matter little to a flow that was not the cheapest.
		for i := range arcs {
			arcs[i].Flow = flows[i]
			if arcs[i].Required {
				arcs[i].Flow = max(flows[i], 1)
			}
		}
		mincost.Balance(in.outside()+1, arcs)
		return flowsOf(arcs)
	}
	in.fit(arcs)
	return in.evenOut(arcs, expected)
}

// connectingTree returns the arcs of a tree that joins every sampled block with
// flow to the entry, or nil if the flow does that already.
func (in *inference) connectingTree(arcs []mincost.Arc, flows []uint64) []int {
	isSampled := func(b int) bool { return in.counts[b].Known && flows[b] > 0 }
	island := false
	for b, connected := range in.connected(flows) {
		island = island || !connected && isSampled(b)
	}
	if !island {
		return nil
	}
	tree := []int{in.callsArc()}
	via := in.waysIn(arcs, flows)
	for b := range in.counts {
		if !isSampled(b) {
			continue
		}
		for via[b] != none {
			e := via[b]
			via[b] = none // the tree has the rest of this path
			tree = append(tree, in.arcOf[e], b)
			b = in.source[e]
		}
	}
	return tree
}

// waysIn returns, for each block, the last edge of the path from the entry that
// crosses the fewest empty arcs with a price, and then the fewest without.
func (in *inference) waysIn(arcs []mincost.Arc, flows []uint64) []int {
	var queue dense.Heap // a key counts the empty arcs: Hi the priced ones, and Lo the free
	via := dense.Filled(in.NumBlocks(), none)
	leave := func(b int, behind dense.Key) {
		for e := range in.edgesFrom(b) {
			if via[in.target[e]] != none {
				continue
			}
			empty := behind
			for _, a := range [...]int{in.arcOf[e], in.target[e]} {
				if flows[a] == 0 && arcs[a].Priced {
					empty.Hi++
				} else if flows[a] == 0 {
					empty.Lo++
				}
			}
			queue.Push(empty, e)
		}
	}
	leave(0, dense.Key{})
	for !queue.Empty() {
		empty, e := queue.Pop()
		if b := in.target[e]; b != 0 && via[b] == none {
			via[b] = e
			leave(b, empty)
		}
	}
	return via
}
