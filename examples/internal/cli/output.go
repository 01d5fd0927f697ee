package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"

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

// CheckSpares refuses an output that would replace one of the inputs, so that a slip
// does not cost a file that may be hard to make again.
func CheckSpares(output string, inputs ...string) error {
	for _, input := range inputs {
		if output != Stdio && SameFile(input, output) {
			return fmt.Errorf("%s is both an input and the output", Printable(input))
		}
	}
	return nil
}

// SameFile reports whether two paths lead to one regular file.
func SameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}
