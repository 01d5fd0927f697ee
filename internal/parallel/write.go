package parallel

import (
	"io"
	"sync"
)

// A Sequence lets goroutines write numbered pieces to one writer in order.
type Sequence struct {
	w    io.Writer
	mu   sync.Mutex
	turn sync.Cond
	next int
	err  error
}

// NewSequence returns a Sequence that starts with piece 0.
func NewSequence(w io.Writer) *Sequence {
	s := &Sequence{w: w}
	s.turn.L = &s.mu
	return s
}

// Write waits until all earlier pieces have ended, and writes part of this one.
// After a failure it only returns the error, but every piece must still end.
func (s *Sequence) Write(piece int, data []byte, end bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.next != piece {
		s.turn.Wait()
	}
	if s.err == nil && len(data) > 0 {
		_, s.err = s.w.Write(data)
	}
	if end {
		s.next++
		s.turn.Broadcast()
	}
	return s.err
}

// Err returns the first error of the writer, once no Write is under way.
func (s *Sequence) Err() error { return s.err }
