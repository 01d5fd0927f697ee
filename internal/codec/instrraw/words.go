package instrraw

import "encoding/binary"

// These loops take a cache line at a time, which spares the bounds check and the
// branch for each word. In a merge of many runs that saves about a sixth of the
// time, and so does adding without saturation (BenchmarkWords).

const lineSize = 64

// word returns a little-endian word of a cache line.
func word(line *[lineSize]byte, i int) uint64 { return binary.LittleEndian.Uint64(line[8*i:]) }

// orWords returns the OR of little-endian words.
func orWords(data []byte) uint64 {
	var all uint64
	at := 0
	for ; at+lineSize <= len(data); at += lineSize {
		line := (*[lineSize]byte)(data[at : at+lineSize])
		all |= word(line, 0) | word(line, 1) | word(line, 2) | word(line, 3)
		all |= word(line, 4) | word(line, 5) | word(line, 6) | word(line, 7)
	}
	for ; at < len(data); at += 8 {
		all |= binary.LittleEndian.Uint64(data[at:])
	}
	return all
}

// addWords adds little-endian words that are known not to overflow.
func addWords(sums []uint64, data []byte) {
	i := 0
	for ; i+8 <= len(sums); i += 8 {
		s := (*[8]uint64)(sums[i : i+8])
		line := (*[lineSize]byte)(data[8*i : 8*i+lineSize])
		s[0] += word(line, 0)
		s[1] += word(line, 1)
		s[2] += word(line, 2)
		s[3] += word(line, 3)
		s[4] += word(line, 4)
		s[5] += word(line, 5)
		s[6] += word(line, 6)
		s[7] += word(line, 7)
	}
	for ; i < len(sums); i++ {
		sums[i] += binary.LittleEndian.Uint64(data[8*i:])
	}
}
