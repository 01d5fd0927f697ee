package samplebin

import (
	"slices"

	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// An extReader reads all of an ext-binary profile.
type extReader struct {
	tables
	in       *samplewire.Input
	draft    *samples.Draft
	file     []byte
	sections []section
}

// ReadExt adds the content of an ext-binary profile to the draft.
func ReadExt(in *samplewire.Input, draft *samples.Draft) error {
	file, err := in.Bytes()
	if err != nil {
		return err
	}
	sections, err := readSectionTable(cursor.New(file, 0), uint64(len(file)), in.OnLoss)
	if err != nil {
		return err
	}
	r := extReader{tables: tables{src: in.Source}, in: in, draft: draft, file: file, sections: sections}
	// Offset tables only speed things up.
	for _, kind := range append(tableSections(), recordsSection, symbolListSection) {
		for _, s := range sections {
			if s.kind != kind {
				continue
			}
			if err := r.readSection(s); err != nil {
				return err
			}
		}
	}
	draft.Flags |= r.flags
	return nil
}

func (r *extReader) readSection(s section) error {
	c, err := s.open(s.in(r.file), r.src)
	if err != nil {
		return err
	}
	r.takeFlags(s)
	switch s.kind {
	case summarySection:
		r.skipSummary(c)
	case namesSection:
		r.readNames(c, s.flags, r.draft)
	case contextsSection:
		r.readContexts(c)
	case metadataSection:
		r.readMetadata(c, s.flags)
	case recordsSection:
		if r.readInParallel(c.Rest(), s) {
			return nil
		}
		newDecoder(&r.tables, r.draft).readFunctions(c)
	case symbolListSection:
		r.readSymbolList(c)
	}
	return s.finish(c)
}

// readSymbolList drops repeats whenever the list fills its slice, so that they cost no memory.
func (r *extReader) readSymbolList(c *cursor.Cursor) {
	const namesPerSort = 64 // at least
	list := r.draft.SymbolList
	for c.Len() > 0 && r.more(c) {
		if len(list) == cap(list) {
			slices.Sort(list)
			list = slices.Compact(list)
			list = slices.Grow(list, max(len(list), namesPerSort))
		}
		list = append(list, string(r.readString(c)))
	}
	r.draft.SymbolList = list
}
