package serialize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/internal/atomicfile"
	"github.com/pgokit/pgokit/internal/release"
	"github.com/pgokit/pgokit/profile"
)

// Write writes a profile. Equal profiles give equal bytes, on every machine, if
// they also have one [profile.Sampling] where they are call graphs. It never seeks,
// so w may be a pipe. If the format cannot hold the profile, the error wraps
// [ErrUnrepresentable] and nothing has been written.
func Write(w io.Writer, p profile.Profile, opts *WriteOptions) error {
	if isNil(p) {
		return errors.New("serialize: cannot write a nil profile")
	}
	opts = copyOf(opts)
	model := modelOf(p.Kind())
	if p.Kind() == profile.KindSample {
		opts.Format = cmp.Or(opts.Format, formatForGCC(opts.GCC))
	}
	opts.Format = cmp.Or(opts.Format, model.standard)
	switch {
	case !opts.Format.holds(p.Kind()):
		return fmt.Errorf("%w: %v cannot hold %v data", ErrWrongKind, opts.Format, p.Kind())
	case !opts.Format.isWritten():
		return fmt.Errorf("%w: %v is only read", ErrUnsupported, opts.Format)
	case opts.LLVM != 0 && opts.LLVM != release.NearestLLVM(opts.LLVM):
		return unknownLLVM(opts.LLVM)
	case opts.LLVM != 0 && p.Kind() == profile.KindCallGraph:
		return fmt.Errorf("%w: LLVM cannot read a call graph; read the input as a sample profile", ErrUnsupported)
	}
	if err := model.write(w, p, opts, lossFunc(opts.OnLoss, "")); err != nil {
		return fmt.Errorf("writing %v: %w", opts.Format, err)
	}
	return nil
}

func unknownLLVM(llvm int) error {
	return fmt.Errorf("%w: LLVM %d; releases %d to %d are known",
		ErrUnsupported, llvm, release.OldestLLVM, release.NewestLLVM)
}

// WriteFile is like [Write] to a file, which it replaces as [ReplaceFile] does.
func WriteFile(ctx context.Context, path string, p profile.Profile, opts *WriteOptions) error {
	return ReplaceFile(ctx, path, func(w io.Writer) error { return Write(w, p, opts) })
}

// ReplaceFile replaces a file whole or not at all. It gives write a temporary
// file, ".pgokit-*.tmp" in the same directory, which it then syncs and renames to
// path. After an error, or as soon as ctx ends, the temporary file is gone and a
// file that was there is as it was.
//
// Symbolic links are written through, dangling or not. A file that is replaced
// keeps its permissions and, where the process may give it away, its owner. Its
// other hard links keep the old bytes. A device, a pipe or a path that stands
// for a descriptor, such as /dev/stdout, is written in place. A file that is
// write-protected is refused, with [io/fs.ErrPermission].
func ReplaceFile(ctx context.Context, path string, write func(io.Writer) error) error {
	return atomicfile.Write(ctx, path, write)
}

// A guardedWriter fails once check does.
type guardedWriter struct {
	w     io.Writer
	check func() error
}

func (g guardedWriter) Write(p []byte) (int, error) {
	if err := g.check(); err != nil {
		return 0, err
	}
	return g.w.Write(p)
}
