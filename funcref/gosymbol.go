package funcref

import (
	"errors"
	"fmt"

	"github.com/pgokit/pgokit/internal/gotool/gosym"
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
	// A method's own type arguments, which Go 1.27 allows, come first, in their brackets.
	Suffix string
}

// ParseGoSymbol takes a name apart. An error wraps [ErrNotGoSymbol].
//
// Two spellings are ambiguous without the source. "p.F.func1" is taken for a
// closure, not a method called func1. "p.F.G.func1" is taken for a closure of
// the method F.G, though a closure of G gets that name too if G is inlined into F.
func ParseGoSymbol(name string) (GoSymbol, error) {
	s, ok := gosym.Parse(name)
	if !ok {
		return GoSymbol{}, fmt.Errorf("funcref: %.200q: %w", name, ErrNotGoSymbol)
	}
	return GoSymbol(s), nil
}

// IsClosure reports whether s is a function literal, or the body of a range
// over a function.
func (s GoSymbol) IsClosure() bool { return gosym.IsClosure(s.Suffix) }

// String returns the symbol as the toolchain spells it, reversing [ParseGoSymbol].
func (s GoSymbol) String() string { return gosym.Symbol(s).String() }
