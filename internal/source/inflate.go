package source

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"github.com/pgokit/pgokit/internal/fault"
)

// maxDeflateRatio is the most that deflate can expand: 258 bytes from 2 bits.
const maxDeflateRatio = 1032

// Inflate returns the plain form of a zlib stream that lies at the given offset
// and claims the given size. The claim is checked before anything is allocated,
// and what the stream gains counts toward the size limit.
func (s *Source) Inflate(stream []byte, size uint64, offset int64) ([]byte, error) {
	room := s.MaxSize - s.offset - s.growth + int64(len(stream))
	if size > uint64(max(room, 0)) {
		return nil, fault.AtOffset(offset, fault.ErrLimit,
			"compressed block claims %d bytes, which takes the input past %d bytes", size, s.MaxSize)
	}
	if size/maxDeflateRatio > uint64(len(stream)) {
		return nil, fault.AtOffset(offset, fault.ErrMalformed, "%d compressed bytes cannot hold the %d claimed", len(stream), size)
	}
	s.growth += int64(size) - int64(len(stream))

	z, err := zlib.NewReader(bytes.NewReader(stream))
	if err != nil {
		return nil, positioned(err, offset, "zlib stream")
	}
	// Trust the claim only up to a ratio that real data reaches; past that, grow on demand.
	plain := bytes.NewBuffer(make([]byte, 0, min(size, 32*uint64(len(stream)))+bytes.MinRead))
	if _, err := plain.ReadFrom(io.LimitReader(z, int64(size)+1)); err != nil {
		return nil, positioned(err, offset, "zlib stream")
	}
	if uint64(plain.Len()) != size {
		return nil, fault.AtOffset(offset, fault.ErrMalformed, "zlib stream does not hold the %d bytes claimed", size)
	}
	return plain.Bytes(), nil
}

// maxUnmeasured is how much of a gzip file is inflated before its size is known.
const maxUnmeasured = 32 << 20

// Gunzip consumes the rest of the input, a gzip file, and returns its plain form.
// A large file is inflated twice, first only to measure it, so that one past the
// size limit is refused without the memory for it.
func (s *Source) Gunzip() ([]byte, error) {
	var stream bytes.Buffer
	z, err := gzip.NewReader(io.TeeReader(s, &stream))
	if err != nil {
		return nil, positioned(err, 0, "gzip stream")
	}
	limited := io.LimitReader(z, s.MaxSize+1)
	plain, err := io.ReadAll(io.LimitReader(limited, maxUnmeasured))
	var rest int64
	if err == nil {
		rest, err = io.Copy(io.Discard, limited)
	}
	size := int64(len(plain)) + rest
	if size > s.MaxSize {
		return nil, s.tooLarge(s.offset)
	}
	if err == nil && rest > 0 {
		if plain, err = make([]byte, size), z.Reset(&stream); err == nil {
			_, err = io.ReadFull(z, plain)
		}
	}
	if err != nil {
		return nil, positioned(err, s.offset, "gzip stream")
	}
	return plain, nil
}
