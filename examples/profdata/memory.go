package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// tuneMemory puts off the first garbage collection until the heap has 32 MB, by when
// small jobs are done, or 64 MB for large inputs. After that it collects often, which
// keeps the peak low, and is cheap because profiles hold few pointers. Show keeps
// nearly all that it allocates, so there the first collection waits for 128 MB.
func tuneMemory(args []string) {
	const (
		floorMB      = 4       // the heap that the runtime's first percentage applies to
		largeHeap    = 8 << 20 // below this, asking for huge pages takes longer than it saves
		laterPercent = 30
	)
	firstMB := 32
	if heap := expectedHeap(args); heap >= largeHeap {
		preferHugePages(heap)
		firstMB = 64
	}
	if len(args) > 0 && args[0] == "show" {
		firstMB = 128
	}
	debug.SetGCPercent(100 * firstMB / floorMB)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
}

// expectedHeap guesses generously from the files and directories among the arguments.
func expectedHeap(args []string) int64 {
	const (
		growth = 24 // a byte of a binary sample profile can take this many
		most   = 128 << 20
	)
	var heap int64
	for _, arg := range args {
		info, err := os.Stat(arg)
		if err != nil {
			continue
		}
		heap += growth * min(info.Size(), most)
		if heap >= most || info.IsDir() {
			return most
		}
	}
	return heap
}
