// Package source reads one input under the caller's limits: whole, by lines,
// or through a decompressor.
package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/fault"
)

// The limits that apply where the caller sets none.
const (
	DefaultMaxSize        = 4 << 30
	DefaultMaxInlineDepth = 1024
	DefaultMaxNameLength  = 16 << 20
)

// Limits bound what one input may ask for.
type Limits struct {
	MaxSize        int64 // bytes, after inflating
	MaxInlineDepth int
	MaxNameLength  int // bytes in a name or a line of text
}

// OrDefault replaces each limit that is not positive by its default.
func (l Limits) OrDefault() Limits {
	// The caps keep sizes, and a little more, inside an int.
	return Limits{
		MaxSize:        min(positiveOr(l.MaxSize, DefaultMaxSize), math.MaxInt/2),
		MaxInlineDepth: min(positiveOr(l.MaxInlineDepth, DefaultMaxInlineDepth), math.MaxInt32/2),
		MaxNameLength:  min(positiveOr(l.MaxNameLength, DefaultMaxNameLength), math.MaxInt32/2),
	}
}

func positiveOr[T int | int64](value, otherwise T) T {
	if value > 0 {
		return value
	}
	return otherwise
}

// A Source is one input. It is an io.Reader that fails past the size limit,
// and whose errors, io.EOF aside, are *fault.ReadError.
type Source struct {
	Limits
	// Skippable says that a merge goes on if this input fails, so that a decoder
	// must not stop once it has added a part of it.
	Skippable bool
	// Unpacked says that the input was gzipped, and that this is what it held.
	Unpacked bool

	ctx    context.Context
	r      io.Reader
	size   int64  // the expected length; 0 if unknown
	peeked []byte // read from r but not yet consumed
	offset int64  // bytes read from r
	growth int64  // bytes gained by inflating
	err    error  // what r last returned

	measured bool // size is known, even if it is 0
	limited  bool // the caller has set MaxSize
}

// New returns a Source that reads r.
func New(r io.Reader, limits Limits) *Source {
	return NewContext(context.Background(), r, limits)
}

// NewContext is like [New] for a Source that fails once ctx has ended.
func NewContext(ctx context.Context, r io.Reader, limits Limits) *Source {
	size := remaining(r)
	return &Source{
		Limits:   limits.OrDefault(),
		ctx:      ctx,
		r:        r,
		size:     size,
		measured: size > 0,
		limited:  limits.MaxSize > 0,
	}
}

// Context returns the context that the input is read under.
func (s *Source) Context() context.Context { return s.ctx }

// Interrupted returns a *fault.ReadError once the context has ended. Reading and
// inflating check for that themselves; a decoder that works on bytes in memory
// asks once a record. It takes a few nanoseconds, and is safe for concurrent use.
func (s *Source) Interrupted() error {
	if err := s.ctx.Err(); err != nil {
		return &fault.ReadError{Offset: -1, Err: err}
	}
	return nil
}

// maxStep is how many bytes are read or inflated between two looks at the context.
const maxStep = 4 << 20

// An interruptible is a reader that fails once its Source is interrupted.
type interruptible struct {
	r io.Reader
	s *Source
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.s.Interrupted(); err != nil {
		return 0, err
	}
	return i.r.Read(p[:min(len(p), maxStep)])
}

// remaining returns how many bytes r will yield, if it can tell.
func remaining(r io.Reader) int64 {
	switch r := r.(type) {
	case *Source: // as detection hands it on
		if r.measured {
			return max(r.size-r.offset, 0) + int64(len(r.peeked))
		}
	case interface{ Len() int }:
		return int64(r.Len())
	case interface {
		io.Seeker
		Stat() (fs.FileInfo, error)
	}:
		info, statErr := r.Stat()
		position, seekErr := r.Seek(0, io.SeekCurrent)
		if statErr == nil && seekErr == nil && info.Mode().IsRegular() {
			return max(info.Size()-position, 0)
		}
	}
	return 0
}

// Size returns the length that the input is expected to have, or 0 if unknown.
func (s *Source) Size() int64 { return s.size }

// Offset returns the number of bytes taken from the underlying reader.
func (s *Source) Offset() int64 { return s.offset }

// Peek returns the next n bytes without consuming them, or fewer at the end.
func (s *Source) Peek(n int) ([]byte, error) {
	const peekGrowth = 8 // the shorter heads before this one, and the copies that detection makes
	s.measureBefore(peekGrowth * int64(n))
	for len(s.peeked) < n && s.err == nil {
		s.peeked = slices.Grow(s.peeked, n-len(s.peeked))
		have := len(s.peeked)
		got := s.fill(s.peeked[have:n])
		s.peeked = s.peeked[:have+got]
	}
	if s.err != nil && !s.atEOF() {
		return nil, s.err
	}
	return s.peeked[:min(n, len(s.peeked))], nil
}

// Read implements io.Reader.
func (s *Source) Read(p []byte) (int, error) {
	if len(s.peeked) > 0 {
		n := copy(p, s.peeked)
		s.peeked = s.peeked[n:]
		return n, nil
	}
	if s.err != nil || len(p) == 0 {
		return 0, s.err
	}
	n := s.fill(p)
	return n, s.err
}

func (s *Source) atEOF() bool {
	return s.err == io.EOF //nolint:errorlint // a wrapped EOF is a failed read, not the end
}

// fill reads at least one byte into p, or sets s.err.
func (s *Source) fill(p []byte) int {
	n, err := readSome(interruptible{r: s.r, s: s}, p)
	s.offset += int64(n)
	s.err = err
	switch {
	case max(s.size, s.offset+s.growth) > s.MaxSize:
		s.err = s.tooLarge(s.MaxSize)
	case err != nil && !s.atEOF():
		s.err = s.readError(err)
	}
	return n
}

func (s *Source) readError(err error) error {
	// A context that ends may close the file, and is then the true cause.
	if interrupted := s.Interrupted(); interrupted != nil {
		return interrupted
	}
	switch s.r.(type) {
	case *Source, gunzipper:
		return err // it has its position
	}
	return &fault.ReadError{Offset: s.offset, Err: err}
}

// readSome is r.Read, except that it returns a byte or an error.
func readSome(r io.Reader, p []byte) (int, error) {
	const maxEmptyReads = 100 // as in bufio
	for range maxEmptyReads {
		if n, err := r.Read(p); n > 0 || err != nil {
			return n, err
		}
	}
	return 0, io.ErrNoProgress
}

// Measure takes the rest of a stream into memory, so that [Source.Size] is known.
// An endless one is thus refused in hardly more memory than the size limit.
func (s *Source) Measure() error {
	if !s.measured && s.err == nil {
		rest := new(pieces)
		stream := Source{Limits: s.Limits, ctx: s.ctx, r: s.r, offset: s.offset, growth: s.growth}
		_, s.err = io.Copy(rest, &stream)
		s.r = rest
		s.size = s.offset + int64(rest.size)
	}
	s.measured = true
	if s.err != nil && !s.atEOF() {
		return s.err
	}
	return nil
}

// measureBefore measures a stream before it is made to take that many bytes of
// memory, if they would pass a size limit that the caller has set. A failure is
// left for the next read. Shorter streams are decoded as they come.
func (s *Source) measureBefore(memory int64) {
	if s.limited && memory > s.MaxSize/2 {
		_ = s.Measure()
	}
}

func (s *Source) tooLarge(offset int64) error {
	return fault.AtOffset(offset, fault.ErrLimit, "input is larger than %d bytes", s.MaxSize)
}

// ReadAll consumes the rest of the input. It reuses buf's storage if that is large enough.
func (s *Source) ReadAll(buf []byte) ([]byte, error) {
	if s.size > s.MaxSize {
		return nil, s.tooLarge(s.MaxSize)
	}
	if err := s.Measure(); err != nil {
		return nil, err
	}
	// With less than MinRead to spare, a Buffer would grow just to find the end.
	if want := int(s.size) + bytes.MinRead; cap(buf) < want {
		buf = make([]byte, 0, want)
	}
	all := bytes.NewBuffer(buf[:0])
	_, err := all.ReadFrom(s)
	return all.Bytes(), err
}

// positioned gives a library's error the position that it lacks.
func positioned(err error, offset int64, what string) error {
	if read, ok := errors.AsType[*fault.ReadError](err); ok {
		return read
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fault.AtOffset(offset, fault.ErrTruncated, "%s ends early", what)
	}
	return fault.AtOffset(offset, fault.ErrMalformed, "%s: %v", what, err)
}
