// Package native makes a sample profile from an executable and recordings of it.
//
// It reads ELF programs and shared objects for x86-64 and arm64, from clang, rustc
// and GCC. Build them with line tables that have linkage names and start lines:
//
//	clang -O2 -gline-tables-only -fdebug-info-for-profiling -o app app.c
//	perf record -e cpu-clock:u -c 100000 --user-regs ./app
//
// [Open] the executable, give each recording to a [Converter], and write its
// profile with package [github.com/pgokit/pgokit/serialize].
//
// [Executable.Describe] and [Executable.Instr] tell package rematch what today's build has.
// [Executable.Correlation] supplies what raw files of only counters lack, and
// [Executable.CallGraph] makes a profile for Go from the data of other profilers.
package native
