package verify

import (
	"strconv"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/internal/dense"
	"github.com/pgokit/pgokit/internal/u128"
)

// Flow checks that counts conserve flow on a graph: that each block runs as often
// as the edges into it are taken, and as those out of it, and that each block that
// runs is reached from the entry by edges that are taken. The count of block b is
// blocks[b], and that of its slot i is edges[b][i].
//
// Two counts agree if they differ by no more than [Options.Slack], or by no more
// than [Options.Tolerance] of the larger. The entry may run more often than its
// edges in, since it is called. A block from which no exit can be reached may run
// more often than its edges out, since the program must stop somewhere. So may one
// in which [Options.Plan] expects calls to end.
//
// Findings are warnings, because a call that ends anywhere else breaks conservation
// too. Their [Position.Block] is the block's number.
func Flow(g *cfg.Graph, blocks []uint64, edges [][]uint64, opts *Options) []Diagnostic {
	c := newChecker(opts)
	if !c.flowFits(g, blocks, edges) {
		return c.findings()
	}
	inflow := make([]u128.Uint, len(blocks))
	for b, counts := range edges {
		for slot, target := range g.Successors(b) {
			inflow[target] = inflow[target].Add(u128.From(counts[slot]))
		}
	}
	entered := enteredBlocks(g, edges)
	var mayStop []bool // found when it is first needed, which is seldom
	warn := func(block int, rule Rule, format string, args ...any) {
		c.Position.Block = strconv.Itoa(block)
		c.warnf(rule, format, args...)
	}
	for b := range blocks {
		count := u128.From(blocks[b])
		switch in := inflow[b]; {
		case !c.agree(count, in) && (b != 0 || count.Less(in)):
			warn(b, RuleFlowIn, "the edges in sum to %v; expected the block's count, %v", in, count)
		case !entered[b] && !c.agree(count, u128.Uint{}):
			warn(b, RuleFlowDisconnected,
				"the block has count %v, but every path from the entry has an edge with count 0; "+
					"expected a path that is taken", count)
		}
		var out u128.Uint
		for _, edge := range edges[b] {
			out = out.Add(u128.From(edge))
		}
		if g.NumSlots(b) == 0 || c.agree(count, out) {
			continue
		}
		if mayStop == nil {
			mayStop = stoppingBlocks(g, c.Plan)
		}
		if !mayStop[b] || count.Less(out) {
			warn(b, RuleFlowOut, "the edges out sum to %v; expected the block's count, %v", out, count)
		}
	}
	return c.findings()
}

// flowFits checks that there is a count for each block and each edge.
func (c *checker) flowFits(g *cfg.Graph, blocks []uint64, edges [][]uint64) bool {
	switch {
	case g == nil || g.NumBlocks() == 0:
		c.errorf(RuleFlowShape, "there is no graph; expected one with an entry block")
	case c.Plan != nil && !g.Equal(c.Plan.Graph()):
		c.errorf(RuleFlowShape, "the plan is for another graph; expected one for this")
	case len(blocks) != g.NumBlocks() || len(edges) != g.NumBlocks():
		c.errorf(RuleFlowShape, "there are counts for %s and for the edges of %d; expected %d of each",
			plural(len(blocks), "block"), len(edges), g.NumBlocks())
	default:
		for b := range edges {
			if len(edges[b]) != g.NumSlots(b) {
				c.Position.Block = strconv.Itoa(b)
				c.errorf(RuleFlowShape, "the block has %s; expected %d, one for each slot",
					plural(len(edges[b]), "edge count"), g.NumSlots(b))
			}
		}
	}
	return len(c.found) == 0
}

func (c *checker) agree(a, b u128.Uint) bool {
	if a.Less(b) {
		a, b = b, a
	}
	difference := a.Sub(b)
	return !u128.From(c.Slack).Less(difference) || difference.Float() <= c.Tolerance*a.Float()
}

// enteredBlocks marks the blocks to which edges that are taken lead from the entry.
func enteredBlocks(g *cfg.Graph, edges [][]uint64) []bool {
	entered := make([]bool, g.NumBlocks())
	entered[0] = true
	for pending := make([]int, 1, 32); len(pending) > 0; {
		b := dense.Pop(&pending)
		for slot, target := range g.Successors(b) {
			if edges[b][slot] > 0 && !entered[target] {
				entered[target] = true
				pending = append(pending, target)
			}
		}
	}
	return entered
}

// stoppingBlocks marks the blocks that lead to no exit, and the ends of any plan.
func stoppingBlocks(g *cfg.Graph, plan *cfg.Plan) []bool {
	stops := dense.Filled(g.NumBlocks(), true)
	pending := make([]int, 0, len(stops))
	for b := range stops {
		if g.NumSlots(b) == 0 {
			pending = append(pending, b)
		}
	}
	for predecessors := g.Predecessors(); len(pending) > 0; {
		for _, e := range predecessors[dense.Pop(&pending)] {
			if stops[e.Block] {
				stops[e.Block] = false
				pending = append(pending, e.Block)
			}
		}
	}
	if plan != nil {
		for _, b := range plan.Ends() {
			stops[b] = true
		}
	}
	return stops
}
