package instrtext

import (
	"bytes"
	"math"
	"strconv"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
)

const blanks = " \t\v\f\r"

// A scanner steps through the lines that hold data. It keeps its first error, and
// sees the end of the input from then on.
type scanner struct {
	lines *source.Lines
	line  []byte // the next that holds data; nil at the end
	err   error
}

func trim(line []byte) []byte {
	if len(line) > 0 && line[0] > ' ' && line[len(line)-1] > ' ' {
		return line // as nearly every line is, which spares Trim its set-up
	}
	return bytes.Trim(line, blanks)
}

func (s *scanner) advance() {
	s.line = nil
	for s.err == nil {
		line, ok := s.lines.Next()
		if !ok {
			s.err = s.lines.Err()
			return
		}
		if data := trim(line); len(data) > 0 && data[0] != '#' {
			s.line = line
			return
		}
	}
}

func (s *scanner) fail(cause error, format string, args ...any) {
	if s.err == nil {
		s.err = s.lines.Fail(cause, format, args...)
	}
	s.line = nil
}

// expect returns the next line, and fails if there is none.
func (s *scanner) expect(what string) []byte {
	if s.line == nil {
		s.fail(fault.ErrTruncated, "input ends where %s is due", what)
	}
	return s.line
}

// A syntax says how a number may be spelled, and how large it may be.
type syntax struct {
	base        int // 0 allows 0x, 0b, 0o, and a leading 0 for octal
	least, most uint64
}

func decimal(least, most uint64) syntax { return syntax{base: 10, least: least, most: most} }
func anyBase(most uint64) syntax        { return syntax{base: 0, most: most} }

// maxLength is the most items that a list may claim.
const maxLength = math.MaxUint32

func (s syntax) parse(text []byte) (uint64, bool) {
	// ParseUint allows underscores wherever it allows prefixes.
	if s.base == 0 && bytes.IndexByte(text, '_') >= 0 {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text), s.base, 64)
	return n, err == nil && s.least <= n && n <= s.most
}

// parse returns the least number allowed if it fails, so that callers can go on.
func (s *scanner) parse(text []byte, what string, spelling syntax) uint64 {
	n, ok := spelling.parse(trim(text))
	if !ok {
		s.fail(fault.ErrMalformed, "%s should be %s, a number from %d to %d",
			fault.Quote(text), what, spelling.least, spelling.most)
		return spelling.least
	}
	return n
}

// number consumes a line that holds only a number.
func (s *scanner) number(what string, spelling syntax) uint64 {
	n := s.parse(s.expect(what), what, spelling)
	s.advance()
	return n
}

// repeat calls read until it has done so count times, or has failed. Since each
// call consumes a line, a count that the input cannot honor costs nothing.
func (s *scanner) repeat(count uint64, read func()) {
	for ; count > 0 && s.err == nil; count-- {
		read()
	}
}
