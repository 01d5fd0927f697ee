package native

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/perfdata"
	"github.com/pgokit/pgokit/internal/codec/pprof"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/machine/debuginfo"
	"github.com/pgokit/pgokit/internal/model/callgraph"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// CallGraphOptions adjust [Executable.CallGraph]. Each field is as in
// serialize.ReadOptions. A nil *CallGraphOptions means the defaults.
type CallGraphOptions struct {
	Name                   string
	MaxSize                int64
	SampleType             string
	KeepLabels, DropLabels map[string][]string
	OnLoss                 func(profile.Loss)
}

// CallGraph returns the call edges of a Go program, from the data of another profiler
// than Go's own. That is a recording of "perf record -g", or a pprof file which lacks
// names, start lines or inlined frames. The executable must have its DWARF.
//
// Stacks that were found by frame pointers lack the caller of a function that has no
// frame. It is worked out from the code and from the other samples. Where several
// calls could be the one, they share the sample, which is reported as [profile.LossAmbiguous].
func (e *Executable) CallGraph(ctx context.Context, r io.Reader, opts *CallGraphOptions) (*profile.CallGraph, error) {
	opts = cmp.Or(opts, &CallGraphOptions{})
	if err := e.loadCode(); err != nil {
		return nil, err
	}
	s := &goStacks{locator: e.newLocator(), values: map[goStack]int64{}, locations: map[goPlace]int{}}
	onLoss := loss.Func(func(l loss.Loss) {
		if opts.OnLoss != nil {
			opts.OnLoss(profile.Loss{
				Kind: profile.LossKind(l.Kind), Input: opts.Name, Function: l.Function, Count: l.Count, Detail: l.Detail,
			})
		}
	})
	g, err := s.graph(ctx, source.NewContext(ctx, r, source.Limits{MaxSize: opts.MaxSize}), opts, onLoss)
	if err != nil {
		return nil, fault.Named(opts.Name, err)
	}
	return (*profile.CallGraph)(g), nil
}

// A goPlace is an address in the executable or, where a pprof file has none, a location of that file.
type goPlace struct {
	address uint64
	given   int // one more than the place in pprof.Profile.Locations
}

// A goStack is the innermost places of a sample: the leaf, and then places in calls.
// It ends at the first that is zero.
type goStack [pprof.VisitedLocations]goPlace

// goStacks turns the samples of one input into edges.
type goStacks struct {
	*locator
	values          map[goStack]int64
	sampling        callgraph.Sampling
	given           *pprof.Profile // nil for a recording
	hasInlineFrames bool           // whether given does
	foreign         int            // the stacks whose leaf is not in the executable

	out        pprof.StackBuilder
	locations  map[goPlace]int // in out; pprof.None for one that has only wrappers
	startLines map[string]uint32
}

func (s *goStacks) graph(
	ctx context.Context, src *source.Source, opts *CallGraphOptions, onLoss loss.Func,
) (*callgraph.Graph, error) {
	const magicSize = 8
	magic, err := src.Peek(magicSize)
	switch {
	case err != nil:
	case len(magic) == 0:
		err = fault.AtOffset(0, fault.ErrEmpty, "the file is empty")
	case perfdata.Matches(magic):
		err = s.readRecording(src, opts)
	default:
		err = s.readPprof(src, opts)
	}
	if err != nil {
		return nil, err
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, s.foreign, "%d samples are not in the executable", s.foreign)

	stacks := slices.SortedFunc(maps.Keys(s.values), func(a, b goStack) int {
		return slices.CompareFunc(a[:], b[:], func(a, b goPlace) int {
			return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.given, b.given))
		})
	})
	u, err := newGoUnwinder(s, stacks)
	if err != nil {
		return nil, err
	}
	for _, stack := range stacks {
		if err := cmp.Or(ctx.Err(), u.complete(stack, s.values[stack], s.add)); err != nil {
			return nil, err
		}
	}
	u.report(onLoss)
	a, err := s.out.Analyze(ctx, s.sampling, onLoss)
	if err != nil {
		return nil, err
	}
	if len(stacks) > 0 && !a.HasStartLine {
		return nil, fault.AtOffset(-1, ErrMismatch, "%s has none of the sampled functions", fault.Printable(s.file.Path))
	}
	return a.Graph, nil
}

// add adds the first two places of a stack that are not wrappers.
func (s *goStacks) add(stack []goPlace, value int64) error {
	var counted []int
	for _, place := range stack {
		if place == (goPlace{}) || len(counted) == 2 {
			break
		}
		location, err := s.location(place)
		if err != nil {
			return err
		}
		if location != pprof.None {
			counted = append(counted, location)
		}
	}
	if counted = append(counted, pprof.None); len(counted) > 1 {
		s.out.Add(counted[0], counted[1], value)
	}
	return nil
}

func (s *goStacks) location(place goPlace) (int, error) {
	if location, ok := s.locations[place]; ok {
		return location, nil
	}
	frames, err := s.framesAt(place.address)
	if place.given > 0 {
		frames, err = s.givenFrames(s.given.Locations[place.given-1])
	}
	s.locations[place] = pprof.None
	if len(frames) > 0 {
		s.locations[place] = s.out.Location(frames)
	}
	return s.locations[place], err
}

// isWrapper reports whether Go's profiler leaves a frame out. The wrappers of methods
// are on line 1 of no file, where no function of the source can be.
func isWrapper(frame debuginfo.Frame) bool { return frame.Line == 1 || gosym.IsWrapper(frame.Name) }

// framesAt returns the frames that Go's profiler would give an address.
func (s *goStacks) framesAt(address uint64) ([]pprof.Frame, error) {
	f, err := s.debug.FunctionAt(address)
	if f == nil {
		return nil, s.named(err)
	}
	var frames []pprof.Frame
	for _, frame := range slices.Backward(f.AppendStack(nil, address)) {
		if !isWrapper(frame) {
			name := strings.TrimSuffix(gosym.WithoutInlineHash(frame.Name), ".abi0")
			frames = append(frames, s.out.Frame(name, int64(frame.StartLine), int64(frame.Line)))
		}
	}
	return frames, nil
}

// givenFrames returns the frames of a location without an address, with their start lines.
func (s *goStacks) givenFrames(l pprof.Location) (frames []pprof.Frame, err error) {
	if s.startLines == nil {
		if s.startLines, err = s.debug.StartLines(); err != nil {
			return nil, s.named(err)
		}
	}
	for _, frame := range l.Frames {
		name := s.given.Names[frame.Name]
		frames = append(frames, s.out.Frame(name, cmp.Or(frame.Start, int64(s.startLines[name])), frame.Line))
	}
	return frames, nil
}
