package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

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
	if output == Stdio {
		return nil
	}
	if i := slices.IndexFunc(inputs, SameFileAs(output)); i >= 0 {
		return fmt.Errorf("%s is both an input and the output", Printable(inputs[i]))
	}
	return nil
}

// SameFileAs returns a test of whether a path leads to the regular file at this one.
func SameFileAs(path string) func(string) bool {
	file, err := os.Stat(path)
	if err != nil || !file.Mode().IsRegular() {
		return func(string) bool { return false }
	}
	return func(other string) bool {
		info, err := os.Stat(other)
		return err == nil && os.SameFile(file, info)
	}
}
