package serialize

import (
	"io"
	"sync/atomic"

	"github.com/pgokit/pgokit/internal/codec/samplebin"
	"github.com/pgokit/pgokit/internal/codec/samplegcov"
	"github.com/pgokit/pgokit/internal/codec/sampletext"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

type sampleModel struct{}

func sampleData(s *profile.Sample) *samples.Profile { return (*samples.Handle)(s).Profile() }

// decodeSample adds one input to a draft.
func decodeSample(d *samples.Draft, src *source.Source, format Format, opts *ReadOptions, onLoss loss.Func) error {
	switch format {
	case SampleText:
		return sampletext.Read(src, d, onLoss)
	case SampleBinary:
		return samplebin.ReadBinary(src, d)
	case SampleExtBinary:
		return samplebin.ReadExt(src, d, onLoss)
	case SampleCompactBinary:
		return samplebin.ReadCompact(src, d)
	case SampleGCOV, SampleGCOV2:
		return samplegcov.Read(src, d, onLoss)
	case Pprof:
		return decodePprofSample(d, src, opts, onLoss)
	}
	return fault.AtOffset(0, fault.ErrUnsupported, "%v", format)
}

func (sampleModel) read(src *source.Source, format Format, opts *ReadOptions, onLoss loss.Func) (profile.Profile, error) {
	d := samples.NewDraft()
	if err := decodeSample(d, src, format, opts, onLoss); err != nil {
		return nil, err
	}
	return (*profile.Sample)(d.Finish(0, onLoss)), nil
}

func (sampleModel) write(w io.Writer, p profile.Profile, opts *WriteOptions, onLoss loss.Func) error {
	s := p.(*profile.Sample)
	switch opts.Format {
	case SampleText:
		return sampletext.Write(w, sampleData(s), opts.SplitLayout, onLoss)
	case SampleBinary:
		return samplebin.WriteBinary(w, sampleData(s), onLoss)
	case SampleExtBinary:
		return samplebin.WriteExt(w, sampleData(s), samplebin.ExtOptions{MD5: opts.MD5, Compress: opts.Compress, SplitLayout: opts.SplitLayout}, onLoss)
	case SampleGCOV:
		return samplegcov.Write(w, sampleData(s), samplegcov.VersionLLVM, onLoss)
	case SampleGCOV2:
		return samplegcov.Write(w, sampleData(s), samplegcov.Version2, onLoss)
	case Pprof:
		return writePprofSample(w, s, opts, onLoss)
	}
	return fault.ErrUnsupported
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
		return decodeSample(d, src, format, opts, onLoss)
	})
}

func (a *sampleAccumulator) addProfile(name string, weight uint64, p profile.Profile) {
	a.sum.AddProfile(name, weight, sampleData(p.(*profile.Sample)))
}

func (a *sampleAccumulator) result(onLoss loss.Func) (profile.Profile, error) {
	merged, err := a.sum.Result(a.workers, onLoss)
	return (*profile.Sample)(merged), err
}
