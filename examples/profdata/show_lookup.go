package main

import (
	"errors"
	"io"
	"os"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/serialize"
)

// lookUp prints one function through the file's own index. It returns false if
// the file has to be read whole: it is a pipe, or has no index.
func (job *showJob) lookUp(
	w io.Writer, input io.Reader, format serialize.Format, opts *serialize.ReadOptions,
) (done bool, _ error) {
	f, isFile := input.(*os.File)
	// Standard input may start in the middle of its file.
	if !isFile || opts.Name == cli.Stdio {
		return false, nil
	}
	info, err := f.Stat()
	if job.function.IsZero() || err != nil || !info.Mode().IsRegular() || job.kind != 0 && job.kind != format.Kind() {
		return false, nil //nolint:nilerr // reading will tell
	}
	switch format {
	case serialize.SampleExtBinary:
		file, err := serialize.OpenSample(f, info.Size(), opts)
		if err != nil {
			return !errors.Is(err, serialize.ErrUnsupported), err
		}
		records, err := file.LookupAll(job.function)
		return true, showSampleRecords(w, job.function, records, err)
	case serialize.InstrIndexed:
		file, err := serialize.OpenInstr(f, info.Size(), opts)
		if err != nil {
			return true, err
		}
		records, err := file.LookupAll(job.function)
		return true, showInstrRecords(w, job.function, records, err)
	}
	return false, nil
}
