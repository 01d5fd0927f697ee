package annotate

import (
	"iter"

	"github.com/pgokit/pgokit/funcref"
)

// A byFunction holds a value for each function that one line calls. That is nearly
// always a single function, and a [funcref.Map] for each line would be a fifth of
// the memory of annotation. A nil or zero byFunction is empty.
type byFunction[T any] struct {
	first funcref.Ref
	only  *T               // the value of first, while there is no other
	many  *funcref.Map[*T] // all the values, once there is
}

// find returns a function's value, or nil. A GUID that could be either of two
// functions is neither.
func (m *byFunction[T]) find(function funcref.Ref) *T {
	switch {
	case m == nil:
		return nil
	case m.many != nil:
		value, _ := m.many.Lookup(function)
		return value
	case m.only != nil && m.first.Same(function):
		return m.only
	}
	return nil
}

// findOrAdd is like find, but makes the value if there is none.
func (m *byFunction[T]) findOrAdd(function funcref.Ref) *T {
	if m.only == nil {
		m.first = function
		m.only = new(T)
	}
	if m.many == nil && m.first.Equal(function) {
		return m.only
	}
	// Set fails only for such a GUID. It also gives a name to a value that had none.
	if m.many == nil {
		m.many = &funcref.Map[*T]{}
		_ = m.many.Set(m.first, m.only)
	}
	value := m.find(function)
	if value == nil {
		value = new(T)
	}
	_ = m.many.Set(function, value)
	return value
}

// all yields the values in the order of their functions.
func (m *byFunction[T]) all() iter.Seq2[funcref.Ref, *T] {
	return func(yield func(funcref.Ref, *T) bool) {
		switch {
		case m == nil || m.only == nil:
		case m.many != nil:
			m.many.All()(yield)
		default:
			yield(m.first, m.only)
		}
	}
}
