// Package cursor decodes binary fields from a byte slice. A Cursor keeps its
// first error and returns zeros from then on, so a decoder reads like the
// format's field list and checks once. Loops must still test Err.
package cursor

import (
	"bytes"
	"encoding/binary"

	"github.com/pgokit/pgokit/internal/fault"
)

// A Cursor is a position in some bytes of an input.
type Cursor struct {
	// BigEndian selects the byte order of fixed-width fields.
	BigEndian bool

	data     []byte
	pos      int
	base     int64
	inflated bool
	err      error
}

// New returns a cursor over data, which starts at the given offset of its input.
func New(data []byte, offset int64) *Cursor {
	return &Cursor{data: data, base: offset}
}

// Inflated returns a cursor over the plain form of a compressed block. Its
// errors give the block's offset in the input.
func Inflated(data []byte, offset int64) *Cursor {
	return &Cursor{data: data, base: offset, inflated: true}
}

// Err returns the first failure, a *fault.ReadError.
func (c *Cursor) Err() error { return c.err }

// Pos returns the number of bytes consumed.
func (c *Cursor) Pos() int { return c.pos }

// Len returns the number of bytes left, which is 0 after a failure.
func (c *Cursor) Len() int { return len(c.data) - c.pos }

// Rest returns the bytes left without consuming them.
func (c *Cursor) Rest() []byte { return c.data[c.pos:] }

// Offset returns the position in the whole input.
func (c *Cursor) Offset() int64 {
	if c.inflated {
		return c.base
	}
	return c.base + int64(c.pos)
}

// Fail records an error at the current position, unless there is one already.
func (c *Cursor) Fail(cause error, format string, args ...any) {
	if c.err != nil {
		return
	}
	if c.inflated {
		format += " (at byte %d of the compressed block)"
		args = append(args, c.pos)
	}
	c.err = fault.AtOffset(c.Offset(), cause, format, args...)
	c.data = c.data[:c.pos]
}

// Bytes consumes n bytes and returns them without copying.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(c.Len()) {
		c.Fail(fault.ErrTruncated, "need %d bytes, have %d", n, c.Len())
		return nil
	}
	start := c.pos
	c.pos += int(n)
	return c.data[start:c.pos:c.pos]
}

// Sub consumes n bytes and returns a cursor over them, with its own error.
func (c *Cursor) Sub(n uint64) *Cursor {
	offset := c.Offset()
	data := c.Bytes(n)
	return &Cursor{BigEndian: c.BigEndian, data: data, base: offset, inflated: c.inflated, err: c.err}
}

// CString consumes a NUL-terminated string and returns it without the NUL.
func (c *Cursor) CString() []byte {
	text, _, found := bytes.Cut(c.Rest(), []byte{0})
	if !found {
		c.Fail(fault.ErrTruncated, "string has no terminator")
		return nil
	}
	c.pos += len(text) + 1
	return text
}

// Uvarint consumes an unsigned LEB128 number.
func (c *Cursor) Uvarint() uint64 {
	if pos := c.pos; uint(pos) < uint(len(c.data)) && c.data[pos] < 0x80 {
		c.pos++
		return uint64(c.data[pos])
	}
	value, n := binary.Uvarint(c.Rest())
	switch {
	case n == 0:
		c.Fail(fault.ErrTruncated, "input ends where a number is due")
	case n < 0:
		c.Fail(fault.ErrMalformed, "number does not fit 64 bits")
	default:
		c.pos += n
	}
	return value
}

// Uint32 consumes a fixed-width field.
func (c *Cursor) Uint32() uint32 {
	b := c.Bytes(4)
	switch {
	case b == nil:
		return 0
	case c.BigEndian:
		return binary.BigEndian.Uint32(b)
	default:
		return binary.LittleEndian.Uint32(b)
	}
}

// Uint64 consumes a fixed-width field.
func (c *Cursor) Uint64() uint64 {
	b := c.Bytes(8)
	switch {
	case b == nil:
		return 0
	case c.BigEndian:
		return binary.BigEndian.Uint64(b)
	default:
		return binary.LittleEndian.Uint64(b)
	}
}

// Count checks that n items of at least itemSize bytes each can follow, so that
// a count from the input is safe to allocate. It returns n, or 0 on failure.
func (c *Cursor) Count(n uint64, itemSize int, items string) int {
	if n > uint64(c.Len()/itemSize) {
		c.Fail(fault.ErrTruncated, "%d %s cannot fit in the %d bytes left", n, items, c.Len())
		return 0
	}
	return int(n)
}
