package pprof

import (
	"slices"

	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// A node is a frame as Go identifies it: the address counts too.
type node struct {
	Frame
	address uint64
}

// A link is a caller's node and a callee's. A node never calls itself, so a link
// from a node to itself stands for the samples that pass through the node.
type link struct{ from, to int }

func (l link) isCall() bool { return l.from != l.to }

// A chain is the nodes of one location.
type chain struct {
	inner, outer int           // the first node and the last
	links        []int         // sorted, each once
	value        callgraph.Sum // of the stacks that have the location
}

func (c *chain) has(link int) bool {
	_, found := slices.BinarySearch(c.links, link)
	return found
}

// A tally adds up the stacks as the Go toolchain does: the frames of both
// locations are laid end to end, and each link among them gets the sample's
// value once. Going through the frames of each sample would cost samples times
// inline depth, so values are summed by location first.
type tally struct {
	p      *Profile
	chains []chain // by location; empty if unused

	nodes   []node
	nodeIDs map[node]int
	through []int           // each node's link to itself
	flat    []callgraph.Sum // the samples that end in each node

	links   []link
	linkIDs map[link]int
	values  []callgraph.Sum // by link
}

func newTally(p *Profile) (*tally, error) {
	// In real profiles there are up to two nodes and three links to a stack.
	nodes := 2 * len(p.Stacks)
	links := 3 * len(p.Stacks)
	t := &tally{
		p:       p,
		chains:  make([]chain, len(p.Locations)),
		nodes:   make([]node, 0, nodes),
		nodeIDs: make(map[node]int, nodes),
		through: make([]int, 0, nodes),
		flat:    make([]callgraph.Sum, 0, nodes),
		links:   make([]link, 0, links),
		linkIDs: make(map[link]int, links-nodes),
		values:  make([]callgraph.Sum, 0, links),
	}
	for _, stack := range p.Stacks {
		if err := p.interrupted(); err != nil {
			return nil, err
		}
		t.addStack(stack)
	}
	for _, c := range t.chains {
		for _, l := range c.links {
			t.values[l].AddSum(c.value)
		}
	}
	return t, nil
}

// addStack gives a stack's value to its two chains and to the call between them,
// so that no link gets it twice.
func (t *tally) addStack(stack Stack) {
	leaf := t.chain(stack.Leaf)
	leaf.value.AddSum(stack.Value)
	t.flat[leaf.inner].AddSum(stack.Value)
	if stack.Caller == None {
		return
	}

	caller := t.chain(stack.Caller)
	if caller != leaf {
		caller.value.AddSum(stack.Value)
		// Only chains at one address can have links in common, which now have the value twice.
		if t.p.Locations[stack.Leaf].Address == t.p.Locations[stack.Caller].Address {
			t.addShared(leaf.links, caller.links, stack.Value.Negated())
		}
	}
	call := t.link(caller.inner, leaf.outer)
	if !leaf.has(call) && !caller.has(call) {
		t.values[call].AddSum(stack.Value)
	}
}

// addShared adds a value to the links that are in both sorted lists.
func (t *tally) addShared(a, b []int, value callgraph.Sum) {
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] < b[j]:
			i++
		case a[i] > b[j]:
			j++
		default:
			t.values[a[i]].AddSum(value)
			i++
			j++
		}
	}
}

// chain returns the chain of a location, which it makes on first use.
func (t *tally) chain(location int) *chain {
	c := &t.chains[location]
	if c.links != nil {
		return c
	}
	l := t.p.Locations[location]
	c.links = make([]int, 0, 2*len(l.Frames)-1)
	// Going outwards, c.outer is the node before n: the one that n calls.
	for i, frame := range l.Frames {
		n := t.node(node{Frame: frame, address: l.Address})
		c.links = append(c.links, t.through[n])
		if i == 0 {
			c.inner = n
		} else {
			c.links = append(c.links, t.link(n, c.outer))
		}
		c.outer = n
	}
	slices.Sort(c.links)
	c.links = slices.Compact(c.links)
	return c
}

func (t *tally) node(n node) int {
	id, ok := t.nodeIDs[n]
	if !ok {
		id = len(t.nodes)
		t.nodeIDs[n] = id
		t.nodes = append(t.nodes, n)
		t.flat = append(t.flat, callgraph.Sum{})
		t.through = append(t.through, t.newLink(link{from: id, to: id}))
	}
	return id
}

func (t *tally) link(from, to int) int {
	if from == to {
		return t.through[from]
	}
	l := link{from: from, to: to}
	id, ok := t.linkIDs[l]
	if !ok {
		id = t.newLink(l)
		t.linkIDs[l] = id
	}
	return id
}

func (t *tally) newLink(l link) int {
	t.links = append(t.links, l)
	t.values = append(t.values, callgraph.Sum{})
	return len(t.links) - 1
}

// kept reports whether Go keeps a node. It drops one whose samples cancel out,
// and the node's calls with it.
func (t *tally) kept(n int) bool {
	return !t.values[t.through[n]].IsZero() || !t.flat[n].IsZero()
}

// edges returns the edges, and how many it left out because their caller was not kept.
func (t *tally) edges() (edges *callgraph.Builder, cancelled int, err error) {
	edges = &callgraph.Builder{Sampling: t.p.Sampling}
	// A name is hashed once, and only if an edge has it.
	ids := make([]callgraph.ID, len(t.p.Names))
	known := make([]bool, len(t.p.Names))
	id := func(name int) callgraph.ID {
		if !known[name] {
			known[name] = true
			ids[name] = edges.ID(t.p.Names[name])
		}
		return ids[name]
	}
	for i, l := range t.links {
		if !l.isCall() {
			continue
		}
		if err := t.p.interrupted(); err != nil {
			return nil, 0, err
		}
		if t.kept(l.from) {
			from, to := t.nodes[l.from], t.nodes[l.to]
			edges.Add(callgraph.Key{Caller: id(from.Name), Callee: id(to.Name), Offset: from.Offset()}, t.values[i])
		} else if !t.values[i].IsZero() {
			cancelled++
		}
	}
	return edges, cancelled, nil
}
