// Package profile holds the models of profile data, and what can be computed
// from them. It does no I/O: package serialize reads and writes the models.
//
// There are three: a [Sample] is an LLVM sample (AutoFDO) profile, an [Instr] an
// LLVM instrumentation profile, and a [CallGraph] what the Go compiler takes
// from a pprof profile. They follow the same rules:
//
//   - A model is immutable, and safe for concurrent use. A builder makes one,
//     and a transform returns a new one. The zero value is an empty profile.
//   - Iteration is in sorted order, whatever order the data came in.
//   - Counts saturate instead of wrapping.
//   - Whatever an operation cannot keep is passed, as a [Loss], to the OnLoss
//     field of its options.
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
