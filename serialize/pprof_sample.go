package serialize

import (
	"io"

	"github.com/pgokit/pgokit/internal/codec/pprof"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
)

func decodePprofSample(d *samples.Draft, src *source.Source, opts *ReadOptions, onLoss loss.Func) error {
	byTime := opts.pprofOptions()
	byTime.ByTime = true
	p, err := readPprof(src, byTime, onLoss)
	if err != nil {
		return err
	}
	// What keeps Go from using a profile would leave this one empty.
	if !p.HasPlacedSample() {
		a, err := pprof.Analyze(p, nil)
		if err != nil {
			return err
		}
		if rejected, ok := rejection(p, a); ok {
			return rejected.err()
		}
	}
	d.Clock = samples.Clock{Tick: p.Sampling.Tick(), Assumed: p.Sampling.LacksPeriod()}
	return p.AddSamples(d, opts.HeadsFromCalls, onLoss)
}

func writePprofSample(w io.Writer, p *samples.Profile, opts *WriteOptions, onLoss loss.Func) error {
	return pprof.WriteSamples(w, p, opts.Compress, onLoss)
}
