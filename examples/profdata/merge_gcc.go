package main

import (
	"context"
	"flag"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func (job *mergeJob) declareGCCFlags(flags *flag.FlagSet) {
	flags.IntVar(&job.write.GCC, "gcc-release", 0,
		"write GCC's AutoFDO format, in the version and with the content that GCC `N` needs, from 11 to 16")
}

// aimAtGCC runs after chooseFormat. It lets --gcc-release settle the version of
// --gcc, and notes an output that the compiler of the inputs could not read.
func (job *mergeJob) aimAtGCC(_ context.Context, p profile.Profile) (profile.Profile, error) {
	if job.write.GCC != 0 && job.write.Format == serialize.SampleGCOV {
		job.write.Format = 0
	}
	if job.write.GCC != 0 && job.write.MD5 && job.format == "" && p.Kind() == profile.KindSample {
		fmt.Fprintln(job.stderr, "warning: --use-md5 is ignored: GCC's format stores names")
	}
	formatIsOpen := job.format == "" && job.write.GCC == 0 && job.write.LLVM == 0
	if formatIsOpen && slices.ContainsFunc(job.inputFormats, isGCOV) {
		fmt.Fprintln(job.stderr, "note: an input is in GCC's format, but the output is extbinary, "+
			"which only LLVM reads; --gcc-release=N writes for GCC")
	}
	return p, nil
}

func isGCOV(format serialize.Format) bool {
	switch format {
	case serialize.SampleGCOV, serialize.SampleGCOV1, serialize.SampleGCOV2, serialize.SampleGCOV3:
		return true
	}
	return false
}
