package serialize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/pgokit/pgokit/internal/atomicfile"
	"github.com/pgokit/pgokit/profile"
)

// Write writes a profile. Equal profiles give equal bytes, on every machine. It
// never seeks, so w may be a pipe. If the format cannot hold the profile, the
// error wraps [ErrUnrepresentable] and nothing has been written.
func Write(w io.Writer, p profile.Profile, opts *WriteOptions) error {
	if p == nil || reflect.ValueOf(p).IsZero() {
		return errors.New("serialize: cannot write a nil profile")
	}
	opts = copyOf(opts)
	model := modelOf(p.Kind())
	opts.Format = cmp.Or(opts.Format, model.standard)
	switch {
	case !opts.Format.holds(p.Kind()):
		return fmt.Errorf("%w: %v cannot hold %v data", ErrWrongKind, opts.Format, p.Kind())
	case !opts.Format.isWritten():
		return fmt.Errorf("%w: %v is only read", ErrUnsupported, opts.Format)
	}
	if err := model.write(w, p, opts, lossFunc(opts.OnLoss, "")); err != nil {
		return fmt.Errorf("writing %v: %w", opts.Format, err)
	}
	return nil
}

// WriteFile is like [Write] to a temporary file that is then renamed to path.
// After an error or cancellation, a file that was there is as it was.
func WriteFile(ctx context.Context, path string, p profile.Profile, opts *WriteOptions) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		if err := Write(guardedWriter{w, ctx.Err}, p, opts); err != nil {
			return err
		}
		return ctx.Err()
	})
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
