package instrindexed

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
)

// CheckTable returns an error unless the hash table leads a compiler to every
// record, and to nothing else. Reading a whole file does not use the table, and so
// does not notice.
func CheckTable(src *source.Source) error {
	f, err := readWhole(src, nil)
	if err != nil {
		return err
	}
	table := f.at(f.table, "hash table")
	numBuckets := table.Uint64()
	table.Uint64() // the number of names

	starts, err := f.bucketStarts(numBuckets)
	if err != nil {
		return err
	}
	for bucket, want := range starts {
		entry := table.Offset()
		if got := table.Uint64(); got != want {
			return fault.AtOffset(entry, fault.ErrMalformed,
				"the hash table has offset %d for bucket %d, where it needs %d", got, bucket, want)
		}
	}
	return nil
}

// bucketStarts returns what the table must hold: for each bucket, the offset of
// the one list that has its names, or 0 if it has none.
func (f *wholeFile) bucketStarts(numBuckets uint64) ([]uint64, error) {
	starts := make([]uint64, numBuckets)
	var previous int64 // the offset of the latest name's records
	var names [][]byte // in the latest list
	var list uint64    // where that starts
	left := 0          // how many of its items are to come
	err := f.walk(func(r *encodedRecord) error {
		if r.offset == previous {
			return nil // another record of the same name
		}
		previous = r.offset
		item := r.offset - int64(len(r.name)) - itemHeaderSize
		isFirst := left == 0
		if isFirst {
			list = uint64(item - bucketHeaderSize)
			left = int(binary.LittleEndian.Uint16(f.data[list:]))
			names = names[:0]
		}
		left--
		names = append(names, r.name)

		bucket := uint64(r.guid) & (numBuckets - 1)
		if isFirst && starts[bucket] == 0 {
			starts[bucket] = list
		}
		switch {
		case funcref.Name(string(r.name)).GUID() != r.guid:
			return misfiled(item, string(r.name), r.guid)
		case starts[bucket] != list:
			return fault.AtOffset(item, fault.ErrMalformed, "%s is not in its bucket", fault.Quote(r.name))
		case left == 0:
			return checkDistinct(names, int64(list))
		}
		return nil
	})
	return starts, err
}

// checkDistinct sorts the names of a bucket. Of equal ones, a compiler finds only the first.
func checkDistinct(names [][]byte, offset int64) error {
	slices.SortFunc(names, bytes.Compare)
	for i := 1; i < len(names); i++ {
		if bytes.Equal(names[i-1], names[i]) {
			return fault.AtOffset(offset, fault.ErrMalformed, "%s is twice in its bucket", fault.Quote(names[i]))
		}
	}
	return nil
}
