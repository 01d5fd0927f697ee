package cursor

import (
	"encoding/binary"
	"math/bits"

	"github.com/pgokit/pgokit/internal/fault"
)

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

// Uvarint4 is four calls of Uvarint. The lengths of counts cannot be predicted, so
// it finds all four ends at once, without branching on them. That is about 1.5
// times as fast in BenchmarkUvarint4.
func (c *Cursor) Uvarint4() (first, second, third, fourth uint64) {
	if c.Len() < len(window{}) {
		return c.Uvarint(), c.Uvarint(), c.Uvarint(), c.Uvarint()
	}
	w := (*window)(c.Rest())
	// Each has a bit for each byte that ends a number, less the ends before its own.
	ends1 := lastBytes(w.word(0)) | lastBytes(w.word(8))<<8
	ends2 := withoutLowestBit(ends1)
	ends3 := withoutLowestBit(ends2)
	ends4 := withoutLowestBit(ends3)
	if ends4 == 0 || hasLongNumber(ends1) {
		return c.Uvarint(), c.Uvarint(), c.Uvarint(), c.Uvarint()
	}
	c.pos += bits.TrailingZeros32(ends4) + 1
	first = firstUvarint(w.word(0))
	second = firstUvarint(w.wordAfter(ends1))
	third = firstUvarint(w.wordAfter(ends2))
	fourth = firstUvarint(w.wordAfter(ends3))
	return first, second, third, fourth
}

// A window is the 16 bytes in which four numbers must end, and room to load a word from any of them.
type window [24]byte

func (w *window) word(offset int) uint64 { return binary.LittleEndian.Uint64(w[offset:]) }

// wordAfter returns the 8 bytes after the one that the lowest bit of ends stands for.
func (w *window) wordAfter(ends uint32) uint64 {
	return w.word(bits.TrailingZeros32(ends)&15 + 1) // the mask spares a bounds check
}

func withoutLowestBit(x uint32) uint32 { return x & (x - 1) }

// topBits has the bit of each byte that says that the number goes on.
const topBits = 0x8080808080808080

// lastBytes returns a bit for each byte of the word that ends a number.
func lastBytes(word uint64) uint32 {
	// The product shifts the top bit of byte i to bit 56+i, and no two terms meet.
	const gather = 0x0002040810204081
	return uint32((^word & topBits) * gather >> 56)
}

// hasLongNumber reports whether 8 of the 16 bytes in a row end no number: it does not fit a word then.
func hasLongNumber(ends uint32) bool {
	runsOf1 := ^ends & 0xffff
	runsOf2 := runsOf1 & (runsOf1 >> 1)
	runsOf4 := runsOf2 & (runsOf2 >> 2)
	return runsOf4&(runsOf4>>4) != 0
}

// firstUvarint decodes the number that starts a word and ends inside it.
func firstUvarint(word uint64) uint64 {
	ends := ^word & topBits
	word &= ends ^ (ends - 1) // all up to the first end
	// Close the gaps between groups of 7 bits, then of 14, then of 28.
	word = (word&0x7f007f007f007f00)>>1 | word&0x007f007f007f007f
	word = (word&0x3fff00003fff0000)>>2 | word&0x00003fff00003fff
	return (word&0x0fffffff00000000)>>4 | word&0x000000000fffffff
}
