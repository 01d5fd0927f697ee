package serialize

import (
	"io"

	"github.com/pgokit/pgokit/internal/codec/samplebin"
	"github.com/pgokit/pgokit/internal/codec/samplegcov"
	"github.com/pgokit/pgokit/internal/codec/sampletext"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
)

// A sampleCodec is how a row of the format table reads and writes a Sample.
type sampleCodec struct {
	// read adds one input to a draft.
	read  func(*samples.Draft, *source.Source, *ReadOptions, loss.Func) error
	write func(io.Writer, *samples.Profile, *WriteOptions, loss.Func) error
}

func readSampleText(d *samples.Draft, src *source.Source, _ *ReadOptions, onLoss loss.Func) error {
	return sampletext.Read(src, d, onLoss)
}

func writeSampleText(w io.Writer, p *samples.Profile, opts *WriteOptions, onLoss loss.Func) error {
	return sampletext.Write(w, p, opts.SplitLayout, onLoss)
}

func readSampleBinary(d *samples.Draft, src *source.Source, _ *ReadOptions, _ loss.Func) error {
	return samplebin.ReadBinary(src, d)
}

func writeSampleBinary(w io.Writer, p *samples.Profile, _ *WriteOptions, onLoss loss.Func) error {
	return samplebin.WriteBinary(w, p, onLoss)
}

func readSampleExt(d *samples.Draft, src *source.Source, _ *ReadOptions, onLoss loss.Func) error {
	return samplebin.ReadExt(src, d, onLoss)
}

func writeSampleExt(w io.Writer, p *samples.Profile, opts *WriteOptions, onLoss loss.Func) error {
	ext := samplebin.ExtOptions{MD5: opts.MD5, Compress: opts.Compress, SplitLayout: opts.SplitLayout}
	return samplebin.WriteExt(w, p, ext, onLoss)
}

func readSampleCompact(d *samples.Draft, src *source.Source, _ *ReadOptions, _ loss.Func) error {
	return samplebin.ReadCompact(src, d)
}

func readGCOV(d *samples.Draft, src *source.Source, _ *ReadOptions, onLoss loss.Func) error {
	return samplegcov.Read(src, d, onLoss)
}

func writeGCOV(w io.Writer, p *samples.Profile, _ *WriteOptions, onLoss loss.Func) error {
	return samplegcov.Write(w, p, samplegcov.VersionLLVM, onLoss)
}

func writeGCOV2(w io.Writer, p *samples.Profile, _ *WriteOptions, onLoss loss.Func) error {
	return samplegcov.Write(w, p, samplegcov.Version2, onLoss)
}
