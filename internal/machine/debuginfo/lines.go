package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"io"
	"iter"
	"slices"
	"sort"
)

// A row gives the position of the addresses from its own to that of the next row.
type row struct {
	address uint64
	Position
	statement bool // a statement of the source begins here
	end       bool // no code follows
}

// readRows joins the sequences of a unit's line table into one list by address.
func (x *Index) readRows(u *Unit) error {
	r, err := x.data.LineReader(u.entry)
	if r == nil {
		return err
	}
	var sequences [][]row
	var rows []row
	var line dwarf.LineEntry
	for {
		if err := r.Next(&line); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		position := Position{Line: uint32(line.Line), Discriminator: uint32(line.Discriminator)}
		rows = append(rows, row{address: line.Address, Position: position, statement: line.IsStmt, end: line.EndSequence})
		if line.EndSequence {
			if x.isLive(rows[0].address) && rows[0].address < line.Address {
				sequences = append(sequences, rows)
			}
			rows = nil
		}
	}
	slices.SortStableFunc(sequences, func(a, b []row) int { return cmp.Compare(a[0].address, b[0].address) })
	u.rows = nil
	for _, rows := range sequences {
		// Identical functions that were folded have a sequence each. The first counts, as for functions.
		if len(u.rows) == 0 || rows[0].address >= u.rows[len(u.rows)-1].address {
			u.rows = append(u.rows, rows...)
		}
	}
	return nil
}

// position returns the last row at or before an address.
func (u *Unit) position(address uint64) (Position, bool) {
	after := sort.Search(len(u.rows), func(i int) bool { return u.rows[i].address > address })
	if after == 0 || u.rows[after-1].end {
		return Position{}, false
	}
	return u.rows[after-1].Position, true
}

// firstLine returns the line of the first row at an address, or 0.
func (u *Unit) firstLine(address uint64) uint32 {
	i := sort.Search(len(u.rows), func(i int) bool { return u.rows[i].address >= address })
	for ; i < len(u.rows) && u.rows[i].address == address; i++ {
		if !u.rows[i].end {
			return u.rows[i].Line
		}
	}
	return 0
}

// Statements yields each address of f at which a statement begins, with its line.
// Several may share an address, and the instruction there may belong to none of them.
func (f *Function) Statements() iter.Seq2[uint64, uint32] {
	return func(yield func(uint64, uint32) bool) {
		rows := f.Unit.rows
		for _, r := range f.Ranges {
			i := sort.Search(len(rows), func(i int) bool { return rows[i].address >= r.Start })
			for ; i < len(rows) && rows[i].address < r.End; i++ {
				if rows[i].statement && !rows[i].end && !yield(rows[i].address, rows[i].Line) {
					return
				}
			}
		}
	}
}
