package samples

import (
	"cmp"
	"slices"
)

// Flags are a profile.SampleFlags. Their values are part of the API.
type Flags uint32

// The flags.
const (
	ContextSensitive Flags = 1 << iota
	ProbeBased
	FlowSensitive
	PreInlined
	Partial
	UniqueNames

	AllFlags = UniqueNames<<1 - 1
)

// A Profile is canonical: equal content gives equal fields. It must not be changed.
type Profile struct {
	Flags      Flags
	Symbols    []Symbol   // sorted, and all in use
	Functions  []Function // sorted by context, or by symbol
	SymbolList []string   // sorted, without repeats

	indexes indexes
}

// A Handle hides a Profile. Package profile defines Sample as this type, so a
// pointer to one converts to the other, but only code in this module gets further.
type Handle struct{ data Profile }

// Profile returns what h holds.
func (h *Handle) Profile() *Profile { return &h.data }

// Equal reports whether p and o have the same content.
func (p *Profile) Equal(o *Profile) bool {
	return p.Flags == o.Flags && slices.Equal(p.Symbols, o.Symbols) && slices.Equal(p.SymbolList, o.SymbolList) &&
		slices.EqualFunc(p.Functions, o.Functions, func(a, b Function) bool {
			return slices.Equal(a.Context, b.Context) && slices.Equal(a.Entries, b.Entries)
		})
}

// BareGUIDs returns the symbols that have no name.
func (p *Profile) BareGUIDs() []Symbol {
	n, _ := slices.BinarySearchFunc(p.Symbols, Symbol{Named: true}, compareSymbols)
	return p.Symbols[:n]
}

// ByFallingTotal returns the indexes of the functions in the order of a file.
func (p *Profile) ByFallingTotal() []int {
	type ranked struct {
		total uint64
		index int
	}
	ranks := make([]ranked, len(p.Functions))
	for i := range p.Functions {
		ranks[i] = ranked{p.Functions[i].Root().Count, i}
	}
	slices.SortFunc(ranks, func(a, b ranked) int {
		if a.total != b.total {
			return cmp.Compare(b.total, a.total)
		}
		return a.index - b.index
	})
	order := make([]int, len(ranks))
	for i, r := range ranks {
		order[i] = r.index
	}
	return order
}

// Pieces cuts a list of functions into runs that are each worth a goroutine's while.
func (p *Profile) Pieces(order []int) (pieces [][]int) {
	const entriesPerPiece = 1 << 13
	start, size := 0, 0
	for i, function := range order {
		if size += len(p.Functions[function].Entries); size >= entriesPerPiece || i == len(order)-1 {
			pieces, start, size = append(pieces, order[start:i+1]), i+1, 0
		}
	}
	return pieces
}

// Census says how much of each optional kind of data a profile holds.
type Census struct {
	Checksums, Attributes, VTables int
	// Inlined counts the checksums and attributes that belong to inlinees.
	Inlined int
	// AttributeBits is the union of all attributes.
	AttributeBits uint64
}

// Census counts the profile's optional data.
func (p *Profile) Census() Census {
	var c Census
	var kinds [NumKinds]int
	for i := range p.Functions {
		for _, e := range p.Functions[i].Entries {
			kinds[e.Key.Number()]++
			if !e.Key.IsCount() && e.Depth > 1 {
				c.Inlined++
			}
			if e.Key == Attributes {
				c.AttributeBits |= e.Count
			}
		}
	}
	c.Checksums, c.Attributes, c.VTables = kinds[Checksum.Number()], kinds[Attributes.Number()], kinds[VTable.Number()]
	return c
}
