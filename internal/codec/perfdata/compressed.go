package perfdata

import (
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/pgokit/pgokit/internal/fault"
)

// payloads is an io.Reader of what "perf record -z" compressed: one zstd stream, cut
// into records. It hands the plain records between those to the reader.
type payloads struct {
	reader *reader
	stream *stream
	rest   []byte // of the latest payload
	offset int64  // of its record
	err    error  // why there are no more
}

// advance goes to the next compressed record, or returns io.EOF.
func (p *payloads) advance() error {
	for {
		rec, err := p.stream.next()
		if err != nil {
			return err
		}
		p.offset = rec.offset
		switch rec.kind {
		case recordCompressed:
			p.rest = rec.body
			return nil
		case recordCompressed2: // it has a length, and then padding
			if len(rec.body) < 8 || le.Uint64(rec.body) > uint64(len(rec.body)-8) {
				return rec.fail(fault.ErrMalformed, "a compressed record is shorter than it claims")
			}
			p.rest = rec.body[8:][:le.Uint64(rec.body)]
			return nil
		}
		if err := p.reader.take(rec, p.stream); err != nil {
			return err
		}
	}
}

func (p *payloads) Read(buf []byte) (int, error) {
	for len(p.rest) == 0 && p.err == nil {
		p.err = p.advance()
	}
	if p.err != nil {
		return 0, p.err
	}
	n := copy(buf, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

// maxWindow is what zstd's highest level uses.
const maxWindow = 1 << 27

// readCompressed reads the rest of a recording, from its first compressed record on.
func (r *reader) readCompressed(outer *payloads) error {
	// Without goroutines, the decoder reads no further ahead than one block.
	decoder, err := zstd.NewReader(outer, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer decoder.Close()
	inner := newStream(&unclosed{decoder: decoder, outer: outer}, 0)
	for {
		rec, err := inner.next()
		if failure, ok := errors.AsType[*fault.ReadError](err); ok && errors.Is(outer.err, io.EOF) {
			failure.Offset = outer.offset
		}
		if err != nil {
			return err
		}
		if inner.offset > r.src.MaxSize {
			return fault.AtOffset(outer.offset, fault.ErrLimit, "the recording inflates to over %d bytes", r.src.MaxSize)
		}
		rec.offset = outer.offset
		if err := r.take(rec, inner); err != nil {
			return err
		}
	}
}

// unclosed reads a zstd stream that may just stop, since perf never ends its frame.
type unclosed struct {
	decoder *zstd.Decoder
	outer   *payloads
}

func (u *unclosed) Read(buf []byte) (int, error) {
	n, err := u.decoder.Read(buf)
	switch {
	case err == nil:
		return n, nil
	case u.outer.err != nil:
		return n, u.outer.err
	}
	return n, fault.AtOffset(u.outer.offset, fault.ErrMalformed, "compressed records: %v", err)
}
