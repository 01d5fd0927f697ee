package source

import (
	"bytes"
	stdzlib "compress/zlib"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"github.com/pgokit/pgokit/internal/fault"
)

const (
	// maxDeflateRatio is the most that deflate can expand: 258 bytes from 2 bits.
	maxDeflateRatio = 1032
	// trustedRatio is more than real profiles expand. A claim above it is proved
	// before it gets the memory.
	trustedRatio = 32
)

// Inflate returns the plain form of a zlib stream that lies at the given offset
// and claims the given size. The claim is checked before anything is allocated,
// and what the stream gains counts toward the size limit.
func (s *Source) Inflate(stream []byte, size uint64, offset int64) ([]byte, error) {
	return s.inflate(zlib.NewReader, stream, size, offset)
}

// InflateShort is [Source.Inflate] where speed does not matter. The standard
// library's decoder is slower, and adds 100 kB less to a program that needs no other.
func (s *Source) InflateShort(stream []byte, size uint64, offset int64) ([]byte, error) {
	return s.inflate(stdzlib.NewReader, stream, size, offset)
}

type zlibDecoder func(io.Reader) (io.ReadCloser, error)

func (s *Source) inflate(decode zlibDecoder, stream []byte, size uint64, offset int64) ([]byte, error) {
	room := s.MaxSize - s.offset - s.growth + int64(len(stream))
	if size > uint64(max(room, 0)) {
		return nil, fault.AtOffset(offset, fault.ErrLimit,
			"compressed block claims %d bytes, which takes the input past %d bytes", size, s.MaxSize)
	}
	if size/maxDeflateRatio > uint64(len(stream)) {
		return nil, fault.AtOffset(offset, fault.ErrMalformed,
			"%d compressed bytes cannot hold the %d claimed", len(stream), size)
	}
	s.growth += int64(size) - int64(len(stream))

	if size > trustedRatio*uint64(len(stream)) {
		if err := s.inflateTo(io.Discard, decode, stream, int64(size), offset); err != nil {
			return nil, err
		}
	}
	// With less than MinRead to spare, a Buffer would grow just to find the end.
	plain := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if err := s.inflateTo(plain, decode, stream, int64(size), offset); err != nil {
		return nil, err
	}
	return plain.Bytes(), nil
}

// inflateTo writes the plain form of a zlib stream, which must have the given size.
func (s *Source) inflateTo(w io.Writer, decode zlibDecoder, stream []byte, size, offset int64) error {
	z, err := decode(bytes.NewReader(stream))
	if err != nil {
		return positioned(err, offset, "zlib stream")
	}
	got, err := io.Copy(w, io.LimitReader(interruptible{r: z, s: s}, size+1))
	if err != nil {
		return positioned(err, offset, "zlib stream")
	}
	if got != size {
		return fault.AtOffset(offset, fault.ErrMalformed, "zlib stream does not hold the %d bytes claimed", size)
	}
	return nil
}

// maxUnmeasured is how much of a gzip file is inflated before its size is known.
const maxUnmeasured = 32 << 20

// Gunzip consumes the rest of the input, a gzip file, and returns its plain form.
// A large file is inflated twice, first only to measure it, so that one past the
// size limit is refused without the memory for it.
func (s *Source) Gunzip() ([]byte, error) {
	var stream pieces
	z, err := gzip.NewReader(io.TeeReader(s, &stream))
	if err != nil {
		return nil, positioned(err, 0, "gzip stream")
	}
	limited := io.LimitReader(interruptible{r: z, s: s}, s.MaxSize+1)

	// The share of the limit leaves room for the stream itself, which may be as large.
	var start pieces
	size, err := io.Copy(&start, io.LimitReader(limited, min(maxUnmeasured, s.MaxSize/4)))
	var rest int64
	if err == nil {
		rest, err = io.Copy(io.Discard, limited)
	}
	switch {
	case size+rest > s.MaxSize:
		return nil, s.tooLarge(s.offset)
	case err != nil:
		return nil, positioned(err, s.offset, "gzip stream")
	case rest == 0:
		return start.join(), nil
	}

	plain := make([]byte, size+rest)
	err = z.Reset(&stream)
	if err == nil {
		_, err = io.ReadFull(interruptible{r: z, s: s}, plain)
	}
	if err != nil {
		return nil, positioned(err, s.offset, "gzip stream")
	}
	return plain, nil
}

// Unpack is [Source.Gunzip] for a decoder that takes a Source. Since the whole
// stream is checked first, damage to it cannot stop a merge halfway through an input.
func (s *Source) Unpack() (*Source, error) {
	data, err := s.Gunzip()
	if err != nil {
		return nil, err
	}
	plain := NewContext(s.ctx, bytes.NewReader(data), s.Limits)
	plain.Unpacked = true
	return plain, nil
}

// PeekGunzipped returns the plain form of a gzip file, and consumes none of s.
// What is read of it stays in memory, so it is for a look at the start.
func (s *Source) PeekGunzipped() (*Source, error) {
	z, err := gzip.NewReader(&peeker{s: s})
	if err != nil {
		return nil, positioned(err, 0, "gzip stream")
	}
	plain := NewContext(s.ctx, gunzipper{z: z, s: s}, s.Limits)
	plain.limited = s.limited
	return plain, nil
}

// A peeker reads a Source without consuming it.
type peeker struct {
	s      *Source
	offset int
}

func (p *peeker) Read(buf []byte) (int, error) {
	// This holds the longest lines, unless the stream is padded with empty blocks.
	if most := 4 * int64(max(p.s.MaxNameLength, DefaultMaxNameLength)); int64(p.offset) > most {
		return 0, fault.AtOffset(most, fault.ErrLimit, "no complete line of data in the first %d bytes", most)
	}
	data, err := p.s.Peek(p.offset + len(buf))
	if err != nil {
		return 0, err
	}
	if len(data) == p.offset {
		return 0, io.EOF
	}
	n := copy(buf, data[p.offset:])
	p.offset += n
	return n, nil
}

// A gunzipper gives the errors of a gzip stream their position in its Source.
type gunzipper struct {
	z *gzip.Reader
	s *Source
}

func (g gunzipper) Read(buf []byte) (int, error) {
	n, err := g.z.Read(buf)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failed read, not the end
		err = positioned(err, g.s.offset, "gzip stream")
	}
	return n, err
}
