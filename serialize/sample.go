package serialize

import (
	"io"
	"sync/atomic"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

type sampleModel struct{}

func sampleData(s *profile.Sample) *samples.Profile { return (*samples.Handle)(s).Profile() }

func (sampleModel) read(src *source.Source, format Format, opts *ReadOptions, onLoss loss.Func) (profile.Profile, error) {
	d := samples.NewDraft()
	if err := format.row().sample.read(d, src, opts, onLoss); err != nil {
		return nil, err
	}
	return (*profile.Sample)(d.Finish(0, onLoss)), nil
}

func (sampleModel) write(w io.Writer, p profile.Profile, opts *WriteOptions, onLoss loss.Func) error {
	return opts.Format.row().sample.write(w, sampleData(p.(*profile.Sample)), opts, onLoss)
}

func (sampleModel) newAccumulator(workers int) accumulator {
	return &sampleAccumulator{workers: workers}
}

type sampleAccumulator struct {
	sum     samples.Merger
	workers int
	reading atomic.Int32
}

func (a *sampleAccumulator) add(src *source.Source, format Format, weight uint64, opts *ReadOptions, onLoss loss.Func) error {
	// Inputs that are read at the same time share the workers.
	workers := max(a.workers/int(a.reading.Add(1)), 1)
	defer a.reading.Add(-1)
	return a.sum.Add(opts.Name, weight, func(d *samples.Draft) error {
		d.Workers = workers
		return format.row().sample.read(d, src, opts, onLoss)
	})
}

func (a *sampleAccumulator) addProfile(name string, weight uint64, p profile.Profile) {
	a.sum.AddProfile(name, weight, sampleData(p.(*profile.Sample)))
}

func (a *sampleAccumulator) result(onLoss loss.Func) (profile.Profile, error) {
	merged, err := a.sum.Result(a.workers, onLoss)
	return (*profile.Sample)(merged), err
}
