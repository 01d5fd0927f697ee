package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// A mergeJob is what the flags of merge ask for.
type mergeJob struct {
	inputs inputs
	output string
	kind   profile.Kind // 0 to let the inputs decide
	format string       // the last format flag given
	merge  serialize.MergeOptions
	write  serialize.WriteOptions

	transforms transforms
	sizeLimit  uint64 // 0 for none
}

// outputFormats says what each format flag means for each kind of profile.
func outputFormats() map[string]map[profile.Kind]serialize.Format {
	return map[string]map[profile.Kind]serialize.Format{
		"text":      {profile.KindSample: serialize.SampleText, profile.KindInstr: serialize.InstrText, profile.KindCallGraph: serialize.Preprofile},
		"binary":    {profile.KindSample: serialize.SampleBinary, profile.KindInstr: serialize.InstrIndexed},
		"extbinary": {profile.KindSample: serialize.SampleExtBinary, profile.KindInstr: serialize.InstrIndexed},
		"gcc":       {profile.KindSample: serialize.SampleGCOV},
		"gcc2":      {profile.KindSample: serialize.SampleGCOV2},
		"pprof":     {profile.KindSample: serialize.Pprof, profile.KindCallGraph: serialize.Pprof},
	}
}

func setUpMerge(flags *flag.FlagSet) action {
	job := new(mergeJob)
	kindFlags(flags, &job.kind)
	for name := range outputFormats() {
		switchFlag(flags, name, "write the "+name+" format (default: extbinary for samples, indexed for instrumentation)", func() { job.format = name })
	}
	flags.Lookup("gcc").Usage = "write GCC's AutoFDO format, in the version that LLVM reads"
	flags.Lookup("gcc2").Usage = "write GCC's AutoFDO format, in version 2, which GCC 12 reads"
	flags.Uint64Var(&job.sizeLimit, "output-size-limit", 0, "remove the coldest functions until a sample profile fits this many `bytes`")
	flags.StringVar(&job.output, "o", "-", "write to this `file`; - is standard output")
	alias(flags, "output", "o")
	flags.BoolVar(&job.write.MD5, "use-md5", false, "store GUIDs in place of names (extbinary)")
	flags.BoolVar(&job.write.Compress, "compress-all-sections", false, "compress the output (extbinary, pprof)")
	flags.BoolVar(&job.write.SplitLayout, "split-layout", false, "store functions with and without inlinees apart (extbinary)")
	flags.IntVar(&job.write.IndexedVersion, "indexed-version", 0, "write indexed version `N`, from 7 to 14 (default: the oldest that keeps the data's meaning)")
	flags.BoolVar(&job.merge.Read.DropMemProf, "drop-memprof", false, "read indexed files that hold a memory profile, and leave that out")
	flags.Func("weighted-input", "add an input with its counts multiplied: `WEIGHT,FILE`", job.inputs.addWeighted)
	flags.Func("input-files", "add the inputs in this `list`, one [WEIGHT,]FILE a line", job.inputs.addList)
	alias(flags, "f", "input-files")
	flags.IntVar(&job.merge.Workers, "j", 0, "merge on `N` goroutines (default: one per core)")
	alias(flags, "num-threads", "j")
	flags.Func("failure-mode", "fail if `any` input is bad (the default), or only if all are", func(mode string) error {
		if job.merge.SkipBadInputs = mode == "all"; mode != "all" && mode != "any" {
			return errors.New(`expected "any" or "all"`)
		}
		return nil
	})
	job.transforms.declare(flags)
	return job.run
}

// switchFlag declares a flag without a value.
func switchFlag(flags *flag.FlagSet, name, usage string, set func()) {
	flags.BoolFunc(name, usage, func(value string) error {
		if value != "true" {
			return errors.New("the flag takes no value")
		}
		set()
		return nil
	})
}

// kindFlags declares the flags that insist on one kind of profile.
func kindFlags(flags *flag.FlagSet, kind *profile.Kind) {
	switchFlag(flags, "sample", "read sample profiles, converting pprof (default: detect the kind)", func() { *kind = profile.KindSample })
	switchFlag(flags, "instr", "read instrumentation profiles", func() { *kind = profile.KindInstr })
}

func (job *mergeJob) run(ctx context.Context, paths []string, stdout, stderr io.Writer) error {
	for _, path := range paths {
		if err := job.inputs.add(path, 1); err != nil {
			return err
		}
	}
	if len(job.inputs) == 0 {
		return errors.New("no input files")
	}
	losses := newLossLog(stderr)
	defer losses.close()
	job.write.OnLoss = losses.add

	merged, err := job.mergeInputs(ctx, losses, stderr)
	if err != nil {
		return err
	}
	if merged, err = job.transforms.apply(merged, losses); err != nil {
		return err
	}
	if job.format != "" {
		if job.write.Format = outputFormats()[job.format][merged.Kind()]; job.write.Format == 0 {
			return fmt.Errorf("--%s cannot hold %v data; --sample converts pprof input", job.format, merged.Kind())
		}
	}
	if job.write.MD5 && (merged.Kind() != profile.KindSample || job.format != "" && job.format != "extbinary") {
		fmt.Fprintln(stderr, "warning: --use-md5 is ignored: only extbinary sample profiles store GUIDs")
	}
	if job.sizeLimit != 0 {
		s, ok := merged.(*profile.Sample)
		if !ok {
			return fmt.Errorf("--output-size-limit is for sample profiles, not %v data", merged.Kind())
		}
		if merged, err = serialize.ShrinkSample(ctx, s, int64(min(job.sizeLimit, math.MaxInt64)), &job.write); err != nil {
			return err
		}
	}
	if job.output == "-" {
		return serialize.Write(stdout, merged, &job.write)
	}
	return serialize.WriteFile(ctx, job.output, merged, &job.write)
}

func (job *mergeJob) mergeInputs(ctx context.Context, losses *lossLog, stderr io.Writer) (merged profile.Profile, err error) {
	// Losses wait for the progress line to be gone.
	var lost []profile.Loss
	job.merge.OnLoss = func(l profile.Loss) { lost = append(lost, l) }
	var erase func()
	job.merge.OnProgress, erase = progressLine(stderr)
	var report serialize.Report
	switch job.kind {
	case profile.KindSample:
		merged, report, err = serialize.MergeFiles[*profile.Sample](ctx, job.inputs, &job.merge)
	case profile.KindInstr:
		merged, report, err = serialize.MergeFiles[*profile.Instr](ctx, job.inputs, &job.merge)
	default:
		merged, report, err = serialize.MergeFiles[profile.Profile](ctx, job.inputs, &job.merge)
	}
	erase()
	for _, l := range lost {
		losses.add(l)
	}
	listEmpty(stderr, report.Empty)
	switch {
	case report.Merged == 0 && len(report.Skipped) > 0:
		return nil, fmt.Errorf("no input could be read: %w", report.Skipped[0])
	case errors.Is(err, serialize.ErrEmpty):
		return nil, errors.New("every input is empty; --sample or --instr writes an empty profile of that kind")
	}
	return merged, err
}
