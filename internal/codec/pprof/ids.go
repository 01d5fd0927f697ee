package pprof

import "github.com/pgokit/pgokit/internal/fault"

// An idTable numbers the IDs of one kind of message from 0, in the order of the
// file. IDs mostly count up from 1, and only those after that run need the map.
type idTable struct {
	run    int
	others map[uint64]int
}

func (t *idTable) find(id uint64) (index int, ok bool) {
	if 1 <= id && id <= uint64(t.run) {
		return int(id - 1), true
	}
	index, ok = t.others[id]
	return index, ok
}

// define gives an ID the next index of its table.
func (w *wire) define(f *field, t *idTable, what string, id uint64) {
	_, taken := t.find(id)
	switch {
	case id == 0:
		w.fail(f.at, fault.ErrMalformed, "%s has no ID", what)
	case taken:
		w.fail(f.at, fault.ErrMalformed, "second %s with ID %d", what, id)
	case t.others != nil:
		t.others[id] = t.run + len(t.others)
	case id == uint64(t.run)+1:
		t.run++
	default:
		t.others = map[uint64]int{id: t.run}
	}
}

// resolve returns the index of an ID that a field refers to.
func (w *wire) resolve(f *field, t *idTable, what string, id uint64) int {
	index, ok := t.find(id)
	if !ok {
		w.fail(f.at, fault.ErrMalformed, "no %s has ID %d", what, id)
	}
	return index
}
