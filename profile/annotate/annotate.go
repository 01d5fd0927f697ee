// Package annotate turns a sample profile into what a compiler puts on a function:
// its entry count, branch weights, call counts and call targets.
//
// A front end describes each function as a [Body]: a graph, and the source
// positions in each block. A block's count is the largest at any of its positions,
// and unknown if the profile has none of them. [cfg.Graph.Infer] makes those counts
// consistent, and [branchweight.Fit] makes weights of the edges' counts.
//
// Nothing here is particular to LLVM's IR. For a module of that, see package
// [github.com/pgokit/pgokit/serialize/llvmir].
package annotate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/profile"
)

// ErrProbeBased is the error for a profile whose counts belong to pseudo-probes.
// It wraps [errors.ErrUnsupported].
var ErrProbeBased = fault.Unsupported("annotate: the profile counts pseudo-probes, which cannot be matched with source lines")

// A Body is a function as the caller's compiler holds it.
type Body struct {
	// Function is the function as the profile calls it. No suffix is cut off.
	Function funcref.Ref
	Graph    *cfg.Graph
	// Sites lists the sites of each block of Graph.
	Sites [][]Site
	// Unlikely is passed on as [cfg.InferOptions.Unlikely].
	Unlikely []cfg.Edge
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
	// Borrowed marks a jump, phi or the like, whose position often belongs to
	// another block. Its samples are matched, but do not give its block a count.
	Borrowed bool
}

// An InlinedCall is one step of an inline stack.
type InlinedCall struct {
	Location profile.Location // in the caller
	Callee   funcref.Ref
}

// A Result is what a profile says of a [Body].
type Result struct {
	// EntryCount is how often the function was called. It is at least 1 if the
	// function has any samples.
	EntryCount uint64
	// Weights holds, for each block, one weight per successor slot. It holds nil
	// for a block that is not a branch, and for a branch without data: one that
	// never ran, or of which the samples say nothing.
	Weights [][]uint32
	// Calls holds each site that is a call, in the order of Body.Sites.
	Calls []Call
	// Flow holds the counts that the weights come from.
	Flow *cfg.Flow
	// Samples is the sum of the line counts that the profile has for the body, and
	// Matched the part of it at the body's sites.
	Samples, Matched uint64
}

// MatchedShare returns Matched / Samples, or 1 if there are no samples. A low share
// means that the source has changed since it was profiled.
func (r *Result) MatchedShare() float64 {
	if r.Samples == 0 {
		return 1
	}
	return float64(r.Matched) / float64(r.Samples)
}

// Function annotates one function from its own record or, in a context-sensitive
// profile, from the sum of its contexts. Unlike [Functions], it does not search the
// records of other functions for inlined copies.
//
// The error is [ErrProbeBased], or wraps [funcref.ErrNotFound],
// [funcref.ErrAmbiguous] or, if the body does not fit its graph, a [*cfg.GraphError].
func Function(p *profile.Sample, body Body) (*Result, error) {
	m, err := newMatcher(p, []Body{body})
	if err != nil {
		return nil, err
	}
	// The samples of inlined code are in contexts of the inlinees.
	sources := []funcref.Ref{body.Function}
	if p.Flags()&profile.SampleContextSensitive != 0 {
		sources = m.functions[0].holds()
	}
	for _, function := range sources {
		records, err := p.LookupAll(function)
		if err != nil && !errors.Is(err, funcref.ErrNotFound) {
			return nil, failed(function, err)
		}
		for _, record := range records {
			m.add(record)
		}
	}
	results, err := m.results()
	if err != nil {
		return nil, err
	}
	if results[0] == nil {
		return nil, failed(body.Function, funcref.ErrNotFound)
	}
	return results[0], nil
}

// Functions annotates the functions of a program or a compilation unit, in one pass
// over the profile. It returns a result for each body, or nil for one that the
// profile does not mention. Other errors are those of [Function].
//
// Where the profiled binary had a call inlined and no body has, the samples of the
// inlined copy are added to the callee. So code that has not been through an inliner
// gets its weights from the profile of an optimized binary.
func Functions(p *profile.Sample, bodies []Body) ([]*Result, error) {
	m, err := newMatcher(p, bodies)
	if err != nil {
		return nil, err
	}
	for record := range p.Records() {
		m.add(record)
	}
	return m.results()
}

func failed(function funcref.Ref, err error) error {
	return fmt.Errorf("annotate: %v: %w", function, err)
}

// result reads off the samples that the function's scopes have gathered.
func (f *function) result() (*Result, error) {
	r := &Result{Samples: f.samples, Weights: make([][]uint32, len(f.Sites))}
	counts := make([]cfg.Count, len(f.Sites))
	for b, sites := range f.Sites {
		for i, site := range sites {
			count, targets := f.scopeOf(site).claim(site, &r.Matched)
			if !site.Borrowed {
				counts[b] = larger(counts[b], count)
			}
			if site.Indirect || !site.Callee.IsZero() {
				r.Calls = append(r.Calls, Call{Block: b, Site: i, Targets: targets})
			}
		}
	}
	if !counts[0].Known && f.head > 0 && !f.hasCopies && !loopsToEntry(f.Graph) {
		counts[0] = cfg.Count{Value: f.head, Known: true}
	}
	var err error
	if r.Flow, err = f.Graph.Infer(counts, &cfg.InferOptions{Unlikely: f.Unlikely}); err != nil {
		return nil, err
	}
	if r.EntryCount = r.Flow.Calls; r.EntryCount == 0 {
		r.EntryCount = max(f.head, min(f.samples, 1))
	}
	for b, edges := range r.Flow.Edges {
		if len(edges) > 1 && !r.Flow.Guessed[b] && slices.Max(edges) > 0 {
			r.Weights[b] = branchweight.Fit(edges)
		}
	}
	for i := range r.Calls {
		r.Calls[i].Count = r.Flow.Blocks[r.Calls[i].Block]
	}
	return r, nil
}

func loopsToEntry(g *cfg.Graph) bool {
	for b := range g.NumBlocks() {
		for _, to := range g.Successors(b) {
			if to == 0 {
				return true
			}
		}
	}
	return false
}

func addTo(sum *uint64, n uint64) { *sum = sat.Add(*sum, n) }
