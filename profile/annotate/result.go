package annotate

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/branchweight/cfg"
)

// A Result is what a profile says of a [Body].
type Result struct {
	// EntryCount is how often the function was called. It is at least 1 if the
	// function has any samples, and never [branchweight.NoEntryCount].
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
	// Matched the part of it at the body's sites. See [Counters] for counters.
	Samples, Matched uint64
}

// MatchedShare returns Matched / Samples, or 1 if there are no samples. A low share
// means that the source has changed since it was profiled. A nil Result has no samples.
func (r *Result) MatchedShare() float64 {
	if r == nil || r.Samples == 0 {
		return 1
	}
	return float64(r.Matched) / float64(r.Samples)
}

// result adds up the function's instances.
func (f *function) result() *Result {
	flow := f.flow()
	r := &Result{EntryCount: flow.Calls, Flow: flow, Samples: f.samples, Matched: f.matched}
	// A function that ran must not look cold, even if no flow could be found through it.
	if r.EntryCount == 0 && f.base != nil {
		r.EntryCount = f.base.head
	}
	if r.EntryCount == 0 && f.samples > 0 {
		r.EntryCount = 1
	}
	r.EntryCount = min(r.EntryCount, branchweight.NoEntryCount-1)
	r.Weights = make([][]uint32, len(flow.Edges))
	for block, edges := range flow.Edges {
		// Weights would switch off the compiler's heuristics, which beat our guess.
		if len(edges) > 1 && !flow.Guessed[block] && slices.Max(edges) > 0 {
			r.Weights[block] = branchweight.Fit(edges)
		}
	}
	targets := map[*callGroup][]Target{}
	for _, c := range f.calls {
		if _, ok := targets[c.group]; !ok && c.group.indirect {
			targets[c.group] = f.targets(c.group)
		}
		call := Call{Block: c.block, Site: c.site, Count: flow.Blocks[c.block], Targets: targets[c.group]}
		r.Calls = append(r.Calls, call)
	}
	return r
}

// flow returns the sum of the instances' flows. A branch is guessed, or open, if it
// is so for most of its count.
func (f *function) flow() *cfg.Flow {
	n := f.Graph.NumBlocks()
	flow := &cfg.Flow{
		Blocks:  make([]uint64, n),
		Edges:   make([][]uint64, n),
		Guessed: make([]bool, n),
		Open:    make([]bool, n),
	}
	for block := range n {
		flow.Edges[block] = make([]uint64, f.Graph.NumSlots(block))
	}
	guessed := make([]uint64, n)
	open := make([]uint64, n)
	for _, in := range f.instances {
		addTo(&flow.Calls, in.calls)
		for block, count := range in.blocks {
			addTo(&flow.Blocks[block], count)
			addEach(flow.Edges[block], in.edges[block])
			if in.guessed[block] {
				addTo(&guessed[block], count)
			}
			if in.open[block] {
				addTo(&open[block], count)
			}
		}
	}
	for block, count := range flow.Blocks {
		flow.Guessed[block] = guessed[block] > count/2
		flow.Open[block] = open[block] > count/2
	}
	return flow
}

// targets returns what a group of indirect calls reached, by falling count.
func (f *function) targets(group *callGroup) []Target {
	var counts byFunction[uint64]
	for _, in := range f.instances {
		for function, c := range in.callees[group].all() {
			addTo(counts.findOrAdd(function), max(c.calls, c.entries))
		}
	}
	var targets []Target
	for function, count := range counts.all() {
		if *count > 0 {
			targets = append(targets, Target{Function: function, Count: *count})
		}
	}
	slices.SortStableFunc(targets, func(a, b Target) int { return cmp.Compare(b.Count, a.Count) })
	return targets
}
