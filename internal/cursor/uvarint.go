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

// Uvarint4 is four calls of Uvarint, and much quicker. The lengths of counts
// cannot be predicted, so it finds all four ends at once, without branching on them.
func (c *Cursor) Uvarint4() (first, second, third, fourth uint64) {
	if rest := c.Rest(); len(rest) >= 24 {
		window := (*[24]byte)(rest)
		word := binary.LittleEndian.Uint64(window[:])
		ends := lastBytes(word) | lastBytes(binary.LittleEndian.Uint64(window[8:]))<<8
		// Four numbers must end in these 16 bytes, and none may run on for 8.
		runs := ^ends & 0xffff
		runs &= runs >> 1
		runs &= runs >> 2
		ends2 := ends & (ends - 1)
		ends3 := ends2 & (ends2 - 1)
		if ends4 := ends3 & (ends3 - 1); ends4 != 0 && runs&(runs>>4) == 0 {
			c.pos += bits.TrailingZeros32(ends4) + 1
			return firstUvarint(word), firstUvarint(wordAfter(window, ends)),
				firstUvarint(wordAfter(window, ends2)), firstUvarint(wordAfter(window, ends3))
		}
	}
	return c.Uvarint(), c.Uvarint(), c.Uvarint(), c.Uvarint()
}

// lastBytes returns a bit for each byte of the word that ends a number.
func lastBytes(word uint64) uint32 {
	return uint32(^word & 0x8080808080808080 * 0x0002040810204081 >> 56)
}

// wordAfter returns the 8 bytes after the one that the lowest bit of ends stands for.
func wordAfter(window *[24]byte, ends uint32) uint64 {
	return binary.LittleEndian.Uint64(window[bits.TrailingZeros32(ends)&15+1:])
}

// firstUvarint decodes the number that starts a word and ends inside it.
func firstUvarint(word uint64) uint64 {
	ends := ^word & 0x8080808080808080
	word &= ends ^ (ends - 1)
	word = word&0x7f007f007f007f00>>1 | word&0x007f007f007f007f
	word = word&0x3fff00003fff0000>>2 | word&0x00003fff00003fff
	return word&0x0fffffff00000000>>4 | word&0x000000000fffffff
}
