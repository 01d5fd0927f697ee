package verify

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

// Flow checks that counts conserve flow on a graph: that each block runs as often
// as the edges into it are taken, and as those out of it, and that each block that
// runs is reached from the entry by edges that are taken. The count of block b is
// blocks[b], and that of its slot i is edges[b][i].
//
// Two counts agree if they differ by no more than [Options.Slack], or by no more
// than [Options.Tolerance] of the larger. The entry may run more often than its
// edges in, since it is called. A block from which no exit can be reached may run
// more often than its edges out, since the program must stop somewhere.
//
// Findings are warnings, because a call that does not return breaks conservation
// too. Their [Position.Block] is the block's number.
func Flow(g *cfg.Graph, blocks []uint64, edges [][]uint64, opts *Options) []Diagnostic {
	c := newChecker(opts)
	if !c.flowFits(g, blocks, edges) {
		return c.findings()
	}
	inflow := make([]wideSum, len(blocks))
	taken := make([][]int, len(blocks))
	predecessors := make([][]int, len(blocks))
	var exits []int
	for b := range blocks {
		if g.NumSlots(b) == 0 {
			exits = append(exits, b)
		}
		for slot, target := range g.Successors(b) {
			inflow[target].add(edges[b][slot])
			predecessors[target] = append(predecessors[target], b)
			if edges[b][slot] > 0 {
				taken[b] = append(taken[b], target)
			}
		}
	}
	entered := reachable(taken, []int{0})
	canExit := reachable(predecessors, exits)

	for b, count := range blocks {
		c.Position.Block = strconv.Itoa(b)
		var outflow wideSum
		for _, edge := range edges[b] {
			outflow.add(edge)
		}
		in := inflow[b]
		switch {
		case !c.agree(count, in) && (b != 0 || in.exceeds(count)):
			c.warnf(RuleFlowIn, "the edges in sum to %v; expected the block's count, %d", in, count)
		case !entered[b] && !c.agree(count, wideSum{}):
			c.warnf(RuleFlowDisconnected,
				"the block has count %d, but every path from the entry has an edge with count 0; "+
					"expected a path that is taken", count)
		}
		if g.NumSlots(b) > 0 && !c.agree(count, outflow) && (canExit[b] || outflow.exceeds(count)) {
			c.warnf(RuleFlowOut, "the edges out sum to %v; expected the block's count, %d", outflow, count)
		}
	}
	return c.findings()
}

// flowFits checks that there is a count for each block and each edge.
func (c *checker) flowFits(g *cfg.Graph, blocks []uint64, edges [][]uint64) bool {
	switch {
	case g == nil || g.NumBlocks() == 0:
		c.errorf(RuleFlowShape, "there is no graph; expected one with an entry block")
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

func (c *checker) agree(count uint64, sum wideSum) bool {
	larger := sum
	smaller := count
	if !sum.exceeds(count) {
		larger = wideSum{low: count}
		smaller = sum.low
	}
	low, borrow := bits.Sub64(larger.low, smaller, 0)
	difference := wideSum{high: larger.high - borrow, low: low}
	return !difference.exceeds(c.Slack) || difference.float() <= c.Tolerance*larger.float()
}

// reachable marks the nodes that can be reached from those in work, which it consumes.
func reachable(next [][]int, work []int) []bool {
	seen := make([]bool, len(next))
	for len(work) > 0 {
		node := work[len(work)-1]
		work = work[:len(work)-1]
		if !seen[node] {
			seen[node] = true
			work = append(work, next[node]...)
		}
	}
	return seen
}

// A wideSum adds counts without overflow.
type wideSum struct{ high, low uint64 }

func (s *wideSum) add(count uint64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, count, 0)
	s.high += carry
}

func (s wideSum) exceeds(count uint64) bool { return s.high > 0 || s.low > count }

func (s wideSum) float() float64 { return math.Ldexp(float64(s.high), 64) + float64(s.low) }

func (s wideSum) String() string {
	sum := new(big.Int).SetUint64(s.high)
	sum.Lsh(sum, 64)
	sum.Add(sum, new(big.Int).SetUint64(s.low))
	return sum.String()
}
