package serialize

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// Detect reads the start of r and returns its format, with a reader that yields
// the whole input again. The content decides, never a file's suffix. An error is
// a *[ReadError].
func Detect(r io.Reader, opts *ReadOptions) (Format, io.Reader, error) {
	opts = copyOf(opts)
	src := source.New(r, opts.limits())
	format, err := detect(src, 0)
	return format, src, fault.Named(opts.Name, err)
}

// detect peeks at src. If a kind is wanted, the format must hold it, and text
// that is not recognized is left for that kind's parser to find fault with.
func detect(src *source.Source, want profile.Kind) (Format, error) {
	for size := 512; ; size *= 4 {
		head, err := src.Peek(size)
		if err != nil {
			return 0, err
		}
		whole := len(head) < size
		format, err := detectBinary(head, whole)
		if format == 0 && err == nil {
			format, err = detectText(head, whole, size/2 >= max(src.MaxNameLength, 1<<20), want)
		}
		if format != 0 && want != 0 && !format.holds(want) {
			return 0, fault.AtOffset(0, fault.ErrWrongKind, "want %v data, but the format is %v", want, format)
		}
		if format != 0 || err != nil {
			return format, err
		}
	}
}

func detectBinary(head []byte, whole bool) (Format, error) {
	if len(head) == 0 {
		return 0, &ReadError{Err: fault.ErrEmpty}
	}
	for _, known := range [...]struct {
		magic  string
		format Format
	}{
		{"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53", SampleExtBinary},
		{"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53", SampleBinary},
		{"\x82\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53", SampleCompactBinary},
		{"\xfflprofi\x81", InstrIndexed},
		{"\x81rforpl\xff", InstrRaw},
		{"\x81Rforpl\xff", InstrRaw},
		{"\xfflprofr\x81", InstrRaw},
		{"\xfflprofR\x81", InstrRaw},
		{"adcg\x02\x00\x00\x00", SampleGCOV2},
		{"\x1f\x8b", Pprof},
	} {
		if bytes.HasPrefix(head, []byte(known.magic)) {
			return known.format, nil
		}
		if bytes.HasPrefix([]byte(known.magic), head) {
			return 0, fault.AtOffset(int64(len(head)), fault.ErrTruncated, "input ends inside its magic number")
		}
	}
	switch {
	// "adcg" could start a name, but no name has the NULs of the next two words.
	case bytes.HasPrefix(head, []byte("adcg")) && bytes.IndexByte(head[:min(len(head), 20)], 0) >= 0:
		return SampleGCOV, nil
	case bytes.HasPrefix(head, []byte("adcg*704")) && whole && len(head) == 8:
		return SampleGCOV, nil
	case isPprof(head):
		return Pprof, nil
	}
	return 0, nil
}

// isPprof reports whether head can start a pprof message, which has no magic
// number: its fields must chain, and it must not be plain text.
func isPprof(head []byte) bool {
	const lastField = 15
	const varintFields = 1<<7 | 1<<8 | 1<<9 | 1<<10 | 1<<12 | 1<<13 | 1<<14 | 1<<15
	const lengthFields = 1<<1 | 1<<2 | 1<<3 | 1<<4 | 1<<5 | 1<<6 | 1<<11 | 1<<13
	wholeFields := 0
	for rest := head; len(rest) > 0; wholeFields++ {
		field, wire := rest[0]>>3, rest[0]&7
		value, n := binary.Uvarint(rest[1:])
		isVarint, isLength := wire == 0 && varintFields>>field&1 == 1, wire == 2 && lengthFields>>field&1 == 1
		if field > lastField || !isVarint && !isLength || n < 0 {
			return false
		}
		rest = rest[1+n:]
		if n == 0 || isLength && value > uint64(len(rest)) {
			break
		}
		if isLength {
			rest = rest[value:]
		}
	}
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	isControl := func(c rune) bool { return c < '\t' || '\r' < c && c < ' ' }
	return wholeFields > 0 && bytes.ContainsFunc(head[:min(len(head), 32)], isControl) && !isSampleHeader(string(firstLine))
}

// detectText judges by the first two lines that are neither blank nor comments.
// It returns neither a format nor an error if it needs a longer head, unless this is the last.
func detectText(head []byte, whole, last bool, want profile.Kind) (Format, error) {
	text, _ := io.ReadAll(source.Text(bytes.NewReader(head))) // decoding replaces what it cannot read
	var lines []string
	var number, first int
	for line := range bytes.Lines(text) {
		number++
		if bytes.IndexByte(line, 0) >= 0 && len(lines) == 0 {
			return 0, fault.AtOffset(0, fault.ErrUnknownFormat, "no known magic number, and not text (UTF-16 needs a byte-order mark)")
		}
		// Such a file is one long line, which would pass for empty if it starts with a comment.
		if number == 1 && bytes.IndexByte(bytes.TrimRight(line, " \t\r\n"), '\r') >= 0 {
			return 0, fault.AtLine(1, fault.ErrMalformed, "lines end in a carriage return alone; want LF or CRLF")
		}
		partial := !whole && line[len(line)-1] != '\n'
		line = bytes.TrimSpace(line)
		// The start of the second line is enough if it is far too long for a hash.
		if len(lines) == 2 || partial && (len(lines) == 0 || len(line) < 1024) {
			break
		}
		if len(line) > 0 && line[0] != '#' {
			if lines = append(lines, string(line)); first == 0 {
				first = number
			}
		}
	}
	switch {
	case len(lines) < 2 && !whole && !last:
		return 0, nil
	case len(lines) == 0 && whole:
		return 0, fault.AtLine(max(number, 1), fault.ErrEmpty, "only blank lines and comments")
	case len(lines) == 0 && want == 0:
		return 0, fault.AtLine(number, fault.ErrLimit, "no complete line of data in the first %d bytes", len(head))
	case len(lines) == 0:
		return modelOf(want).text, nil
	case strings.HasPrefix(lines[0], "GO PREPROFILE ") && !isSampleHeader(lines[0]):
		return Preprofile, nil
	case len(lines) == 2 && isFunctionHash(lines[1]) && (want != profile.KindSample || !isSampleHeader(lines[0])):
		return InstrText, nil
	case isSampleHeader(lines[0]):
		return SampleText, nil
	case lines[0][0] == ':':
		return InstrText, nil
	case want != 0:
		return modelOf(want).text, nil
	}
	return 0, fault.AtLine(first, fault.ErrUnknownFormat, "%s starts no known kind of profile", fault.Quote(lines[0]))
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
	return '0' <= line[0] && line[0] <= '9' && strings.Trim(line, "0123456789abcdefABCDEFxXoO") == ""
}
