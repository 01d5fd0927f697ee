package main

import "flag"

// declareFlagsOfLLVM declares the flags of "llvm-profdata merge" that have another
// spelling here, that change nothing, or that ask for what is not there.
func (job *mergeJob) declareFlagsOfLLVM(flags *flag.FlagSet) {
	switchFlag(flags, "write-prev-version", "same as -indexed-version=11", func() { job.write.IndexedVersion = 11 })

	const always = "accepted for llvm-profdata's sake: this is always done"
	flags.Bool("keep-vtable-symbols", true, always)
	flags.Bool("extbinary-write-vtable-type-prof", true, always)

	refuseFlags(flags, lacksMemProf, "profiled-binary", "memprof-version", "memprof-full-schema",
		"memprof-random-hotness", "memprof-random-hotness-seed")
}
