package fault

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestMessages(t *testing.T) {
	var mix Mix
	for _, input := range [][2]string{{"z", "red"}, {"y", "blue"}, {"x", "red"}} {
		mix.Add(input[0], input[1])
	}
	for want, err := range map[string]error{
		"line 3: malformed input: x":      AtLine(3, ErrMalformed, "x"),
		"f:3:7: EOF":                      Named("f", &ReadError{Line: 3, Column: 7, Err: io.EOF}),
		"f: offset 0: truncated input: 5": Named("g", Named("f", AtOffset(0, ErrTruncated, "%d", 5))),
		"f: EOF":                          Named("f", io.EOF),
		"EOF":                             Named("", io.EOF),
		`not representable: "a\n"`:        Refuse("%s", Quote("a\n")),
		ErrIncompatible.Error() + `: "y" is blue, but "x" is red`: mix.Err(),
	} {
		if err.Error() != want || errors.Unwrap(err) == nil {
			t.Errorf("got %q, want %q, with a cause", err, want)
		}
	}
	if Named("f", nil) != nil || new(Mix).Err() != nil || len(Quote(strings.Repeat("x", 1000))) > 130 {
		t.Error("an error came from nothing, or a quotation is not cut")
	}
}

func TestUnsupportedIsTheStandardOne(t *testing.T) {
	if err := AtOffset(0, ErrUnsupported, "version 99"); !errors.Is(err, errors.ErrUnsupported) || !errors.Is(err, ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
