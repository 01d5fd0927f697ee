package serialize

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// Read reads a profile in any format, gzipped or not, as the model that
// [Format.Kind] gives. An error is a *[ReadError].
func Read(r io.Reader, opts *ReadOptions) (profile.Profile, error) {
	return read[profile.Profile](context.Background(), r, copyOf(opts))
}

// ReadSample is like [Read] for a sample profile. It also converts pprof.
func ReadSample(r io.Reader, opts *ReadOptions) (*profile.Sample, error) {
	return read[*profile.Sample](context.Background(), r, copyOf(opts))
}

// ReadInstr is like [Read] for an instrumentation profile.
func ReadInstr(r io.Reader, opts *ReadOptions) (*profile.Instr, error) {
	return read[*profile.Instr](context.Background(), r, copyOf(opts))
}

// ReadCallGraph is like [Read] for a pprof profile or a Go preprofile.
func ReadCallGraph(r io.Reader, opts *ReadOptions) (*profile.CallGraph, error) {
	return read[*profile.CallGraph](context.Background(), r, copyOf(opts))
}

// ReadFile reads a file as the model P, such as *profile.Sample, or as whichever
// it holds if P is profile.Profile. An error is a *[ReadError]. A context that
// ends stops the reading and the decoding.
func ReadFile[P profile.Profile](ctx context.Context, path string, opts *ReadOptions) (P, error) {
	opts = copyOf(opts)
	opts.Name = cmp.Or(opts.Name, path)
	f, closeFile, err := openFile(ctx, path, nil)
	if err != nil {
		var none P
		return none, fault.Named(opts.Name, err)
	}
	defer closeFile()
	return read[P](ctx, f, opts)
}

// An openFunc is [MergeOptions.Open]. A nil one is os.Open.
type openFunc func(path string) (io.ReadCloser, error)

// openFile leaves the path out of its error, since a ReadError puts it in front.
func openFile(ctx context.Context, path string, open openFunc) (r io.Reader, closeFile func(), err error) {
	if open == nil {
		open = func(path string) (io.ReadCloser, error) { return os.Open(path) }
	}
	f, err := open(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, nil, failed.Err
	}
	if err != nil {
		return nil, nil, err
	}
	closeNow := func() { _ = f.Close() } // it is only read
	if _, isFile := f.(*os.File); !isFile {
		return f, closeNow, nil
	}
	// A file may be closed during a read, and that ends one that is blocked on a pipe.
	stop := context.AfterFunc(ctx, closeNow)
	return f, func() {
		stop()
		closeNow()
	}, nil
}

func read[P profile.Profile](ctx context.Context, r io.Reader, opts *ReadOptions) (P, error) {
	var none P
	src, format, kind, err := begin[P](ctx, r, opts)
	if err != nil {
		return none, fault.Named(opts.Name, err)
	}
	p, err := modelOf(kind).read(src, format, opts, lossFunc(opts.OnLoss, opts.Name))
	if err != nil {
		return none, fault.Named(opts.Name, err)
	}
	return p.(P), nil
}

// begin detects an input's format, unpacks it, and decides which model to read it as.
func begin[P profile.Profile](
	ctx context.Context, r io.Reader, opts *ReadOptions,
) (*source.Source, Format, profile.Kind, error) {
	src := source.NewContext(ctx, r, opts.limits())
	found, err := detect(src, kindOf[P]())
	if err == nil {
		src, err = found.unpack(src)
	}
	return src, found.format, cmp.Or(kindOf[P](), found.format.Kind()), err
}
