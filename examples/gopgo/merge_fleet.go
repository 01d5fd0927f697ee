package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/serialize"
)

// The values of -equal.
const (
	equalFiles  = "files"
	equalGroups = "groups"
)

// A fleet is the inputs of a merge, and how they are to be read and weighed.
type fleet struct {
	inputs     cli.Inputs
	equal      string
	executable string
	opts       serialize.MergeOptions
	report     serialize.Report // of all that has been read
}

// A group is the files that share one part of the result, and the input that led to them.
type group struct {
	serialize.File
	files []serialize.File
}

func (f *fleet) declare(c *command) {
	c.Func("f", "read inputs from this `file`, one PATH or WEIGHT,PATH a line; may be repeated",
		c.opener.Lines(f.inputs.AddLine))
	c.Func("weighted-input", "multiply an input's time, as `WEIGHT,PATH`; may be repeated", f.inputs.AddWeighted)
	c.Func("equal", "give an equal part, whatever their duration, to all `files`, or to all groups: the inputs as named",
		func(value string) error {
			f.equal = value
			if value != equalFiles && value != equalGroups {
				return errors.New("want files or groups")
			}
			return nil
		})
	c.Func("keep-label", "keep only the samples with this pprof label, `KEY[=VALUE]`; may be repeated",
		labelFlag(&f.opts.Read.KeepLabels))
	c.Func("drop-label", "drop the samples with this pprof label, `KEY[=VALUE]`; may be repeated",
		labelFlag(&f.opts.Read.DropLabels))
	c.StringVar(&f.executable, "exe", "",
		"take names, lines and inlined frames from this `executable`: for perf.data, and other profilers' pprof")
	c.StringVar(&f.opts.Read.SampleType, "value", "", "read the pprof column of this sample `type`, such as cycles")
	c.BoolVar(&f.opts.SkipBadInputs, "skip-bad", false, "leave out inputs that cannot be used, with a warning")
}

// labelFlag collects labels. A bare key stands for all its values, whichever others are given.
func labelFlag(labels *map[string][]string) func(string) error {
	*labels = map[string][]string{}
	return func(text string) error {
		key, value, hasValue := strings.Cut(text, "=")
		values, seen := (*labels)[key]
		switch {
		case key == "":
			return errors.New("want KEY or KEY=VALUE")
		case !hasValue:
			(*labels)[key] = nil
		case !seen || values != nil:
			(*labels)[key] = append(values, value)
		}
		return nil
	}
}

// names reports whether a file is among the inputs as they were named.
func (f *fleet) names(path string) bool {
	isSame := cli.SameFileAs(path)
	return slices.ContainsFunc(f.inputs, func(in serialize.File) bool { return isSame(in.Path) })
}

func (f *fleet) sum(ctx context.Context, c *command, output cli.Output) (*profile.CallGraph, error) {
	groups, err := f.groups(ctx, c, output)
	if err != nil {
		return nil, err
	}
	f.opts.Read.MaxSize = c.opener.MaxSize
	f.opts.Open = c.opener.Open
	var reporting sync.Mutex // inputs are opened concurrently, and with -exe that can report losses
	f.opts.OnLoss = func(l profile.Loss) {
		reporting.Lock()
		defer reporting.Unlock()
		c.losses.Add(l)
	}
	byLabels := len(f.opts.Read.KeepLabels)+len(f.opts.Read.DropLabels) > 0
	if f.executable != "" {
		executable, err := native.Open(f.executable, nil)
		if err != nil {
			return nil, err
		}
		defer executable.Close() //nolint:errcheck // only read
		readThrough(ctx, executable, &f.opts)
	}

	var g *profile.CallGraph
	if f.equal == "" {
		g, err = f.mergeFiles(ctx, groups[0].files)
	} else {
		g, err = f.blend(ctx, groups)
	}
	if err != nil {
		return nil, err
	}

	cli.ListEmpty(c.stderr, warning, f.report.Empty)
	if f.report.Merged == 0 && len(f.report.Skipped) > 0 {
		return nil, errors.New("no input could be used")
	}
	if g.Len() == 0 && byLabels {
		return nil, errors.New("the labels leave no samples")
	}
	return g, nil
}

func (f *fleet) mergeFiles(ctx context.Context, files []serialize.File) (*profile.CallGraph, error) {
	g, report, err := serialize.MergeFiles[*profile.CallGraph](ctx, files, &f.opts)
	f.report.Merged += report.Merged
	f.report.Empty = append(f.report.Empty, report.Empty...)
	f.report.Skipped = append(f.report.Skipped, report.Skipped...)
	return g, err
}

// groups returns the files to merge. Without -equal they are all one group.
func (f *fleet) groups(ctx context.Context, c *command, output cli.Output) ([]group, error) {
	inputs := f.inputs
	if f.equal == equalGroups {
		// One walk must see all the inputs, or a file that two of them lead to would
		// count twice. A file gets the weight of its input, so that can number the groups.
		inputs = slices.Clone(inputs)
		for i := range inputs {
			inputs[i].Weight = uint64(i)
		}
	}
	files, err := c.opener.Files(ctx, inputs, output, c.stderr)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("no input files")
	}

	var groups []group
	switch f.equal {
	case equalFiles:
		for _, file := range files {
			groups = append(groups, group{File: file, files: []serialize.File{{Path: file.Path}}})
		}
	case equalGroups:
		for _, input := range f.inputs {
			groups = append(groups, group{File: input})
		}
		for _, file := range files {
			g := &groups[file.Weight]
			g.files = append(g.files, serialize.File{Path: file.Path})
		}
	default:
		groups = []group{{files: files}}
	}
	// In this order, the same error and warnings come first however the groups were listed.
	slices.SortStableFunc(groups, func(a, b group) int { return strings.Compare(a.Path, b.Path) })
	return groups, nil
}

// blend gives each group as many parts as its weight.
func (f *fleet) blend(ctx context.Context, groups []group) (*profile.CallGraph, error) {
	var blend profile.CallGraphBlend
	for _, group := range groups {
		g, err := f.mergeFiles(ctx, group.files)
		if err != nil {
			return nil, err
		}
		blend.Add(g, group.Weight)
	}
	return blend.Build(&profile.MergeOptions{OnLoss: f.opts.OnLoss})
}
