package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
	"github.com/pgokit/pgokit/serialize"
)

// A rematchJob is what the flags of rematch ask for.
type rematchJob struct {
	opener   *cli.Opener
	today    []string
	output   string // "" to only report
	minMatch float64
	asJSON   bool
	printer  printer

	losses *cli.LossLog // set when the job starts
}

func setUpRematch(flags *flag.FlagSet, opener *cli.Opener) action {
	job := &rematchJob{opener: opener}
	flags.Func("today", "today's executable or, for instrumentation, any profile of it; "+
		"repeat it for each shared library (`file`)", func(path string) error {
		job.today = append(job.today, path)
		return nil
	})
	flags.StringVar(&job.output, "o", "", "write the repaired profile to this `file`; - is standard output")
	alias(flags, "output", "o")
	flags.Func("min-match", "exit with 1 if the build will use under this `percent` of the counts; "+
		"with -o, once they are repaired", job.setMinMatch)
	flags.BoolVar(&job.asJSON, "json", false, "print the report as JSON, with every function")
	flags.IntVar(&job.printer.top, "topn", defaultTop, "list the `N` hottest functions that the build will not use")
	job.printer.declareDemangle(flags)
	return job.run
}

func (job *rematchJob) setMinMatch(text string) (err error) {
	job.minMatch, err = strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if inRange := 0 <= job.minMatch && job.minMatch <= 100; err != nil || !inRange {
		return errors.New("expected a percentage from 0 to 100")
	}
	return nil
}

// run has the statuses of verify, which tell a stale profile from one that was not checked.
func (job *rematchJob) run(ctx context.Context, paths []string, stdout, stderr io.Writer) error {
	if len(paths) != 1 || len(job.today) == 0 {
		fmt.Fprintln(stderr, "usage: profdata rematch --today=FILE [-o NEW] [--min-match=PERCENT] [--json] OLD")
		return errTrouble
	}
	job.losses = newLossLog(stderr)
	defer job.losses.Close()

	reportTo := stdout
	if job.output == cli.Stdio {
		reportTo = stderr
	}
	report, err := job.repair(ctx, paths[0], stdout)
	if err == nil {
		err = job.print(reportTo, report)
	}
	if err != nil {
		complain(stderr, err)
		return errTrouble
	}
	if !report.Passed {
		complain(stderr, fmt.Errorf("today's build will use %s of the counts, which is under --min-match=%g",
			percentDown(report.judged()), job.minMatch))
		return errFindings
	}
	return nil
}

// repair matches the profile with today's build, and writes the result if asked to.
func (job *rematchJob) repair(ctx context.Context, path string, stdout io.Writer) (*matchReport, error) {
	if err := cli.CheckSpares(job.output, job.today...); err != nil {
		return nil, err
	}
	old, format, err := job.readOld(path)
	if err != nil {
		return nil, err
	}
	repaired, report, err := job.match(ctx, old)
	switch {
	case err != nil:
		return nil, err
	case report.Total == 0 && report.Outside == 0:
		return nil, fmt.Errorf("%s has no counts", cli.Printable(path))
	case report.Total == 0:
		return nil, fmt.Errorf("today's build says nothing of any count in %s: %s",
			cli.Printable(path), whyOutside(old.Kind()))
	}
	opts := &serialize.WriteOptions{Format: writableFormat(format), OnLoss: job.losses.Add}
	switch job.output {
	case "":
	case cli.Stdio:
		err = serialize.Write(stdout, repaired, opts)
	default:
		err = serialize.WriteFile(ctx, job.output, repaired, opts)
	}
	return job.summarize(old.Kind(), report), err
}

func (job *rematchJob) readOld(path string) (profile.Profile, serialize.Format, error) {
	in, err := openInput(job.opener, path, 0, job.losses)
	if err != nil {
		return nil, 0, err
	}
	defer in.close()
	in.opts.DropMemProf = job.output == ""
	old, err := in.read()
	return old, in.format, err
}

// writableFormat returns the format itself or, for one that is only read, 0 for the default.
func writableFormat(format serialize.Format) serialize.Format {
	if format == serialize.InstrRaw || format == serialize.SampleCompactBinary {
		return 0
	}
	return format
}

func (job *rematchJob) match(ctx context.Context, old profile.Profile) (profile.Profile, *rematch.Report, error) {
	opts := &rematch.Options{OnLoss: job.losses.Add}
	switch old := old.(type) {
	case *profile.Instr:
		today, err := job.todaysRecords(ctx)
		if err != nil {
			return nil, nil, err
		}
		return rematch.Instr(ctx, old, today, opts)
	case *profile.Sample:
		today, err := job.todaysProgram(ctx, old)
		if err != nil {
			return nil, nil, err
		}
		return rematch.Sample(ctx, old, today, opts)
	}
	return nil, nil, errors.New("this is a profile for Go; gopgo checks and repairs those")
}
