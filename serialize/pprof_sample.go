package serialize

import (
	"io"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/samples"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// decodePprofSample is not implemented yet.
func decodePprofSample(_ *samples.Draft, _ *source.Source, _ *ReadOptions, _ loss.Func) error {
	return fault.ErrUnsupported
}

// writePprofSample is not implemented yet.
func writePprofSample(_ io.Writer, _ *profile.Sample, _ *WriteOptions, _ loss.Func) error {
	return fault.ErrUnsupported
}
