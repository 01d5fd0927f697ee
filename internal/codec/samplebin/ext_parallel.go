package samplebin

import (
	"slices"
	"sync/atomic"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/source"
)

// leastPieces is how many pieces make up for the cost of reading a table of offsets.
const leastPieces = 4

// readInParallel reads the payload of a large section of records on several
// goroutines, and reports whether it did. If not, it has changed nothing.
func (r *extReader) readInParallel(records []byte, s section) bool {
	workers := parallel.Workers(r.in.Workers)
	pieceSize := r.in.BytesPerPiece()
	// With contexts, each piece would pay again for the long ones that it repeats.
	if workers == 1 || len(records) < leastPieces*pieceSize || r.hasContexts() {
		return false
	}
	i := slices.IndexFunc(r.sections, func(offsets section) bool {
		return offsets.kind == offsetsSection && offsets.flags&flatOnly == s.flags&flatOnly
	})
	if i < 0 {
		return false
	}
	offsets := r.sections[i]
	// A limit of its own keeps the table from counting toward that of the input.
	inflater := source.New(nil, source.Limits{MaxSize: int64(len(records))})
	table, err := offsets.open(offsets.in(r.file), inflater)
	if err != nil {
		return false
	}
	return r.readPieces(records, r.cutPoints(table, len(records), pieceSize), workers)
}

// cutPoints returns ascending places, from 0 to size, at which an offset table
// says that a section of records can be cut into pieces of about pieceSize.
func (r *extReader) cutPoints(table *cursor.Cursor, size, pieceSize int) []int {
	// For each stretch of pieceSize bytes, the first record that starts in it, or size.
	cuts := slices.Repeat([]int{size}, size/pieceSize+1)
	for n := table.Count(table.Uvarint(), leastOffsetSize, "offsets"); n > 0 && r.more(table); n-- {
		table.Uvarint() // the key
		if offset := table.Uvarint(); offset < uint64(size) {
			stretch := int(offset) / pieceSize
			cuts[stretch] = min(cuts[stretch], int(offset))
		}
	}
	cuts = append(cuts, 0, size)
	slices.Sort(cuts)
	return slices.Compact(cuts)
}

// readPieces reads the records between cuts on several goroutines. The cuts are
// only a hint: if each piece ends where a record does, the result is that of
// reading in one go. Otherwise it adds nothing and returns false.
func (r *extReader) readPieces(records []byte, cuts []int, workers int) bool {
	decoders := make([]*decoder, min(workers, len(cuts)-1))
	for i := range decoders {
		decoders[i] = newDecoder(&r.tables, r.draft.Fork())
	}
	var failed atomic.Bool
	parallel.For(len(cuts)-1, len(decoders), func(worker, piece int) {
		if failed.Load() {
			return
		}
		c := cursor.New(records[cuts[piece]:cuts[piece+1]], 0)
		decoders[worker].readFunctions(c)
		if c.Err() != nil {
			failed.Store(true)
		}
	})
	if failed.Load() {
		return false
	}
	for _, d := range decoders {
		r.draft.Join(d.draft)
	}
	return true
}
