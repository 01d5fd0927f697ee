package main

import "flag"

// declareMergeFlagsOfLLVM declares the flags of "llvm-profdata merge" that
// change nothing here, and those that ask for what is not there.
func declareMergeFlagsOfLLVM(flags *flag.FlagSet) {
	const always = "accepted for llvm-profdata's sake: this is always done"
	flags.Bool("keep-vtable-symbols", true, always)
	flags.Bool("extbinary-write-vtable-type-prof", true, always)

	refuseFlags(flags, lacksCorrelation, "binary-file", "debug-info", "debuginfod", "debug-file-directory",
		"correlate", "max-debug-info-correlation-warnings")
	refuseFlags(flags, lacksMemProf, "profiled-binary", "memprof-version", "memprof-full-schema",
		"memprof-random-hotness", "memprof-random-hotness-seed")
}
