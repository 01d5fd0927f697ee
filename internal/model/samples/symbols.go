package samples

import (
	"cmp"
	"strings"

	"github.com/pgokit/pgokit/funcref"
)

// A Symbol is a name, or a bare GUID. It differs from a funcref.Ref in not
// hashing the name, which most merges never need.
type Symbol struct {
	Name  string
	GUID  funcref.GUID // 0 if Named
	Named bool
}

// SymbolOf returns the symbol that ref holds.
func SymbolOf(ref funcref.Ref) Symbol {
	if name, ok := ref.Name(); ok {
		return Symbol{Name: name, Named: true}
	}
	return Symbol{GUID: ref.GUID()}
}

// Ref hashes the name, if there is one.
func (s Symbol) Ref() funcref.Ref {
	if s.Named {
		return funcref.Name(s.Name)
	}
	return funcref.FromGUID(s.GUID)
}

// compareSymbols is the order of funcref.Ref.Compare.
func compareSymbols(a, b Symbol) int {
	switch {
	case a.Named && b.Named:
		return strings.Compare(a.Name, b.Name)
	case a.Named:
		return +1
	case b.Named:
		return -1
	}
	return cmp.Compare(a.GUID, b.GUID)
}
