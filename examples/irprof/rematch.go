package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

func rematchCommand(flags *flag.FlagSet) func(console, []string) error {
	profilePath := flags.String("profile", "", "the old sample profile, a `file` in any format")
	output := flags.String("o", "", "the `file` to write, or - for standard output; without it, only report")
	verbose := flags.Bool("v", false, "list every rename, shift and leftover")
	var format serialize.Format
	flags.TextVar(&format, "format", format, "the `format` to write, such as sample-text, if not the old one")

	return func(c console, files []string) error {
		if *profilePath == "" {
			return errors.New("rematch needs --profile")
		}
		losses := cli.NewLossLog(c.stderr, "irprof:")
		defer losses.Close()
		old, oldFormat, err := c.readSampleAndFormat(*profilePath, losses)
		if err != nil {
			return err
		}
		program, err := c.describeModules(files, old)
		if err != nil {
			return err
		}
		repaired, report, err := rematch.Sample(c.ctx, old, program, &rematch.Options{OnLoss: losses.Add})
		if err != nil {
			return err
		}
		reportRepair(c.stderr, report)
		if *verbose {
			cli.ListRepairs(c.stderr, report)
		}

		opts := &serialize.WriteOptions{Format: format, OnLoss: losses.Add}
		if format == 0 && oldFormat != serialize.SampleCompactBinary { // which cannot be written
			opts.Format = oldFormat
		}
		switch *output {
		case "":
			return nil
		case cli.Stdio:
			return serialize.Write(c.stdout, repaired, opts)
		}
		return serialize.WriteFile(c.ctx, *output, repaired, opts)
	}
}

func (c console) readSampleAndFormat(path string, losses *cli.LossLog) (*profile.Sample, serialize.Format, error) {
	file, err := c.opener.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	opts := c.opener.ReadOptions(path, losses)
	// If the format is unknown, reading says more precisely why.
	format, whole, _ := serialize.Detect(file, opts)
	samples, err := serialize.ReadSample(whole, opts)
	return samples, format, err
}

// describeModules holds one module in memory at a time.
func (c console) describeModules(files []string, old *profile.Sample) (*rematch.Program, error) {
	var program *rematch.Program
	for _, file := range files {
		module, err := c.readModule(file)
		if err != nil {
			return nil, err
		}
		if err := module.CheckProfile(old); err != nil {
			return nil, err
		}
		if part := module.Describe(old); program == nil {
			program = part
		} else {
			program.Functions = append(program.Functions, part.Functions...)
		}
	}
	if len(program.Functions) == 0 {
		return nil, errors.New("no function has debug locations; compile with -gline-tables-only")
	}
	return program, nil
}

// rematchFor repairs a profile for one module, and says so if it needed that.
func (c console) rematchFor(module *llvmir.Module, old *profile.Sample, losses *cli.LossLog) (*profile.Sample, error) {
	if err := module.CheckProfile(old); err != nil {
		return nil, err
	}
	repaired, report, err := rematch.Sample(c.ctx, old, module.Describe(old), &rematch.Options{OnLoss: losses.Add})
	if err == nil && repaired != old {
		reportRepair(c.stderr, report)
	}
	return repaired, err
}

// reportRepair says how stale a profile was, and names the hottest functions that are lost.
func reportRepair(w io.Writer, r *rematch.Report) {
	if r.Total == 0 {
		fmt.Fprintln(w, "irprof: rematch: the profile has no samples on the lines of these functions")
		return
	}
	fmt.Fprintln(w, "irprof: rematch:", cli.SummarizeRepair(r, "samples"))
	const mostListed = 5
	lost := slices.DeleteFunc(slices.Clone(r.Leftovers), func(l rematch.Leftover) bool {
		return l.Reason == rematch.Repaired || l.Reason == rematch.Edited
	})
	for _, l := range lost[:min(len(lost), mostListed)] {
		fmt.Fprintf(w, "irprof: rematch: %v (%s) is %v, and gives no weights\n",
			l.Function, cli.ShareOfAll(r, l.Weight), l.Reason)
	}
	if len(lost) > mostListed {
		fmt.Fprintf(w, "irprof: rematch: and %d more like these\n", len(lost)-mostListed)
	}
}
