// Package parallel spreads independent work over goroutines.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers returns n, or the number of usable cores if n is not positive.
func Workers(n int) int {
	if n > 0 {
		return n
	}
	return runtime.GOMAXPROCS(0)
}

// For calls work(worker, i) for each i below n, starting the calls in ascending
// order, and returns when all have ended. Calls with one worker number, which is
// below workers, never overlap.
func For(n, workers int, work func(worker, i int)) {
	var next atomic.Int64
	run := func(worker int) {
		for {
			i := next.Add(1) - 1
			if i >= int64(n) {
				return
			}
			work(worker, int(i))
		}
	}
	var wg sync.WaitGroup
	for worker := 1; worker < min(workers, n); worker++ {
		wg.Go(func() { run(worker) })
	}
	run(0)
	wg.Wait()
}

// Batches is like [For] for items too small to be worth a call each. It calls
// work for consecutive ranges of size items, of which the last may be shorter.
// The range that begins at start is batch number start/size.
func Batches(n, size, workers int, work func(worker, start, end int)) {
	For(NumBatches(n, size), workers, func(worker, batch int) {
		start := batch * size
		work(worker, start, min(start+size, n))
	})
}

// NumBatches returns how many calls [Batches] makes.
func NumBatches(n, size int) int { return (n + size - 1) / size }
