package source

import (
	"errors"
	"io"
	"slices"

	"github.com/pgokit/pgokit/internal/fault"
)

// Parts reads pieces of a file that is never read whole, so the size limit
// applies to each piece. It is safe for concurrent use if its reader is.
type Parts struct {
	Limits
	Size uint64

	r io.ReaderAt
}

// NewParts returns the Parts of a file of the given size.
func NewParts(r io.ReaderAt, size int64, limits Limits) *Parts {
	return &Parts{Limits: limits.OrDefault(), Size: uint64(max(size, 0)), r: r}
}

// Read returns the n bytes at an offset. An error is a *fault.ReadError.
func (p *Parts) Read(offset, n uint64) ([]byte, error) { return p.Append([]byte{}, offset, n) }

// Append is like [Parts.Read], but appends the bytes to buf.
func (p *Parts) Append(buf []byte, offset, n uint64) ([]byte, error) {
	switch {
	case offset > p.Size || n > p.Size-offset:
		return nil, fault.AtOffset(int64(p.Size), fault.ErrTruncated,
			"the file ends before the %d bytes at offset %d", n, offset)
	case n > uint64(p.MaxSize):
		return nil, fault.AtOffset(int64(offset), fault.ErrLimit,
			"a part of the file is larger than %d bytes", p.MaxSize)
	}
	start := len(buf)
	buf = slices.Grow(buf, int(n))[:start+int(n)]
	part := buf[start:]
	got, err := p.r.ReadAt(part, int64(offset))
	if got == len(part) {
		return buf, nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		return nil, fault.AtOffset(int64(offset)+int64(got), fault.ErrTruncated,
			"the file is shorter than the %d bytes given", p.Size)
	}
	return nil, &fault.ReadError{Offset: int64(offset) + int64(got), Err: err}
}
