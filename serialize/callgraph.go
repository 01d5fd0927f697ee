package serialize

import (
	"io"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/pprof"
	"github.com/pgokit/pgokit/internal/codec/preprofile"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/callgraph"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// A graphCodec is how a format reads and writes a CallGraph.
type graphCodec struct {
	read  func(*source.Source, pprof.Options, loss.Func) (*callgraph.Graph, error)
	write func(io.Writer, *callgraph.Graph, *WriteOptions, loss.Func) error
}

// graphCodec returns the zero codec for a format that holds no CallGraph.
func (f Format) graphCodec() graphCodec {
	switch f {
	case Pprof:
		return graphCodec{read: readPprofGraph, write: writePprofGraph}
	case Preprofile:
		return graphCodec{read: readPreprofile, write: writePreprofile}
	}
	return graphCodec{}
}

// pprofOptions returns the options that read a profile as Go does, but for its labels.
func (o *ReadOptions) pprofOptions() pprof.Options {
	return pprof.Options{Labels: pprof.LabelFilter{Keep: o.KeepLabels, Drop: o.DropLabels}, SampleType: o.SampleType}
}

func readPreprofile(src *source.Source, opts pprof.Options, onLoss loss.Func) (*callgraph.Graph, error) {
	if len(opts.Labels.Keep) == 0 {
		return preprofile.Read(src, onLoss)
	}
	g, err := preprofile.Read(src, nil)
	if err != nil {
		return nil, err
	}
	edges := len(g.Edges())
	onLoss.Report(loss.Removed, funcref.Ref{}, edges, "a preprofile has no labels, so its %d edges were left out", edges)
	return new(callgraph.Graph), nil
}

func writePreprofile(w io.Writer, g *callgraph.Graph, _ *WriteOptions, onLoss loss.Func) error {
	if err := preprofile.Write(w, g); err != nil {
		return err
	}
	if g.Sampling() != (callgraph.Sampling{}) {
		onLoss.Report(loss.Unstored, funcref.Ref{}, 1, "a preprofile has no place for the unit and the period")
	}
	return nil
}

// readPprof reads a profile, and reports the samples that its labels leave out.
func readPprof(src *source.Source, opts pprof.Options, onLoss loss.Func) (*pprof.Profile, error) {
	p, err := pprof.Read(src, opts)
	if err != nil {
		return nil, err
	}
	onLoss.Report(loss.Removed, funcref.Ref{}, p.Unwanted,
		"%d of %d stacks were left out for their labels", p.Unwanted, p.Unwanted+p.NumSamples)
	return p, nil
}

func readPprofGraph(src *source.Source, opts pprof.Options, onLoss loss.Func) (*callgraph.Graph, error) {
	p, err := readPprof(src, opts, onLoss)
	if err != nil {
		return nil, err
	}
	a, err := pprof.Analyze(p, onLoss)
	if err != nil {
		return nil, err
	}
	if rejected, ok := rejection(p, a); ok {
		return nil, rejected.err()
	}

	if p.MixedPeriods {
		onLoss.Report(loss.Unstored, funcref.Ref{}, 1,
			"its samples stand for different times, but Go counts them alike; merging the file weighs them by time")
	}
	// A graph has no start lines, so this is the last chance to see that some were missing.
	for _, name := range a.NoStartLine {
		onLoss.Report(loss.Unstored, funcref.Name(name), 1,
			"no start line, so the offsets of its calls are line numbers, which match nothing")
	}
	if p.LacksInlineFrames() {
		onLoss.Report(loss.Unstored, funcref.Ref{}, 1,
			"no inlined frames, so the calls that were inlined have no edges; the executable can give them back")
	}
	g := a.Graph.WithInferredUnit()
	dropped := a.Cancelled
	if len(g.Edges()) > 0 && g.Total().IsZero() {
		dropped += len(g.Edges())
		g = new(callgraph.Graph)
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, dropped,
		"%d edges are dropped, as Go drops them, because negative values cancel positive ones", dropped)
	return g, nil
}

func writePprofGraph(w io.Writer, g *callgraph.Graph, opts *WriteOptions, _ loss.Func) error {
	return pprof.WriteGraph(w, g, opts.Compress)
}

func graphData(p profile.Profile) *callgraph.Graph {
	return (*callgraph.Graph)(p.(*profile.CallGraph))
}

type callGraphModel struct{}

func (callGraphModel) read(
	src *source.Source, format Format, opts *ReadOptions, onLoss loss.Func,
) (profile.Profile, error) {
	g, err := format.graphCodec().read(src, opts.pprofOptions(), onLoss)
	return (*profile.CallGraph)(g), err
}

func (callGraphModel) write(w io.Writer, p profile.Profile, opts *WriteOptions, onLoss loss.Func) error {
	return opts.Format.graphCodec().write(w, graphData(p), opts, onLoss)
}

func (callGraphModel) newAccumulator(int) accumulator { return new(callGraphSum) }

type callGraphSum struct {
	mu  sync.Mutex
	sum callgraph.Merger
}

func (s *callGraphSum) add(
	src *source.Source, format Format, weight uint64, opts *ReadOptions, onLoss loss.Func,
) error {
	byTime := opts.pprofOptions()
	byTime.ByTime = true
	g, err := format.graphCodec().read(src, byTime, onLoss)
	if err != nil {
		return err
	}
	s.addProfile(opts.Name, weight, (*profile.CallGraph)(g))
	return nil
}

func (s *callGraphSum) addProfile(name string, weight uint64, p profile.Profile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sum.Add(name, graphData(p), weight)
}

func (s *callGraphSum) result(onLoss loss.Func) (profile.Profile, error) {
	return (*profile.CallGraph)(s.sum.Graph(onLoss)), nil
}
