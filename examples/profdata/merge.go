package main

import (
	"context"
	"errors"
	"flag"
	"io"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// A mergeJob is what the flags of merge ask for.
type mergeJob struct {
	dialect     dialect
	opener      *cli.Opener
	inputs      cli.Inputs
	listInputs  bool         // print the inputs in place of merging them
	kind        profile.Kind // 0 to let the inputs decide
	failureMode failureMode
	executables executables
	merge       serialize.MergeOptions

	instrEdits instrEdits
	transforms transforms

	output    string
	format    string // the last format flag given
	sizeLimit uint64 // 0 for none
	write     serialize.WriteOptions

	oneKindFlags oneKindFlags

	// These are set when the job starts.
	losses *cli.LossLog
	stderr io.Writer

	inputFormats []serialize.Format // set by mergeInputs
}

func (d dialect) setUpMerge(flags *flag.FlagSet, opener *cli.Opener) action {
	job := &mergeJob{dialect: d, opener: opener}
	job.declareInputFlags(flags)
	job.declareOutputFlags(flags)
	job.transforms.declare(flags, opener, d)

	job.oneKindFlags.declare(flags, profile.KindSample,
		func(flags *flag.FlagSet) { job.transforms.sample.declare(flags, opener) },
		job.declareSampleOutputFlags,
		job.declareGCCFlags,
	)
	job.oneKindFlags.declare(flags, profile.KindInstr,
		job.instrEdits.declare,
		job.transforms.declareInstrFlags,
		job.declareInstrOutputFlags,
	)

	job.declareFlagsOfLLVM(flags)
	return job.run
}

// A mergeStep takes the merged profile a step towards the output file. It
// returns its argument if the flags ask nothing of it.
type mergeStep func(context.Context, profile.Profile) (profile.Profile, error)

// steps lists what happens between merging and writing, in order.
func (job *mergeJob) steps() []mergeStep {
	return []mergeStep{
		job.supplement, // first, since it goes by the thresholds of the whole profile
		job.limitTraces,
		job.transform,
		job.chooseFormat,
		job.aimAtGCC,
		job.settleGuess,
		job.shrink, // last, since it measures what will be written
	}
}

func (job *mergeJob) run(ctx context.Context, paths []string, stdout, stderr io.Writer) error {
	if err := cli.CheckSpares(job.output, job.executables...); err != nil {
		return err
	}
	// The operands come first in --dump-input-file-list, as in llvm-profdata's.
	var inputs cli.Inputs
	for _, path := range paths {
		inputs.Add(path, 1)
	}
	inputs = append(inputs, job.inputs...)
	files, err := job.opener.Files(ctx, inputs, cli.Output{Path: job.output, Stdout: stdout}, stderr)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return errors.New("no input files")
	}
	if job.listInputs {
		return printInputs(stdout, files)
	}
	job.stderr = stderr
	job.losses = newLossLog(stderr)
	defer job.losses.Close()
	job.write.OnLoss = job.losses.Add

	merged, err := job.mergeInputs(ctx, files)
	if err != nil {
		return err
	}
	job.oneKindFlags.noteIgnored(stderr, merged.Kind())
	for _, step := range job.steps() {
		merged, err = step(ctx, merged)
		if err != nil {
			return err
		}
	}
	if job.output == "-" {
		return serialize.Write(stdout, merged, &job.write)
	}
	return serialize.WriteFile(ctx, job.output, merged, &job.write)
}
