// Package spin profiles the programs of this module. Each spends its time in calls
// that are over the usual budget, so that only a profile gets them inlined.
package spin

import (
	"os"
	"runtime/pprof"
	"syscall"
	"time"
)

// Profile repeats some work for a while, and writes a CPU profile to standard output.
func Profile(work func()) {
	if err := pprof.StartCPUProfile(os.Stdout); err != nil {
		panic(err)
	}
	defer pprof.StopCPUProfile()
	var usage syscall.Rusage
	for time.Duration(usage.Utime.Nano()) < 500*time.Millisecond {
		work()
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			panic(err)
		}
	}
}
