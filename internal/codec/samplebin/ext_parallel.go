package samplebin

import (
	"slices"
	"sync/atomic"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/parallel"
	"github.com/pgokit/pgokit/internal/source"
)

// pieceSize is how many bytes of records are worth a goroutine's while.
const pieceSize = 128 << 10

// readInParallel reads the payload of a large section of records on the draft's
// workers, and reports whether it did. If not, it has changed nothing.
func (d *decoder) readInParallel(records []byte, s section, sections []section, file []byte) bool {
	workers := parallel.Workers(d.draft.Workers)
	i := slices.IndexFunc(sections, func(t section) bool { return t.kind == offsetsSection && t.flags&flatOnly == s.flags&flatOnly })
	if workers == 1 || len(records) < 4*pieceSize || i < 0 || d.draft.Flags&samples.ContextSensitive != 0 {
		return false
	}
	// A limit of its own keeps the table from counting toward that of the input.
	table, err := sections[i].open(file[sections[i].offset:][:sections[i].size], source.New(nil, source.Limits{MaxSize: int64(len(records))}))
	return err == nil && d.readPieces(records, cutPoints(table, len(records)), workers)
}

// cutPoints returns ascending places, from 0 to size, at which an offset table
// says that a section of records can be cut into pieces.
func cutPoints(table *cursor.Cursor, size int) []int {
	var starts []int
	for n := table.Count(table.Uvarint(), 2, "offsets"); n > 0; n-- {
		if _, offset := table.Uvarint(), table.Uvarint(); offset < uint64(size) {
			starts = append(starts, int(offset))
		}
	}
	slices.Sort(starts)
	cuts := []int{0}
	for _, start := range starts {
		if start-cuts[len(cuts)-1] >= pieceSize {
			cuts = append(cuts, start)
		}
	}
	return append(cuts, size)
}

// readPieces reads records without contexts on several goroutines. The cuts are
// only a hint: if each piece ends where a record does, the result is that of
// reading in one go. Otherwise it adds nothing and returns false.
func (d *decoder) readPieces(records []byte, cuts []int, workers int) bool {
	decoders := make([]*decoder, workers)
	var failed atomic.Bool
	parallel.For(len(cuts)-1, workers, func(worker, i int) {
		if decoders[worker] == nil {
			decoders[worker] = &decoder{limits: d.limits, draft: new(samples.Draft), names: d.names, metadata: d.metadata, vtables: d.vtables}
		}
		if !failed.Load() {
			c := cursor.New(records[cuts[i]:cuts[i+1]], 0)
			if decoders[worker].readFunctions(c); c.Err() != nil {
				failed.Store(true)
			}
		}
	})
	if failed.Load() {
		return false
	}
	for _, part := range decoders {
		if part != nil {
			d.draft.Functions = append(d.draft.Functions, part.draft.Functions...)
		}
	}
	return true
}
