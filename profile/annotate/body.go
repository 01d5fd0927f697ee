package annotate

import (
	"fmt"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// A Body is a function as the caller's compiler holds it. Only the first three
// fields are needed. The others tell what the samples cannot.
type Body struct {
	// Function is the function as the profile calls it. No suffix is cut off.
	Function funcref.Ref
	Graph    *cfg.Graph
	// Sites lists the sites of each block of Graph.
	Sites [][]Site
	// Unlikely is passed on as [cfg.InferOptions.Unlikely].
	Unlikely []cfg.Edge
	// Conditions names what two-way branches test. A branch has at most one.
	Conditions []Condition
	// Implications lists what the code itself shows of its branches.
	Implications []Implication
	// Checksum is that of the function's pseudo-probes, for a probe-based profile.
	// Each site is then one copy of a probe, with the probe's ID as its offset. The
	// samples of a record with another checksum are not matched.
	Checksum uint64
	// InlinedChecksums does the same for the functions that are inlined into the
	// body. Bodies may share one map. A function that it lacks is not checked.
	InlinedChecksums map[funcref.GUID]uint64
}

// A Site is the source position of an instruction.
type Site struct {
	// Inlined lists the inlined calls that lead from the body's function to
	// the one that holds Location, outermost first.
	Inlined  []InlinedCall
	Location profile.Location
	// Callee is the function that a direct call calls, and otherwise zero.
	Callee funcref.Ref
	// Indirect marks a call of a function that is chosen at run time.
	Indirect bool
	// Borrowed marks a phi or the like, whose position often belongs to another
	// block. Its samples are matched, but do not give its block a count.
	Borrowed bool
	// Jump marks a branch or jump, whose position is less sure than that of other
	// code. Its samples count only a little, and only if no other site is there.
	Jump bool
	// Duplication is the site's [profile.DiscriminatorParts.Duplication]: the
	// factor by which its samples exceed its block's count. Zero means one.
	Duplication uint32
}

// An InlinedCall is one step of an inline stack.
type InlinedCall struct {
	Location profile.Location // in the caller
	Callee   funcref.Ref
}

// A Condition names what a two-way branch tests. An optimizer removes many branches,
// or turns them into selects, and they leave no samples. Such a branch is taken to
// go as the sampled branches with the same key do, in all of the bodies.
type Condition struct {
	// Key is any text that is the same for tests that are likely to agree, such as
	// the name of the predicate that they call.
	Key string
	// True is the edge that is taken if the condition holds.
	True cfg.Edge
}

// An Implication says that control which crosses one edge goes on to cross another.
// For example, an edge sets a flag that a later branch tests, or it enters a loop
// with a fixed number of turns. A branch follows its implications if they account
// for nearly all of its count.
type Implication struct {
	If, Then cfg.Edge
	// Times is how often Then is crossed for each crossing of If. Zero means one.
	Times uint32
}

func (s *Site) isCall() bool { return s.Indirect || !s.Callee.IsZero() }

// check returns a [*cfg.GraphError] unless the body fits its graph.
func (b *Body) check() error {
	if b.Graph == nil || b.Graph.NumBlocks() == 0 {
		return misfit(-1, "there is no graph")
	}
	if n := b.Graph.NumBlocks(); len(b.Sites) != n {
		return misfit(-1, fmt.Sprintf("sites for %d blocks, but the graph has %d", len(b.Sites), n))
	}
	edges := append([]cfg.Edge(nil), b.Unlikely...)
	for _, c := range b.Conditions {
		edges = append(edges, c.True)
	}
	for _, i := range b.Implications {
		edges = append(edges, i.If, i.Then)
	}
	for _, e := range edges {
		if e.Block < 0 || e.Block >= b.Graph.NumBlocks() {
			return misfit(-1, fmt.Sprintf("there is no block %d", e.Block))
		}
		if e.Slot < 0 || e.Slot >= b.Graph.NumSlots(e.Block) {
			return misfit(e.Block, fmt.Sprintf("there is no slot %d", e.Slot))
		}
	}
	for _, c := range b.Conditions {
		if b.Graph.NumSlots(c.True.Block) != 2 {
			return misfit(c.True.Block, "a condition needs a branch of two slots")
		}
	}
	return nil
}

func misfit(block int, reason string) error { return &cfg.GraphError{Block: block, Reason: reason} }
