package funcref

import "strings"

// An Elision says which compiler-made suffixes to cut from a function's name
// before looking it up in a sample profile. LLVM takes it from the function
// attribute "sample-profile-suffix-elision-policy". The zero value cuts nothing.
type Elision uint8

// LLVM's three policies. Its "selected" has two forms, because it depends on the profile.
const (
	// ElideNone leaves names alone: the policy "none".
	ElideNone Elision = iota
	// ElideSelected cuts ".llvm.N" and ".part.N": the policy "selected", for a
	// profile whose names keep their ".__uniq." suffixes.
	ElideSelected
	// ElideSelectedAndUniq cuts ".__uniq.N" too: the policy "selected", for a
	// profile whose names have no such suffixes.
	ElideSelectedAndUniq
	// ElideAll cuts at the first dot: the policy "all", which is LLVM's default.
	// It ruins Go names.
	ElideAll
)

// Canonical returns name without the suffixes that e cuts.
func (e Elision) Canonical(name string) string {
	switch e {
	case ElideSelected:
		return cutSuffix(cutSuffix(name, ".llvm."), ".part.")
	case ElideSelectedAndUniq:
		return cutSuffix(ElideSelected.Canonical(name), ".__uniq.")
	case ElideAll:
		name, _, _ = strings.Cut(name, ".")
	}
	return name
}

// cutSuffix removes the marker and what follows it, unless that has another dot.
func cutSuffix(name, marker string) string {
	if head, ok := strings.CutSuffix(name[:strings.LastIndexByte(name, '.')+1], marker); ok {
		return head
	}
	return name
}
