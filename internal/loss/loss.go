// Package loss is how code below package profile reports what it could not
// keep. Package profile documents the kinds and the fields.
package loss

import (
	"cmp"
	"fmt"

	"github.com/pgokit/pgokit/funcref"
)

// A Kind is a profile.LossKind.
type Kind uint8

// The kinds. Their values are part of the API.
const (
	Saturated Kind = iota + 1
	Conflict
	Ambiguous
	SkippedInput
	Cut
	Unstored
	Version
	Removed
	Repeated
)

// A Loss is a profile.Loss.
type Loss struct {
	Kind     Kind
	Input    string
	Function funcref.Ref
	Count    int
	Detail   string
}

// Compare orders losses by content.
func Compare(a, b Loss) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Input, b.Input),
		a.Function.Compare(b.Function), cmp.Compare(a.Detail, b.Detail), cmp.Compare(a.Count, b.Count))
}

// A Func receives losses. A nil Func discards them.
type Func func(Loss)

// Report tells f of count lost items, if there are any. The zero Ref stands for
// the profile as a whole.
func (f Func) Report(kind Kind, function funcref.Ref, count int, format string, args ...any) {
	if f != nil && count > 0 {
		f(Loss{Kind: kind, Function: function, Count: count, Detail: fmt.Sprintf(format, args...)})
	}
}
