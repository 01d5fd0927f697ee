// Package instrwire holds the encodings that raw and indexed instrumentation
// profiles share: the version word, names, binary IDs and value data.
package instrwire

import (
	"bytes"
	"encoding/binary"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
)

// The flags that describe a file, and not its records.
const (
	FlagCorrelated instr.Flags = 1 << 59
	FlagMemProf    instr.Flags = 1 << 62
)

// Buffer returns an empty buffer that can hold the input: the old one, or else
// one with room to spare, since the next input is likely to be about as large.
func Buffer(src *source.Source, old []byte) []byte {
	size := src.Size()
	if size > src.MaxSize || size+bytes.MinRead <= int64(cap(old)) {
		return old[:0] // reading will refuse an input past the limit
	}
	return make([]byte, 0, size+size/16+bytes.MinRead)
}

// SplitVersion splits the word after the magic number, and checks the version.
func SplitVersion(word uint64, offset int64, format string, oldest, newest uint32) (int, instr.Flags, error) {
	version := uint32(word)
	if version < oldest || version > newest {
		return 0, 0, fault.AtOffset(offset, fault.ErrUnsupported,
			"%s version %d; versions %d to %d can be read", format, version, oldest, newest)
	}
	return int(version), instr.Flags(word - uint64(version)), nil
}

// KeepKnown returns the flags that a profile holds, and reports those of unknown meaning.
func KeepKnown(flags instr.Flags, onLoss loss.Func) instr.Flags {
	if unknown := flags &^ (instr.KnownFlags | FlagCorrelated | FlagMemProf); unknown != 0 {
		onLoss.Report(loss.Unstored, funcref.Ref{}, 1, "unknown flags %#x", uint64(unknown))
	}
	return flags & instr.KnownFlags
}

// An Order is a byte order. Unlike a binary.ByteOrder, its methods are inlined.
type Order struct{ Big bool }

// Uint16 decodes the start of b.
func (o Order) Uint16(b []byte) uint16 {
	if o.Big {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

// Uint32 decodes the start of b.
func (o Order) Uint32(b []byte) uint32 {
	if o.Big {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

// Uint64 decodes the start of b.
func (o Order) Uint64(b []byte) uint64 {
	if o.Big {
		return binary.BigEndian.Uint64(b)
	}
	return binary.LittleEndian.Uint64(b)
}

// Padding returns how many bytes take a size to a multiple of 8.
func Padding[T int | uint64](size T) T { return -size & 7 }

// AppendPadded appends data, and zeros up to a multiple of 8 of its length.
func AppendPadded[T string | []byte](b []byte, data T) []byte {
	b = append(b, data...)
	return append(b, make([]byte, Padding(len(data)))...)
}

// AppendWords appends little-endian 64-bit words.
func AppendWords(b []byte, words ...uint64) []byte {
	for _, word := range words {
		b = binary.LittleEndian.AppendUint64(b, word)
	}
	return b
}

// ReadBinaryIDs consumes all of c.
func ReadBinaryIDs(c *cursor.Cursor) ([]string, error) {
	var ids []string
	for c.Len() > 0 {
		size := c.Uint64()
		if size == 0 {
			c.Fail(fault.ErrMalformed, "a binary ID is empty")
		}
		ids = append(ids, string(c.Bytes(size)))
		c.Bytes(min(Padding(size), uint64(c.Len()))) // some LLVM 13 runtimes left out the padding
	}
	return ids, c.Err()
}
