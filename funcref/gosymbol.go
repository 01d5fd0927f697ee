package funcref

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// ErrNotGoSymbol is the cause when a name is not that of a Go function. The
// linker's own symbols, such as "type:.eq.p.T", are not.
var ErrNotGoSymbol = errors.New("not the symbol of a Go function")

// A GoSymbol is the name that the Go toolchain gives a function, taken apart.
// For "example.com/m/y%2ev2.(*List[go.shape.int]).Each.func1" it is:
//
//	Package:  "example.com/m/y.v2"
//	Receiver: "List"
//	Pointer:  true
//	TypeArgs: {"go.shape.int"}
//	Name:     "Each"
//	Suffix:   ".func1"
type GoSymbol struct {
	Package  string   // the import path, or "main"
	Receiver string   // the name of a method's type; empty for a function
	Pointer  bool     // whether the receiver is a pointer
	TypeArgs []string // the receiver's if there is one, as the toolchain spells them

	// Name is the declared function or method. "init.0" is a package's first init,
	// and "map.init.0" fills the first of its large map variables.
	Name string

	// Suffix leads from the declared function to one that the compiler made of
	// its body: ".func1" for a closure, ".func1.2" for one inside that, "-range1"
	// for the body of a range over a function, and ".gowrap1", ".deferwrap1" or
	// "-fm" for a wrapper. ".abi0" is the entry for assembly, in a symbol table.
	Suffix string
}

// ParseGoSymbol takes a name apart. An error wraps [ErrNotGoSymbol].
//
// Two spellings are ambiguous without the source. "p.F.func1" is taken for a
// closure, not a method called func1. "p.F.G.func1" is taken for a closure of
// the method F.G, though a closure of G gets that name too if G is inlined into F.
func ParseGoSymbol(name string) (GoSymbol, error) {
	var s GoSymbol
	rest, ok := s.cutPackage(name)
	if ok {
		s.Suffix, ok = s.cutFunction(rest)
	}
	// Spelling it again rejects unmatched parentheses, needless escapes and the like.
	if !ok || s.Suffix != "" && s.Suffix[0] != '.' && s.Suffix[0] != '-' || s.String() != name {
		return GoSymbol{}, fmt.Errorf("funcref: %.200q: %w", name, ErrNotGoSymbol)
	}
	return s, nil
}

// cutPackage takes the path, which ends at the first dot after its last slash.
// Later slashes are inside brackets.
func (s *GoSymbol) cutPackage(name string) (rest string, ok bool) {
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
	s.Package, err = url.PathUnescape(name[:slash+dot])
	return name[slash+dot+1:], err == nil
}

// cutFunction takes the receiver, if there is one, and the name.
func (s *GoSymbol) cutFunction(text string) (rest string, ok bool) {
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
	// A method has no type arguments of its own, and no type can be called init.
	canBeMethod := !isMadeUp(method) && !strings.HasPrefix(afterMethod, "[") && s.Name != "init"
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

// IsClosure reports whether s is a function literal, or the body of a range
// over a function.
func (s GoSymbol) IsClosure() bool {
	return isNumbered(s.Suffix[strings.LastIndexAny(s.Suffix, ".-")+1:], "", "func", "range")
}

// String returns the symbol as the toolchain spells it, reversing [ParseGoSymbol].
func (s GoSymbol) String() string {
	var path strings.Builder
	lastSlash := strings.LastIndexByte(s.Package, '/')
	for i, c := range []byte(s.Package) {
		if c <= ' ' || c >= 0x7f || c == '%' || c == '"' || c == '.' && i > lastSlash {
			fmt.Fprintf(&path, "%%%02x", c)
		} else {
			path.WriteByte(c)
		}
	}
	var args string
	if len(s.TypeArgs) > 0 {
		args = "[" + strings.Join(s.TypeArgs, ",") + "]"
	}
	switch {
	case s.Receiver == "":
		return path.String() + "." + s.Name + args + s.Suffix
	case s.Pointer:
		return path.String() + ".(*" + s.Receiver + args + ")." + s.Name + s.Suffix
	}
	return path.String() + "." + s.Receiver + args + "." + s.Name + s.Suffix
}
