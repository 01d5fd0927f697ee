package cfg

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/internal/dense"
)

// A Role says what an [Item] is.
type Role uint8

// The roles of an item. A definition is a predicate: something that is known about
// the value from some point on.
const (
	// Use is an operand of an instruction other than a phi.
	Use Role = iota
	// PhiUse is a phi's operand for one incoming edge.
	PhiUse
	// Def holds from just before an instruction. For an assumption, that is
	// the instruction after it.
	Def
	// EdgeDef holds on one edge, like the outcome of a branch.
	EdgeDef
)

// String returns the name of the constant.
func (r Role) String() string {
	if r > EdgeDef {
		return fmt.Sprintf("Role(%d)", uint8(r))
	}
	return [...]string{"Use", "PhiUse", "Def", "EdgeDef"}[r]
}

func (r Role) defines() bool { return r == Def || r == EdgeDef }
func (r Role) onEdge() bool  { return r == PhiUse || r == EdgeDef }

// An Item is a definition or a use of one value.
type Item struct {
	Role Role
	// Block holds the instruction. For a PhiUse or an EdgeDef it is the block
	// that the edge leaves.
	Block int
	// Index grows with an instruction's place in Block. For a PhiUse or an
	// EdgeDef it is the edge's slot.
	Index int
	// Seq orders items that are otherwise equal, such as two operands of one
	// instruction. Take it from the program, and never from an address or from
	// the order of a map.
	Seq int
}

// A position is a part of a block.
type position int

const (
	first position = iota
	middle
	last
)

// A sortKey is where an item is filed. Its fields compare in order, from rank on.
type sortKey struct {
	block       int
	rank        int // of that block
	position    position
	destination int // the rank of the block that a last item's edge leads to
	index       int
	use         int // 0 for a definition, and 1 for a use
	seq         int
}

// compareSites is the order of keys, without what tells the items at one site apart.
func (p *sortKey) compareSites(q *sortKey) int {
	if p.rank != q.rank {
		return cmp.Compare(p.rank, q.rank)
	}
	return cmp.Or(
		cmp.Compare(p.position, q.position),
		cmp.Compare(p.destination, q.destination),
		cmp.Compare(p.index, q.index),
	)
}

func (p *sortKey) compare(q *sortKey) int {
	return cmp.Or(p.compareSites(q), cmp.Compare(p.use, q.use), cmp.Compare(p.seq, q.seq))
}

// rank orders blocks by their in numbers, with the unreachable ones at the end.
func (t *DomTree) rank(block int) int {
	if t.Reachable(block) {
		return t.in[block]
	}
	return 2*len(t.in) + block
}

func (t *DomTree) keyOf(item Item) sortKey {
	p := sortKey{block: item.Block, position: middle, index: item.Index, seq: item.Seq}
	if !item.Role.defines() {
		p.use = 1
	}
	if item.Role.onEdge() {
		to := t.graph.Successor(item.Block, item.Index)
		if item.Role == EdgeDef && t.ways[to] == 1 {
			p.block = to
			p.position = first
		} else {
			p.position = last
			p.destination = t.rank(to)
		}
	}
	p.rank = t.rank(p.block)
	return p
}

// Compare is a total order of items: it returns -1, 0 or +1, and 0 only if a == b.
//
// Items are ordered by their block's in number (see [DomTree.Interval]), with
// unreachable blocks at the end. Within a block there are three positions:
//
//   - first, each EdgeDef on the only edge into the block;
//   - in the middle, each Def and Use, by Index;
//   - last, each PhiUse and remaining EdgeDef on the edges out of the block, by
//     the destination's in number and then by slot.
//
// Then definitions come before uses, and then Seq decides. Both items must fit
// the graph, which [DomTree.Resolve] checks and Compare does not.
func (t *DomTree) Compare(a, b Item) int {
	p, q := t.keyOf(a), t.keyOf(b)
	return p.compare(&q)
}

// A Resolution says which definition each item sees. It names items by their
// indexes in the argument of [DomTree.Resolve].
type Resolution struct {
	// Order lists the items as [DomTree.Compare] sorts them.
	Order []int
	// Innermost holds, for a use, the innermost definition that covers it, and
	// for a definition, the one that it refines. It holds -1 where there is only
	// the original value, as for all items in unreachable blocks.
	Innermost []int
	// NeedsCopy is set for each definition that a use resolves to, directly or
	// through definitions that refine it.
	NeedsCopy []bool
}

// Resolve finds, for the definitions and uses of one value, the latest earlier
// definition that covers each. The order of the items makes no difference.
//
// A definition in first or middle position covers what follows it in its block,
// and in the blocks that its block dominates. One in last position covers only the
// items on its own edge.
//
// The error, if an item does not fit the graph or two are equal, is a [*GraphError].
func (t *DomTree) Resolve(items []Item) (*Resolution, error) {
	r := &Resolution{
		Order:     make([]int, len(items)),
		Innermost: dense.Filled(len(items), none),
		NeedsCopy: make([]bool, len(items)),
	}
	keys := make([]sortKey, len(items))
	for i, item := range items {
		if err := t.check(item); err != nil {
			return nil, err
		}
		r.Order[i] = i
		keys[i] = t.keyOf(item)
	}
	slices.SortFunc(r.Order, func(i, j int) int {
		return cmp.Or(keys[i].compare(&keys[j]), i-j)
	})
	open := none // the innermost definition; Innermost links it to the rest of the stack
	for k, i := range r.Order {
		if k > 0 && items[r.Order[k-1]] == items[i] {
			return nil, graphErrorf(items[i].Block, "items %d and %d are equal; give each its own Seq",
				r.Order[k-1], i)
		}
		for open != none && !t.covers(&keys[open], &keys[i]) {
			open = r.Innermost[open]
		}
		r.Innermost[i] = open
		if items[i].Role.defines() {
			open = i
			continue
		}
		for d := open; d != none && !r.NeedsCopy[d]; d = r.Innermost[d] {
			r.NeedsCopy[d] = true
		}
	}
	return r, nil
}

func (t *DomTree) covers(def, later *sortKey) bool {
	return t.Dominates(def.block, later.block) && (def.position != last || def.compareSites(later) == 0)
}

func (t *DomTree) check(item Item) error {
	switch {
	case item.Role > EdgeDef:
		return graphErrorf(item.Block, "an item has the unknown role %v", item.Role)
	case item.Role.onEdge():
		_, err := t.graph.edge(Edge{Block: item.Block, Slot: item.Index})
		return err
	}
	return t.graph.checkBlock(item.Block)
}
