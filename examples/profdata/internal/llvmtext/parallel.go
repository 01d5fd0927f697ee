package llvmtext

import (
	"bufio"
	"runtime"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/profile"
)

// The text of one function can be a line or megabytes. It travels in chunks that
// are used again, since touching fresh memory costs more than spelling does.
const (
	chunkSize      = 256 << 10 // a chunk is handed on once it is this full
	chunksAhead    = 4         // how many chunks of a batch may wait for their turn
	numBatches     = 512       // enough to keep the cores evenly busy, and few enough to cost nothing
	batchesPerCore = 4         // how many may be under way
)

// A spool is where a goroutine hands on the text of a batch.
type spool struct {
	records []profile.SampleRecord
	full    chan []byte // in order
	free    *sync.Pool  // of *[]byte, shared by all spools
}

// drain hands on a text that has filled a chunk, and returns what to append to
// next. A nil spool lets the text grow.
func (s *spool) drain(text []byte) []byte {
	if len(text) < chunkSize || s == nil {
		return text
	}
	s.handOn(text)
	return s.newChunk()
}

// handOn makes way for the writer, which would otherwise find every core taken
// until the spools were full.
func (s *spool) handOn(chunk []byte) {
	s.full <- chunk
	runtime.Gosched()
}

func (s *spool) newChunk() []byte {
	if chunk, ok := s.free.Get().(*[]byte); ok {
		return (*chunk)[:0]
	}
	return make([]byte, 0, 2*chunkSize) // with room for the lines that fill it
}

// A speller appends the text of a top-level record, and drains it now and then.
type speller func(out *spool, text []byte, r profile.SampleRecord) []byte

// printInOrder spells records on all cores, and writes the text in their order.
func printInOrder(w *bufio.Writer, records []profile.SampleRecord, spell speller) {
	batchSize := 1 + len(records)/numBatches
	underWay := batchesPerCore * runtime.GOMAXPROCS(0)
	toSpell := make(chan *spool, underWay)
	toWrite := make(chan *spool, underWay)
	free := new(sync.Pool)
	go func() {
		defer close(toSpell)
		defer close(toWrite)
		for batch := range slices.Chunk(records, batchSize) {
			out := &spool{records: batch, full: make(chan []byte, chunksAhead), free: free}
			toWrite <- out
			toSpell <- out
		}
	}()
	// A goroutine for each batch would have to grow its stack anew.
	for range runtime.GOMAXPROCS(0) {
		go func() {
			for out := range toSpell {
				out.spellAll(spell)
			}
		}()
	}

	for out := range toWrite {
		for chunk := range out.full {
			// An empty buffer lets a full chunk through without a copy.
			w.Flush() //nolint:errcheck // w keeps the error
			w.Write(chunk)
			free.Put(&chunk)
		}
	}
}

func (s *spool) spellAll(spell speller) {
	text := s.newChunk()
	for _, r := range s.records {
		text = spell(s, text, r)
	}
	s.handOn(text)
	close(s.full)
}
