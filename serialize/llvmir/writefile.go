package llvmir

import (
	"io"

	"github.com/pgokit/pgokit/internal/atomicfile"
)

// WriteFile is like [Module.WriteTo] to a temporary file that is then renamed to
// path. After a failure, an existing file is as it was.
func (m *Module) WriteFile(path string) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := m.WriteTo(w)
		return err
	})
}
