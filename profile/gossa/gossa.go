// Package gossa estimates block counts and branch probabilities for the
// functions of golang.org/x/tools/go/ssa, from a Go CPU profile.
//
// Read the profile with serialize.ReadSample, index it with [NewIndex], and call
// [Index.Estimate] for each function. Build the SSA from the source that was
// profiled, in the mode [ssa.GlobalDebug]: without it, many conditions have no
// position.
//
// A CPU profile measures time by line, not executions by branch. The estimates
// usually find the hotter side of a hot branch, but a side that is slow looks
// frequent, blocks that share a line cannot be told apart, and a side with little
// code leaves no trace ([Branch.Ambiguous]). Do not conclude from them that code is dead.
//
// The package also describes today's Go code, for package rematch to repair a stale
// profile by. [ReadListing] takes that from the compiler, and [Describe] from SSA alone.
package gossa

import (
	"errors"
	"fmt"
	"go/token"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/branchweight/cfg"
)

// ErrNoBody is the cause when a function has no blocks: it is written in
// assembly, or its package has not been built.
var ErrNoBody = errors.New("function has no body")

// An Estimate says how often the parts of one function run.
type Estimate struct {
	// Samples is how many samples fell on the function's lines, or in what
	// those lines call directly.
	Samples uint64
	// Static is set if there were none, so that all comes from the code's shape:
	// loops go round, panics are rare, and errors are nil.
	Static bool

	// Counts has, by block index, a number in proportion to the block's
	// executions. Counts conserve flow, and have one scale for all the functions
	// of a profile. They are zero in a static estimate.
	Counts []uint64
	// Frequencies has, by block index, the executions per call that follow from
	// the probabilities of the branches.
	Frequencies []float64
	// Branches has the blocks that end in an If, by index.
	Branches []Branch
}

// Estimate gathers the samples of a function, wherever it was inlined, and
// explains them by a flow through its blocks. All instances of a generic
// function share their samples. An error wraps [ErrNoBody] or [cfg.ErrTooTangled].
func (x *Index) Estimate(fn *ssa.Function) (*Estimate, error) {
	if fn == nil || len(fn.Blocks) == 0 {
		return nil, fmt.Errorf("gossa: %v: %w", fn, ErrNoBody)
	}
	e, err := estimate(fn, x.gather(fn))
	if err != nil {
		return nil, fmt.Errorf("gossa: %v: %w", fn, err)
	}
	return e, nil
}

func estimate(fn *ssa.Function, sampled lineSamples) (*Estimate, error) {
	successors := make([][]int, len(fn.Blocks))
	for i, b := range fn.Blocks {
		for _, to := range b.Succs {
			successors[i] = append(successors[i], to.Index)
		}
	}
	graph, err := cfg.NewGraph(successors)
	if err != nil {
		return nil, err
	}
	e := &Estimate{Static: true, Counts: make([]uint64, len(fn.Blocks))}
	loops := graph.Loops()
	code := newShape(fn, loops)
	positions := branchPositions(fn)
	var priors []prior // by branch
	for _, b := range fn.Blocks {
		if test, ok := last(b).(*ssa.If); ok {
			p := code.priorOf(test)
			priors = append(priors, p)
			branch := Branch{If: test, Pos: positions[b.Index], Then: p.then, Static: true}
			if isConstantExpr(test) {
				branch.Pos = token.NoPos // the one that was found is another statement's
			}
			e.Branches = append(e.Branches, branch)
		}
	}
	e.Frequencies, err = graph.Frequencies(e.weights())
	if err != nil || len(sampled) == 0 {
		return e, err
	}
	lines := newLayout(fn, positions)
	edges, err := e.fit(graph, priors, lines, sampled)
	if err != nil || e.Static {
		return e, err
	}
	e.markAmbiguous(fn, loops, lines, edges)
	return e, nil
}

// weights returns the probabilities by block and successor.
func (e *Estimate) weights() [][]uint32 {
	weights := make([][]uint32, len(e.Counts))
	for _, b := range e.Branches {
		weights[b.If.Block().Index] = []uint32{b.Then.Numerator(), b.Then.Complement().Numerator()}
	}
	return weights
}
