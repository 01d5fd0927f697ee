package serialize

import (
	"errors"
	"io"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/samplebin"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// A SampleFile finds functions in a [SampleExtBinary] file through the file's own
// table of offsets, and decodes only those. Records stay valid after the file is
// closed. It is safe for concurrent use if its reader is. Make one with [OpenSample].
type SampleFile struct {
	name string
	file *samplebin.File
}

// OpenSample reads the tables of an ext-binary profile of the given size. It
// keeps r, which must stay readable and unchanged. An error is a *[ReadError],
// whose cause is [ErrUnsupported] for a sample profile without a table of
// offsets, in another format or gzipped: use [ReadSample] for those.
//
// The size limit applies to each part that is read, not to the file. Compressed
// records can only be inflated whole, so that is done here, and they stay in memory.
func OpenSample(r io.ReaderAt, size int64, opts *ReadOptions) (*SampleFile, error) {
	opts = copyOf(opts)
	f := &SampleFile{name: opts.Name}
	err := requireIndex(r, size, SampleExtBinary)
	if err != nil {
		return nil, f.named(err)
	}
	f.file, err = samplebin.Open(source.NewParts(r, size, opts.limits()), lossFunc(opts.OnLoss, opts.Name))
	if err != nil {
		return nil, f.named(err)
	}
	return f, nil
}

// named gives the file's name to a *ReadError, and leaves other errors as they are.
func (f *SampleFile) named(err error) error {
	if read, ok := errors.AsType[*ReadError](err); ok {
		return fault.Named(f.name, read)
	}
	return err
}

// Flags returns the flags that the file states.
func (f *SampleFile) Flags() profile.SampleFlags { return profile.SampleFlags(f.file.Flags) }

// Summary returns the summary that the file stores, which is not checked against its records.
func (f *SampleFile) Summary() profile.Summary {
	return publicSummary(f.file.Summary)
}

// Lookup is like [profile.Sample.Lookup]. Damage to the file gives a *[ReadError].
func (f *SampleFile) Lookup(function funcref.Ref) (profile.SampleRecord, error) {
	return f.LookupStack([]profile.Frame{{Function: function}})
}

// LookupAll is like [profile.Sample.LookupAll]. Damage to the file gives a *[ReadError].
func (f *SampleFile) LookupAll(function funcref.Ref) ([]profile.SampleRecord, error) {
	loaded, err := f.file.LoadAll(function)
	if err != nil {
		return nil, f.named(err)
	}
	return (*profile.Sample)(loaded).LookupAll(function)
}

// LookupStack is like [profile.Sample.LookupStack]. Damage to the file gives a *[ReadError].
func (f *SampleFile) LookupStack(stack []profile.Frame) (profile.SampleRecord, error) {
	if len(stack) == 0 {
		return profile.SampleRecord{}, funcref.ErrNotFound
	}
	frames := make([]samplebin.Frame, len(stack))
	for i, frame := range stack {
		at := samples.MakeLoc(frame.Location.Offset, frame.Location.Discriminator)
		frames[i] = samplebin.Frame{Function: frame.Function, Loc: at}
	}
	loaded, err := f.file.LoadStack(frames)
	if err != nil {
		return profile.SampleRecord{}, f.named(err)
	}
	return (*profile.Sample)(loaded).LookupStack(stack)
}
