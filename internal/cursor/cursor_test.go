package cursor

import (
	"errors"
	"fmt"
	"testing"

	"github.com/pgokit/pgokit/internal/fault"
)

func TestGoldenFields(t *testing.T) {
	for bigEndian, want := range map[bool]string{false: "1 2 ab 2", true: "1000000 200000000000000 ab 2"} {
		c := New([]byte("\x01\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00ab\x00wxyz"), 0)
		c.BigEndian = bigEndian
		if got := fmt.Sprintf("%x %x %s %d", c.Uint32(), c.Sub(8).Uint64(), c.CString(), c.Count(2, 2, "pairs")); got != want || c.Err() != nil {
			t.Errorf("got %s, %v; want %s", got, c.Err(), want)
		}
	}
}

func TestFirstErrorStays(t *testing.T) {
	for name, overrun := range map[string]func(*Cursor){
		"bytes":  func(c *Cursor) { c.Bytes(1 << 63) },
		"string": func(c *Cursor) { c.CString() },
		"count":  func(c *Cursor) { c.Count(2, 2, "pairs") },
	} {
		for offset, c := range map[int64]*Cursor{101: New([]byte("abc"), 100), 100: Inflated([]byte("abc"), 100)} {
			c.Bytes(1)
			overrun(c)
			c.Fail(fault.ErrMalformed, "a later error")
			read, _ := errors.AsType[*fault.ReadError](c.Err())
			if !errors.Is(read, fault.ErrTruncated) || read.Offset != offset || c.Len() != 0 || c.Uint64()+uint64(c.Uint32())+c.Uvarint() != 0 {
				t.Errorf("%s: got %v", name, c.Err())
			}
		}
	}
}
