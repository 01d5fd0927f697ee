package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// A mergeJob is the flags of merge.
type mergeJob struct {
	*command
	fleet fleet
	edits edits

	output    string
	compress  bool
	decay     float64
	ifChanged bool
	diff      *profile.DiffOptions
}

func merge(ctx context.Context, c *command) error {
	m := &mergeJob{command: c}
	if err := m.parse(); err != nil {
		return err
	}
	fresh, err := m.fleet.sum(ctx, c, cli.Output{Path: m.output, Stdout: c.unbuffered})
	if err != nil {
		return err
	}
	// An outage of the profiler must not wear away, or replace, what was collected before.
	if fresh.Total() <= 0 && m.outputHasContent() {
		return fmt.Errorf("the inputs have no samples, so %s is left as it is", cli.Printable(m.output))
	}
	result, err := m.edits.applyToFresh(fresh, &profile.TransformOptions{OnLoss: c.losses.Add})
	if err != nil {
		return err
	}
	if m.usesOld() {
		result, err = m.refresh(ctx, result)
		if err != nil || result == nil {
			return err
		}
	}

	opts := &serialize.WriteOptions{Format: serialize.Pprof, Compress: m.compress}
	if m.output == cli.Stdio {
		return serialize.Write(c.stdout, result, opts)
	}
	return serialize.WriteFile(ctx, m.output, result, opts)
}

func (m *mergeJob) parse() error {
	m.StringVar(&m.output, "o", "", "write to this `file`, or - for standard output")
	m.BoolVar(&m.compress, "gzip", false, "compress the output; its bytes then depend on the compressor's version")
	m.Float64Var(&m.decay, "decay", 0, "add what the output file holds, multiplied by this `factor` from 0 to 1")
	m.BoolVar(&m.ifChanged, "if-changed", false,
		"leave the output file untouched unless the inputs differ from it by more than sampling explains")
	m.diff = m.diffOptions()
	m.fleet.declare(m.command)
	m.edits.declare(m.command)
	paths, err := m.Operands()
	if err != nil {
		return err
	}
	for _, path := range paths {
		m.fleet.inputs.Add(path, 1)
	}

	switch {
	case len(m.fleet.inputs) == 0 && !m.isSet("f"):
		return cli.MisuseError("wrong number of inputs")
	case m.output == "":
		return cli.MisuseError("-o is required")
	case !(0 <= m.decay && m.decay <= 1):
		return cli.MisuseError("-decay must be from 0 to 1")
	case m.usesOld() && !canReadBack(m.output):
		return cli.MisuseError("-decay and -if-changed read the output, so it must be a regular file")
	case m.decay > 0 && m.fleet.names(m.output):
		return cli.MisuseError("-decay reads the output itself, so it must not be an input too")
	}
	return nil
}

func (m *mergeJob) usesOld() bool { return m.decay > 0 || m.ifChanged }

// canReadBack reports whether an output is a regular file, or is yet to be made.
func canReadBack(path string) bool {
	info, err := os.Stat(path)
	return path != cli.Stdio && (err != nil || info.Mode().IsRegular())
}

// outputHasContent reports whether the output is a file with more in it than an empty profile.
func (m *mergeJob) outputHasContent() bool {
	info, err := os.Stat(m.output)
	if m.output == cli.Stdio || err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	stored, err := m.readGraph(m.output)
	return err != nil || stored.Total() > 0
}

// outweighs reports whether a fresh profile is worth a rebuild for its samples alone.
// A profile with too few cannot show a change, so it would otherwise stay for ever.
func outweighs(fresh, stored *profile.CallGraph) bool {
	now := fresh.HotSupport(profile.DefaultHotPercent)
	before := stored.HotSupport(profile.DefaultHotPercent)
	return before.Needed > 0 && (now.Needed == 0 || now.Samples/2 >= before.Samples)
}

// refresh returns what is to replace the output file, or nil if that is to stay.
func (m *mergeJob) refresh(ctx context.Context, fresh *profile.CallGraph) (*profile.CallGraph, error) {
	stored, err := m.readGraph(m.output)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, nil
	}
	if err != nil {
		return nil, err
	}
	// These few losses are printed even after those of many inputs.
	onLoss := func(l profile.Loss) {
		l.Input = m.output
		cli.NewLossLog(m.stderr, warning).Add(l)
	}
	old := m.edits.applyToOld(stored, &profile.TransformOptions{OnLoss: m.losses.Add})

	// A new -noinline must reach the file, however light the edges that it changes.
	if m.ifChanged && old.Equal(stored) && !outweighs(fresh, stored) {
		d, err := old.Diff(fresh, m.diff)
		if err != nil {
			return nil, err
		}
		if !d.Changed {
			output := cli.Printable(m.output)
			fmt.Fprintf(m.stderr, "gopgo: %s is left as it is: sampling explains the difference\n", output)
			return nil, nil
		}
	}
	if m.decay == 0 {
		return fresh, nil
	}
	old, err = old.Decay(m.decay, &profile.TransformOptions{OnLoss: onLoss})
	if err != nil {
		return nil, err
	}
	return profile.Merge(ctx, []profile.Input[*profile.CallGraph]{
		{Name: m.output, Profile: old},
		{Name: "the inputs", Profile: fresh},
	}, &profile.MergeOptions{OnLoss: m.losses.Add})
}
