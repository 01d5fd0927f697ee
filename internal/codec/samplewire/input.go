// Package samplewire holds what the formats of sample profiles share: what a
// decoder works with, and how an encoder deals with data that it has no place for.
package samplewire

import (
	"cmp"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/source"
)

// An Input is one file to decode, and what a decoder may use for it.
type Input struct {
	*source.Source
	OnLoss loss.Func

	// Workers is how many goroutines to use; 0 means one per core.
	Workers int
	// Buffer is where Bytes puts the file. The caller may hand it to a later Input.
	Buffer []byte
	// PieceSize replaces the default of [Input.BytesPerPiece]. Only tests set it.
	PieceSize int
}

// Bytes consumes the whole input. A decoder must keep no part of the result.
func (in *Input) Bytes() ([]byte, error) {
	data, err := in.ReadAll(in.Buffer)
	in.Buffer = data
	return data, err
}

// BytesPerPiece returns how much of the input is worth handing to a goroutine.
func (in *Input) BytesPerPiece() int { return cmp.Or(in.PieceSize, 128<<10) }

// Poll fails the cursor if the context of the input has ended.
func Poll(c *cursor.Cursor, src *source.Source) {
	if src.Interrupted() != nil {
		c.Fail(src.Context().Err(), "decoding stopped")
	}
}

// CheckDepth fails the cursor if calls that deep are past the limit. It reports
// whether decoding can go on.
func CheckDepth(c *cursor.Cursor, src *source.Source, depth int) bool {
	if depth > src.MaxInlineDepth {
		c.Fail(fault.ErrLimit, "calls are nested more than %d deep", src.MaxInlineDepth)
	}
	return c.Err() == nil
}

// CheckName returns the name, or fails the cursor and returns nil if it is past the limit.
func CheckName(c *cursor.Cursor, src *source.Source, name []byte) []byte {
	if len(name) > src.MaxNameLength {
		c.Fail(fault.ErrLimit, "name is longer than %d bytes", src.MaxNameLength)
		return nil
	}
	return name
}

// Symbol returns the symbol at an index of a file's table of names, or fails the cursor.
func Symbol(c *cursor.Cursor, symbols []uint32, index uint64) uint32 {
	if index >= uint64(len(symbols)) {
		c.Fail(fault.ErrMalformed, "index %d is outside the table of %d names", index, len(symbols))
		return 0
	}
	return symbols[index]
}
