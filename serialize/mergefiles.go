package serialize

import (
	"context"
	"sync/atomic"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/profile"
)

// A File is one input of [MergeFiles].
type File struct {
	Path   string
	Weight uint64 // multiplies every count; 0 means 1
}

// MergeFiles gives the files to a [Merger], on all cores, and returns its
// result. It starts no further file after a failure, and leaves no goroutine behind.
func MergeFiles[P profile.Profile](ctx context.Context, files []File, opts *MergeOptions) (P, Report, error) {
	m := NewMerger[P](opts)
	m.total = len(files)
	var failed atomic.Bool
	parallel.For(len(files), parallel.Workers(m.opts.Workers), func(_, i int) {
		if !failed.Load() && m.addFile(ctx, files[i]) != nil {
			failed.Store(true) // the merger keeps the error
		}
	})
	return m.Result(ctx)
}

func (m *Merger[P]) addFile(ctx context.Context, file File) error {
	f, err := openFile(file.Path, m.opts.Open)
	if err != nil {
		return m.add(ctx, file.Path, func(*ReadOptions, loss.Func) (profile.Kind, int64, error) { return 0, 0, err })
	}
	defer f.Close() //nolint:errcheck // only read
	return m.Add(ctx, file.Path, file.Weight, f)
}
