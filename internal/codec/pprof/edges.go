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

// A chain is the nodes of one location.
type chain struct {
	inner, outer int
	links        []int // sorted, each once
	value        callgraph.Sum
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

func newTally(p *Profile) *tally {
	// In real profiles there are up to two nodes and three links to a stack.
	nodes, links := 2*len(p.Stacks), 3*len(p.Stacks)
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
		t.addStack(stack)
	}
	for _, c := range t.chains {
		for _, l := range c.links {
			t.values[l].AddSum(c.value)
		}
	}
	return t
}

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
		if t.p.Locations[stack.Leaf].Address == t.p.Locations[stack.Caller].Address {
			t.addShared(leaf.links, caller.links, stack.Value.Negated())
		}
	}
	call := t.link(caller.inner, leaf.outer)
	_, inLeaf := slices.BinarySearch(leaf.links, call)
	_, inCaller := slices.BinarySearch(caller.links, call)
	if !inLeaf && !inCaller {
		t.values[call].AddSum(stack.Value)
	}
}

// addShared adds a value to the links that are in both lists.
func (t *tally) addShared(a, b []int, value callgraph.Sum) {
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] < b[j]:
			i++
		case a[i] > b[j]:
			j++
		default:
			t.values[a[i]].AddSum(value)
			i, j = i+1, j+1
		}
	}
}

func (t *tally) chain(location int) *chain {
	c, l := &t.chains[location], t.p.Locations[location]
	if c.links != nil {
		return c
	}
	c.links = make([]int, 0, 2*len(l.Frames)-1)
	for i, frame := range l.Frames {
		n := t.node(node{frame, l.Address})
		if c.links = append(c.links, t.through[n]); i == 0 {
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
		t.nodes, t.flat = append(t.nodes, n), append(t.flat, callgraph.Sum{})
		t.through = append(t.through, t.newLink(link{id, id}))
	}
	return id
}

func (t *tally) link(from, to int) int {
	if from == to {
		return t.through[from]
	}
	id, ok := t.linkIDs[link{from, to}]
	if !ok {
		id = t.newLink(link{from, to})
		t.linkIDs[link{from, to}] = id
	}
	return id
}

func (t *tally) newLink(l link) int {
	t.links, t.values = append(t.links, l), append(t.values, callgraph.Sum{})
	return len(t.links) - 1
}

// kept reports whether Go keeps a node. It drops one whose samples cancel out,
// and the node's calls with it.
func (t *tally) kept(n int) bool {
	return !t.values[t.through[n]].IsZero() || !t.flat[n].IsZero()
}

// graph returns the edges, and how many it left out because their caller was not kept.
func (t *tally) graph() (edges *callgraph.Builder, cancelled int) {
	edges = new(callgraph.Builder)
	ids := make([]callgraph.ID, len(t.p.Names))
	known := make([]bool, len(t.p.Names))
	id := func(name int) callgraph.ID {
		if !known[name] {
			ids[name], known[name] = edges.ID(t.p.Names[name]), true
		}
		return ids[name]
	}
	for i, l := range t.links {
		switch from, to := t.nodes[l.from], t.nodes[l.to]; {
		case l.from == l.to:
		case t.kept(l.from):
			edges.Add(callgraph.Key{Caller: id(from.Name), Callee: id(to.Name), Offset: from.Offset()}, t.values[i])
		case !t.values[i].IsZero():
			cancelled++
		}
	}
	return edges, cancelled
}
