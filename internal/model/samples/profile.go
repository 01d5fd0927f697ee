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

// Kinds describes the two properties in which profiles must agree to be merged
// or compared: what their keys mean, and what their locations mean.
func (f Flags) Kinds() [2]string {
	kinds := [2]string{"without contexts", "line-based"}
	if f&ContextSensitive != 0 {
		kinds[0] = "context-sensitive"
	}
	if f&ProbeBased != 0 {
		kinds[1] = "probe-based"
	}
	return kinds
}

// A Profile is canonical: equal content gives equal fields. It must not be changed.
type Profile struct {
	Flags      Flags
	Symbols    []Symbol   // sorted, and all in use
	Functions  []Function // sorted by context, or by symbol
	SymbolList []string   // sorted, without repeats

	isBasic bool // known to have no optional entries, which spares a pass to count them
	indexes indexes
}

// A Handle hides a Profile. Package profile defines Sample as this type, so a
// pointer to one converts to the other, but only code in this module gets further.
type Handle struct {
	data Profile
	// original is the profile that this one is a repair of, or nil.
	original *Profile
}

// Original returns the profile that h is a repair of, or else what h holds.
func (h *Handle) Original() *Profile {
	if h == nil || h.original == nil {
		return h.Profile()
	}
	return h.original
}

// Profile returns what h holds. A nil Handle holds an empty profile.
func (h *Handle) Profile() *Profile {
	if h == nil {
		return new(Profile)
	}
	return &h.data
}

// Equal reports whether p and o have the same content.
func (p *Profile) Equal(o *Profile) bool {
	return p.Flags == o.Flags &&
		slices.Equal(p.Symbols, o.Symbols) &&
		slices.Equal(p.SymbolList, o.SymbolList) &&
		slices.EqualFunc(p.Functions, o.Functions, equalFunctions)
}

func equalFunctions(a, b Function) bool {
	return slices.Equal(a.Context, b.Context) && slices.Equal(a.Entries, b.Entries)
}

// BareGUIDs returns the symbols that have no name.
func (p *Profile) BareGUIDs() []Symbol {
	// They sort before the least name, which is the empty one.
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
		ranks[i] = ranked{total: p.Functions[i].Root().Count, index: i}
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

// A Census says how many entries of each optional kind a profile holds.
type Census struct {
	Checksums  int
	Attributes int
	VTables    int
}

// optionalKinds has a bit for the [Key.Number] of each kind that a Census counts.
func optionalKinds() uint { return 1<<Checksum.Number() | 1<<Attributes.Number() | 1<<VTable.Number() }

// Census counts the profile's optional entries.
func (p *Profile) Census() Census {
	if p.isBasic {
		return Census{}
	}
	var counts [NumKinds]int
	for i := range p.Functions {
		for _, e := range p.Functions[i].Entries {
			counts[e.Key.Number()]++
		}
	}
	return Census{
		Checksums:  counts[Checksum.Number()],
		Attributes: counts[Attributes.Number()],
		VTables:    counts[VTable.Number()],
	}
}
