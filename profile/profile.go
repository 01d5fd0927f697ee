package profile

import "github.com/pgokit/pgokit/internal/enum"

// A Profile is a *[Sample], an *[Instr] or a *[CallGraph].
// Later releases may add models.
type Profile interface {
	// Kind tells which model this is.
	Kind() Kind

	newMerger() merger
}

// A Kind identifies one of the models.
type Kind uint8

// The kinds of profile.
const (
	KindSample    Kind = iota + 1 // *Sample
	KindInstr                     // *Instr
	KindCallGraph                 // *CallGraph
)

// String returns "sample", "instrumentation" or "call graph".
func (k Kind) String() string { return kindNames().String(k) }

// MarshalText returns the name that String gives, or nothing for zero.
func (k Kind) MarshalText() ([]byte, error) { return kindNames().Marshal(k) }

// UnmarshalText reverses MarshalText.
func (k *Kind) UnmarshalText(text []byte) error { return kindNames().Unmarshal(text, k) }

func kindNames() enum.Names[Kind] {
	names := []string{KindSample: "sample", KindInstr: "instrumentation", KindCallGraph: "call graph"}
	return enum.Names[Kind]{Type: "Kind", Values: names}
}
