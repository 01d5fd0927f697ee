package serialize

import (
	"fmt"
	"io"

	"github.com/pgokit/pgokit/internal/codec/instrindexed"
	"github.com/pgokit/pgokit/internal/codec/instrtext"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/release"
	"github.com/pgokit/pgokit/internal/source"
)

// An instrCodec is how a format reads and writes an Instr.
type instrCodec struct {
	// add is the reader, since even one file may repeat a record.
	add   func(a *instrAccumulator, src *source.Source, weight uint64, opts *ReadOptions, onLoss loss.Func) error
	write func(io.Writer, *instr.Profile, *WriteOptions, loss.Func) error
}

// instrCodec returns the zero codec for a format that holds no Instr.
func (f Format) instrCodec() instrCodec {
	switch f {
	case InstrText:
		return instrCodec{add: addInstrText, write: writeInstrText}
	case InstrRaw:
		return instrCodec{add: addInstrRaw}
	case InstrIndexed:
		return instrCodec{add: addInstrIndexed, write: writeInstrIndexed}
	}
	return instrCodec{}
}

func addInstrText(a *instrAccumulator, src *source.Source, weight uint64, opts *ReadOptions, onLoss loss.Func) error {
	return instrtext.Add(a.sum, opts.Name, src, weight, onLoss)
}

func writeInstrText(w io.Writer, p *instr.Profile, opts *WriteOptions, onLoss loss.Func) error {
	return instrtext.Write(w, p, opts.LLVM, onLoss)
}

func addInstrRaw(a *instrAccumulator, src *source.Source, weight uint64, opts *ReadOptions, onLoss loss.Func) error {
	return a.raw.Add(opts.Name, src, weight, onLoss, opts.Correlations...)
}

func addInstrIndexed(
	a *instrAccumulator, src *source.Source, weight uint64, opts *ReadOptions, onLoss loss.Func,
) error {
	return a.indexed.Add(opts.Name, src, weight, opts.DropMemProf, onLoss)
}

func writeInstrIndexed(w io.Writer, p *instr.Profile, opts *WriteOptions, onLoss loss.Func) error {
	version := opts.IndexedVersion
	switch {
	case opts.LLVM == 0:
	case version == 0:
		version = p.VersionFor(opts.LLVM)
	case version > release.LLVM(opts.LLVM).Indexed:
		return fmt.Errorf("%w: LLVM %d reads indexed versions up to %d, not %d",
			ErrUnsupported, opts.LLVM, release.LLVM(opts.LLVM).Indexed, version)
	}
	return instrindexed.Write(w, p, instrindexed.Options{Version: version}, onLoss)
}
