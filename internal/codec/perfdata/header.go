package perfdata

import (
	"bytes"
	"errors"
	"io"
	"math/bits"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
)

const (
	fileHeaderSize = 104
	sectionSize    = 16

	featureBuildIDs  = 2
	featureDirectory = 24
)

// A section is a part of a file.
type section struct{ offset, size uint64 }

func readSection(c *cursor.Cursor) section {
	offset := c.Uint64()
	return section{offset: offset, size: c.Uint64()}
}

func (s section) fitsIn(file *source.Parts) bool {
	return s.offset <= file.Size && s.size <= file.Size-s.offset
}

func (s section) read(file *source.Parts) (*cursor.Cursor, error) {
	if !s.fitsIn(file) {
		return nil, cutOff(file)
	}
	data, err := file.Read(s.offset, s.size)
	return cursor.New(data, int64(s.offset)), err
}

func cutOff(file *source.Parts) error {
	return fault.AtOffset(int64(file.Size), fault.ErrTruncated, "the recording is cut off")
}

// readHeader reads what lies before and after the records of a file, and returns where they are.
func (r *reader) readHeader(file *source.Parts) (data section, err error) {
	c, err := section{size: fileHeaderSize}.read(file)
	if err != nil {
		return data, err
	}
	c.Bytes(uint64(len(magic)))
	if size := c.Uint64(); size != fileHeaderSize {
		return data, fault.AtOffset(int64(len(magic)), fault.ErrUnsupported, "a header of %d bytes", size)
	}
	eventSize := c.Uint64()
	events := readSection(c)
	data = readSection(c)
	readSection(c) // the event types, which perf no longer writes
	features := [4]uint64{c.Uint64(), c.Uint64(), c.Uint64(), c.Uint64()}
	switch {
	case features[0]>>featureDirectory&1 != 0:
		return data, fault.AtOffset(0, fault.ErrUnsupported, "a part of a directory; record without --threads")
	case data.size == 0:
		return data, fault.AtOffset(int64(file.Size), fault.ErrTruncated,
			"perf did not finish the recording; end it with an interrupt, not a kill")
	case !data.fitsIn(file):
		return data, cutOff(file)
	}
	if err := r.readEvents(file, events, eventSize); err != nil {
		return data, err
	}
	return data, r.readFeatures(file, data.offset+data.size, features)
}

func (r *reader) readEvents(file *source.Parts, table section, entrySize uint64) error {
	c, err := table.read(file)
	if err != nil {
		return err
	}
	if entrySize < minAttributesSize+sectionSize {
		return fault.AtOffset(pipeHeaderSize, fault.ErrMalformed, "events of %d bytes", entrySize)
	}
	var idBytes uint64
	for c.Len() > 0 {
		attributes := c.Bytes(entrySize - sectionSize)
		list := readSection(c)
		if c.Err() != nil {
			break
		}
		ids, err := list.read(file)
		if err != nil {
			return err
		}
		if idBytes += list.size; idBytes > file.Size {
			return fault.AtOffset(c.Offset(), fault.ErrMalformed, "the events share their lists of IDs")
		}
		r.events.add(attributes, ids.Rest())
	}
	return c.Err()
}

// readFeatures checks that every feature is there, and reads the build IDs.
func (r *reader) readFeatures(file *source.Parts, offset uint64, features [4]uint64) error {
	count := 0
	for _, word := range features {
		count += bits.OnesCount64(word)
	}
	table, err := section{offset: offset, size: uint64(count) * sectionSize}.read(file)
	if err != nil {
		return err
	}
	for feature := range 64 * len(features) {
		if features[feature/64]>>(feature%64)&1 == 0 {
			continue
		}
		content := readSection(table)
		if !content.fitsIn(file) {
			return cutOff(file)
		}
		if feature == featureBuildIDs {
			if err := r.readBuildIDs(file, content); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) readBuildIDs(file *source.Parts, table section) error {
	c, err := table.read(file)
	if err != nil {
		return err
	}
	for s := newStream(bytes.NewReader(c.Rest()), c.Offset()); ; {
		rec, err := s.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := r.addBuildID(rec); err != nil {
			return err
		}
	}
}

const maxBuildIDSize = 20

func (r *reader) addBuildID(rec record) error {
	const miscHasSize = 0x8000
	c := cursor.Inflated(rec.body, rec.offset)
	c.Uint32() // a process
	field := c.Bytes(maxBuildIDSize + 4)
	path := string(c.CString())
	if c.Err() != nil {
		return rec.fail(fault.ErrMalformed, "a build ID's record is too short")
	}
	id := field[:maxBuildIDSize]
	if rec.misc&miscHasSize != 0 {
		id = id[:min(field[maxBuildIDSize], maxBuildIDSize)]
	}
	if earlier, ok := r.buildIDs[path]; ok && !bytes.Equal(earlier, id) {
		// The file was replaced during the recording, and nothing says which map had which. Such an ID matches no file.
		id = append(bytes.Clone(earlier[:min(len(earlier), maxBuildIDSize)]), id...)
	}
	r.buildIDs[path] = bytes.Clone(id)
	return nil
}
