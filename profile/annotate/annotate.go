// Package annotate turns a profile into what a compiler puts on a function: its
// entry count, branch weights, call counts and call targets.
//
// A front end describes each function as a [Body]: a graph, and the source
// positions in each block. Samples become weights in four steps.
//
//  1. Each record of the profile is matched with the code that it describes.
//  2. Where the profiled binary had a call inlined and the body has not, the
//     callee's graph is spliced in at the call, once for each copy. A call and
//     the entries of its copy are then one flow.
//  3. The counts at a block's positions give it a count and a confidence, and
//     [cfg.Graph.Infer] makes the counts consistent.
//  4. A branch that left no trace in one copy follows the same branch in other
//     copies, or other branches with the same [Condition], and Infer runs again.
//
// The weights are [branchweight.Fit] of the edges' counts, summed over the copies.
// A branch of which the samples still say nothing gets none.
//
// For an instrumentation profile, [Counters] gives the same [Result] from exact
// counts. With either kind, a module also needs its [SummaryNode].
//
// Nothing here is particular to LLVM's IR. For a module of that, see package
// [github.com/pgokit/pgokit/serialize/llvmir].
package annotate

import (
	"fmt"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// ErrProbeBased is the error for a profile whose counts belong to pseudo-probes,
// if no body has a [Body.Checksum]. It wraps [errors.ErrUnsupported].
var ErrProbeBased = fault.Unsupported("annotate: the profile counts pseudo-probes, and the code has none")

// Function annotates one function from its own record or, in a context-sensitive
// profile, from the sum of its contexts. Unlike [Functions], it does not search the
// records of other functions for inlined copies, and so never calls a function cold.
// A nil profile is an empty one.
//
// The error is [ErrProbeBased], or wraps [funcref.ErrNotFound],
// [funcref.ErrAmbiguous] or, if the body does not fit its graph, a [*cfg.GraphError].
func Function(p *profile.Sample, body Body) (*Result, error) {
	results, err := FunctionsFrom(p, []Body{body})
	if err != nil {
		return nil, err
	}
	if results[0] == nil {
		return nil, failed(body.Function, funcref.ErrNotFound)
	}
	return results[0], nil
}

// Functions annotates the functions of a program or a compilation unit together,
// which gives better weights than [Function] does for each. Its errors are the same.
//
// Where the profiled binary had a call inlined and no body has, the samples of the
// inlined copy go to the callee. So code that has not been through an inliner gets
// its weights from the profile of an optimized binary.
//
// There is a result for each body. It is nil if the profile says nothing of the body,
// and has an entry count of 0 if the profile's symbol list shows that it never ran.
// A small function that was inlined without a trace gets the count of its calls.
func Functions(p *profile.Sample, bodies []Body) ([]*Result, error) {
	m, err := newMatcher(p.Flags(), bodies)
	if err != nil {
		return nil, err
	}
	for record := range p.Records() {
		m.add(record)
	}
	m.markCold(p)
	return m.results()
}

func failed(function funcref.Ref, err error) error {
	return fmt.Errorf("annotate: %v: %w", function, err)
}

func addTo(sum *uint64, n uint64) { *sum = sat.Add(*sum, n) }
