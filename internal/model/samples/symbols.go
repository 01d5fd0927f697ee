package samples

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/parallel"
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

// A symbolOrder is the symbols of a table as a profile has them.
type symbolOrder struct {
	sorted    []Symbol // those in use, less the bare GUIDs that have got a name
	numbers   []uint32 // for each number in the table, the index in sorted
	ambiguous []Symbol // the bare GUIDs that several names have
}

// orderSymbols sorts the used symbols. A bare GUID takes the number of its name,
// if it has just one.
func orderSymbols(symbols []Symbol, used []uint8, workers int) symbolOrder {
	var bare []uint32
	named := make([]uint32, 0, len(symbols))
	for sym, symbol := range symbols {
		switch {
		case used[sym] == 0:
		case symbol.Named:
			named = append(named, uint32(sym))
		default:
			bare = append(bare, uint32(sym))
		}
	}
	slices.SortFunc(bare, func(a, b uint32) int { return cmp.Compare(symbols[a].GUID, symbols[b].GUID) })
	parallel.SortByName(named, workers, func(sym uint32) string { return symbols[sym].Name }, nil)
	namesOf := namesOfGUIDs(symbols, bare, named)

	order := symbolOrder{
		sorted:  make([]Symbol, 0, len(bare)+len(named)),
		numbers: make([]uint32, len(symbols)),
	}
	keep := func(sym uint32) {
		order.numbers[sym] = uint32(len(order.sorted))
		order.sorted = append(order.sorted, symbols[sym])
	}
	for _, sym := range bare {
		names := namesOf[symbols[sym].GUID]
		if len(names) != 1 {
			keep(sym)
		}
		if len(names) > 1 {
			order.ambiguous = append(order.ambiguous, symbols[sym])
		}
	}
	for _, sym := range named {
		keep(sym)
	}
	for _, sym := range bare {
		if names := namesOf[symbols[sym].GUID]; len(names) == 1 {
			order.numbers[sym] = order.numbers[names[0]]
		}
	}
	return order
}

// namesOfGUIDs returns, for each bare GUID, the named symbols that have it. Names
// are hashed only if there is a GUID to look for.
func namesOfGUIDs(symbols []Symbol, bare, named []uint32) map[funcref.GUID][]uint32 {
	if len(bare) == 0 || len(named) == 0 {
		return nil
	}
	namesOf := make(map[funcref.GUID][]uint32, len(bare))
	for _, sym := range bare {
		namesOf[symbols[sym].GUID] = nil
	}
	for _, sym := range named {
		guid := symbols[sym].Ref().GUID()
		if names, isBare := namesOf[guid]; isBare {
			namesOf[guid] = append(names, sym)
		}
	}
	return namesOf
}
