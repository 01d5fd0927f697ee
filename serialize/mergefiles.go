package serialize

import (
	"context"
	"errors"
	"sync"
	"syscall"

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
// result. It leaves no goroutine behind. If the process runs out of descriptors,
// it opens fewer files at a time.
//
// Of several bad files, the error names the one with the least path, in whatever
// order they are given. So after a failure it starts only files with lesser paths.
func MergeFiles[P profile.Profile](ctx context.Context, files []File, opts *MergeOptions) (P, Report, error) {
	m := fileMerger[P]{Merger: NewMerger[P](opts)}
	m.total = len(files)
	parallel.For(len(files), parallel.Workers(m.opts.Workers), func(_, i int) {
		if ctx.Err() == nil && !m.hasFailedBefore(files[i].Path) {
			m.addFile(ctx, files[i])
		}
	})
	return m.Result(ctx)
}

type fileMerger[P profile.Profile] struct {
	*Merger[P]
	// descriptors is held for reading while a file is open, and for writing to be the only one.
	descriptors sync.RWMutex
}

// addFile leaves any error with the Merger.
func (m *fileMerger[P]) addFile(ctx context.Context, file File) {
	m.descriptors.RLock()
	openErr := m.openAndAdd(ctx, file)
	m.descriptors.RUnlock()

	if isOutOfDescriptors(openErr) {
		m.descriptors.Lock()
		openErr = m.openAndAdd(ctx, file)
		m.descriptors.Unlock()
	}
	if openErr != nil {
		_ = m.add(ctx, file.Path, func(*ReadOptions, loss.Func) outcome { return outcome{err: openErr} })
	}
}

// openAndAdd returns an error only if the file cannot be opened.
func (m *fileMerger[P]) openAndAdd(ctx context.Context, file File) error {
	f, closeFile, err := openFile(ctx, file.Path, m.opts.Open)
	if err != nil {
		return err
	}
	defer closeFile()
	_ = m.Add(ctx, file.Path, file.Weight, f)
	return nil
}

func isOutOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// isMachineFault reports whether an error says nothing about the input. Skipping
// the input would then make the result differ from run to run.
func isMachineFault(err error) bool {
	return isOutOfDescriptors(err) ||
		errors.Is(err, syscall.ENOMEM) || errors.Is(err, syscall.ENOBUFS) ||
		errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ESTALE)
}
