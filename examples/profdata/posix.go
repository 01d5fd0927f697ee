package main

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"
)

// compilePOSIX compiles an extended regular expression as llvm-profdata reads it.
// [regexp.CompilePOSIX] alone would not do, as it keeps Go's escapes: here \d is
// the letter d, and within brackets a backslash stands for itself.
func compilePOSIX(text string) (*regexp.Regexp, error) {
	var translated strings.Builder
	for text != "" {
		var part string
		var err error
		switch text[0] {
		case '\\':
			part, text, err = cutEscape(text[1:])
		case '[':
			part, text, err = cutBrackets(text[1:])
		default:
			part, text = text[:1], text[1:]
		}
		if err != nil {
			return nil, err
		}
		translated.WriteString(part)
	}
	return regexp.CompilePOSIX(translated.String())
}

// cutEscape translates what follows a backslash.
func cutEscape(text string) (part, rest string, err error) {
	c, size := utf8.DecodeRuneInString(text)
	switch {
	case size == 0:
		return "", "", errors.New("the expression ends in a backslash")
	case '1' <= c && c <= '9':
		return "", "", errors.New("back-references are not supported")
	}
	return regexp.QuoteMeta(text[:size]), text[size:], nil
}

// cutBrackets translates what follows an opening bracket, up to the closing one.
func cutBrackets(text string) (part, rest string, err error) {
	part = "["
	if after, negated := strings.CutPrefix(text, "^"); negated {
		part = "[^"
		text = after
	}
	// A closing bracket that comes first is a member.
	for first := true; text != ""; first = false {
		if text[0] == ']' && !first {
			return part + "]", text[1:], nil
		}
		var member string
		member, text, err = cutMember(text)
		if err != nil {
			return "", "", err
		}
		part += member
	}
	return "", "", errors.New("a bracket is not closed")
}

// cutMember translates a class such as [:digit:], a character such as x, [.x.] or
// [=x=], or the dash of a range.
func cutMember(text string) (member, rest string, err error) {
	if len(text) < 2 || text[0] != '[' || !strings.ContainsAny(text[1:2], ":.=") {
		if text[0] == '-' {
			return "-", text[1:], nil
		}
		return regexp.QuoteMeta(text[:1]), text[1:], nil
	}
	mark := text[1:2]
	name, rest, closed := strings.Cut(text[2:], mark+"]")
	switch {
	case !closed:
		return "", "", errors.New("a bracket is not closed")
	case mark == ":":
		return "[:" + name + ":]", rest, nil
	case len(name) != 1:
		return "", "", errors.New("named characters are not supported")
	case name == "-":
		return `\-`, rest, nil
	}
	return regexp.QuoteMeta(name), rest, nil
}
