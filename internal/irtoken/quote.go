package irtoken

import (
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
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' && i+1 < len(text) && text[i+1] == '\\' {
			i++
		} else if c == '\\' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(code), i+2
			}
		}
		plain = append(plain, c)
	}
	return string(plain)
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
		if n = n*10 + uint64(text[i]-'0'); !isDigit(text[i]) || n>>32 != 0 {
			return 0, false
		}
	}
	return uint32(n), text != ""
}
