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
	"github.com/pgokit/pgokit/serialize"
)

// A failureMode says how many inputs must be bad for a merge to fail.
type failureMode int

const (
	failIfAny failureMode = iota
	failIfAll
	failNever
)

func (job *mergeJob) declareInputFlags(flags *flag.FlagSet) {
	kindFlags(flags, &job.kind)
	job.executables.declare(flags)
	flags.Func("weighted-input", "add an input with its counts multiplied: `WEIGHT,FILE`", job.inputs.AddWeighted)
	flags.Func("input-files", "add the inputs in this `list`, one [WEIGHT,]FILE a line",
		job.opener.Lines(job.inputs.AddLine))
	alias(flags, "f", "input-files")
	flags.BoolVar(&job.listInputs, "dump-input-file-list", false, "print each input as WEIGHT,FILE, and merge nothing")
	flags.BoolVar(&job.merge.Read.DropMemProf, "drop-memprof", false,
		"read indexed files that hold a memory profile, and leave that out")
	flags.IntVar(&job.merge.Workers, "j", 0, "merge on `N` goroutines (default: one per core)")
	alias(flags, "num-threads", "j")
	flags.Func("failure-mode", "fail if `any` input is bad (the default), only if all are, or never (warn)",
		job.setFailureMode)
}

func (job *mergeJob) setFailureMode(word string) error {
	switch word {
	case "any":
		job.failureMode = failIfAny
	case "all":
		job.failureMode = failIfAll
	case "warn":
		job.failureMode = failNever
	default:
		return errors.New(`expected "warn", "any" or "all"`)
	}
	return nil
}

func printInputs(stdout io.Writer, files []serialize.File) error {
	w := bufio.NewWriter(stdout)
	for _, file := range files {
		fmt.Fprintf(w, "%d,%s\n", file.Weight, cli.Printable(file.Path))
	}
	return w.Flush()
}

// mergeInputs adds up the inputs, and reports what became of them.
func (job *mergeJob) mergeInputs(ctx context.Context, files []serialize.File) (profile.Profile, error) {
	job.merge.SkipBadInputs = job.failureMode != failIfAny
	job.merge.Open = job.opener.Open
	job.merge.Read.MaxSize = job.opener.MaxSize
	if err := job.executables.addTo(ctx, &job.merge.Read); err != nil {
		return nil, err
	}

	// Losses wait for the progress line to be gone.
	var lost []profile.Loss
	job.merge.OnLoss = func(l profile.Loss) { lost = append(lost, l) }
	update, erase := cli.ProgressLine(job.stderr)
	job.merge.OnProgress = update
	merged, report, err := job.mergeFiles(ctx, files)
	erase()
	job.inputFormats = report.Formats
	for _, l := range lost {
		job.losses.Add(l)
	}
	cli.ListEmpty(job.stderr, "note:", report.Empty)

	allBad := report.Merged == 0 && len(report.Skipped) > 0
	if allBad && job.failureMode != failNever {
		return nil, fmt.Errorf("no input could be read: %w", report.Skipped[0])
	}
	if errors.Is(err, serialize.ErrEmpty) {
		return job.emptyProfile(report)
	}
	return merged, err
}

func (job *mergeJob) mergeFiles(
	ctx context.Context, files []serialize.File,
) (profile.Profile, serialize.Report, error) {
	switch job.kind {
	case profile.KindSample:
		return serialize.MergeFiles[*profile.Sample](ctx, files, &job.merge)
	case profile.KindInstr:
		return serialize.MergeFiles[*profile.Instr](ctx, files, &job.merge)
	}
	return serialize.MergeFiles[profile.Profile](ctx, files, &job.merge)
}

// emptyProfile returns the result of a merge in which no input tells the kind.
// The name or the flags of llvm-profdata mean its default kind, instrumentation.
func (job *mergeJob) emptyProfile(report serialize.Report) (profile.Profile, error) {
	likeLLVM := job.dialect.isLLVM || job.transforms.sparse || job.failureMode == failNever
	if !likeLLVM {
		return nil, errors.New("every input is empty; --sample or --instr writes an empty profile of that kind")
	}
	// A merge without a result reports no losses.
	for _, skipped := range report.Skipped {
		job.losses.Add(profile.Loss{Kind: profile.LossSkippedInput, Count: 1, Detail: skipped.Error()})
	}
	return new(profile.Instr), nil
}
