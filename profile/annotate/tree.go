package annotate

import (
	"slices"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

// A tree is an instance with its copies spliced in, at every depth, as one graph.
// The blocks of that graph are called nodes here, and node 0 is the call of the root.
//
// A block of an instance becomes a head, then the graphs of its copies in a row, and
// then a tail, which has the block's slots. All of those have the same flow:
//
//	head ─▶ [first copy] ─▶ [second copy] ─▶ tail ─▶ successors
//
// Without copies, head and tail are one node. A copy of a single block needs no node:
// its counts are more evidence for the head.
type tree struct {
	successors [][]int
	unlikely   []cfg.Edge
	members    []member
	evidence   evidence

	// What the last solution was made from, and the solution.
	counts []cfg.Count
	hints  []hint
	flow   *cfg.Flow
}

// A member is an instance's place in a tree.
type member struct {
	*instance
	caller       int   // the node whose flow is the instance's calls
	heads, tails []int // by block
}

func newTree(root *instance) *tree {
	t := &tree{}
	call := t.addNode()
	t.addMember(root, call, call)
	return t
}

func (t *tree) addNode() int {
	t.successors = append(t.successors, nil)
	t.evidence.own = append(t.evidence.own, nil)
	return len(t.successors) - 1
}

// addMember splices an instance in after a node that has no successors yet, and whose
// flow is that of caller. It returns the node that then takes the place of after.
func (t *tree) addMember(in *instance, caller, after int) int {
	g := in.function.Graph
	m := member{instance: in, caller: caller, heads: make([]int, g.NumBlocks()), tails: make([]int, g.NumBlocks())}
	straight := g.NumBlocks() == 1 && g.NumSlots(0) == 0
	for block := range m.heads {
		head, tail := caller, after
		if !straight {
			head = t.addNode()
			tail = head
		}
		for _, inlined := range in.spliced[block] {
			if inlined.sampled {
				tail = t.addMember(inlined, head, tail)
			} else {
				// A copy without samples shows that its block did not run.
				t.evidence.observe(head, 0, ownWeight)
			}
		}
		m.heads[block] = head
		m.tails[block] = tail
	}
	t.members = append(t.members, m)
	t.evidence.gather(m)
	if straight {
		return m.tails[0]
	}

	t.successors[after] = []int{m.heads[0]}
	exit := t.addNode()
	for block, tail := range m.tails {
		targets := make([]int, 0, max(g.NumSlots(block), 1))
		for _, to := range g.Successors(block) {
			targets = append(targets, m.heads[to])
		}
		if len(targets) == 0 {
			targets = append(targets, exit)
		}
		t.successors[tail] = targets
	}
	for _, e := range in.function.Unlikely {
		t.unlikely = append(t.unlikely, cfg.Edge{Block: m.tails[e.Block], Slot: e.Slot})
	}
	return exit
}

// solve finds the flow that best fits the evidence and the hints, and gives each
// member its part. It does nothing if too little has changed since the last time.
func (t *tree) solve(hints []hint) error {
	counts := t.evidence.counts(t.flow)
	if t.flow != nil && !t.worthSolving(counts, hints) {
		return nil
	}
	t.counts = counts
	t.hints = hints

	// Only blocks can have counts, so a hint puts a new node on each edge.
	successors := slices.Clone(t.successors)
	counts = slices.Clip(counts)
	for _, h := range hints {
		targets := slices.Clone(successors[h.node])
		for slot, count := range h.counts {
			successors = append(successors, []int{targets[slot]})
			counts = append(counts, cfg.Count{Value: count, Known: true, Confidence: h.confidence})
			targets[slot] = len(successors) - 1
		}
		successors[h.node] = targets
	}
	g, err := cfg.NewGraph(successors)
	if err != nil {
		return err
	}
	t.flow, err = g.Infer(counts, &cfg.InferOptions{Unlikely: t.unlikely})
	if err != nil {
		return err
	}
	// In a loop that cannot be left, calls may end on such a node. An edge has what arrives.
	for _, h := range hints {
		for slot, node := range successors[h.node] {
			t.flow.Edges[h.node][slot] = t.flow.Edges[node][0]
		}
	}
	for _, m := range t.members {
		m.takePart(t.flow)
	}
	return nil
}

// worthSolving reports whether enough has changed since the last solution.
func (t *tree) worthSolving(counts []cfg.Count, hints []hint) bool {
	var changed []int
	for node, count := range counts {
		if count != t.counts[node] {
			changed = append(changed, node)
		}
	}
	if !slices.EqualFunc(hints, t.hints, hint.equal) {
		for _, h := range slices.Concat(hints, t.hints) {
			changed = append(changed, h.node)
		}
	}
	if len(counts) <= largeTree {
		return len(changed) > 0
	}
	var flow uint64
	for _, node := range changed {
		addTo(&flow, t.flow.Blocks[node])
	}
	return flow > total(t.flow.Blocks)/leastChange
}

// takePart sets a member's estimate from the flow of its tree.
func (m member) takePart(flow *cfg.Flow) {
	g := m.function.Graph
	e := estimate{
		calls:   flow.Blocks[m.caller],
		blocks:  make([]uint64, g.NumBlocks()),
		edges:   make([][]uint64, g.NumBlocks()),
		unseen:  m.unseen,
		guessed: make([]bool, g.NumBlocks()),
		open:    make([]bool, g.NumBlocks()),
	}
	for block, tail := range m.tails {
		e.blocks[block] = flow.Blocks[m.heads[block]]
		e.edges[block] = flow.Edges[tail][:g.NumSlots(block)]
		if g.NumSlots(block) > 1 {
			e.guessed[block] = flow.Guessed[tail]
			e.open[block] = flow.Open[tail]
		}
	}
	// If one of two slots is unlikely, it is no guess that the other is taken.
	for _, unlikely := range m.function.Unlikely {
		if g.NumSlots(unlikely.Block) == 2 {
			e.guessed[unlikely.Block] = false
		}
	}
	// The first flow is found without hints.
	if e.unseen == nil {
		e.unseen = e.guessed
	}
	m.estimate = e
}
