package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// A showJob is what the flags of show ask for.
type showJob struct {
	opener   *cli.Opener
	kind     profile.Kind // 0 to let the file decide
	function funcref.Ref  // zero for the whole profile
	top      int
}

func setUpShow(flags *flag.FlagSet, opener *cli.Opener) action {
	job := &showJob{opener: opener}
	kindFlags(flags, &job.kind)
	flags.Func("function", "print only the function with this `name`, or this GUID (0x and 16 digits)", func(text string) error {
		return job.function.UnmarshalText([]byte(text))
	})
	flags.IntVar(&job.top, "topn", 10, "list the `N` hottest functions")
	return job.run
}

func (job *showJob) run(_ context.Context, paths []string, stdout, stderr io.Writer) error {
	if len(paths) != 1 {
		return errors.New("show takes one file")
	}
	f, err := job.opener.Open(paths[0])
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	losses := newLossLog(stderr)
	defer losses.Close()
	opts := job.opener.ReadOptions(paths[0], losses)
	opts.DropMemProf = true
	format, r, err := serialize.Detect(f, opts)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(stdout)
	if done, err := job.lookUp(w, f, format, opts); done {
		return cmp.Or(err, w.Flush())
	}
	p, err := readAs(job.kind, r, opts)
	if err != nil {
		return err
	}

	if job.function.IsZero() {
		field(w, "Kind", p.Kind().String())
		field(w, "Format", format.String())
		field(w, "Fingerprint", fmt.Sprintf("%016x", serialize.Fingerprint(p)))
	}
	switch p := p.(type) {
	case *profile.Sample:
		err = job.showSample(w, p)
	case *profile.Instr:
		err = job.showInstr(w, p, format)
	default:
		err = fmt.Errorf("cannot show %v data; --sample converts pprof", p.Kind())
	}
	if err != nil {
		return err
	}
	return w.Flush()
}

func readAs(kind profile.Kind, r io.Reader, opts *serialize.ReadOptions) (profile.Profile, error) {
	switch kind {
	case profile.KindSample:
		return serialize.ReadSample(r, opts)
	case profile.KindInstr:
		return serialize.ReadInstr(r, opts)
	case profile.KindCallGraph:
		return serialize.ReadCallGraph(r, opts)
	}
	return serialize.Read(r, opts)
}

func field[T string | int | uint64](w io.Writer, name string, value T) {
	fmt.Fprintf(w, "%-19s %v\n", name+":", value)
}

func showSummary(w io.Writer, s profile.Summary) {
	field(w, "Functions", s.NumFunctions)
	field(w, "Counts", s.NumCounts)
	field(w, "Total count", s.TotalCount)
	field(w, "Max count", s.MaxCount)
	field(w, "Max function count", s.MaxFunctionCount)
	field(w, "Hot threshold", s.HotThreshold())
	field(w, "Cold threshold", s.ColdThreshold())
}
