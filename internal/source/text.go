package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pgokit/pgokit/internal/fault"
)

// Text returns r without a byte-order mark, and as UTF-8 if the mark says UTF-16.
// Other bytes pass unchanged, valid UTF-8 or not.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// CheckFirstLine refuses text whose lines end in a carriage return alone. Such a file
// is one long line, which would pass for empty if it starts with a comment.
func CheckFirstLine(line []byte) error {
	if bytes.IndexByte(bytes.TrimRight(line, " \t\r\n"), '\r') >= 0 {
		return fault.AtLine(1, fault.ErrMalformed, "lines end in a carriage return alone; want LF or CRLF")
	}
	return nil
}

// Lines reads text one line at a time, without its LF or CRLF.
type Lines struct {
	src     *Source
	scanner *bufio.Scanner
	yielded int64 // bytes in the lines so far
	limit   int
	number  int
	refusal error // of a line
	open    bool  // the latest line had no line break
}

// Lines consumes the rest of the input as text.
func (s *Source) Lines() *Lines {
	size := 64 << 10
	if s.size > 0 {
		size = int(min(s.size+1, int64(size)))
	}
	scanner := bufio.NewScanner(Text(bufio.NewReaderSize(s, size)))
	scanner.Buffer(make([]byte, size), s.MaxNameLength+len("\r\n"))
	lines := &Lines{src: s, scanner: scanner, limit: s.MaxNameLength}
	scanner.Split(lines.splitOnce())
	return lines
}

// splitOnce is [bufio.ScanLines] in linear time. A Scanner offers a long
// line again after each read, and searching all of it each time would be quadratic.
func (l *Lines) splitOnce() bufio.SplitFunc {
	searched := 0 // bytes at the start of data that are known to hold no line break
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if searched > 0 && !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		advance, line, err := bufio.ScanLines(data, atEOF)
		searched = 0
		if advance == 0 {
			searched = len(data)
		} else {
			l.open = data[advance-1] != '\n'
		}
		return advance, line, err
	}
}

// textGrowth is about the most that a decoder multiplies the size of text by.
const textGrowth = 32

// Next returns the next line, valid until the following call. It returns false
// at the end of the input or on an error.
func (l *Lines) Next() ([]byte, bool) {
	// A Scanner yields what it has buffered after a failed read; that may be half a line.
	if l.refusal != nil || !l.scanner.Scan() || l.scanner.Err() != nil {
		return nil, false
	}
	line := l.scanner.Bytes()
	if len(line) > l.limit {
		l.refusal = l.tooLong()
	} else if l.number == 0 {
		l.refusal = CheckFirstLine(line)
	}
	if l.refusal != nil {
		return nil, false
	}
	l.number++
	l.yielded += int64(len(line)) + 1
	l.src.measureBefore(textGrowth * l.yielded)
	return line, true
}

// Unended reports whether the input stops in the latest line, without a line break.
func (l *Lines) Unended() bool { return l.open }

// Number returns the number of the latest line, from 1.
func (l *Lines) Number() int { return l.number }

// Err returns the reason that Next stopped before the end of the input.
func (l *Lines) Err() error {
	err := l.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return l.tooLong()
	}
	if err != nil {
		return positioned(err, -1, "text")
	}
	return l.refusal
}

func (l *Lines) tooLong() error {
	return fault.AtLine(l.number+1, fault.ErrLimit, "line is longer than %d bytes", l.limit)
}

// Fail returns an error at the latest line.
func (l *Lines) Fail(cause error, format string, args ...any) error {
	return fault.AtLine(l.number, cause, format, args...)
}
