package cursor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/fault"
)

func TestUvarint4IsFourUvarints(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var data []byte
		for range rapid.IntRange(0, 16).Draw(t, "numbers") {
			data = append(data, rapid.SliceOfN(rapid.ByteMin(0x80), 0, 10).Draw(t, "low bytes")...)
			data = append(data, rapid.ByteMax(0x7f).Draw(t, "last byte"))
		}
		fast, slow := New(data, 0), New(data, 0)
		for slow.Err() == nil {
			got := fmt.Sprint(fast.Uvarint4())
			want := fmt.Sprint(slow.Uvarint(), slow.Uvarint(), slow.Uvarint(), slow.Uvarint())
			if got != want || fast.Pos() != slow.Pos() || fmt.Sprint(fast.Err()) != fmt.Sprint(slow.Err()) {
				t.Fatalf("got %s (%v), want %s (%v)", got, fast.Err(), want, slow.Err())
			}
		}
	})
}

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

// BenchmarkUvarint4 decodes lines of a sample profile: an offset, a discriminator,
// a count of any length, and a number of targets.
func BenchmarkUvarint4(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	var data []byte
	for range 100_000 {
		for _, bits := range []int{8, random.IntN(10), random.IntN(24), 1} {
			data = binary.AppendUvarint(data, random.Uint64N(1<<bits))
		}
	}
	for name, four := range map[string]func(*Cursor) (a, b, c, d uint64){
		"at once":    (*Cursor).Uvarint4,
		"one by one": func(c *Cursor) (_, _, _, _ uint64) { return c.Uvarint(), c.Uvarint(), c.Uvarint(), c.Uvarint() },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for c := New(data, 0); c.Len() > 0; {
					four(c)
				}
			}
		})
	}
}
