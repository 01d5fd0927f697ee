package samplebin

import (
	"math"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/internal/source"
)

// tables are what a file's records refer to. Once read they do not change, so
// goroutines can share them.
type tables struct {
	src *source.Source // for its limits and its context

	flags    samples.Flags
	vtables  bool     // records end with vtables
	symbols  []uint32 // for each index of the name table
	contexts [][]samples.Frame
	metadata metadata
}

func (t *tables) hasContexts() bool { return t.flags&samples.ContextSensitive != 0 }

// readPreamble skips the magic number, which detection has checked, and checks the version.
func readPreamble(c *cursor.Cursor) {
	c.Uvarint()
	if v := c.Uvarint(); v < version || v > newestVersion {
		c.Fail(fault.ErrUnsupported, "sample profile version %d; only %d and %d are read", v, version, newestVersion)
	}
}

// readSummary returns the stored summary. Only a File uses it: that of a whole
// profile is computed from its records.
func readSummary(c *cursor.Cursor) summary.Summary {
	s := summary.Summary{
		TotalCount:       c.Uvarint(),
		MaxCount:         c.Uvarint(),
		MaxFunctionCount: c.Uvarint(),
		NumCounts:        c.Uvarint(),
		NumFunctions:     c.Uvarint(),
	}
	for range c.Count(c.Uvarint(), cutoffFields, "summary cutoffs") {
		s.Cutoffs = append(s.Cutoffs, summary.Cutoff{
			Millionths: uint32(min(c.Uvarint(), math.MaxUint32)),
			MinCount:   c.Uvarint(),
			NumCounts:  c.Uvarint(),
		})
	}
	return s
}

// skipSummary is readSummary without the memory for its cutoffs.
func (t *tables) skipSummary(c *cursor.Cursor) {
	for range summaryFields {
		c.Uvarint()
	}
	for n := cutoffFields * c.Count(c.Uvarint(), cutoffFields, "summary cutoffs"); n > 0 && t.more(c); n-- {
		c.Uvarint()
	}
}

// more reports whether a loop over a table can go on: nothing has failed, and the
// context has not ended.
func (t *tables) more(c *cursor.Cursor) bool {
	samplewire.Poll(c, t.src)
	return c.Err() == nil
}

// takeFlags notes what the flags of a section say about the profile.
func (t *tables) takeFlags(s section) {
	for _, pair := range flagPairs() {
		if pair.section == s.kind && s.flags&pair.stored != 0 {
			t.flags |= pair.flag
		}
	}
	if s.kind == summarySection {
		t.vtables = s.flags&summaryVTables != 0
	}
}

// readNames reads a name table with those section flags, and numbers its symbols.
func (t *tables) readNames(c *cursor.Cursor, flags uint64, draft *samples.Draft) {
	t.symbols = make([]uint32, countNames(c, flags))
	for i := 0; i < len(t.symbols) && t.more(c); i++ {
		if holdsGUIDs(flags) {
			t.symbols[i] = draft.Table.Add(samples.Symbol{GUID: readGUID(c, flags)})
		} else {
			t.symbols[i] = draft.NextName(t.readString(c))
		}
	}
}

func holdsGUIDs(flags uint64) bool { return flags&(namesGUIDs|namesFixedWidth) != 0 }

func countNames(c *cursor.Cursor, flags uint64) int {
	leastSize := 1
	if flags&namesFixedWidth != 0 {
		leastSize = 8
	}
	return c.Count(c.Uvarint(), leastSize, "names")
}

func readGUID(c *cursor.Cursor, flags uint64) funcref.GUID {
	if flags&namesFixedWidth != 0 {
		return funcref.GUID(c.Uint64())
	}
	return funcref.GUID(c.Uvarint())
}

func (t *tables) readString(c *cursor.Cursor) []byte {
	return samplewire.CheckName(c, t.src, c.CString())
}

func (t *tables) readSymbol(c *cursor.Cursor) uint32 {
	return samplewire.Symbol(c, t.symbols, c.Uvarint())
}

func (t *tables) readContexts(c *cursor.Cursor) {
	const leastFrameSize = 3 // a name, an offset and a discriminator
	t.contexts = make([][]samples.Frame, c.Count(c.Uvarint(), 1+leastFrameSize, "contexts"))
	for i := 0; i < len(t.contexts) && t.more(c); i++ {
		n := c.Count(c.Uvarint(), leastFrameSize, "frames")
		if n == 0 {
			c.Fail(fault.ErrMalformed, "context has no frames")
		}
		if !samplewire.CheckDepth(c, t.src, n-1) {
			return
		}
		frames := make([]samples.Frame, n)
		for j := range frames {
			frames[j] = samples.Frame{Sym: t.readSymbol(c), Loc: readLocation(c)}
		}
		frames[n-1].Loc = 0
		t.contexts[i] = frames
	}
}

// readKey reads what identifies a top-level record. The key is an index of the
// contexts if there are any, and otherwise the same as sym, the record's own symbol.
func (t *tables) readKey(c *cursor.Cursor) (key, sym uint32) {
	if !t.hasContexts() {
		sym = t.readSymbol(c)
		return sym, sym
	}
	i := c.Uvarint()
	if i >= uint64(len(t.contexts)) {
		c.Fail(fault.ErrMalformed, "index %d is outside the table of %d contexts", i, len(t.contexts))
		return 0, 0
	}
	frames := t.contexts[i]
	return uint32(i), frames[len(frames)-1].Sym
}

func readLocation(c *cursor.Cursor) samples.Loc {
	offset := c.Uvarint()
	return location(c, offset, c.Uvarint())
}

func location(c *cursor.Cursor, offset, discriminator uint64) samples.Loc {
	if offset > math.MaxUint16 || discriminator > math.MaxUint32 {
		c.Fail(fault.ErrMalformed, "location %d.%d is out of range", offset, discriminator)
	}
	return samples.MakeLoc(uint16(offset), uint32(discriminator))
}
