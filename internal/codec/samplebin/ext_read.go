package samplebin

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
)

// ReadExt adds the content of an ext-binary profile to the draft.
func ReadExt(src *source.Source, draft *samples.Draft, onLoss loss.Func) (err error) {
	if draft.Input, err = src.ReadAll(draft.Input); err != nil {
		return err
	}
	file := draft.Input
	sections, err := readSectionTable(cursor.New(file, 0), uint64(len(file)), onLoss)
	if err != nil {
		return err
	}
	d := decoder{limits: src.Limits, draft: draft}
	// Each type depends on those before it. Offset tables only speed things up.
	for _, kind := range [...]sectionType{summarySection, namesSection, contextsSection, metadataSection, recordsSection, symbolListSection} {
		for _, s := range sections {
			if s.kind != kind {
				continue
			}
			c, err := s.open(file[s.offset:][:s.size], src)
			if err != nil {
				return err
			}
			if kind == recordsSection && d.readInParallel(c.Rest(), s, sections, file) {
				continue
			}
			if err := d.readSection(c, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// readSectionTable returns the sections that are known and not empty. All lie
// inside the file, and together they are no larger than it.
func readSectionTable(c *cursor.Cursor, fileSize uint64, onLoss loss.Func) ([]section, error) {
	readPreamble(c)
	var sections []section
	var stored uint64
	listed := map[sectionType]int{}
	for n := c.Count(c.Uint64(), sectionEntrySize, "sections"); n > 0; n-- {
		entry := c.Offset()
		s := section{sectionType(c.Uint64()), c.Uint64(), c.Uint64(), c.Uint64()}
		allowed, known := s.kind.knownFlags()
		if known {
			listed[s.kind]++
		}
		stored += s.size
		switch {
		case s.size == 0:
		case s.offset > fileSize || s.size > fileSize-s.offset:
			return nil, fault.AtOffset(int64(fileSize), fault.ErrTruncated, "section of type %d needs %d bytes from offset %d", s.kind, s.size, s.offset)
		case stored > fileSize:
			return nil, fault.AtOffset(entry, fault.ErrMalformed, "sections overlap")
		case !known && s.kind >= recordsSection:
			return nil, fault.AtOffset(entry, fault.ErrUnsupported, "samples in a section of unknown type %d", s.kind)
		case !known:
			onLoss.Report(loss.Unstored, funcref.Ref{}, 1, "skipped a section of unknown type %d (%d bytes)", s.kind, s.size)
		case s.flags&^allowed != 0:
			return nil, fault.AtOffset(entry, fault.ErrUnsupported, "unknown flags %#x on a section of type %d", s.flags&^allowed, s.kind)
		case listed[s.kind] > 1 && s.kind != recordsSection && s.kind != offsetsSection:
			return nil, fault.AtOffset(entry, fault.ErrUnsupported, "a second section of type %d", s.kind)
		default:
			sections = append(sections, s)
		}
	}
	if listed[recordsSection] < max(listed[offsetsSection], 1) {
		c.Fail(fault.ErrMalformed, "the section table lacks a section of records")
	}
	return sections, c.Err()
}

// open returns a cursor over the section's payload, given its stored bytes.
func (s section) open(stored []byte, src *source.Source) (*cursor.Cursor, error) {
	c := cursor.New(stored, int64(s.offset))
	if s.flags&compressed == 0 {
		return c, nil
	}
	size, stream := c.Uvarint(), c.Bytes(c.Uvarint())
	if c.Err() != nil {
		return nil, c.Err()
	}
	plain, err := src.Inflate(stream, size, int64(s.offset))
	return cursor.Inflated(plain, int64(s.offset)), err
}

func (d *decoder) takeFlags(s section) {
	for _, pair := range flagPairs() {
		if pair.section == s.kind && s.flags&pair.stored != 0 {
			d.draft.Flags |= pair.flag
		}
	}
	if s.kind == summarySection {
		d.vtables = s.flags&summaryVTables != 0
	}
}

func (d *decoder) readSection(c *cursor.Cursor, s section) error {
	d.takeFlags(s)
	switch s.kind {
	case summarySection:
		skipSummary(c)
	case namesSection:
		d.readNames(c, s.flags)
	case contextsSection:
		d.readContexts(c)
	case metadataSection:
		d.readMetadata(c, s.flags)
	case recordsSection:
		d.readFunctions(c)
	case symbolListSection:
		var previous []byte
		for first := true; c.Len() > 0; first = false {
			// Skipping repeats keeps a run of NULs from costing a string each.
			if name := d.readString(c); first || string(name) != string(previous) {
				d.draft.SymbolList, previous = append(d.draft.SymbolList, string(name)), name
			}
		}
	}
	return s.finish(c)
}

// finish returns the error of a cursor that should be at the end of the section.
func (s section) finish(c *cursor.Cursor) error {
	if c.Len() > 0 {
		c.Fail(fault.ErrMalformed, "%d bytes are left over in a section of type %d", c.Len(), s.kind)
	}
	return c.Err()
}
