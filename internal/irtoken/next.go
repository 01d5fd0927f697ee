package irtoken

import "strings"

// The classes of byte. A byte may be in several.
const (
	nameByte    = 1 << iota // may be part of a bare name
	spaceByte               // separates tokens
	groupByte               // matters when skipping a group
	operandByte             // may start a word that NextNotable passes over
)

var classes = func() (table [256]uint8) {
	for class, members := range map[uint8]string{
		nameByte:    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-$._",
		spaceByte:   " \t\r\n\x00",
		groupByte:   `()[]{}<>";/`,
		operandByte: "%pai0123456789",
	} {
		for _, c := range []byte(members) {
			table[c] |= class
		}
	}
	return table
}()

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func hasByteAt(src string, i int, c byte) bool { return i < len(src) && src[i] == c }

func startsComment(src string, i int) bool {
	return src[i] == ';' || src[i] == '/' && hasByteAt(src, i+1, '*')
}

// Next moves to the following token.
func (s *Scanner) Next() {
	src := s.Source
	s.PrevEnd = s.End
	start := s.End
	for {
		for start < len(src) && classes[src[start]]&spaceByte != 0 {
			start++
		}
		if start >= len(src) {
			s.hold(EOF, len(src), len(src))
			return
		}
		if !startsComment(src, start) {
			break
		}
		start = s.commentEnd(start)
	}

	kind := Other
	end := start + 1
	switch c := src[start]; c {
	case '"':
		kind, end = orLabel(String, src, s.stringEnd(start))
	case '%':
		kind = Local
		end = s.quotedOrBareEnd(end)
	case '@':
		kind = Global
		end = s.quotedOrBareEnd(end)
	case '!':
		end = metaNameEnd(src, end)
		kind = MetaName
		if end == start+1 {
			kind = Bang
		}
	case '#':
		kind = Hash
		end = nameEnd(src, end)
	case '(', '[', '{', '<':
		kind = Open
	case ')', ']', '}', '>':
		kind = Close
	case ',':
		kind = Comma
	case '=':
		kind = Equals
	default:
		if classes[c]&nameByte != 0 {
			kind, end = orLabel(Word, src, nameEnd(src, end))
		}
	}
	// A string that is never closed has already ended the text.
	if s.Err == nil {
		s.hold(kind, start, end)
	}
}

// orLabel makes a label of a token that a colon follows.
func orLabel(kind Kind, src string, end int) (Kind, int) {
	if hasByteAt(src, end, ':') {
		return Label, end + 1
	}
	return kind, end
}

func nameEnd(src string, i int) int {
	for i < len(src) && classes[src[i]]&nameByte != 0 {
		i++
	}
	return i
}

// metaNameEnd is nameEnd after a "!". Such a name may have escapes, but cannot start with a digit.
func metaNameEnd(src string, i int) int {
	if i < len(src) && isDigit(src[i]) {
		return i
	}
	for i < len(src) && (classes[src[i]]&nameByte != 0 || src[i] == '\\') {
		i++
	}
	return i
}

func (s *Scanner) quotedOrBareEnd(i int) int {
	if hasByteAt(s.Source, i, '"') {
		return s.stringEnd(i)
	}
	return nameEnd(s.Source, i)
}

// stringEnd returns the end of the string that opens at i. No escape hides a quote.
func (s *Scanner) stringEnd(i int) int {
	length := strings.IndexByte(s.Source[i+1:], '"')
	if length < 0 {
		s.truncated(i, "this string is never closed")
		return len(s.Source)
	}
	return i + len(`""`) + length
}

// commentEnd returns the end of the comment that opens at i.
func (s *Scanner) commentEnd(i int) int {
	if inside, isBlock := strings.CutPrefix(s.Source[i:], "/*"); isBlock {
		length := strings.Index(inside, "*/")
		if length < 0 {
			s.truncated(i, "this comment is never closed")
			return len(s.Source)
		}
		return i + len("/**/") + length
	}
	// Searching a piece at a time keeps this linear in a text whose lines end in CR alone.
	const pieceSize = 256
	for ; i < len(s.Source); i += pieceSize {
		piece := s.Source[i:min(i+pieceSize, len(s.Source))]
		line, _, _ := strings.Cut(piece, "\n")
		line, _, _ = strings.Cut(line, "\r")
		if len(line) < len(piece) {
			return i + len(line)
		}
	}
	return len(s.Source)
}

// NextNotable is like Next, but may pass over the commonest tokens inside an
// instruction: numbers, local operands, the commas between them, "ptr", "align"
// and integer types. It never passes a label, an assignment or a comma that an
// attachment follows. That spares "irprof verify" 5 to 10% of its instructions.
func (s *Scanner) NextNotable() {
	src := s.Source
	// Each round passes over " WORD" or ", WORD".
	for s.End+2 < len(src) {
		space := s.End
		if src[space] == ',' {
			space++
		}
		start := space + 1
		if src[space] != ' ' || classes[src[start]]&operandByte == 0 {
			break
		}
		end := nameEnd(src, start+1)
		if end == len(src) || src[end] == ':' || !isPlainOperand(src[start:end], src[end]) {
			break
		}
		s.End = end
	}
	s.Next()
}

// isPlainOperand judges a word that starts with an operandByte.
func isPlainOperand(word string, following byte) bool {
	switch word[0] {
	case '%':
		return following == ',' // otherwise an assignment may follow
	case 'p', 'a':
		return word == "ptr" || word == "align"
	case 'i':
		return len(word) > 1 && isDigit(word[1])
	}
	return true
}

// Skip moves past the token or, if it opens a bracket, past the whole group.
func (s *Scanner) Skip() {
	if s.Kind != Open {
		s.Next()
		return
	}
	src := s.Source
	closers := make([]byte, 0, 64) // of the brackets that are open, the innermost last
	for i := s.Start; i < len(src); i++ {
		c := src[i]
		if classes[c]&groupByte == 0 {
			continue
		}
		switch c {
		case '(':
			closers = append(closers, ')')
		case '[':
			closers = append(closers, ']')
		case '{':
			closers = append(closers, '}')
		case '<':
			closers = append(closers, '>')
		case '"':
			i = s.stringEnd(i) - 1
		case ';', '/':
			if startsComment(src, i) {
				i = s.commentEnd(i) - 1
			}
		default:
			innermost := len(closers) - 1
			if c != closers[innermost] {
				s.Fail(i, "expected '%c', found '%c'", closers[innermost], c)
				return
			}
			closers = closers[:innermost]
			if len(closers) == 0 {
				s.End = i + 1
				s.Next()
				return
			}
		}
	}
	s.truncated(s.Start, "this bracket is never closed")
}
