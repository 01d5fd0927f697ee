package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable returns a file's or a function's name as it is, or quoted as in Go
// if a terminal would act on any character of it.
func Printable(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// IsControl reports whether a character moves the cursor, starts a terminal's
// command, or turns the text around.
func IsControl(c rune) bool { return unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c) }

// Complain prints an error after the program's name, with its control characters
// escaped. Its own line breaks stay.
func Complain(w io.Writer, program string, err error) {
	text := err.Error()
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		text = strings.Replace(text, failed.Path, Printable(failed.Path), 1)
	}
	fmt.Fprintf(w, "%s: %s\n", program, escapeControls(text, "\n\t"))
}

// escapeControls spells as in Go each byte that is not UTF-8, and each control character but those to keep.
func escapeControls(text, keep string) string {
	var escaped strings.Builder
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		invalid := c == utf8.RuneError && size == 1
		if invalid || IsControl(c) && !strings.ContainsRune(keep, c) {
			escaped.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// WriteJSON writes a value as one line of JSON. It also escapes the control
// characters that JSON allows in a string.
func WriteJSON[T any](w io.Writer, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	line := make([]byte, 0, len(data)+1)
	for _, c := range string(data) {
		if IsControl(c) {
			line = fmt.Appendf(line, `\u%04x`, c)
		} else {
			line = utf8.AppendRune(line, c)
		}
	}
	_, err = w.Write(append(line, '\n'))
	return err
}
