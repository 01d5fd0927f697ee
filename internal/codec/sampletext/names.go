package sampletext

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// A role is a set of places where a name occurs. The format has no escapes, and
// each place forbids different names.
type role uint8

const (
	asFunction role = 1 << iota
	asFirst         // at the very start of the file
	asFrame
	asInlinee
	asTarget
	asVTable
)

// checkNames refuses a profile with a name that pgokit or LLVM would read back
// as something else. first is the function that is written first.
func checkNames(p *samples.Profile, first *samples.Function) error {
	roles := make([]role, len(p.Symbols))
	var roleOfKind [samples.NumKinds]role
	roleOfKind[samples.Record.Number()] = asInlinee
	roleOfKind[samples.Target.Number()] = asTarget
	roleOfKind[samples.VTable.Number()] = asVTable
	for _, f := range p.Functions {
		for _, frame := range f.Context {
			roles[frame.Sym] |= asFrame
		}
		if len(f.Context) == 0 {
			roles[f.Root().Sym] |= asFunction
		}
		for _, e := range f.Entries[1:] {
			roles[e.Sym] |= roleOfKind[e.Key.Number()]
		}
	}
	if len(first.Context) == 0 {
		roles[first.Root().Sym] |= asFirst
	}
	for sym, symbol := range p.Symbols {
		if reason := objection(symbol.Name, roles[sym]); reason != "" {
			return fault.Refuse("name %s: %s; write ext-binary", fault.Quote(symbol.Name), reason)
		}
	}
	return nil
}

// objection says why a name cannot have those roles, or returns "" if it can.
func objection(name string, r role) string {
	if name == "" {
		return "it is empty"
	}
	start, size := utf8.DecodeRuneInString(name)
	switch {
	// Three searches for a byte are quicker than one for any of three.
	case strings.IndexByte(name, '\n') >= 0 || strings.IndexByte(name, '\r') >= 0 || strings.IndexByte(name, 0) >= 0:
		return "it holds a line break or NUL"
	case r&asFunction != 0 && (start == '#' || start == '[' || unicode.IsSpace(start)):
		return "a function's name cannot start with a space, # or ["
	case r&asFirst != 0 && (start == '\uFEFF' || start == '\x1f' || start == utf8.RuneError && size == 1):
		return "at the start of the file it could pass for a byte-order mark or magic number"
	case r&asFrame != 0 && (strings.Contains(name, ":") || strings.Contains(name, frameSeparator)):
		return `a name in a context cannot hold a colon or " @ "`
	case r&asInlinee != 0 && (isDigit(name[0]) || strings.HasPrefix(name, vtablesPrefix)):
		return `an inlinee's name cannot start with a digit or "vtables "`
	case r&(asTarget|asVTable) != 0 && (start == ' ' || start == ':'):
		return "a call target or vtable cannot start with a space or colon"
	case r&asTarget != 0 && holdsCount(name):
		return "a call target cannot hold a colon, digits and a space"
	case r&asVTable != 0 && strings.Contains(name, ":"):
		return "a vtable's name cannot hold a colon"
	}
	return ""
}

// holdsCount reports whether a reader would end a call target inside the name.
func holdsCount(name string) bool {
	if !strings.Contains(name, ":") {
		return false
	}
	colon, end := findCount([]byte(name))
	return colon >= 0 && end < len(name)
}
