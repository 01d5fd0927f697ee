package main

import (
	"context"
	"fmt"
	"io"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/examples/internal/cli"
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
		return c.misuse("want a profile, and then packages")
	}
	if *output == "" {
		return c.misuse("-o is required")
	}
	old, err := c.readGraph(inputs[0])
	if err != nil {
		return err
	}
	pkgs, err := buildSSA(ctx, *tags, inputs[1:])
	if err != nil {
		return err
	}

	today := gossa.Describe(pkgs, old)
	repaired, report, err := rematch.CallGraph(ctx, old, today, &rematch.Options{OnLoss: c.losses.Add})
	if err != nil {
		return err
	}
	if report.Total == 0 {
		fmt.Fprintln(c.stderr, warning, "the profile has no hot calls in these packages")
	} else {
		reportRepair(c.stderr, "gopgo:", "hot weight", report)
	}
	if *verbose {
		cli.ListRepairs(c.stderr, report)
	}
	opts := &serialize.WriteOptions{Format: serialize.Pprof, OnLoss: c.losses.Add}
	if *output == cli.Stdio {
		return serialize.Write(c.stdout, repaired, opts)
	}
	return serialize.WriteFile(ctx, *output, repaired, opts)
}

// rematchSamples repairs a profile for branches, with a warning if it needed that.
func (c *command) rematchSamples(
	ctx context.Context, old *profile.Sample, pkgs []*ssa.Package,
) (*profile.Sample, error) {
	repaired, report, err := rematch.Sample(ctx, old, gossa.Describe(pkgs, old), &rematch.Options{OnLoss: c.losses.Add})
	if err == nil && repaired != old {
		reportRepair(c.stderr, warning+" the profile is older than the source:", "samples", report)
	}
	return repaired, err
}

func reportRepair(w io.Writer, prefix, what string, r *rematch.Report) {
	fmt.Fprintf(w, "%s %.1f%% of the packages' %s matched before the repair, and %.1f%% after"+
		" (renames: %d, shifts: %d)\n",
		prefix, 100*r.ShareBefore(), what, 100*r.ShareAfter(), len(r.Renames), len(r.Shifts))
}
