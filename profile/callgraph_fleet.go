package profile

import (
	"fmt"

	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// Decay returns g with its weights multiplied by a factor from 0 to 1. Merging
// new profiles into the decayed sum of the old ones gives a moving average.
//
// The result is in nanoseconds, so that an edge of one sample fades like any
// other. An edge left with under a tenth of a period is dropped, and reported as
// [LossRemoved].
func (g *CallGraph) Decay(factor float64, opts *TransformOptions) (*CallGraph, error) {
	if !(0 <= factor && factor <= 1) {
		return nil, fmt.Errorf("profile: the factor of decay is %v, and must be from 0 to 1", factor)
	}
	return (*CallGraph)(g.data().Decay(factor, opts.onLoss())), nil
}

// A CallGraphBlend adds up graphs so that each has a set part of the result,
// whatever its duration: a nightly job can count as much as a server that runs
// all day. To treat several profiles as one, [Merge] them first.
//
// The zero value is ready for use. It is not safe for concurrent use.
type CallGraphBlend struct {
	blend callgraph.Blend
}

// Add adds a graph that is to have so many parts of the result; 0 means 1.
func (b *CallGraphBlend) Add(g *CallGraph, parts uint64) { b.blend.Add(g.data(), max(parts, 1)) }

// Build returns the blend of the graphs added so far, whatever their order was.
// It is in nanoseconds, and stands for as much time as they do together. A graph
// with no weight cannot have its part, and is reported as [LossSkippedInput]. The
// error is nil: it is there to match the builders.
func (b *CallGraphBlend) Build(opts *MergeOptions) (*CallGraph, error) {
	return (*CallGraph)(b.blend.Graph(lossFunc(orZero(opts).OnLoss))), nil
}
