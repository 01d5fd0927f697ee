package llvmir

import (
	"cmp"
	"context"
	"io"

	"github.com/pgokit/pgokit/internal/atomicfile"
)

// WriteFile is like [Module.WriteTo] to a temporary file that is then renamed to
// path. After an error or cancellation, an existing file is as it was.
func (m *Module) WriteFile(ctx context.Context, path string) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := m.WriteTo(w)
		return cmp.Or(err, ctx.Err())
	})
}
