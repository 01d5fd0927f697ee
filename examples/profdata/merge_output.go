package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"strconv"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// A formatFlag is a flag that picks the output format.
type formatFlag struct {
	usage   string
	formats map[profile.Kind]serialize.Format // what it means for each kind that it can hold
}

func formatFlags() map[string]formatFlag {
	type byKind = map[profile.Kind]serialize.Format
	return map[string]formatFlag{
		"text": {usage: "write text", formats: byKind{
			profile.KindSample:    serialize.SampleText,
			profile.KindInstr:     serialize.InstrText,
			profile.KindCallGraph: serialize.Preprofile,
		}},
		"binary": {usage: "write the plain binary format for samples, indexed for instrumentation", formats: byKind{
			profile.KindSample: serialize.SampleBinary,
			profile.KindInstr:  serialize.InstrIndexed,
		}},
		"extbinary": {usage: "write extbinary for samples, indexed for instrumentation (the default)", formats: byKind{
			profile.KindSample: serialize.SampleExtBinary,
			profile.KindInstr:  serialize.InstrIndexed,
		}},
		"gcc": {usage: "write GCC's AutoFDO format, in the version that LLVM reads", formats: byKind{
			profile.KindSample: serialize.SampleGCOV,
		}},
		"gcc2": {
			usage:   "write GCC's AutoFDO format, in version 2, for GCC 12 to 15; --gcc-release is better",
			formats: byKind{profile.KindSample: serialize.SampleGCOV2},
		},
		"pprof": {usage: "write pprof (the default for call graphs)", formats: byKind{
			profile.KindSample:    serialize.Pprof,
			profile.KindCallGraph: serialize.Pprof,
		}},
	}
}

func (job *mergeJob) declareOutputFlags(flags *flag.FlagSet) {
	flags.StringVar(&job.output, "o", "-", "write to this `file`; - is standard output")
	alias(flags, "output", "o")
	flags.Func("llvm", "write for this `release` of LLVM, from 14 to 23 (default: the one that made the data)",
		job.setLLVM)
	for name, format := range formatFlags() {
		switchFlag(flags, name, format.usage, func() { job.format = name })
	}
	flags.BoolVar(&job.write.Compress, "compress-all-sections", false, "compress the output (extbinary, pprof)")
}

func (job *mergeJob) setLLVM(text string) error {
	release, err := strconv.Atoi(text)
	if err != nil || !isKnownRelease(release) {
		return errors.New("expected a release from 14 to 23")
	}
	job.write.LLVM = release
	return nil
}

func (job *mergeJob) declareSampleOutputFlags(flags *flag.FlagSet) {
	flags.BoolVar(&job.write.MD5, "use-md5", false, "store GUIDs in place of names (extbinary)")
	flags.BoolVar(&job.write.SplitLayout, "split-layout", false,
		"store functions with and without inlinees apart (extbinary)")
	flags.Uint64Var(&job.sizeLimit, "output-size-limit", 0,
		"remove the coldest functions until a sample profile fits this many `bytes`")
}

func (job *mergeJob) declareInstrOutputFlags(flags *flag.FlagSet) {
	flags.IntVar(&job.write.IndexedVersion, "indexed-version", 0,
		"write indexed version `N`, from 7 to 14 (default: the oldest that keeps the data's meaning)")
}

// chooseFormat turns the format flag into a format, now that the kind is known.
func (job *mergeJob) chooseFormat(_ context.Context, p profile.Profile) (profile.Profile, error) {
	if job.format == "" {
		return p, nil
	}
	format, ok := formatFlags()[job.format].formats[p.Kind()]
	if !ok {
		return nil, fmt.Errorf("--%s cannot hold %v data; --sample converts pprof input", job.format, p.Kind())
	}
	job.write.Format = format
	if job.write.MD5 && p.Kind() == profile.KindSample && format != serialize.SampleExtBinary {
		fmt.Fprintln(job.stderr, "warning: --use-md5 is ignored: only extbinary sample profiles store GUIDs")
	}
	return p, nil
}

// settleGuess takes the release in the program's name for the one that made the
// data, where neither the data nor a flag tells.
func (job *mergeJob) settleGuess(_ context.Context, p profile.Profile) (profile.Profile, error) {
	counts, isInstr := p.(*profile.Instr)
	isOpen := job.write.LLVM == 0 && job.write.IndexedVersion == 0 && job.write.Format != serialize.InstrText
	if isInstr && isOpen && job.dialect.release != 0 && counts.VersionIsGuess() {
		job.write.LLVM = job.dialect.release
		if counts.RawVersion() != 0 {
			const firstInDoubt = 19 // the raw files of earlier releases leave none
			job.write.LLVM = max(job.write.LLVM, firstInDoubt)
		}
	}
	return p, nil
}

// shrink makes a sample profile fit --output-size-limit.
func (job *mergeJob) shrink(ctx context.Context, p profile.Profile) (profile.Profile, error) {
	s, isSample := p.(*profile.Sample)
	if !isSample || job.sizeLimit == 0 {
		return p, nil
	}
	return serialize.ShrinkSample(ctx, s, int64(min(job.sizeLimit, math.MaxInt64)), &job.write)
}
