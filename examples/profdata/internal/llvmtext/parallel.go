package llvmtext

import (
	"bufio"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pgokit/pgokit/profile"
)

// batchSize is how many records a goroutine spells at a time. They come to about
// 100 kB in a production profile: enough to make a write cheap, and little enough
// to stay in a core's cache.
const batchSize = 16

// printInOrder spells records on all cores, and writes the text in their order.
func printInOrder(w *bufio.Writer, records []profile.SampleRecord, spell func([]byte, profile.SampleRecord) []byte) {
	// A batch may be written once its channel is closed, which the writer of the
	// batch before it does.
	numBatches := (len(records) + batchSize - 1) / batchSize
	turns := make([]chan struct{}, numBatches+1)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])

	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), numBatches) {
		workers.Go(func() {
			var text []byte
			for {
				batch := int(taken.Add(1)) - 1
				if batch >= numBatches {
					return
				}
				text = text[:0]
				start := batch * batchSize
				for _, r := range records[start:min(start+batchSize, len(records))] {
					text = spell(text, r)
				}
				<-turns[batch]
				w.Write(text)
				close(turns[batch+1])
			}
		})
	}
	workers.Wait()
}
