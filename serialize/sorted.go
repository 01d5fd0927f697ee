package serialize

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
)

// A DuplicateIDError means that two keys of a map have one ID, so that their
// order would be left to chance.
type DuplicateIDError struct {
	ID string // the least such ID, formatted with %v
}

// Error names the ID.
func (e *DuplicateIDError) Error() string {
	return fmt.Sprintf("serialize: two keys have the ID %s", e.ID)
}

// SortedByID returns the entries of m in the order of their keys' IDs. It is for
// keys that have no stable order of their own, pointers above all: the ID must
// come from what a key means, never from its address.
//
// id is called once for each key. Only keys and IDs are stored; a value is taken
// from m as it is yielded, and a key that was deleted meanwhile is skipped. Two
// keys with one ID give a *[DuplicateIDError].
func SortedByID[Map ~map[K]V, K comparable, V any, ID cmp.Ordered](
	m Map, id func(K) ID,
) (iter.Seq2[K, V], error) {
	keys, err := sortKeys(m, id)
	if err != nil {
		return nil, err
	}
	return func(yield func(K, V) bool) {
		for _, k := range keys {
			if value, ok := m[k.key]; ok && !yield(k.key, value) {
				return
			}
		}
	}, nil
}

type identified[K comparable, ID cmp.Ordered] struct {
	id  ID
	key K
}

func sortKeys[Map ~map[K]V, K comparable, V any, ID cmp.Ordered](
	m Map, id func(K) ID,
) ([]identified[K, ID], error) {
	keys := make([]identified[K, ID], 0, len(m))
	for key := range m {
		if key != key { //nolint:gocritic // true for NaN
			return nil, errors.New("serialize: a key holds NaN, so its value cannot be looked up")
		}
		keys = append(keys, identified[K, ID]{id: id(key), key: key})
	}
	slices.SortFunc(keys, func(a, b identified[K, ID]) int { return cmp.Compare(a.id, b.id) })
	for i := 1; i < len(keys); i++ {
		if cmp.Compare(keys[i-1].id, keys[i].id) == 0 {
			return nil, &DuplicateIDError{ID: fmt.Sprint(keys[i].id)}
		}
	}
	return keys, nil
}
