package serialize

import (
	"io"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

type sampleModel struct{}

func sampleData(s *profile.Sample) *samples.Profile { return (*samples.Handle)(s).Profile() }

func (sampleModel) read(
	src *source.Source, format Format, opts *ReadOptions, onLoss loss.Func,
) (profile.Profile, error) {
	d := samples.NewDraft()
	in := &samplewire.Input{Source: src, OnLoss: onLoss}
	if err := format.sampleCodec().read(in, d, opts); err != nil {
		return nil, err
	}
	return (*profile.Sample)(d.Finish(0, onLoss)), nil
}

func (sampleModel) write(w io.Writer, p profile.Profile, opts *WriteOptions, onLoss loss.Func) error {
	if err := checkSampleReaders(opts); err != nil {
		return err
	}
	data, opts := forLLVM(sampleData(p.(*profile.Sample)), *opts, onLoss)
	return opts.Format.sampleCodec().write(w, data, opts, onLoss)
}

func (sampleModel) newAccumulator(workers int) accumulator {
	return &sampleAccumulator{workers: workers}
}

type sampleAccumulator struct {
	sum     samples.Merger
	workers int

	mu      sync.Mutex
	reading int      // how many calls of add are under way
	buffers [][]byte // that earlier inputs were read into
}

func (a *sampleAccumulator) add(
	src *source.Source, format Format, weight uint64, opts *ReadOptions, onLoss loss.Func,
) error {
	in := &samplewire.Input{Source: src, OnLoss: onLoss}
	a.equip(in)
	defer a.release(in)
	return a.sum.Add(opts.Name, weight, func(d *samples.Draft) error { return format.sampleCodec().read(in, d, opts) })
}

// equip gives an input a buffer, and its share of the workers.
func (a *sampleAccumulator) equip(in *samplewire.Input) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reading++
	in.Workers = max(a.workers/a.reading, 1)
	if last := len(a.buffers) - 1; last >= 0 {
		in.Buffer = a.buffers[last]
		a.buffers = slices.Delete(a.buffers, last, last+1)
	}
}

func (a *sampleAccumulator) release(in *samplewire.Input) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reading--
	a.buffers = append(a.buffers, in.Buffer)
}

func (a *sampleAccumulator) addProfile(name string, weight uint64, p profile.Profile) {
	a.sum.AddProfile(name, weight, sampleData(p.(*profile.Sample)))
}

func (a *sampleAccumulator) result(onLoss loss.Func) (profile.Profile, error) {
	a.buffers = nil // to make room for the result
	merged, err := a.sum.Result(a.workers, onLoss)
	return (*profile.Sample)(merged), err
}
