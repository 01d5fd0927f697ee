package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"golang.org/x/tools/go/ssa"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/gossa"
)

// A row is a branch and how often it runs.
type row struct {
	gossa.Branch
	count uint64
}

func branches(ctx context.Context, c *command) error {
	path := c.String("profile", "", "the CPU profile, a `file`")
	limit := c.Uint("n", 20, "list this many branches; 0 for all")
	tags := c.String("tags", "", "the build `tags` of the profiled program")
	repair := c.Bool("rematch", true, "first repair the profile, if the source has changed since it was taken")
	patterns, err := c.inputs(0)
	if err != nil {
		return err
	}
	if *path == "" {
		return cli.MisuseError("-profile is required")
	}
	opts := c.opener.ReadOptions(*path, c.losses)
	opts.OnLoss = nil // every pprof file has much that branches do not need
	samples, err := cli.Read[*profile.Sample](ctx, c.opener, opts)
	if err != nil {
		return err
	}
	if samples.Len() > 0 && !hasLines(samples) {
		return fmt.Errorf("%s has only call edges, as after gopgo merge; branches needs an original CPU profile",
			cli.Printable(*path))
	}
	build, err := c.newBuild(ctx, *tags, patterns)
	if err != nil {
		return err
	}
	listing, err := build.listing(ctx)
	if err != nil {
		return err
	}
	if *repair {
		if samples, err = c.rematchSamples(ctx, samples, listing); err != nil {
			return err
		}
	}
	pkgs, err := build.buildSSA(ctx, samples)
	if err != nil {
		return err
	}

	rows, err := estimateBranches(listing.NewIndex(samples), pkgs)
	if err != nil {
		return err
	}
	var total float64
	for _, r := range rows {
		total += float64(r.count)
	}
	if total == 0 {
		fmt.Fprintln(c.stderr, warning, "the profile has no samples for the branches of these packages")
	}
	return printBranches(c.stdout, first(rows, *limit), total)
}

// estimateBranches returns the branches in the source of the packages, the hottest first.
func estimateBranches(index *gossa.Index, pkgs []*ssa.Package) ([]row, error) {
	var rows []row
	for _, pkg := range pkgs {
		for fn := range gossa.Functions(pkg) {
			e, err := index.Estimate(fn)
			if err != nil {
				return nil, err
			}
			for _, b := range e.Branches {
				if b.InSource() {
					rows = append(rows, row{Branch: b, count: e.Counts[b.If.Block().Index]})
				}
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.count, a.count) })
	return rows, nil
}

func printBranches(w io.Writer, rows []row, total float64) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "position\ttrue\tfalse\tfrom\tshare\tfunction\tcondition")
	for _, r := range rows {
		fn := r.If.Parent()
		at := fn.Prog.Fset.Position(r.Pos)
		condition, holds := r.Condition()
		fmt.Fprintf(table, "%s:%d\t%.1f%%\t%.1f%%\t%s\t%.1f%%\t%s\t%s\n",
			cli.Printable(shortPath(at.Filename)), at.Line,
			100*holds.Float64(), 100*holds.Complement().Float64(), r.basis(),
			100*float64(r.count)/max(total, 1), fn.RelString(fn.Pkg.Pkg), condition)
	}
	return table.Flush()
}

// basis says where a row's probability comes from.
func (r row) basis() string {
	switch {
	case r.Static:
		return "static"
	case r.Ambiguous:
		return "guess"
	}
	return "samples"
}

// shortPath makes a path relative, if it is below the working directory.
func shortPath(path string) string {
	if dir, err := os.Getwd(); err == nil {
		if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
			return short
		}
	}
	return path
}

// hasLines reports whether some sample lies past the first line of a function.
func hasLines(samples *profile.Sample) bool {
	for r := range samples.Records() {
		for at, count := range r.Lines() {
			if at.Offset != 0 && count > 0 {
				return true
			}
		}
		for range r.Inlinees() {
			return true
		}
	}
	return false
}
