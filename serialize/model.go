package serialize

import (
	"io"
	"reflect"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// A model ties one kind of profile to its codecs. Its methods get only formats
// that hold the kind, and options that are not nil.
type model interface {
	read(src *source.Source, format Format, opts *ReadOptions, onLoss loss.Func) (profile.Profile, error)
	// write refuses, if it must, before the first byte. opts.Format is not zero.
	write(w io.Writer, p profile.Profile, opts *WriteOptions, onLoss loss.Func) error
	// newAccumulator may use that many goroutines for the result.
	newAccumulator(workers int) accumulator
}

// An accumulator is the state of a merge. Calls of add and addProfile may
// overlap; result is called once, after them.
type accumulator interface {
	// add reads the input called opts.Name. If it fails, and src is Skippable, it has added nothing.
	// Kinds that cannot mix are an error of result, not of add.
	add(src *source.Source, format Format, weight uint64, opts *ReadOptions, onLoss loss.Func) error
	addProfile(name string, weight uint64, p profile.Profile)
	result(onLoss loss.Func) (profile.Profile, error)
}

// A modelEntry is a model and the format that it is written in by default.
type modelEntry struct {
	model
	standard Format
}

func modelOf(kind profile.Kind) modelEntry {
	return [...]modelEntry{
		profile.KindSample:    {model: sampleModel{}, standard: SampleExtBinary},
		profile.KindInstr:     {model: instrModel{}, standard: InstrIndexed},
		profile.KindCallGraph: {model: callGraphModel{}, standard: Pprof},
	}[kind]
}

// kindOf returns the model that P stands for, or 0 if it is the Profile interface.
func kindOf[P profile.Profile]() profile.Kind {
	var none P
	if profile.Profile(none) == nil {
		return 0
	}
	return none.Kind()
}

// isNil is also true of a nil pointer inside the interface.
func isNil(p profile.Profile) bool { return p == nil || reflect.ValueOf(p).IsZero() }

// lossFunc adapts a caller's callback, which may be nil, for the codecs.
func lossFunc(onLoss func(profile.Loss), input string) loss.Func {
	if onLoss == nil {
		return nil
	}
	return func(l loss.Loss) {
		if l.Input == "" {
			l.Input = input
		}
		onLoss(profile.Loss{
			Kind:     profile.LossKind(l.Kind),
			Input:    l.Input,
			Function: l.Function,
			Count:    l.Count,
			Detail:   l.Detail,
		})
	}
}

// copyOf returns a copy of the options, or the defaults for nil.
func copyOf[Options any](opts *Options) *Options {
	if opts == nil {
		return new(Options)
	}
	return new(*opts)
}
