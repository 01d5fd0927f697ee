package native

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/machine"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/sat"
)

// A direction is where the registers showed an instruction to go, and how often.
type direction struct{ to, count uint64 }

// addSamples counts instructions from timer samples, with or without registers.
func (a *assembly) addSamples(ctx context.Context, t *tally) error {
	estimates, err := a.estimates(ctx, t)
	if err != nil {
		return err
	}
	for _, e := range estimates {
		counts := e.instructionCounts()
		a.addCounts(e.function, counts)
		increase(a.heads, a.nameOf(e.source), e.calls())
		if err := a.addCallees(e.function, counts, e.directions); err != nil {
			return err
		}
	}
	return nil
}

// estimates infers the flow through each sampled function.
func (a *assembly) estimates(ctx context.Context, t *tally) ([]*estimate, error) {
	functions := slices.DeleteFunc(slices.Collect(maps.Keys(t.samples)), func(f *function) bool {
		return a.whyUnusable(f) != ""
	})
	// The largest come first, so that none is left to run alone at the end.
	slices.SortFunc(functions, func(f, g *function) int {
		return cmp.Compare(len(g.code.Instructions), len(f.code.Instructions))
	})
	directions := directionsBySource(t)
	estimates := make([]*estimate, len(functions))
	for n, f := range functions {
		graph := f.code.Graph(a.file)
		estimates[n] = &estimate{function: f, graph: graph, hits: t.hits, directions: directions}
	}
	failures := make([]error, len(functions))
	parallel.For(len(functions), parallel.Workers(0), func(_, n int) {
		if failures[n] = ctx.Err(); failures[n] == nil {
			failures[n] = estimates[n].infer()
		}
	})
	return estimates, cmp.Or(failures...)
}

func directionsBySource(t *tally) map[uint64][]direction {
	bySource := map[uint64][]direction{}
	for branch, count := range t.directions {
		bySource[branch.From] = append(bySource[branch.From], direction{to: branch.To, count: count})
	}
	for _, list := range bySource {
		slices.SortFunc(list, func(a, b direction) int { return cmp.Compare(a.to, b.to) })
	}
	return bySource
}

func sumOf(directions []direction) (sum uint64) {
	for _, d := range directions {
		sum = sat.Add(sum, d.count)
	}
	return sum
}

// addCallees lists the targets of the calls and tail calls of f.
func (a *assembly) addCallees(f *function, counts []uint64, directions map[uint64][]direction) error {
	for i := range f.code.Instructions {
		in := &f.code.Instructions[i]
		_, local := f.code.Index(in.Target)
		// How often a conditional tail call is taken is not among the counts.
		if counts[i] == 0 || !in.Kind.Transfers() || in.Kind == machine.Branch || in.Kind == machine.Jump && local {
			continue
		}
		callee, defined, err := a.callee(in)
		if err != nil {
			return err
		}
		if defined {
			a.addTarget(f, in.Address, callee, counts[i])
		}
		seen := directions[in.Address]
		sightings := sumOf(seen)
		if callee != "" || sightings < leastSightings {
			continue
		}
		for _, d := range seen {
			callee, defined, err := a.functionStartingAt(d.to)
			if err != nil {
				return err
			}
			if defined {
				a.addTarget(f, in.Address, callee, scale(counts[i], d.count, sightings))
			}
		}
	}
	return nil
}
