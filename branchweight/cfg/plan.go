package cfg

import (
	"crypto/sha256"
	"encoding/binary"

	"slices"
	"strconv"
)

// PlaceOptions adjusts [Graph.PlaceCounters]. A nil pointer means the defaults.
// The order of a list does not matter, and nor do repeats.
type PlaceOptions struct {
	// Unsplittable lists edges on which no block can be inserted, such as those into
	// a landing pad or out of an indirect jump. No counter is [OnSplitEdge] there.
	//
	// If so many are that some counts cannot be known, as when two indirect jumps
	// share two targets, every block's count is still exact, and [Flow.Guessed] marks
	// the branches whose split is not.
	Unsplittable []Edge
	// MayNotReturn lists blocks that may be entered and never left, since they call
	// something that exits or throws. Each costs one more counter, unless it has no
	// successors.
	MayNotReturn []int
	// Unlikely lists edges that are rarely taken, and so are cheap to count.
	Unlikely []Edge
	// Weights holds known branch weights, by block and slot, such as those of an
	// earlier profile. It may be nil. Where a block's are absent or all zero, they are
	// guessed from the graph's shape and Unlikely.
	Weights [][]uint32
}

// A Counter is one count that an instrumented function must keep.
type Counter struct {
	// Block and Slot name the edge to count. A Slot below 0 means the block itself.
	Block, Slot int
	Place       Place
}

// A Place is where the increment of a [Counter] can go.
type Place uint8

// The places of an increment.
const (
	// InBlock is the start of the block, for a counter of the block itself.
	InBlock Place = iota
	// InSource is the end of the edge's block, which has no other slot.
	InSource
	// InTarget is the start of the edge's target, which has no other way in.
	InTarget
	// OnSplitEdge is a new block on the edge. Other slots that have the same target
	// must not pass through it.
	OnSplitEdge
)

// String returns the place in words, such as "in the source".
func (p Place) String() string {
	names := [...]string{"in the block", "in the source", "in the target", "on a split edge"}
	if int(p) < len(names) {
		return names[p]
	}
	return "Place(" + strconv.Itoa(int(p)) + ")"
}

// A Plan says what to count in a function, and recovers all the other counts from those.
//
// A compiler makes the plan twice: to instrument the function, and again to read the
// profile. The same graph and options give the same counters and the same hash, on
// every machine and in every release.
//
// A Plan is immutable and safe for concurrent use. Make one with [Graph.PlaceCounters].
type Plan struct {
	circuit
	counted []int // the arc of each counter
	places  []Place
	// tree lists the nodes but the outside, each after its parent, by the arc to it.
	tree []treeLink
	// blind is set if some arc can neither be counted nor worked out.
	blind bool
	hash  uint64
}

// PlaceCounters returns a plan with the fewest counters from which the count of every
// block and edge follows. They are on the edges that are expected to run least, which
// are those outside a heaviest spanning tree (Knuth and Stevenson, "Optimal Measurement
// Points for Program Frequency Counts", 1973). It takes time O(edges * log edges).
//
// The counts are exact if each call ends where the plan expects: in a block without
// successors, in one of MayNotReturn or, in a loop that has neither and cannot be left,
// at the block that a depth-first search finds first. Unreachable blocks get no counters.
//
// The error, if the options do not fit the graph, is a [*GraphError].
func (g *Graph) PlaceCounters(opts *PlaceOptions) (*Plan, error) {
	if opts == nil {
		opts = &PlaceOptions{}
	}
	if g.NumBlocks() == 0 {
		return nil, graphErrorf(none, "the graph has no entry block")
	}
	planner, err := newPlanner(g, opts)
	if err != nil {
		return nil, err
	}
	p := planner.plan()
	p.hash = p.digest()
	return p, nil
}

// Graph returns the graph that the plan is for.
func (p *Plan) Graph() *Graph { return p.graph }

// Counters returns the counters, by block and slot. A counter's index in the list is
// that of its value in a profile. There is always at least one.
func (p *Plan) Counters() []Counter {
	counters := make([]Counter, len(p.counted))
	for i, arc := range p.counted {
		edge := p.edgeOf(arc)
		counters[i] = Counter{Block: edge.Block, Slot: edge.Slot, Place: p.places[i]}
	}
	return counters
}

// Ends returns, in order, the blocks in which the plan expects a call to end.
func (p *Plan) Ends() []int { return slices.Clone(p.ends) }

// Hash returns a hash of the graph, the counters and the ends: all that gives the
// values their meaning. Store it with them, as the function's hash in an instrumentation
// profile. It is below 2^60, since LLVM keeps the other bits for flags.
func (p *Plan) Hash() uint64 { return p.hash }

// digest hashes four lists, each as its length and its items, in unsigned varints.
func (p *Plan) digest() uint64 {
	var text []byte
	for _, list := range [][]int{p.graph.start, p.graph.target, p.ends, p.counted} {
		text = binary.AppendUvarint(text, uint64(len(list)))
		for _, n := range list {
			text = binary.AppendUvarint(text, uint64(n))
		}
	}
	sum := sha256.Sum256(text)
	return binary.BigEndian.Uint64(sum[:]) >> 4
}
