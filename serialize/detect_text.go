package serialize

import (
	"bytes"
	"io"
	"strings"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// A textStart is the first two lines of an input that are neither blank nor
// comments. They tell the text formats apart.
type textStart struct {
	first, second string       // trimmed; empty if there is none
	number        int          // of the first, or else of the last line seen
	want          profile.Kind // settles a start that could be of either kind
}

// detectText returns neither a format nor an error if it needs a longer head.
func detectText(h head, want profile.Kind) (Format, error) {
	start, err := findTextStart(h)
	switch {
	case err != nil:
		return 0, err
	case start.second == "" && !h.whole && !h.last:
		return 0, nil
	case start.first == "" && h.whole:
		return 0, fault.AtLine(max(start.number, 1), fault.ErrEmpty, "only blank lines and comments")
	case start.first == "" && want == 0:
		return 0, fault.AtLine(start.number, fault.ErrLimit,
			"no complete line of data in the first %d bytes", len(h.data))
	}
	start.want = want
	for format, row := range formatTable() {
		if row.isText != nil && row.isText(start) {
			return Format(format), nil
		}
	}
	if want != 0 {
		return textFormatOf(want), nil
	}
	return 0, fault.AtLine(start.number, fault.ErrUnknownFormat,
		"%s starts no known kind of profile", fault.Quote(start.first))
}

func findTextStart(h head) (textStart, error) {
	// The start of the second line is enough if it is far too long for a hash.
	const longerThanAnyHash = 1024
	text, _ := io.ReadAll(source.Text(bytes.NewReader(h.data))) // decoding replaces what it cannot read
	var start textStart
	for line := range bytes.Lines(text) {
		if start.first == "" {
			start.number++
			if err := checkIsText(line, start.number); err != nil {
				return start, err
			}
		}
		isCut := !h.whole && !bytes.HasSuffix(line, []byte("\n"))
		line = bytes.TrimSpace(line)
		if isCut && (start.first == "" || len(line) < longerThanAnyHash) {
			break
		}
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		if start.first != "" {
			start.second = string(line)
			break
		}
		start.first = string(line)
	}
	return start, nil
}

func hasByteOrderMark(text []byte) bool {
	for _, mark := range [...]string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(text, []byte(mark)) {
			return true
		}
	}
	return false
}

func checkIsText(line []byte, number int) error {
	if bytes.IndexByte(line, 0) >= 0 {
		return fault.AtOffset(0, fault.ErrUnknownFormat,
			"no known magic number, and not text (UTF-16 needs a byte-order mark)")
	}
	if number == 1 {
		return source.CheckFirstLine(line)
	}
	return nil
}

// isSample yields to isInstr, whose first function may have a name like "f:1:2",
// unless a sample profile is wanted.
func (s textStart) isSample() bool {
	return isSampleHeader(s.first) && (s.want == profile.KindSample || !isFunctionHash(s.second))
}

// isInstr looks for a flag such as ":ir", or a name and then a hash.
func (s textStart) isInstr() bool {
	return !s.isSample() && !s.isPreprofile() && (strings.HasPrefix(s.first, ":") || isFunctionHash(s.second))
}

func (s textStart) isPreprofile() bool {
	return strings.HasPrefix(s.first, "GO PREPROFILE ") && !isSampleHeader(s.first)
}

// isSampleHeader reports whether line has the shape NAME:total:head.
func isSampleHeader(line string) bool {
	for range 2 {
		rest := strings.TrimRight(line, "0123456789")
		if len(rest) == len(line) || !strings.HasSuffix(rest, ":") {
			return false
		}
		line = rest[:len(rest)-1]
	}
	return true
}

// isFunctionHash reports whether line could be a number, in any of the bases that InstrText allows.
func isFunctionHash(line string) bool {
	return line != "" && '0' <= line[0] && line[0] <= '9' && strings.Trim(line, "0123456789abcdefABCDEFxXoO") == ""
}
