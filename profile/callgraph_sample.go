package profile

import (
	"errors"
	"fmt"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/callgraph"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// CallGraph returns the calls that the profile shows. For a Sample read from
// pprof they are the edges that Go finds there, but for the reported losses and
// for a frame that repeats within one sample, which Go counts once.
//
// A call target weighs its count. An inlined call weighs the inlinee's total
// plus the call targets inside it. A calling context adds the call that ends it,
// weighed as if inlined, unless that call is known in one of the first two ways.
// Offsets from 32768 up become negative, and discriminators are dropped.
//
// Calls to or from a bare GUID are left out and reported. A [SampleProbeBased]
// profile has no lines, and gives an error that wraps [errors.ErrUnsupported].
func (s *Sample) CallGraph(opts *TransformOptions) (*CallGraph, error) {
	p := s.data()
	if p.Flags&samples.ProbeBased != 0 {
		return nil, fmt.Errorf("profile: a call graph needs lines, and a probe-based profile has none: %w", errors.ErrUnsupported)
	}
	c := callCollector{symbols: p.Symbols, ids: make([]callgraph.ID, len(p.Symbols))}
	for i, symbol := range p.Symbols {
		c.ids[i] = c.edges.ID(symbol.Name)
	}
	weights := make([]callgraph.Sum, len(p.Functions))
	for i, f := range p.Functions {
		weights[i] = c.addRecords(f.Entries)
	}
	// Decide on all contexts before adding any, since several may end in one call.
	var unseen []int
	for i, f := range p.Functions {
		if n := len(f.Context); n > 1 && !c.edges.Has(c.key(f.Context[n-2], f.Root().Sym)) {
			unseen = append(unseen, i)
		}
	}
	for _, i := range unseen {
		f := &p.Functions[i]
		c.add(f.Context[len(f.Context)-2], f.Root().Sym, weights[i])
	}

	onLoss := opts.onLoss()
	onLoss.Report(loss.Unstored, funcref.Ref{}, c.unnamed, "%d calls involve a function known only by its GUID", c.unnamed)
	return (*CallGraph)(c.edges.Graph(onLoss)), nil
}

type callCollector struct {
	edges   callgraph.Builder
	symbols []samples.Symbol
	ids     []callgraph.ID // by symbol
	unnamed int
}

func (c *callCollector) key(call samples.Frame, callee uint32) callgraph.Key {
	return callgraph.Key{Caller: c.ids[call.Sym], Callee: c.ids[callee], Offset: int64(int16(call.Loc.Offset()))}
}

func (c *callCollector) add(call samples.Frame, callee uint32, weight callgraph.Sum) {
	switch {
	case weight.IsZero():
	case c.symbols[call.Sym].Named && c.symbols[callee].Named:
		c.edges.Add(c.key(call, callee), weight)
	default:
		c.unnamed++
	}
}

// addRecords adds the calls in one top-level record, and returns the weight of a call to it.
func (c *callCollector) addRecords(entries []samples.Entry) callgraph.Sum {
	type openRecord struct {
		samples.Entry
		targets callgraph.Sum // at any depth
	}
	weight := func(r openRecord) callgraph.Sum {
		r.targets.AddSum(callgraph.Product(1, r.Count))
		return r.targets
	}
	open := []openRecord{{Entry: entries[0]}}
	closeTo := func(depth int) {
		for ; len(open) > depth; open = open[:len(open)-1] {
			inlinee, parent := open[len(open)-1], &open[len(open)-2]
			c.add(samples.Frame{Sym: parent.Sym, Loc: inlinee.Key.Loc()}, inlinee.Sym, weight(inlinee))
			parent.targets.AddSum(inlinee.targets)
		}
	}
	for i := 1; i < len(entries); i++ {
		e := entries[i]
		closeTo(int(e.Depth))
		switch record := &open[len(open)-1]; e.Key.Kind() {
		case samples.Target:
			count := callgraph.Product(1, e.Count)
			c.add(samples.Frame{Sym: record.Sym, Loc: e.Key.Loc()}, e.Sym, count)
			record.targets.AddSum(count)
		case samples.Record:
			open = append(open, openRecord{Entry: e})
			if samples.Field(entries, i, samples.Attributes)&samples.DuplicatedInBase != 0 {
				i = samples.End(entries, i) - 1 // its calls are in its own top-level record too
			}
		}
	}
	closeTo(1)
	return weight(open[0])
}
