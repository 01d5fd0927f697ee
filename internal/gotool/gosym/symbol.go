// Package gosym is the grammar of the names that the Go toolchain gives functions.
// It takes names apart, and never says which of them exist: only a build does.
package gosym

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Symbol is a funcref.GoSymbol, which documents it.
type Symbol struct {
	Package  string
	Receiver string
	Pointer  bool
	TypeArgs []string
	Name     string
	Suffix   string
}

// Parse takes a name apart. It returns false for one that is not a Go function's.
func Parse(name string) (Symbol, bool) {
	var s Symbol
	rest, ok := s.cutPackage(name)
	if ok {
		s.Suffix, ok = s.cutFunction(rest)
	}
	// Spelling it again rejects unmatched parentheses, needless escapes and the like.
	if !ok || !s.hasValidSuffix() || s.String() != name {
		return Symbol{}, false
	}
	return s, true
}

func (s Symbol) hasValidSuffix() bool {
	suffix := s.Suffix
	if s.Receiver != "" {
		var ok bool
		if _, suffix, ok = cutTypeArgs(suffix); !ok {
			return false
		}
	}
	return suffix == "" || suffix[0] == '.' || suffix[0] == '-'
}

// PackageOf returns a function's import path, or "" for a function of the linker or
// in assembly whose name has none.
func PackageOf(name string) string {
	var s Symbol
	if _, ok := s.cutPackage(name); !ok {
		return ""
	}
	return s.Package
}

// cutPackage takes the path, which ends at the first dot after its last slash.
// Later slashes are inside brackets.
func (s *Symbol) cutPackage(name string) (rest string, ok bool) {
	head := name
	if i := strings.IndexAny(name, "[("); i >= 0 {
		head = name[:i]
	}
	slash := strings.LastIndexByte(head, '/') + 1
	dot := strings.IndexByte(head[slash:], '.')
	if dot <= 0 || strings.Contains(head, ":") {
		return "", false
	}
	var err error
	s.Package, err = unescape(name[:slash+dot])
	return name[slash+dot+1:], err == nil
}

// cutFunction takes the receiver, if there is one, and the name.
func (s *Symbol) cutFunction(text string) (rest string, ok bool) {
	if name, rest, ok := cutInitializer(text); ok {
		s.Name = name
		return rest, true
	}
	text, s.Pointer = strings.CutPrefix(text, "(*")
	s.Name, rest = cutIdentifier(text)
	s.TypeArgs, rest, ok = cutTypeArgs(rest)
	if !ok || s.Name == "" {
		return "", false
	}
	if s.Pointer {
		rest = strings.TrimPrefix(rest, ")")
	}

	afterDot, dotted := strings.CutPrefix(rest, ".")
	method, afterMethod := cutIdentifier(afterDot)
	if !dotted || method == "" {
		return rest, true
	}
	// Type arguments that more follows are taken for those of a function that was
	// inlined, not for a method's own. No type can be called init.
	isInlined := strings.HasPrefix(afterMethod, "[") && !strings.HasSuffix(afterMethod, "]")
	canBeMethod := !isMadeUp(method) && !isInlined && s.Name != "init"
	if !s.Pointer && !canBeMethod {
		return rest, true
	}
	s.Receiver = s.Name
	s.Name = method
	return afterMethod, true
}

// cutInitializer takes the name of a function that the compiler has numbered:
// one of a package's inits, or the code that fills one of its large maps.
func cutInitializer(text string) (name, rest string, ok bool) {
	for _, prefix := range [...]string{"init.", "map.init."} {
		after, found := strings.CutPrefix(text, prefix)
		number, rest := cutIdentifier(after)
		if found && isNumbered(number, "") {
			return prefix + number, rest, true
		}
	}
	return "", "", false
}

// isMadeUp reports whether the toolchain would put this word after a function's name.
func isMadeUp(word string) bool {
	return word == "abi0" || isNumbered(word, "", "func", "gowrap", "deferwrap")
}

func cutIdentifier(text string) (identifier, rest string) {
	// The toolchain numbers the types declared in functions after a middle dot.
	rest = strings.TrimLeftFunc(text, func(c rune) bool {
		return c == '_' || c == '·' || unicode.IsLetter(c) || unicode.IsDigit(c)
	})
	return text[:len(text)-len(rest)], rest
}

// cutTypeArgs takes a list in brackets, if text starts with one. A struct's tags
// are quoted, and may hold anything.
func cutTypeArgs(text string) (args []string, rest string, ok bool) {
	if !strings.HasPrefix(text, "[") {
		return nil, text, true
	}
	depth := 0
	start := 1 // of the current argument
	quoted := false
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case depth == 0 && (c == ',' || c == ']'):
			if i == start {
				return nil, "", false
			}
			args = append(args, text[start:i])
			start = i + 1
			if c == ']' {
				return args, text[start:], true
			}
		case c == '[' || c == '(' || c == '{':
			depth++
		case c == ']' || c == ')' || c == '}':
			depth--
		}
	}
	return nil, "", false
}

// isNumbered reports whether text is one of the words followed by a number.
func isNumbered(text string, words ...string) bool {
	word := strings.TrimRight(text, "0123456789")
	return word != text && slices.Contains(words, word)
}

// Prefix returns what the symbols of a package start with: its escaped path, and a dot.
func Prefix(path string) string {
	var prefix strings.Builder
	lastSlash := strings.LastIndexByte(path, '/')
	for i, c := range []byte(path) {
		if c <= ' ' || c >= 0x7f || c == '%' || c == '"' || c == '.' && i > lastSlash {
			fmt.Fprintf(&prefix, "%%%02x", c)
		} else {
			prefix.WriteByte(c)
		}
	}
	prefix.WriteByte('.')
	return prefix.String()
}

// String reverses Parse.
func (s Symbol) String() string {
	prefix := Prefix(s.Package)
	var args string
	if len(s.TypeArgs) > 0 {
		args = "[" + strings.Join(s.TypeArgs, ",") + "]"
	}
	switch {
	case s.Receiver == "":
		return prefix + s.Name + args + s.Suffix
	case s.Pointer:
		return prefix + "(*" + s.Receiver + args + ")." + s.Name + s.Suffix
	}
	return prefix + s.Receiver + args + "." + s.Name + s.Suffix
}

// unescape reverses the %xx of an import path. Package net/url would do so too, but
// importing it adds 100 kB to every program that names a function.
func unescape(path string) (string, error) {
	var plain []byte
	for {
		before, after, found := strings.Cut(path, "%")
		if !found {
			return string(plain) + before, nil
		}
		c, err := strconv.ParseUint(after[:min(2, len(after))], 16, 8)
		if err != nil || len(after) < 2 {
			return "", strconv.ErrSyntax
		}
		plain = append(append(plain, before...), byte(c))
		path = after[2:]
	}
}
