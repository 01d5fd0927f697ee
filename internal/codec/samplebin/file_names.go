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
	names  [][]byte // nil in a table of GUIDs
	byName []uint32

	hashOnce sync.Once // a table of names is hashed only for a lookup by GUID
	guids    []funcref.GUID
	byGUID   []uint32
}

// read also sets d.names, so that d decodes each symbol as its index.
func (t *nameTable) read(c *cursor.Cursor, d *decoder, flags uint64) {
	d.names = upTo(countNames(c, flags))
	if flags&(namesGUIDs|namesFixedWidth) != 0 {
		t.guids = make([]funcref.GUID, len(d.names))
		for i := range t.guids {
			t.guids[i] = readGUID(c, flags)
		}
		return
	}
	t.names, t.byName = make([][]byte, len(d.names)), d.names
	for i := range t.names {
		t.names[i] = d.readString(c)
	}
	if !slices.IsSortedFunc(t.names, bytes.Compare) {
		t.byName = slices.SortedFunc(slices.Values(d.names), func(a, b uint32) int { return bytes.Compare(t.names[a], t.names[b]) })
	}
}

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
	if name, ok := function.Name(); ok && t.names != nil {
		wanted := []byte(name)
		found = samples.EqualRange(t.byName, func(i uint32) int { return bytes.Compare(t.names[i], wanted) })
	} else {
		t.hashOnce.Do(t.sortByGUID)
		found = samples.EqualRange(t.byGUID, func(i uint32) int { return cmp.Compare(t.guids[i], function.GUID()) })
	}
	switch {
	case len(found) == 0:
		return nil, funcref.ErrNotFound
	case t.names != nil && slices.ContainsFunc(found, func(i uint32) bool { return !bytes.Equal(t.names[i], t.names[found[0]]) }):
		return nil, funcref.ErrAmbiguous
	}
	return found, nil
}

func (t *nameTable) sortByGUID() {
	for _, name := range t.names {
		t.guids = append(t.guids, funcref.Name(string(name)).GUID())
	}
	t.byGUID = upTo(len(t.guids))
	slices.SortFunc(t.byGUID, func(a, b uint32) int { return cmp.Compare(t.guids[a], t.guids[b]) })
}

// intern returns the number, in a draft's table, of the symbol at an index.
func (t *nameTable) intern(table *samples.Table, index uint32) uint32 {
	if t.names != nil {
		return table.Name(t.names[index])
	}
	return table.Add(samples.Symbol{GUID: t.guids[index]})
}
