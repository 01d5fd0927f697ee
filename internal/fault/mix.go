package fault

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// ErrIncompatible is the cause of every MixError.
var ErrIncompatible = errors.New("profiles cannot be merged")

// A MixError names two inputs of kinds that cannot be merged.
type MixError struct {
	Inputs [2]string // an input of each kind
	Kinds  [2]string // what each is, such as "context-sensitive"
}

// Error names both inputs and says what each is.
func (e *MixError) Error() string {
	return fmt.Sprintf("%v: %q is %s, but %q is %s", ErrIncompatible, e.Inputs[0], e.Kinds[0], e.Inputs[1], e.Kinds[1])
}

// Unwrap returns ErrIncompatible.
func (e *MixError) Unwrap() error { return ErrIncompatible }

// A Mix watches for inputs of kinds that exclude each other. What it reports
// does not depend on the order of the inputs. The zero Mix has seen none.
type Mix struct {
	inputs map[string]string // the least input name of each kind
}

// Add notes an input and its kind.
func (m *Mix) Add(input, kind string) {
	if m.inputs == nil {
		m.inputs = map[string]string{}
	}
	if old, ok := m.inputs[kind]; !ok || input < old {
		m.inputs[kind] = input
	}
}

// Err returns a *MixError if more than one kind was seen.
func (m *Mix) Err() error {
	if len(m.inputs) < 2 {
		return nil
	}
	kinds := slices.Sorted(maps.Keys(m.inputs))
	return &MixError{Inputs: [2]string{m.inputs[kinds[0]], m.inputs[kinds[1]]}, Kinds: [2]string(kinds)}
}
