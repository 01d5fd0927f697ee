package gosym

import (
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/lazy"
)

// Steps is a regular expression for a run of steps, as in "F.func1.2".
const Steps = `(\.func|\.gowrap|\.deferwrap|-range)\d+(\.\d+)*`

// A Step leads from a function's symbol to that of one which the compiler made of
// its body: ".func1", ".1", "-range1", ".gowrap1" or ".deferwrap1".
type Step struct {
	Kind   StepKind
	Number int
}

// A StepKind is what a step leads to.
type StepKind uint8

// The kinds.
const (
	Literal   StepKind = iota + 1 // a function literal
	RangeBody                     // the body of a range over a function
	Wrapper                       // the call of a go or a defer statement
)

var stepMarks = [...]struct {
	text string
	kind StepKind
}{{".func", Literal}, {".", Literal}, {"-range", RangeBody}, {".gowrap", Wrapper}, {".deferwrap", Wrapper}}

// CutStep takes the last step off a symbol, if it ends in one.
func CutStep(symbol string) (parent string, step Step, ok bool) {
	rest := strings.TrimRight(symbol, "0123456789")
	if rest == symbol || isInitializerPrefix(rest) {
		return symbol, Step{}, false
	}
	number, err := strconv.Atoi(symbol[len(rest):])
	if err != nil {
		return symbol, Step{}, false
	}
	for _, mark := range stepMarks {
		if parent, ok := strings.CutSuffix(rest, mark.text); ok {
			return parent, Step{Kind: mark.kind, Number: number}, true
		}
	}
	return symbol, Step{}, false
}

// isInitializerPrefix reports whether a number after text makes it a declared function, as in "p.init.0".
func isInitializerPrefix(text string) bool { return strings.HasSuffix(text, ".init.") }

// TrimSteps returns a symbol without the steps at its end. For a closure where it
// was written, that is the declared function around it.
func TrimSteps(symbol string) string {
	for ok := true; ok; {
		symbol, _, ok = CutStep(symbol)
	}
	return symbol
}

// IsClosure reports whether a symbol is that of a function literal or a range body.
func IsClosure(symbol string) bool {
	_, step, _ := CutStep(symbol)
	return step.Kind == Literal || step.Kind == RangeBody
}

var literalMark = lazy.Regexp{Text: `\.(\d)`}

// WithPlainSteps spells a closure and its copies in one way. Go 1.27 names an inlined copy
// as the closure itself, but may have ".func1" in place of ".1" or the reverse, and
// escapes the import path twice.
func WithPlainSteps(symbol string) string {
	declared := TrimSteps(symbol)
	if declared == symbol {
		return symbol
	}
	return strings.ReplaceAll(declared, "%25", "%") + literalMark.Get().ReplaceAllString(symbol[len(declared):], ".func$1")
}

var inlineHash = lazy.Regexp{Text: `#[A-Za-z0-9+/]{11}=#`}

// WithoutInlineHash returns a symbol of a listing as a profile has it. Go 1.27 tells
// the copies of a closure apart by a hash, which it drops when it writes them out.
func WithoutInlineHash(symbol string) string {
	if !strings.Contains(symbol, "=#") {
		return symbol
	}
	return inlineHash.Get().ReplaceAllLiteralString(symbol, "")
}

// CutHost takes apart what Go 1.26 calls an inlined copy of a closure, less its type
// arguments: "p.F.G.func3" is a closure of G, in F. It returns "p.F" and "G". The
// same name could be that of a method's closure, so isFunction must say whether
// "p.F" is a function, and not a type.
func CutHost(symbol string, isFunction func(string) bool) (host, inlined string, ok bool) {
	declared := TrimSteps(symbol)
	s, ok := Parse(declared)
	if !ok || declared == symbol {
		return "", "", false
	}
	if s.Suffix == "" {
		host = Prefix(s.Package) + s.Receiver
		return host, s.Name, s.Receiver != "" && !s.Pointer && isFunction(host)
	}
	host = strings.TrimSuffix(declared, s.Suffix)
	if function := Prefix(s.Package) + s.Receiver; s.Receiver != "" && !s.Pointer && isFunction(function) {
		host = function
	}
	return host, declared[len(host)+1:], true
}
