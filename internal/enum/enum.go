// Package enum spells the values of small enumerations that count from 1.
package enum

import (
	"fmt"
	"slices"
)

// Names holds the name of each value of a type, by value. The first is that of zero, "".
type Names[T ~uint8] struct {
	Type   string
	Values []string
}

// String returns the name of a value, or the type and the number if it has none.
func (n Names[T]) String(value T) string {
	if value == 0 || int(value) >= len(n.Values) {
		return fmt.Sprintf("%s(%d)", n.Type, uint8(value))
	}
	return n.Values[value]
}

// Marshal returns the name of a value, which is empty for zero.
func (n Names[T]) Marshal(value T) ([]byte, error) {
	if int(value) >= len(n.Values) {
		return nil, fmt.Errorf("%s has no name", n.String(value))
	}
	return []byte(n.Values[value]), nil
}

// Unmarshal reverses Marshal.
func (n Names[T]) Unmarshal(text []byte, into *T) error {
	i := slices.Index(n.Values, string(text))
	if i < 0 {
		return fmt.Errorf("unknown %s %q; want one of %q", n.Type, text, n.Values[1:])
	}
	*into = T(i)
	return nil
}
