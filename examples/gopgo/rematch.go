package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/gossa"
	"github.com/pgokit/pgokit/profile/rematch"
	"github.com/pgokit/pgokit/serialize"
)

func rematchEdges(ctx context.Context, c *command) error {
	output := c.String("o", "", "write to this `file`, or - for standard output")
	tags := c.String("tags", "", "the build `tags` of the program")
	verbose := c.Bool("v", false, "list every rename, shift and leftover")
	inputs, err := c.inputs(0)
	if err != nil {
		return err
	}
	if len(inputs) < 2 {
		return cli.MisuseError("want a profile, and then packages")
	}
	if *output == "" {
		return cli.MisuseError("-o is required")
	}
	old, err := c.readGraph(inputs[0])
	if err != nil {
		return err
	}
	listing, err := c.listing(ctx, *tags, inputs[1:])
	if err != nil {
		return err
	}

	repaired, report, err := rematch.CallGraph(ctx, old, listing.Describe(old), &rematch.Options{OnLoss: c.losses.Add})
	if err != nil {
		return err
	}
	if repaired != old && c.diagnoseFile(inputs[0]).has(serialize.GoNoInlineFrames) {
		return fmt.Errorf("%s lacks inlined frames, so it cannot be repaired; %s", cli.Printable(inputs[0]), mendWithExecutable)
	}
	if report.Total == 0 {
		fmt.Fprintln(c.stderr, warning, "the profile has no hot calls in these packages")
	} else {
		reportRepair(c.stderr, report)
	}
	if *verbose {
		cli.ListRepairs(c.stderr, report)
	}

	opts := &serialize.WriteOptions{Format: serialize.Pprof, OnLoss: c.losses.Add}
	switch {
	case *output == cli.Stdio:
		return serialize.Write(c.stdout, repaired, opts)
	case repaired == old && cli.SameFileAs(*output)(inputs[0]):
		fmt.Fprintf(c.stderr, "gopgo: nothing moves, so %s is left as it is\n", cli.Printable(*output))
		return nil
	case c.diagnoseFile(*output).hasStacks:
		return fmt.Errorf("%s has stacks, and the repair only edges, so it is left as it is; write to another file",
			cli.Printable(*output))
	}
	return serialize.WriteFile(ctx, *output, repaired, opts)
}

// diagnoseFile returns an empty report for anything but a regular file that is a profile.
func (c *command) diagnoseFile(path string) *checkReport {
	if info, err := os.Stat(path); path == cli.Stdio || err != nil || !info.Mode().IsRegular() {
		return &checkReport{}
	}
	report, _ := c.checkFile(path) // the report has what matters of an error
	return &report
}

func reportRepair(w io.Writer, r *rematch.Report) {
	percent := func(weight uint64) float64 { return 100 * float64(weight) / float64(r.Total) }
	fmt.Fprintf(w, "gopgo: of the packages' hot calls, by weight, %.1f%% were in place, %.1f%% were moved to where they"+
		" seem to belong, and %.1f%% have no call to go to (renames: %d, shifts: %d)\n",
		percent(r.Before), percent(r.After-r.Before), percent(r.Total-r.After), len(r.Renames), len(r.Shifts))
	fmt.Fprintf(w, "gopgo: those calls have %s of all the hot weight\n", cli.ShareOfAll(r, r.Total))
	if r.After < r.Total {
		worst := r.Leftovers[0]
		fmt.Fprintf(w, "%s only a new profile can bring back the rest; %v lost most (%v)\n", warning, worst.Function, worst.Reason)
	}
}

// rematchSamples repairs a profile for branches, with a warning if it needed that.
func (c *command) rematchSamples(
	ctx context.Context, old *profile.Sample, listing *gossa.Listing,
) (*profile.Sample, error) {
	today := listing.Describe(old)
	old = old.Rename(today.Alias, nil)
	repaired, report, err := rematch.Sample(ctx, old, today, &rematch.Options{OnLoss: c.losses.Add})
	if err != nil || repaired == old {
		return old, err
	}
	fmt.Fprintln(c.stderr, warning, "the profile is older than the source:", cli.SummarizeRepair(report, "samples"))
	// The copies of closures have not moved with the rest, so their lines would mislead.
	return repaired.Rename(func(ref funcref.Ref) funcref.Ref {
		name, _ := ref.Name()
		if symbol, _ := funcref.ParseGoSymbol(name); symbol.IsClosure() && today.Implicit(ref) {
			return funcref.Name(name + "!")
		}
		return ref
	}, nil), nil
}
