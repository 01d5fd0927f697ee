package cli

import (
	"bufio"
	"context"
	"io"

	"github.com/pgokit/pgokit/serialize"
)

// An Output is where a command writes.
type Output struct {
	Path   string // "-" for Stdout
	Stdout io.Writer
}

// Write gives report a buffer for the output, and flushes it. A file is replaced
// whole or not at all.
func (o Output) Write(ctx context.Context, report func(*bufio.Writer) error) error {
	buffered := func(to io.Writer) error {
		const pipeSize = 64 << 10 // on Linux
		w := bufio.NewWriterSize(to, pipeSize)
		if err := report(w); err != nil {
			return err
		}
		return w.Flush()
	}
	if o.Path == Stdio {
		return buffered(o.Stdout)
	}
	return serialize.ReplaceFile(ctx, o.Path, buffered)
}
