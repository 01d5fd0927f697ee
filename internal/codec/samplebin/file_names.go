package samplebin

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// A nameTable finds the indexes of a function in a file's table of names or of
// GUIDs. There can be several, since LLVM writes a function twice when it merges
// a profile of names with one of GUIDs.
type nameTable struct {
	text   []byte // the names, each with its NUL
	starts []int  // of each name, and of what follows the last; nil in a table of GUIDs
	byName []uint32

	hashOnce sync.Once // a table of names is hashed only for a lookup by GUID
	guids    []funcref.GUID
	byGUID   []uint32
}

// read reads the names or GUIDs, whose count has given tables its symbols.
func (t *nameTable) read(c *cursor.Cursor, tables *tables, flags uint64) {
	indexes := tables.symbols
	if holdsGUIDs(flags) {
		t.guids = make([]funcref.GUID, len(indexes))
		for i := range t.guids {
			t.guids[i] = readGUID(c, flags)
		}
		return
	}
	t.text = c.Rest()
	t.starts = make([]int, len(indexes)+1)
	for i := range indexes {
		t.starts[i+1] = t.starts[i] + len(tables.readString(c)) + 1
	}
	if c.Err() != nil {
		return
	}
	t.byName = indexes
	byName := func(a, b uint32) int { return bytes.Compare(t.name(a), t.name(b)) }
	if !slices.IsSortedFunc(indexes, byName) {
		t.byName = slices.SortedFunc(slices.Values(indexes), byName)
	}
}

func (t *nameTable) hasNames() bool { return t.starts != nil }

func (t *nameTable) name(index uint32) []byte { return t.text[t.starts[index] : t.starts[index+1]-1] }

func upTo(n int) []uint32 {
	indexes := make([]uint32, n)
	for i := range indexes {
		indexes[i] = uint32(i)
	}
	return indexes
}

// find returns the indexes of a function, or funcref.ErrNotFound or funcref.ErrAmbiguous.
func (t *nameTable) find(function funcref.Ref) ([]uint32, error) {
	var found []uint32
	if name, ok := function.Name(); ok && t.hasNames() {
		wanted := []byte(name)
		found = samples.EqualRange(t.byName, func(i uint32) int { return bytes.Compare(t.name(i), wanted) })
	} else {
		t.hashOnce.Do(t.sortByGUID)
		found = samples.EqualRange(t.byGUID, func(i uint32) int { return cmp.Compare(t.guids[i], function.GUID()) })
	}
	if len(found) == 0 {
		return nil, funcref.ErrNotFound
	}
	hasOtherName := func(i uint32) bool { return !bytes.Equal(t.name(i), t.name(found[0])) }
	if t.hasNames() && slices.ContainsFunc(found, hasOtherName) {
		return nil, funcref.ErrAmbiguous
	}
	return found, nil
}

func (t *nameTable) sortByGUID() {
	if t.hasNames() {
		t.guids = make([]funcref.GUID, len(t.byName))
		for _, i := range t.byName {
			t.guids[i] = funcref.Name(string(t.name(i))).GUID()
		}
	}
	t.byGUID = upTo(len(t.guids))
	slices.SortFunc(t.byGUID, func(a, b uint32) int { return cmp.Compare(t.guids[a], t.guids[b]) })
}

// intern returns the number, in a draft's table, of the symbol at an index.
func (t *nameTable) intern(table *samples.Table, index uint32) uint32 {
	if t.hasNames() {
		return table.Name(t.name(index))
	}
	return table.Add(samples.Symbol{GUID: t.guids[index]})
}
