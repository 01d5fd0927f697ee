// Package irtoken splits textual LLVM IR into tokens.
package irtoken

import "fmt"

// A Kind is a class of token.
type Kind uint8

// The kinds of token. Those with a sigil keep it in their text.
const (
	EOF      Kind = iota
	Word          // a keyword, a type, a number or a $comdat
	Label         // name: or "name":, whose text leaves the colon out
	String        // "text"
	Local         // %name
	Global        // @name
	MetaName      // !name
	Bang          // ! before a number, a string or a brace
	Hash          // #0 or #dbg_value
	Open          // ( [ { <
	Close         // ) ] } >
	Comma
	Equals
	Other // any other byte
)

// An Error is a fault in the text.
type Error struct {
	Offset    int
	Reason    string
	Truncated bool // more text could have mended it
}

// A Scanner holds one token of a text. A copy of it is a bookmark. After the
// first error every token is EOF, so a parser need only check at its end.
type Scanner struct {
	Source     string
	Kind       Kind
	Start, End int // of the token
	PrevEnd    int // where the token before it ended
	Err        *Error
}

// At returns a Scanner that holds the first token from offset on.
func At(source string, offset int) Scanner {
	s := Scanner{Source: source, End: offset}
	s.Next()
	return s
}

// Text returns the token as it is written.
func (s *Scanner) Text() string {
	if s.Kind == Label {
		return s.Source[s.Start : s.End-1]
	}
	return s.Source[s.Start:s.End]
}

// Is reports whether the token is written exactly so.
func (s *Scanner) Is(text string) bool { return s.Source[s.Start:s.End] == text }

// Accept moves past the token if it is written exactly so.
func (s *Scanner) Accept(text string) bool {
	if !s.Is(text) {
		return false
	}
	s.Next()
	return true
}

// Expect moves past a token that must be written exactly so.
func (s *Scanner) Expect(text string) {
	if !s.Accept(text) {
		s.Unexpected("'" + text + "'")
	}
}

// Peek returns a Scanner that holds the following token.
func (s *Scanner) Peek() Scanner { return At(s.Source, s.End) }

// Unexpected fails at the token, saying what should have been there.
func (s *Scanner) Unexpected(want string) {
	if s.Kind == EOF {
		s.truncated(s.PrevEnd, "expected "+want+", but the text ends")
		return
	}
	s.Fail(s.Start, "expected %s, found %.40q", want, s.Source[s.Start:s.End])
}

// Fail records an error, unless there is one already, and ends the text.
func (s *Scanner) Fail(offset int, format string, args ...any) {
	s.stop(&Error{Offset: offset, Reason: fmt.Sprintf(format, args...)})
}

func (s *Scanner) truncated(offset int, reason string) {
	s.stop(&Error{Offset: offset, Reason: reason, Truncated: true})
}

func (s *Scanner) stop(err *Error) {
	if s.Err == nil {
		s.Err = err
	}
	s.hold(EOF, len(s.Source), len(s.Source))
}

func (s *Scanner) hold(kind Kind, start, end int) {
	s.Kind = kind
	s.Start = start
	s.End = end
}
