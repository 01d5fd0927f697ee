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
		return nil, fmt.Errorf("profile: a call graph needs lines, and a probe-based profile has none: %w",
			errors.ErrUnsupported)
	}
	c := callCollector{symbols: p.Symbols, ids: make([]callgraph.ID, len(p.Symbols))}
	for i, symbol := range p.Symbols {
		c.ids[i] = c.edges.ID(symbol.Name)
	}
	weights := make([]callgraph.Sum, len(p.Functions))
	for i, f := range p.Functions {
		weights[i] = c.addRecords(f.Entries)
	}
	c.addContexts(p.Functions, weights)

	onLoss := opts.onLoss()
	onLoss.Report(loss.Unstored, funcref.Ref{}, c.unnamed,
		"%d calls involve a function known only by its GUID", c.unnamed)
	return (*CallGraph)(c.edges.Graph(onLoss)), nil
}

type callCollector struct {
	edges   callgraph.Builder
	symbols []samples.Symbol
	ids     []callgraph.ID // by symbol
	unnamed int
	open    []openCaller // the records around the current entry, outermost first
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

// addContexts adds the call that ends each context, with the weight of its
// function, unless the records have that call.
func (c *callCollector) addContexts(functions []samples.Function, weights []callgraph.Sum) {
	lastCall := func(f *samples.Function) samples.Frame { return f.Context[len(f.Context)-2] }
	// Decide on all contexts before adding any, since several may end in one call.
	var unseen []int
	for i := range functions {
		f := &functions[i]
		if len(f.Context) > 1 && !c.edges.Has(c.key(lastCall(f), f.Root().Sym)) {
			unseen = append(unseen, i)
		}
	}
	for _, i := range unseen {
		f := &functions[i]
		c.add(lastCall(f), f.Root().Sym, weights[i])
	}
}

// An openCaller is a record whose entries are being walked.
type openCaller struct {
	samples.Entry
	targets callgraph.Sum // the call targets inside it so far, at any depth
}

// weight returns the weight of a call to the record.
func (r openCaller) weight() callgraph.Sum {
	weight := callgraph.Product(1, r.Count)
	weight.AddSum(r.targets)
	return weight
}

// addRecords adds the calls in one top-level record, and returns the weight of a call to it.
func (c *callCollector) addRecords(entries []samples.Entry) callgraph.Sum {
	c.open = append(c.open[:0], openCaller{Entry: entries[0]})
	for i := 1; i < len(entries); i++ {
		e := entries[i]
		c.closeTo(int(e.Depth))
		switch e.Key.Kind() {
		case samples.Target:
			record := &c.open[len(c.open)-1]
			count := callgraph.Product(1, e.Count)
			c.add(samples.Frame{Sym: record.Sym, Loc: e.Key.Loc()}, e.Sym, count)
			record.targets.AddSum(count)
		case samples.Record:
			c.open = append(c.open, openCaller{Entry: e})
			if samples.Field(entries, i, samples.Attributes)&samples.DuplicatedInBase != 0 {
				i = samples.End(entries, i) - 1 // its calls are in its own top-level record too
			}
		}
	}
	c.closeTo(1)
	return c.open[0].weight()
}

// closeTo adds the inlined calls that end here, whose weights are now known.
func (c *callCollector) closeTo(depth int) {
	for len(c.open) > depth {
		last := len(c.open) - 1
		inlinee := c.open[last]
		parent := &c.open[last-1]
		c.add(samples.Frame{Sym: parent.Sym, Loc: inlinee.Key.Loc()}, inlinee.Sym, inlinee.weight())
		parent.targets.AddSum(inlinee.targets)
		c.open = c.open[:last]
	}
}
