package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func merge(ctx context.Context, c *command) error {
	output := c.String("o", "", "write to this `file`, or - for standard output")
	compress := c.Bool("gzip", false, "compress the output; its bytes then depend on the compressor's version")
	skipBad := c.Bool("skip-bad", false, "leave out inputs that cannot be used, with a warning")
	renames := map[string]string{}
	c.Func("rename", "give a function another name, as `OLD=NEW`; may be repeated", func(value string) error {
		old, name, ok := strings.Cut(value, "=")
		if !ok || name == "" {
			return errors.New("want OLD=NEW")
		}
		renames[old] = name
		return nil
	})
	paths, err := c.inputs(0)
	if err != nil {
		return err
	}
	if *output == "" {
		return c.misuse("-o is required")
	}

	var inputs cli.Inputs
	for _, path := range paths {
		inputs.Add(path, 1)
	}
	files, err := c.opener.Files(ctx, inputs, cli.Output{Path: *output, Stdout: c.unbuffered}, c.stderr)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return errors.New("no input files")
	}
	g, report, err := serialize.MergeFiles[*profile.CallGraph](ctx, files, &serialize.MergeOptions{
		Read:          serialize.ReadOptions{MaxSize: c.opener.MaxSize},
		Open:          c.opener.Open,
		SkipBadInputs: *skipBad,
		OnLoss:        c.losses.Add,
	})
	if err != nil {
		return err
	}
	cli.ListEmpty(c.stderr, warning, report.Empty)
	if report.Merged == 0 && len(report.Skipped) > 0 {
		return errors.New("no input could be used")
	}
	if g, err = c.rename(g, renames); err != nil {
		return err
	}

	opts := &serialize.WriteOptions{Format: serialize.Pprof, Compress: *compress}
	if *output == "-" {
		return serialize.Write(c.stdout, g, opts)
	}
	return serialize.WriteFile(ctx, *output, g, opts)
}

func (c *command) rename(g *profile.CallGraph, renames map[string]string) (*profile.CallGraph, error) {
	if len(renames) == 0 {
		return g, nil
	}
	g = g.Rename(func(function funcref.Ref) funcref.Ref {
		old, _ := function.Name()
		if name, ok := renames[old]; ok {
			delete(renames, old)
			return funcref.Name(name)
		}
		return function
	}, &profile.TransformOptions{OnLoss: c.losses.Add})
	if len(renames) > 0 {
		return nil, fmt.Errorf("-rename: no edge has the function %q", slices.Min(slices.Collect(maps.Keys(renames))))
	}
	return g, nil
}
