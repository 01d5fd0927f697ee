package funcref

import (
	"errors"
	"iter"
	"slices"
)

// The causes of every failed lookup by Ref. A lookup returns them as they are, since a
// miss is ordinary and its caller has the name. Calls that look up names of their own
// wrap them with the name, so errors.Is is the test that works everywhere.
var (
	// ErrNotFound means that there is no entry for the function.
	ErrNotFound = errors.New("function not found")
	// ErrAmbiguous means that a bare GUID belongs to more than one known name.
	ErrAmbiguous = errors.New("GUID belongs to more than one name")
)

// A Map holds one value per function, found by name or by GUID. Two names that
// share a GUID are two entries.
//
// The zero Map is empty and ready for use. Like a Go map, it may be read from
// many goroutines while none writes.
type Map[V any] struct {
	entries map[GUID]entry[V]
	// collisions holds the second and later names of a GUID.
	collisions map[GUID][]entry[V]
	len        int
}

type entry[V any] struct {
	key   Ref
	value V
}

// Len returns the number of entries.
func (m *Map[V]) Len() int { return m.len }

// find returns the entry for r and its index among the collisions, or -1 if it is the first.
func (m *Map[V]) find(r Ref) (entry[V], int, error) {
	first, ok := m.entries[r.guid]
	if !ok {
		return entry[V]{}, 0, ErrNotFound
	}
	others := m.collisions[r.guid]
	if !r.named && len(others) > 0 {
		return entry[V]{}, 0, ErrAmbiguous
	}
	if first.key.Same(r) {
		return first, -1, nil
	}
	for i, other := range others {
		if other.key.Same(r) {
			return other, i, nil
		}
	}
	return entry[V]{}, 0, ErrNotFound
}

// Lookup returns the value for r, or [ErrNotFound] or [ErrAmbiguous].
func (m *Map[V]) Lookup(r Ref) (V, error) {
	e, _, err := m.find(r)
	return e.value, err
}

// Set stores the value for r. The entry's key is a name as soon as any call has
// supplied one. Set fails, with [ErrAmbiguous], only for a bare GUID that two
// entries share.
func (m *Map[V]) Set(r Ref, value V) error {
	old, i, err := m.find(r)
	if errors.Is(err, ErrAmbiguous) {
		return err
	}
	if m.entries == nil {
		m.entries = map[GUID]entry[V]{}
		m.collisions = map[GUID][]entry[V]{}
	}
	if old.key.named {
		r = old.key
	}
	e := entry[V]{key: r, value: value}
	_, taken := m.entries[r.guid]
	switch {
	case !taken || i < 0:
		m.entries[r.guid] = e
	case err == nil:
		m.collisions[r.guid][i] = e
	default:
		m.collisions[r.guid] = append(m.collisions[r.guid], e)
	}
	if err != nil {
		m.len++
	}
	return nil
}

// Delete removes the entry for r, or returns [ErrNotFound] or [ErrAmbiguous].
func (m *Map[V]) Delete(r Ref) error {
	_, i, err := m.find(r)
	if err != nil {
		return err
	}
	m.len--
	others := m.collisions[r.guid]
	if len(others) == 0 {
		delete(m.entries, r.guid)
		delete(m.collisions, r.guid)
		return nil
	}
	if i < 0 {
		m.entries[r.guid] = others[0]
		i = 0
	}
	m.collisions[r.guid] = slices.Delete(others, i, i+1)
	return nil
}

// All yields the entries in the order of [Ref.Compare], as they were when the
// iteration began.
func (m *Map[V]) All() iter.Seq2[Ref, V] {
	return func(yield func(Ref, V) bool) {
		all := make([]entry[V], 0, m.len)
		for guid, first := range m.entries {
			all = append(append(all, first), m.collisions[guid]...)
		}
		slices.SortFunc(all, func(a, b entry[V]) int { return a.key.Compare(b.key) })
		for _, e := range all {
			if !yield(e.key, e.value) {
				return
			}
		}
	}
}
