package samplebin

import (
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/source"
)

// A section is one entry of the ext-binary table.
type section struct {
	kind         sectionType
	flags        uint64
	offset, size uint64
}

const sectionEntrySize = 4 * 8

// readSectionTable returns the sections that are known and not empty, and reports
// the unknown ones. All lie inside the file, and together they are no larger than it.
func readSectionTable(c *cursor.Cursor, fileSize uint64, onLoss loss.Func) ([]section, error) {
	readPreamble(c)
	var sections, unknown []section
	var stored uint64
	listed := map[sectionType]int{} // empty ones too
	for range c.Count(c.Uint64(), sectionEntrySize, "sections") {
		entry := c.Offset()
		s := section{kind: sectionType(c.Uint64()), flags: c.Uint64(), offset: c.Uint64(), size: c.Uint64()}
		allowed, known := s.kind.knownFlags()
		if known {
			listed[s.kind]++
		}
		stored += s.size
		switch {
		case s.size == 0:
		case s.offset > fileSize || s.size > fileSize-s.offset:
			return nil, fault.AtOffset(int64(fileSize), fault.ErrTruncated,
				"section of type %d needs %d bytes from offset %d", s.kind, s.size, s.offset)
		case stored > fileSize:
			return nil, fault.AtOffset(entry, fault.ErrMalformed, "sections overlap")
		case !known:
			unknown = append(unknown, s)
		case s.flags&^allowed != 0:
			return nil, fault.AtOffset(entry, fault.ErrUnsupported,
				"unknown flags %#x on a section of type %d", s.flags&^allowed, s.kind)
		case listed[s.kind] > 1 && !s.kind.holdsOrFindsRecords():
			return nil, fault.AtOffset(entry, fault.ErrUnsupported, "a second section of type %d", s.kind)
		default:
			sections = append(sections, s)
		}
	}

	// To skip the section that has the records would pass the profile off as empty.
	recordsAreListed := listed[recordsSection] >= max(listed[offsetsSection], 1)
	hasRecords := slices.ContainsFunc(sections, func(s section) bool { return s.kind == recordsSection })
	for _, s := range unknown {
		if s.kind >= recordsSection && (!recordsAreListed || !hasRecords) {
			return nil, fault.AtOffset(int64(s.offset), fault.ErrUnsupported,
				"samples in a section of unknown type %d", s.kind)
		}
	}
	if !recordsAreListed {
		c.Fail(fault.ErrMalformed, "the section table lacks a section of records")
	}
	for _, s := range unknown {
		onLoss.Report(loss.Unstored, funcref.Ref{}, 1,
			"skipped a section of unknown type %d (%d bytes)", s.kind, s.size)
	}
	return sections, c.Err()
}

// in returns the section's stored bytes, given those of the file.
func (s section) in(file []byte) []byte { return file[s.offset:][:s.size] }

// open returns a cursor over the section's payload, given its stored bytes.
func (s section) open(stored []byte, src *source.Source) (*cursor.Cursor, error) {
	c := cursor.New(stored, int64(s.offset))
	if s.flags&compressed == 0 {
		return c, nil
	}
	plainSize := c.Uvarint()
	stream := c.Bytes(c.Uvarint())
	if c.Err() != nil {
		return nil, c.Err()
	}
	plain, err := src.Inflate(stream, plainSize, int64(s.offset))
	return cursor.Inflated(plain, int64(s.offset)), err
}

// finish returns the error of a cursor that should be at the end of the section.
func (s section) finish(c *cursor.Cursor) error {
	if c.Len() > 0 {
		c.Fail(fault.ErrMalformed, "%d bytes are left over in a section of type %d", c.Len(), s.kind)
	}
	return c.Err()
}
