// Package fault holds the errors that every codec shares. The public packages
// export them under the same names.
package fault

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The causes that callers branch on.
var (
	ErrEmpty           = errors.New("empty input")
	ErrTruncated       = errors.New("truncated input")
	ErrMalformed       = errors.New("malformed input")
	ErrUnsupported     = Unsupported("unsupported version or feature")
	ErrLimit           = errors.New("limit exceeded")
	ErrUnknownFormat   = errors.New("unrecognized format")
	ErrWrongKind       = errors.New("wrong kind of profile")
	ErrNeedsExecutable = errors.New("profile needs its executable")
	ErrUnrepresentable = errors.New("not representable")
)

// A ReadError says where and why an input could not be read.
type ReadError struct {
	Input  string // the input's name, if it has one
	Line   int    // from 1; 0 in binary input
	Column int    // in bytes, from 1; 0 if the whole line is meant
	Offset int64  // bytes from the start of binary input; -1 if there is none to give
	Err    error  // wraps one of the causes above, or the reader's own error
}

// Error formats the error as "input:line:column: cause" or "input: offset N: cause".
func (e *ReadError) Error() string {
	where := e.where()
	if where == "" {
		return e.Err.Error()
	}
	return where + ": " + e.Err.Error()
}

func (e *ReadError) where() string {
	input := Printable(e.Input)
	line := strconv.Itoa(e.Line)
	if e.Column > 0 {
		line += ":" + strconv.Itoa(e.Column)
	}
	offset := "offset " + strconv.FormatInt(e.Offset, 10)
	switch {
	case e.Line > 0 && input != "":
		return input + ":" + line
	case e.Line > 0:
		return "line " + line
	case e.Offset >= 0 && input != "":
		return input + ": " + offset
	case e.Offset >= 0:
		return offset
	}
	return input
}

// Unwrap returns the cause.
func (e *ReadError) Unwrap() error { return e.Err }

// AtOffset reports a problem in binary input.
func AtOffset(offset int64, cause error, format string, args ...any) *ReadError {
	return &ReadError{Offset: offset, Err: detail(cause, format, args)}
}

// AtLine reports a problem in text input.
func AtLine(line int, cause error, format string, args ...any) *ReadError {
	return &ReadError{Line: line, Offset: -1, Err: detail(cause, format, args)}
}

// Named returns err as a *ReadError that carries the input's name.
func Named(input string, err error) error {
	if err == nil {
		return nil
	}
	read, ok := errors.AsType[*ReadError](err)
	if !ok {
		return &ReadError{Input: input, Offset: -1, Err: err}
	}
	named := *read
	if named.Input == "" {
		named.Input = input
	}
	return &named
}

// Refuse reports data that a writer cannot store so that it reads back the same.
func Refuse(format string, args ...any) error {
	return detail(ErrUnrepresentable, format, args)
}

// Quote quotes a piece of input for a message, shortened if it is long.
func Quote[T string | []byte](text T) string {
	const most = 120
	if len(text) > most {
		return strconv.Quote(string(text[:most])) + "..."
	}
	return strconv.Quote(string(text))
}

// Printable returns an input's name as it is, or quoted as in Go if a terminal
// would act on any character of it.
func Printable(name string) string {
	isControl := func(c rune) bool { return unicode.In(c, unicode.Cc, unicode.Bidi_Control) }
	if !utf8.ValidString(name) || strings.ContainsFunc(name, isControl) {
		return strconv.Quote(name)
	}
	return name
}

func detail(cause error, format string, args []any) error {
	return fmt.Errorf("%w: %s", cause, fmt.Sprintf(format, args...))
}

// Unsupported is like errors.New for an error that is also errors.ErrUnsupported.
func Unsupported(text string) error { return &unsupportedError{text: text} }

type unsupportedError struct{ text string }

func (e *unsupportedError) Error() string { return e.text }
func (e *unsupportedError) Unwrap() error { return errors.ErrUnsupported }
