package llvmir

import (
	"context"
	"io"

	"github.com/pgokit/pgokit/internal/atomicfile"
)

// WriteFile is like [Module.WriteTo] to a temporary file that is then renamed to
// path. After an error or cancellation, an existing file is as it was. Links,
// owners and devices are treated as by serialize.WriteFile.
func (m *Module) WriteFile(ctx context.Context, path string) error {
	return atomicfile.Write(ctx, path, func(w io.Writer) error {
		_, err := m.WriteTo(w)
		return err
	})
}
