package cfg

import (
	"cmp"
	"fmt"
	"slices"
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

// The positions within a block.
const (
	first = iota
	middle
	last
)

// A place is an item's sort key.
type place struct {
	block int // the block that the item is filed under
	// key is that block's rank, the position, the rank of a last item's
	// destination, the index, 0 for a definition or 1 for a use, and Seq.
	key [6]int
}

func (p *place) isLast() bool { return p.key[1] == last }

func (p *place) sameEdge(q *place) bool { return [4]int(p.key[:]) == [4]int(q.key[:]) }

func (t *DomTree) rank(block int) int {
	if t.Reachable(block) {
		return t.in[block]
	}
	return 2*len(t.in) + block
}

func (t *DomTree) place(item Item) place {
	block, position, destination, use := item.Block, middle, 0, 1
	if item.Role.defines() {
		use = 0
	}
	if item.Role.onEdge() {
		if to := t.graph.Successor(block, item.Index); item.Role == EdgeDef && t.ways[to] == 1 {
			block, position = to, first
		} else {
			position, destination = last, t.rank(to)
		}
	}
	return place{block, [...]int{t.rank(block), position, destination, item.Index, use, item.Seq}}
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
	p, q := t.place(a), t.place(b)
	return slices.Compare(p.key[:], q.key[:])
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
	r := &Resolution{make([]int, len(items)), filled(len(items), none), make([]bool, len(items))}
	places := make([]place, len(items))
	for i, item := range items {
		if err := t.check(item); err != nil {
			return nil, err
		}
		r.Order[i], places[i] = i, t.place(item)
	}
	slices.SortFunc(r.Order, func(i, j int) int {
		return cmp.Or(slices.Compare(places[i].key[:], places[j].key[:]), i-j)
	})
	open := none // the innermost definition; Innermost links it to the rest of the stack
	for k, i := range r.Order {
		if k > 0 && items[r.Order[k-1]] == items[i] {
			return nil, graphErrorf(items[i].Block, "items %d and %d are equal; give each its own Seq", r.Order[k-1], i)
		}
		for open != none && !t.covers(&places[open], &places[i]) {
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

func (t *DomTree) covers(def, later *place) bool {
	return t.Dominates(def.block, later.block) && (!def.isLast() || def.sameEdge(later))
}

func (t *DomTree) check(item Item) error {
	switch {
	case item.Role > EdgeDef:
		return graphErrorf(item.Block, "an item has the unknown role %v", item.Role)
	case item.Role.onEdge():
		_, err := t.graph.edge(Edge{item.Block, item.Index})
		return err
	}
	return t.graph.checkBlock(item.Block)
}
