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
	// the branches whose split is not. If such an edge leads to block 0, [Flow.Calls]
	// may be a guess too, unless CountEntry is set.
	Unsplittable []Edge
	// MayNotReturn lists blocks that may be entered and never left, since they call
	// something that exits or throws, or have an instruction that traps. Each costs one
	// more counter, unless it has no successors.
	MayNotReturn []int
	// Unlikely lists edges that are rarely taken, and so are cheap to count.
	Unlikely []Edge
	// Weights holds known branch weights, by block and slot, such as those of an
	// earlier profile. It may be nil. Where a block's are absent or all zero, they are
	// guessed from the graph's shape and Unlikely.
	Weights [][]uint32
	// CountEntry makes the first counter the number of calls, as LLVM's -pgo-instrument-entry
	// does. Its place is [OnEntry]. An entry count then needs no plan, and is right however
	// the calls ended. So is the largest of them in the profile's summary, which is taken
	// from first counters. That takes no more counters, unless an unsplittable edge leads to
	// block 0, but they may run more often.
	CountEntry bool
	// Salt goes into [Plan.Hash], unless it is 0. Without one the hash covers only the
	// function's shape, which many functions share, and which many edits leave alone. Give
	// a checksum of the function's source or code.
	Salt uint64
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
	// OnEntry is where a call arrives, before block 0 and outside any loop that leads back
	// to it. Only [PlaceOptions.CountEntry] puts a counter there, with Block 0 and Slot -1.
	OnEntry
)

// String returns the place in words, such as "in the source".
func (p Place) String() string {
	names := [...]string{"in the block", "in the source", "in the target", "on a split edge", "on entry"}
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
	counted []countedArc
	inTree  []bool // by arc
	// blind is set if some arc can neither be counted nor worked out.
	blind bool
	hash  uint64
}

type countedArc struct {
	arc   int32
	place Place
}

// PlaceCounters returns a plan with the fewest counters from which the count of every
// block and edge follows. They are on the edges that are expected to run least, which
// are those outside a heaviest spanning tree (Knuth and Stevenson, "Optimal Measurement
// Points for Program Frequency Counts", 1973). It takes time O(edges * log edges).
//
// The counts are exact only if each call ends where the plan expects: in a block without
// successors, in one of MayNotReturn or, in a loop that has neither and cannot be left,
// at the block that a depth-first search finds first. A call that ends elsewhere, by an
// exit, an exception or a trap, puts some counts out by one, and that often cannot be
// seen: a function that ran once may look as if it never did. So list every such block in
// MayNotReturn, and set CountEntry. Unreachable blocks get no counters.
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
	p.hash = p.digest(opts.Salt)
	return p, nil
}

// Graph returns the graph that the plan is for.
func (p *Plan) Graph() *Graph { return p.graph }

// Counters returns the counters: any that is [OnEntry], and then by block and slot. A
// counter's index in the list is that of its value in a profile. There is always at least one.
func (p *Plan) Counters() []Counter {
	counters := make([]Counter, len(p.counted))
	for i, c := range p.counted {
		edge := Edge{Block: 0, Slot: none}
		switch arc := int(c.arc); {
		case arc < p.blockArc(0):
			edge = p.graph.edgeAt(arc)
		case arc < p.endArc(0):
			edge.Block = arc - p.blockArc(0)
		}
		counters[i] = Counter{Block: edge.Block, Slot: edge.Slot, Place: c.place}
	}
	return counters
}

// Ends returns, in order, the blocks in which the plan expects a call to end.
func (p *Plan) Ends() []int { return slices.Clone(p.ends) }

// Hash returns a hash of the graph, the counters and the ends, which give the values
// their meaning, and of the salt. Store it with them, as the function's hash in an instrumentation
// profile. It is below 2^60, since LLVM keeps the other bits for flags.
func (p *Plan) Hash() uint64 { return p.hash }

// digest hashes four lists, each as its length and its items, and then any salt, all in
// unsigned varints.
func (p *Plan) digest(salt uint64) uint64 {
	lists := [...][]int{p.graph.start, p.graph.target, p.ends}
	const usualBytes = 2
	text := make([]byte, 0, usualBytes*(len(p.inTree)+len(p.counted))+2*binary.MaxVarintLen64)
	for _, list := range lists {
		text = binary.AppendUvarint(text, uint64(len(list)))
		for _, n := range list {
			text = binary.AppendUvarint(text, uint64(n))
		}
	}
	text = binary.AppendUvarint(text, uint64(len(p.counted)))
	for _, c := range p.counted {
		text = binary.AppendUvarint(text, uint64(c.arc))
	}
	if salt != 0 {
		text = binary.AppendUvarint(text, salt)
	}
	sum := sha256.Sum256(text)
	return binary.BigEndian.Uint64(sum[:]) >> 4
}
