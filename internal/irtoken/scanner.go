// Package irtoken splits textual LLVM IR into tokens.
package irtoken

import (
	"fmt"
	"strings"
)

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

const (
	nameByte  = 1 << iota // may be part of a bare name
	spaceByte             // separates tokens
	groupByte             // matters when skipping a group
)

var classes = func() (table [256]uint8) {
	for class, members := range map[uint8]string{
		nameByte:  "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-$._",
		spaceByte: " \t\r\n\x00",
		groupByte: `()[]{}<>";/`,
	} {
		for _, c := range []byte(members) {
			table[c] |= class
		}
	}
	return table
}()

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
	s.Kind, s.Start, s.End = EOF, len(s.Source), len(s.Source)
}

// Next moves to the following token.
func (s *Scanner) Next() {
	src, i := s.Source, s.End
	s.PrevEnd = i
	for {
		for i < len(src) && classes[src[i]]&spaceByte != 0 {
			i++
		}
		if i >= len(src) {
			s.Kind, s.Start, s.End = EOF, len(src), len(src)
			return
		}
		if src[i] != ';' && (src[i] != '/' || !strings.HasPrefix(src[i:], "/*")) {
			break
		}
		i = s.commentEnd(i)
	}

	kind, end := Other, i+1
	switch c := src[i]; c {
	default:
		if classes[c]&nameByte != 0 {
			if kind, end = Word, nameEnd(src, end); end < len(src) && src[end] == ':' {
				kind, end = Label, end+1
			}
		}
	case '"':
		if kind, end = String, s.stringEnd(i); end < len(src) && src[end] == ':' {
			kind, end = Label, end+1
		}
	case '%', '@':
		if kind = Local; c == '@' {
			kind = Global
		}
		if end < len(src) && src[end] == '"' {
			end = s.stringEnd(end)
		} else {
			end = nameEnd(src, end)
		}
	case '!':
		kind = Bang
		if end < len(src) && !isDigit(src[end]) {
			for end < len(src) && (classes[src[end]]&nameByte != 0 || src[end] == '\\') {
				kind, end = MetaName, end+1
			}
		}
	case '#':
		kind, end = Hash, nameEnd(src, end)
	case '(', '[', '{', '<':
		kind = Open
	case ')', ']', '}', '>':
		kind = Close
	case ',':
		kind = Comma
	case '=':
		kind = Equals
	}
	if s.Err == nil {
		s.Kind, s.Start, s.End = kind, i, end
	}
}

func nameEnd(src string, i int) int {
	for i < len(src) && classes[src[i]]&nameByte != 0 {
		i++
	}
	return i
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// stringEnd returns the end of the string that opens at i. No escape hides a quote.
func (s *Scanner) stringEnd(i int) int {
	n := strings.IndexByte(s.Source[i+1:], '"')
	if n < 0 {
		s.truncated(i, "this string is never closed")
		return len(s.Source)
	}
	return i + n + 2
}

// commentEnd returns the end of the comment that opens at i.
func (s *Scanner) commentEnd(i int) int {
	rest := s.Source[i:]
	if rest[0] == '/' {
		if n := strings.Index(rest[2:], "*/"); n >= 0 {
			return i + n + 4
		}
		s.truncated(i, "this comment is never closed")
		return len(s.Source)
	}
	// Searching a piece at a time keeps this linear in a text whose lines end in CR alone.
	const piece = 256
	for ; i < len(s.Source); i += piece {
		rest = s.Source[i:min(i+piece, len(s.Source))]
		line, _, ended := strings.Cut(rest, "\n")
		if line, _, cr := strings.Cut(line, "\r"); ended || cr {
			return i + len(line)
		}
	}
	return len(s.Source)
}

// NextNotable is like Next, but may pass over the commonest tokens inside an
// instruction: numbers, local operands, the commas between them, "ptr", "align"
// and integer types. It never passes a label, an assignment or a comma that an
// attachment follows.
func (s *Scanner) NextNotable() {
	src, end := s.Source, s.End
	for i := end; i+2 < len(src); i = end {
		if src[i] == ',' {
			i++
		}
		if src[i] != ' ' {
			break
		}
		i++
		c := src[i]
		if c != '%' && c != 'p' && c != 'a' && c != 'i' && !isDigit(c) {
			break
		}
		j := nameEnd(src, i+1)
		if j == len(src) || src[j] == ':' {
			break
		}
		if word := src[i:j]; c == '%' && src[j] != ',' || c == 'p' && word != "ptr" || c == 'a' && word != "align" || c == 'i' && !isDigit(src[i+1]) {
			break
		}
		end = j
	}
	s.End = end
	s.Next()
}

// Skip moves past the token or, if it opens a bracket, past the whole group.
func (s *Scanner) Skip() {
	if s.Kind != Open {
		s.Next()
		return
	}
	src := s.Source
	closers := make([]byte, 0, 64)
	for i := s.Start; i < len(src); i++ {
		c := src[i]
		if classes[c]&groupByte == 0 {
			continue
		}
		switch c {
		case '(':
			closers = append(closers, ')')
		case '[', '{', '<':
			closers = append(closers, c+2) // their partners in ASCII
		case '"':
			i = s.stringEnd(i) - 1
		case ';', '/':
			if c == ';' || strings.HasPrefix(src[i:], "/*") {
				i = s.commentEnd(i) - 1
			}
		default:
			if want := closers[len(closers)-1]; c != want {
				s.Fail(i, "expected '%c', found '%c'", want, c)
				return
			}
			if closers = closers[:len(closers)-1]; len(closers) == 0 {
				s.End = i + 1
				s.Next()
				return
			}
		}
	}
	s.truncated(s.Start, "this bracket is never closed")
}
