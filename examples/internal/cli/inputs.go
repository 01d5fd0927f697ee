package cli

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/serialize"
)

// Inputs are the files and directories that a merge was given. "-" is standard input.
type Inputs []serialize.File

// Add adds a file or a directory.
func (in *Inputs) Add(path string, weight uint64) {
	*in = append(*in, serialize.File{Path: path, Weight: weight})
}

// AddWeighted adds "WEIGHT,PATH". It fits flag.Func.
func (in *Inputs) AddWeighted(spec string) error {
	digits, path, _ := strings.Cut(spec, ",")
	weight, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || weight == 0 || path == "" {
		return errors.New("expected WEIGHT,FILE with a weight of at least 1")
	}
	in.Add(path, weight)
	return nil
}

// AddLine adds a line of an input list, "PATH" or "WEIGHT,PATH". It fits [Opener.Lines].
func (in *Inputs) AddLine(line string) error {
	// Whatever looks like a number is meant as a weight, and is refused if it is none.
	weight, _, hasComma := strings.Cut(line, ",")
	if hasComma && strings.Trim(weight, "0123456789+-. ") == "" {
		return in.AddWeighted(line)
	}
	in.Add(line, 1)
	return nil
}

// Files returns the files to merge, with each directory replaced by the files
// below it. Open them with [Opener.Open].
//
// What was named outright counts each time that it was named. What is found by
// walking counts once, however many links lead to it, and not at all if it is
// the output, a temporary file of ours, or named outright too. Each file that is
// left out gets a note. The files do not depend on the order of the inputs.
func (o *Opener) Files(ctx context.Context, in Inputs, output Output, notes io.Writer) ([]serialize.File, error) {
	stdinUses := 0
	if o.stdinTaken.Load() {
		stdinUses++
	}
	for _, input := range in {
		if input.Path == Stdio {
			stdinUses++
		}
	}
	// Left to the merge, this would be a bad input, which might be skipped.
	if stdinUses > 1 {
		return nil, errStdinTwice
	}
	w := newWalker(output)
	err := w.walkAll(ctx, in)
	w.printNotes(notes)
	return w.files, err
}
