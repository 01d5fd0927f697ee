// Profgen makes a sample profile from an executable and recordings of it.
//
// Usage:
//
//	profgen --binary=FILE --perfdata=FILE --output=FILE [flags]
//
// For example:
//
//	clang -O2 -gline-tables-only -fdebug-info-for-profiling -o app app.c
//	perf record -e cpu-clock:u -c 100000 --user-regs ./app
//	profgen --binary=app --perfdata=perf.data --output=app.afdo
//	clang -O2 -gline-tables-only -fdebug-info-for-profiling -fprofile-sample-use=app.afdo app.c
//
// Run "profgen --help" for the flags. "-" is standard input or output.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/serialize"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	cli.Main(func(ctx context.Context) int { return run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr) })
}

// A job is one run of the program.
type job struct {
	binary, debugBinary string
	recordings          []string
	output              cli.Output
	format              string
	write               serialize.WriteOptions

	opener *cli.Opener
	stderr io.Writer
}

func (j *job) declareFlags(flags *flag.FlagSet) {
	addRecording := func(path string) error {
		j.recordings = append(j.recordings, path)
		return nil
	}
	flags.StringVar(&j.binary, "binary", "", "the executable or shared object that ran, as `FILE`")
	flags.StringVar(&j.debugBinary, "debug-binary", "", "the `FILE` with the debug information, if the binary is stripped")
	flags.Func("perfdata", "a `FILE` from perf record; may be repeated", addRecording)
	flags.Func("perfscript", "a `FILE` from perf script --show-mmap-events; may be repeated", addRecording)
	flags.Func("callgrind", "a `FILE` from callgrind, run with --dump-instr=yes --collect-jumps=yes; may be repeated", addRecording)
	flags.StringVar(&j.output.Path, "output", "", "write the profile to `FILE`")
	flags.StringVar(&j.output.Path, "o", "", "the same as --output=`FILE`")
	flags.StringVar(&j.format, "format", "", "the profile's `FORMAT`: extbinary, which is the default, binary or text")
	flags.IntVar(&j.write.GCC, "gcc-release", 0, "write the format that GCC `N` reads, from 11 to 16")
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	commands := []cli.Command{{Arguments: "--binary=FILE --perfdata=FILE --output=FILE [flags] [RECORDING...]", Run: generate}}
	program := cli.Program{Name: "profgen", Commands: commands, MisuseStatus: exitUsage, FailureStatus: exitFailure}
	return program.Run(ctx, args, stdin, stdout, stderr)
}

func generate(ctx context.Context, call *cli.Call) error {
	j := &job{opener: call.Opener, output: cli.Output{Stdout: call.Stdout}, stderr: call.Stderr}
	j.declareFlags(call.FlagSet)
	operands, err := call.Operands()
	if err != nil {
		return err
	}
	j.recordings = append(j.recordings, operands...)
	if err := j.checkFlags(); err != nil {
		return cli.MisuseError(err.Error())
	}
	return j.run(ctx)
}

func (j *job) checkFlags() error {
	formats := map[string]serialize.Format{
		"":          0,
		"extbinary": serialize.SampleExtBinary,
		"binary":    serialize.SampleBinary,
		"text":      serialize.SampleText,
	}
	var known bool
	j.write.Format, known = formats[j.format]
	switch {
	case j.binary == "":
		return errors.New("no --binary was given")
	case len(j.recordings) == 0:
		return errors.New("no recording was given")
	case j.output.Path == "":
		return errors.New("no --output was given")
	case !known:
		return fmt.Errorf("--format=%s is none of extbinary, binary and text", cli.Printable(j.format))
	case j.format != "" && j.write.GCC != 0:
		return errors.New("--gcc-release settles the format; leave out --format")
	}
	return cli.CheckSpares(j.output.Path, append([]string{j.binary, j.debugBinary}, j.recordings...)...)
}

func (j *job) run(ctx context.Context) error {
	losses := cli.NewLossLog(j.stderr, "note:")
	defer losses.Close()
	sample, report, err := j.convert(ctx, losses)
	if errors.Is(err, native.ErrNoDebugInfo) && j.debugBinary == "" {
		return fmt.Errorf("%w\nif the debug information is in a separate file, give that as --debug-binary", err)
	}
	if err != nil {
		return err
	}
	printReport(j.stderr, report)
	j.write.OnLoss = losses.Add
	return j.output.Write(ctx, func(w *bufio.Writer) error { return serialize.Write(w, sample, &j.write) })
}

func (j *job) convert(ctx context.Context, losses *cli.LossLog) (*profile.Sample, *native.Report, error) {
	executable, err := native.Open(j.binary, &native.OpenOptions{DebugFile: j.debugBinary})
	if err != nil {
		return nil, nil, err
	}
	defer executable.Close() //nolint:errcheck // it is only read
	converter, err := native.NewConverter(executable, &native.ConvertOptions{MaxSize: j.opener.MaxSize, OnLoss: losses.Add})
	if err != nil {
		return nil, nil, err
	}
	for _, path := range j.recordings {
		if err := j.add(ctx, converter, path); err != nil {
			return nil, nil, err
		}
	}
	return converter.Profile(ctx)
}

func (j *job) add(ctx context.Context, converter *native.Converter, path string) error {
	file, err := j.opener.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it is only read
	if path == cli.Stdio {
		path = "<stdin>"
	}
	return converter.Add(ctx, path, file)
}
