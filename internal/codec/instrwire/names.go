package instrwire

import (
	"bytes"
	"encoding/binary"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/source"
)

// NameSeparator stands between the names of a chunk.
const NameSeparator = "\x01"

// ReadNames consumes all of c, a run of plain or compressed chunks of names, and
// hashes the names on that many goroutines. As many as expected keep their places.
// After those, repeats are dropped, since a small chunk can inflate to millions.
func ReadNames(c *cursor.Cursor, src *source.Source, expected, workers int) ([]funcref.Ref, error) {
	return readNames(c, src, src.Inflate, expected, workers)
}

// ReadVTableNames is like [ReadNames] for the few names of an indexed file's vtables.
func ReadVTableNames(c *cursor.Cursor, src *source.Source) ([]funcref.Ref, error) {
	return readNames(c, src, src.InflateShort, 0, 1)
}

type inflater func(stream []byte, size uint64, offset int64) ([]byte, error)

func readNames(c *cursor.Cursor, src *source.Source, inflate inflater, expected, workers int) ([]funcref.Ref, error) {
	names := make([]string, 0, expected)
	further := map[string]bool{}
	for c.Len() > 0 {
		offset := c.Offset()
		chunk, err := readChunk(c, inflate)
		if err != nil {
			return nil, err
		}
		for name := range bytes.SplitSeq(chunk, []byte(NameSeparator)) {
			if err := src.Interrupted(); err != nil {
				return nil, err
			}
			switch {
			case len(name) > src.MaxNameLength:
				return nil, LongName(offset, src.MaxNameLength)
			case len(name) == 0:
			case len(names) < expected:
				names = append(names, string(name))
			case !further[string(name)]:
				kept := string(name)
				further[kept] = true
				names = append(names, kept)
			}
		}
	}
	return hashNames(names, src, workers)
}

// readChunk consumes a chunk and the zeros after it, and returns its plain bytes.
func readChunk(c *cursor.Cursor, inflate inflater) ([]byte, error) {
	offset := c.Offset()
	size := c.Uvarint()
	compressedSize := c.Uvarint()
	if compressedSize == 0 {
		chunk := c.Bytes(size)
		c.Bytes(LeadingZeros(c.Rest()))
		return chunk, c.Err()
	}
	stream := c.Bytes(compressedSize)
	c.Bytes(LeadingZeros(c.Rest()))
	if c.Err() != nil {
		return nil, c.Err()
	}
	return inflate(stream, size, offset)
}

// LeadingZeros returns how many zero bytes data starts with.
func LeadingZeros(data []byte) uint64 { return uint64(len(data) - len(bytes.TrimLeft(data, "\x00"))) }

func hashNames(names []string, src *source.Source, workers int) ([]funcref.Ref, error) {
	const batch = 512 // enough MD5 sums to be worth a goroutine's turn
	refs := make([]funcref.Ref, len(names))
	parallel.Batches(len(names), batch, workers, func(_, start, end int) {
		if src.Interrupted() != nil {
			return
		}
		for i := start; i < end; i++ {
			refs[i] = funcref.Name(names[i])
		}
	})
	return refs, src.Interrupted()
}

// LongName is the error for a name past the limit.
func LongName(offset int64, limit int) error {
	return fault.AtOffset(offset, fault.ErrLimit, "a name is longer than %d bytes", limit)
}

// AppendNames appends one plain chunk, unless there are no names. None may be
// empty or hold the separator.
func AppendNames(b []byte, names []funcref.Ref) []byte {
	if len(names) == 0 {
		return b
	}
	var chunk []byte
	for i, ref := range names {
		if i > 0 {
			chunk = append(chunk, NameSeparator...)
		}
		name, _ := ref.Name()
		chunk = append(chunk, name...)
	}
	b = binary.AppendUvarint(b, uint64(len(chunk)))
	b = binary.AppendUvarint(b, 0) // no compressed size
	return append(b, chunk...)
}
