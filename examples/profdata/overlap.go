package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
)

// An overlapJob is what the flags of overlap ask for.
type overlapJob struct {
	opener  *cli.Opener
	kind    profile.Kind // 0 to let the base decide
	options profile.OverlapOptions
	top     int
}

func setUpOverlap(flags *flag.FlagSet, opener *cli.Opener) action {
	job := &overlapJob{opener: opener}
	kindFlags(flags, &job.kind)
	flags.IntVar(&job.top, "topn", 10, "list the `N` functions that moved most")
	flags.BoolVar(&job.options.ContextSensitive, "cs", false, "compare the context-sensitive records of instrumentation profiles")
	return job.run
}

func (job *overlapJob) run(_ context.Context, paths []string, stdout, stderr io.Writer) error {
	if len(paths) != 2 {
		return errors.New("overlap takes two files, the base and the test profile")
	}
	losses := newLossLog(stderr)
	defer losses.Close()
	base, err := readPath(job.opener, job.kind, paths[0], losses)
	if err != nil {
		return err
	}
	test, err := readPath(job.opener, base.Kind(), paths[1], losses)
	if err != nil {
		return err
	}

	w := bufio.NewWriter(stdout)
	var o profile.Overlap
	switch base := base.(type) {
	case *profile.Sample:
		o, err = base.Overlap(test.(*profile.Sample), &job.options)
		showSampleOverlap(w, o)
	case *profile.Instr:
		o, err = base.Overlap(test.(*profile.Instr), &job.options)
		showInstrOverlap(w, o)
	default:
		err = fmt.Errorf("cannot compare %v data; --sample converts pprof", base.Kind())
	}
	if err != nil {
		return err
	}
	showMoved(w, o, job.top)
	return w.Flush()
}

func readPath(opener *cli.Opener, kind profile.Kind, path string, losses *cli.LossLog) (profile.Profile, error) {
	f, err := opener.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // only read
	opts := opener.ReadOptions(path, losses)
	opts.DropMemProf = true
	return readAs(kind, f, opts)
}

func showSampleOverlap(w io.Writer, o profile.Overlap) {
	field(w, "Similarity", percent(o.Similarity))
	field(w, "Sample overlap", percent(o.Common))
	field(w, "Base samples", fmt.Sprintf("%d (%s only there)", o.BaseTotal, percentOf(o.BaseOnly, o.BaseTotal)))
	field(w, "Test samples", fmt.Sprintf("%d (%s only there)", o.TestTotal, percentOf(o.TestOnly, o.TestTotal)))
	showSets(w, "Functions", o.Functions)
	showSets(w, "Hot functions", o.HotFunctions)
	showSets(w, "Hot blocks", o.HotCounts)
}

func showSets(w io.Writer, name string, s profile.OverlapSets) {
	field(w, name, fmt.Sprintf("%s (%d in both, %d only in base, %d only in test)", percent(s.Ratio()), s.Both, s.BaseOnly, s.TestOnly))
}

func showMoved(w io.Writer, o profile.Overlap, top int) {
	const row = "%9s %10s %10s %10s  %s\n"
	for i, f := range o.Moved[:min(max(top, 0), len(o.Moved))] {
		if i == 0 {
			fmt.Fprintf(w, "\n"+row, "Drift", "Similarity", "Base share", "Test share", "Functions that moved most")
		}
		fmt.Fprintf(w, row, percent(f.Drift), percent(f.Similarity),
			percentOf(f.BaseTotal, o.BaseTotal), percentOf(f.TestTotal, o.TestTotal), spellKey(f.Function, f.Context))
	}
}

func percent(share float64) string { return fmt.Sprintf("%.3f%%", share*100) }

func percentOf(part, whole uint64) string { return percent(float64(part) / float64(max(whole, 1))) }
