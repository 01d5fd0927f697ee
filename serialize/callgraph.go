package serialize

import (
	"errors"
	"io"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/pprof"
	"github.com/pgokit/pgokit/internal/codec/preprofile"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/callgraph"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

type callGraphModel struct{}

func (callGraphModel) read(src *source.Source, format Format, _ *ReadOptions, onLoss loss.Func) (profile.Profile, error) {
	g, _, err := format.row().graph.read(src, onLoss)
	return (*profile.CallGraph)(g), err
}

// A graphCodec is how a row of the format table reads and writes a CallGraph.
type graphCodec struct {
	// read returns a graph and the unit of its weights, if that is known.
	read  func(*source.Source, loss.Func) (g *callgraph.Graph, unit string, err error)
	write func(io.Writer, *callgraph.Graph, *WriteOptions) error
}

func readPreprofile(src *source.Source, onLoss loss.Func) (g *callgraph.Graph, unit string, err error) {
	g, err = preprofile.Read(src, onLoss)
	return g, "", err
}

func writePreprofile(w io.Writer, g *callgraph.Graph, _ *WriteOptions) error {
	return preprofile.Write(w, g)
}

func writePprofGraph(w io.Writer, g *callgraph.Graph, opts *WriteOptions) error {
	return pprof.WriteGraph(w, g, opts.Compress)
}

func readPprofGraph(src *source.Source, onLoss loss.Func) (g *callgraph.Graph, unit string, err error) {
	p, err := pprof.Read(src)
	if err != nil {
		return nil, "", err
	}
	a := pprof.Analyze(p, onLoss)
	if rejected, ok := rejection(p, a); ok {
		return nil, "", rejected.err()
	}
	// A graph has no start lines, so this is the last chance to see that some were missing.
	for _, name := range a.NoStartLine {
		onLoss.Report(loss.Unstored, funcref.Name(name), 1, "no start line, so the offsets of its calls are line numbers, which match nothing")
	}
	dropped := a.Cancelled
	if g = a.Graph; g.Total().IsZero() {
		g, dropped = new(callgraph.Graph), dropped+len(g.Edges())
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, dropped, "%d edges are dropped, as Go drops them, because negative values cancel positive ones", dropped)
	if len(g.Edges()) == 0 {
		return g, "", nil
	}
	return g, p.Unit, nil
}

func (callGraphModel) write(w io.Writer, p profile.Profile, opts *WriteOptions, _ loss.Func) error {
	g := (*callgraph.Graph)(p.(*profile.CallGraph))
	return opts.Format.row().graph.write(w, g, opts)
}

func (callGraphModel) newAccumulator(int) accumulator { return new(callGraphSum) }

type callGraphSum struct {
	mu    sync.Mutex
	edges callgraph.Builder
	units fault.Mix
}

func (s *callGraphSum) add(src *source.Source, format Format, weight uint64, opts *ReadOptions, onLoss loss.Func) error {
	g, unit, err := format.row().graph.read(src, onLoss)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.edges.AddGraph(g, weight)
	if unit != "" {
		s.units.Add(opts.Name, unit)
	}
	return nil
}

func (s *callGraphSum) addProfile(_ string, weight uint64, p profile.Profile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.edges.AddGraph((*callgraph.Graph)(p.(*profile.CallGraph)), weight)
}

func (s *callGraphSum) result(onLoss loss.Func) (profile.Profile, error) {
	if mix, ok := errors.AsType[*fault.MixError](s.units.Err()); ok {
		onLoss.Report(loss.Unstored, funcref.Ref{}, 1, "units differ, and the weights were added as they are: %q has %s, and %q has %s",
			mix.Inputs[0], mix.Kinds[0], mix.Inputs[1], mix.Kinds[1])
	}
	return (*profile.CallGraph)(s.edges.Graph(onLoss)), nil
}
