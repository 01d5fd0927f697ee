package serialize

import (
	"io"

	"github.com/pgokit/pgokit/internal/codec/samplebin"
	"github.com/pgokit/pgokit/internal/codec/samplegcov"
	"github.com/pgokit/pgokit/internal/codec/sampletext"
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// A sampleCodec is how a format reads and writes a Sample. Without a writer it is only read.
type sampleCodec struct {
	read  sampleReader
	write sampleWriter
}

type (
	// A sampleReader adds one input to a draft.
	sampleReader func(*samplewire.Input, *samples.Draft, *ReadOptions) error
	sampleWriter func(io.Writer, *samples.Profile, *WriteOptions, loss.Func) error
)

// sampleCodec returns the zero codec for a format that holds no Sample.
func (f Format) sampleCodec() sampleCodec {
	switch f {
	case SampleText:
		return sampleCodec{read: readSampleText, write: writeSampleText}
	case SampleBinary:
		return sampleCodec{read: readSampleBinary, write: writeSampleBinary}
	case SampleExtBinary:
		return sampleCodec{read: readSampleExt, write: writeSampleExt}
	case SampleCompactBinary:
		return sampleCodec{read: readSampleCompact}
	case SampleGCOV:
		return sampleCodec{read: readGCOV, write: gcovWriter(samplegcov.VersionLLVM)}
	case SampleGCOV1:
		return sampleCodec{read: readGCOV, write: gcovWriter(samplegcov.Version1)}
	case SampleGCOV2:
		return sampleCodec{read: readGCOV, write: gcovWriter(samplegcov.Version2)}
	case SampleGCOV3:
		return sampleCodec{read: readGCOV, write: gcovWriter(samplegcov.Version3)}
	case Pprof:
		return sampleCodec{read: readSamplePprof, write: writePprofSample}
	}
	return sampleCodec{}
}

func readSampleText(in *samplewire.Input, d *samples.Draft, _ *ReadOptions) error {
	return sampletext.Read(in, d)
}

func writeSampleText(w io.Writer, p *samples.Profile, opts *WriteOptions, onLoss loss.Func) error {
	return sampletext.Write(w, p, sampletext.Options{MarkFlat: opts.SplitLayout}, onLoss)
}

func readSampleBinary(in *samplewire.Input, d *samples.Draft, _ *ReadOptions) error {
	return samplebin.ReadBinary(in, d)
}

func writeSampleBinary(w io.Writer, p *samples.Profile, _ *WriteOptions, onLoss loss.Func) error {
	return samplebin.WriteBinary(w, p, onLoss)
}

func readSampleExt(in *samplewire.Input, d *samples.Draft, _ *ReadOptions) error {
	return samplebin.ReadExt(in, d)
}

func writeSampleExt(w io.Writer, p *samples.Profile, opts *WriteOptions, onLoss loss.Func) error {
	ext := samplebin.ExtOptions{MD5: opts.MD5, Compress: opts.Compress, SplitLayout: opts.SplitLayout}
	return samplebin.WriteExt(w, p, ext, onLoss)
}

func readSampleCompact(in *samplewire.Input, d *samples.Draft, _ *ReadOptions) error {
	return samplebin.ReadCompact(in, d)
}

func readSamplePprof(in *samplewire.Input, d *samples.Draft, opts *ReadOptions) error {
	return decodePprofSample(d, in.Source, opts, in.OnLoss)
}

func readGCOV(in *samplewire.Input, d *samples.Draft, _ *ReadOptions) error {
	return samplegcov.Read(in, d)
}

func gcovWriter(version samplegcov.Version) sampleWriter {
	return func(w io.Writer, p *samples.Profile, opts *WriteOptions, onLoss loss.Func) error {
		return samplegcov.Write(w, p, samplegcov.Target{Version: version, GCC: opts.GCC}, onLoss)
	}
}
