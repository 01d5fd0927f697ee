package source

import (
	"bytes"
	"io"
)

// The pieces start small, for the sake of small inputs, and double up to the largest.
const (
	firstPiece   = 4 << 10
	largestPiece = 1 << 20
)

// pieces collects bytes of unknown length in memory that is hardly more than they
// are. A buffer that doubles takes four times the limit to refuse an endless pipe.
type pieces struct {
	list [][]byte // all but the last are full
	size int
}

// Write never fails.
func (p *pieces) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		last := len(p.list) - 1
		if last < 0 || len(p.list[last]) == cap(p.list[last]) {
			p.list = append(p.list, make([]byte, 0, min(max(p.size, firstPiece), largestPiece)))
			last++
		}
		n := min(len(rest), cap(p.list[last])-len(p.list[last]))
		p.list[last] = append(p.list[last], rest[:n]...)
		p.size += n
		rest = rest[n:]
	}
	return len(data), nil
}

// join returns all the bytes.
func (p *pieces) join() []byte { return bytes.Join(p.list, nil) }

// Read consumes the bytes, and lets go of each piece that it is done with.
// Write and join must not follow it.
func (p *pieces) Read(buf []byte) (int, error) {
	if len(p.list) == 0 {
		return 0, io.EOF
	}
	n := copy(buf, p.list[0])
	p.list[0] = p.list[0][n:]
	if len(p.list[0]) == 0 {
		p.list[0] = nil
		p.list = p.list[1:]
	}
	return n, nil
}
