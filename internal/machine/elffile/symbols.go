package elffile

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"sort"
)

// A Symbol is a function in the symbol table.
type Symbol struct {
	Name          string
	Address, Size uint64
}

// Symbols returns the whole symbol table or, of a stripped file, the dynamic one.
func (f *File) Symbols() ([]elf.Symbol, error) {
	for _, read := range []func() ([]elf.Symbol, error){f.Debug.Symbols, f.ELF.Symbols, f.ELF.DynamicSymbols} {
		symbols, err := readSymbols(read)
		if len(symbols) > 0 || err != nil {
			return symbols, err
		}
	}
	return nil, nil
}

func readSymbols(read func() ([]elf.Symbol, error)) (symbols []elf.Symbol, err error) {
	defer Recover(&err)
	symbols, err = read()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return nil, Damaged("the symbol table", err)
	}
	return symbols, nil
}

// Functions are the functions that a file defines, by address and then by name.
type Functions []Symbol

// FunctionsOf picks the functions out of a symbol table.
func FunctionsOf(symbols []elf.Symbol) Functions {
	var functions Functions
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF && s.Name != "" {
			functions = append(functions, Symbol{Name: s.Name, Address: s.Value, Size: s.Size})
		}
	}
	slices.SortFunc(functions, func(a, b Symbol) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Name, b.Name))
	})
	return functions
}

// At returns the symbols that start at an address. Aliases make them several.
func (fs Functions) At(address uint64) []Symbol {
	start := sort.Search(len(fs), func(i int) bool { return fs[i].Address >= address })
	end := start
	for end < len(fs) && fs[end].Address == address {
		end++
	}
	return fs[start:end]
}

// Holding returns a symbol whose code holds an address.
func (fs Functions) Holding(address uint64) (Symbol, bool) {
	after := sort.Search(len(fs), func(i int) bool { return fs[i].Address > address })
	if after == 0 {
		return Symbol{}, false
	}
	for _, s := range fs.At(fs[after-1].Address) {
		if address-s.Address < s.Size {
			return s, true
		}
	}
	return Symbol{}, false
}
