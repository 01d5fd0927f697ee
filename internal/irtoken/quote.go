package irtoken

import (
	"math"
	"strconv"
	"strings"
)

// Unquote returns the bytes that a string or a name stands for, given its text
// without a sigil. A backslash that starts no escape stands for itself.
func Unquote(text string) string {
	if len(text) >= 2 && text[0] == '"' {
		text = text[1 : len(text)-1]
	}
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	plain := make([]byte, 0, len(text))
	for text != "" {
		c, size := firstByte(text)
		plain = append(plain, c)
		text = text[size:]
	}
	return string(plain)
}

// firstByte returns the byte that text starts with, and the length of its spelling: \\, \0A or itself.
func firstByte(text string) (c byte, size int) {
	if strings.HasPrefix(text, `\\`) {
		return '\\', 2
	}
	if text[0] == '\\' && len(text) >= 3 {
		if code, err := strconv.ParseUint(text[1:3], 16, 8); err == nil {
			return byte(code), 3
		}
	}
	return text[0], 1
}

// AppendQuote appends text in quotes, escaped as LLVM does.
func AppendQuote(b []byte, text string) []byte {
	const hex = "0123456789ABCDEF"
	b = append(b, '"')
	for _, c := range []byte(text) {
		switch {
		case c == '\\':
			b = append(b, c, c)
		case c < ' ' || c > '~' || c == '"':
			b = append(b, '\\', hex[c>>4], hex[c&15])
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}

// Number returns the value of a decimal number that fits in 32 bits, such as
// those that stand for values, blocks and metadata.
func Number(text string) (uint32, bool) {
	var n uint64
	for i := range len(text) {
		n = n*10 + uint64(text[i]-'0')
		if !isDigit(text[i]) || n > math.MaxUint32 {
			return 0, false
		}
	}
	return uint32(n), text != ""
}
