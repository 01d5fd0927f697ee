package main

import (
	"errors"
	"io"
	"os"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// An input is an open operand of a command that looks at profiles.
type input struct {
	format serialize.Format
	kind   profile.Kind // what to read it as
	opts   *serialize.ReadOptions

	file    io.ReadCloser
	content io.Reader // all of the file, though its start has been read
}

// openInput opens a path, to be read as a kind, or as its format's if that is 0.
func openInput(opener *cli.Opener, path string, kind profile.Kind, losses *cli.LossLog) (*input, error) {
	file, err := opener.Open(path)
	if err != nil {
		return nil, err
	}
	in := &input{kind: kind, opts: opener.ReadOptions(path, losses), file: file}
	in.opts.DropMemProf = true // looking at a file loses nothing
	in.format, in.content, err = serialize.Detect(file, in.opts)
	if err != nil {
		in.close()
		return nil, err
	}
	if kind == 0 {
		in.kind = in.format.Kind()
	}
	return in, nil
}

func (in *input) close() {
	in.file.Close() //nolint:errcheck // only read
}

// read reads the whole profile, which can be done once.
func (in *input) read() (profile.Profile, error) {
	switch in.kind {
	case profile.KindSample:
		return in.readSample()
	case profile.KindInstr:
		return serialize.ReadInstr(in.content, in.opts)
	case profile.KindCallGraph:
		return serialize.ReadCallGraph(in.content, in.opts)
	}
	return serialize.Read(in.content, in.opts)
}

// errNoIndex means that a function can be found only by reading the whole input.
var errNoIndex = errors.New("the input has no index, or is a pipe")

// randomAccess returns the input as a file of a known size, if it has that format.
func (in *input) randomAccess(format serialize.Format) (*os.File, int64, error) {
	file, isFile := in.file.(*os.File)
	// Standard input may start in the middle of its file.
	if !isFile || in.opts.Name == cli.Stdio || in.format != format || in.kind != format.Kind() {
		return nil, 0, errNoIndex
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, errNoIndex
	}
	return file, info.Size(), nil
}

// sampleIndex opens the index of an ext-binary file, or returns errNoIndex.
func (in *input) sampleIndex() (*serialize.SampleFile, error) {
	file, size, err := in.randomAccess(serialize.SampleExtBinary)
	if err != nil {
		return nil, err
	}
	index, err := serialize.OpenSample(file, size, in.opts)
	if errors.Is(err, serialize.ErrUnsupported) {
		return nil, errNoIndex
	}
	return index, err
}

// instrIndex opens the index of an indexed file, or returns errNoIndex.
func (in *input) instrIndex() (*serialize.InstrFile, error) {
	file, size, err := in.randomAccess(serialize.InstrIndexed)
	if err != nil {
		return nil, err
	}
	index, err := serialize.OpenInstr(file, size, in.opts)
	if errors.Is(err, serialize.ErrUnsupported) {
		return nil, errNoIndex
	}
	return index, err
}
