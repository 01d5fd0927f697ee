package serialize

import (
	"io"

	"github.com/pgokit/pgokit/internal/codec/instrindexed"
	"github.com/pgokit/pgokit/internal/codec/instrraw"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/release"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

type instrModel struct{}

func instrData(p profile.Profile) *instr.Profile {
	return (*instr.Handle)(p.(*profile.Instr)).Profile()
}

// read is a merge of one input, since a file may repeat a record.
func (m instrModel) read(
	src *source.Source, format Format, opts *ReadOptions, onLoss loss.Func,
) (profile.Profile, error) {
	sum := m.newAccumulator(parallel.Workers(0))
	if err := sum.add(src, format, 1, opts, onLoss); err != nil {
		return nil, err
	}
	if err := src.Interrupted(); err != nil {
		return nil, err
	}
	return sum.result(onLoss)
}

func (instrModel) write(w io.Writer, p profile.Profile, opts *WriteOptions, onLoss loss.Func) error {
	data := instrData(p)
	if opts.LLVM != 0 {
		if data.Flags&instr.LoopEntries != 0 && opts.LLVM < release.LoopEntries {
			return fault.Refuse("LLVM %d does not count the entries of loops, "+
				"and would take those counters for other edges", opts.LLVM)
		}
		data = instrmerge.ForRelease(data, opts.LLVM, onLoss)
	}
	return opts.Format.instrCodec().write(w, data, opts, onLoss)
}

func (instrModel) newAccumulator(workers int) accumulator {
	sum := new(instrmerge.Merger)
	return &instrAccumulator{
		workers: workers,
		sum:     sum,
		raw:     instrraw.NewFleet(sum, workers, instrraw.Tuning{}),
		indexed: instrindexed.Reader{Merger: sum},
	}
}

type instrAccumulator struct {
	workers int
	sum     *instrmerge.Merger
	raw     *instrraw.Fleet
	indexed instrindexed.Reader
}

func (a *instrAccumulator) add(
	src *source.Source, format Format, weight uint64, opts *ReadOptions, onLoss loss.Func,
) error {
	return format.instrCodec().add(a, src, weight, opts, onLoss)
}

func (a *instrAccumulator) addProfile(name string, weight uint64, p profile.Profile) {
	a.sum.AddProfile(name, weight, instrData(p))
}

func (a *instrAccumulator) result(onLoss loss.Func) (profile.Profile, error) {
	a.raw.Flush()
	merged, err := a.sum.Result(a.workers, onLoss)
	return (*profile.Instr)(merged), err
}
