// Package load runs a program's jobs for some CPU time, and writes a CPU profile
// to standard output.
package load

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"
)

// Run repeats the usual job, and for a part of the time another that shares some of its code.
func Run(usualJob, otherJob func()) {
	length := flag.Duration("cpu", 16*time.Second, "how much CPU time to use")
	moved := flag.Float64("moved", 0, "the share of that time to spend on the other job")
	flag.Parse()

	Check(pprof.StartCPUProfile(os.Stdout))
	defer pprof.StopCPUProfile()
	var usual, other time.Duration
	for usual+other < *length {
		if other.Seconds() < *moved*(usual+other).Seconds() {
			other += timed(otherJob)
		} else {
			usual += timed(usualJob)
		}
	}
}

func timed(job func()) time.Duration {
	start := cpuTime()
	job()
	return cpuTime() - start
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Check ends the program on an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Numbered repeats a text, with each "@" replaced by the number of the copy.
func Numbered(text string, copies int) string {
	var all strings.Builder
	for i := range copies {
		all.WriteString(strings.ReplaceAll(text, "@", fmt.Sprint(i)))
	}
	return all.String()
}
