package instrraw

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
)

// maxCounter is the largest counter that LLVM takes for a count, and not for damage.
const maxCounter = 1 << 56

// A profile is what one binary wrote. A file has several if shared libraries were
// instrumented too.
type profile struct {
	header
	offset   int64
	sections sections
	layout   *layout

	ids       []string
	motion    motion // of the functions, from where the layout has them
	bound     uint64 // no counter is larger
	valueless bool   // the records declare sites, but no value data follows
	values    []byte
	groups    []siteGroup // those with sites, in the order of the layout's
}

// A siteGroup is the sites of one kind, and the index of their function.
type siteGroup struct {
	instrwire.Group
	function int
}

// A section is some bytes of a file, and where they start.
type section struct {
	data   []byte
	offset int64
}

func (s section) cursor(f format) *cursor.Cursor {
	c := cursor.New(s.data, s.offset)
	c.BigEndian = f.Big
	return c
}

// sections are the parts of a profile whose sizes the header gives.
type sections struct {
	binaryIDs, records, counters, bitmap, uniform, names, vtables, vtableNames section
}

// readSections consumes a profile up to its value data.
func (p *profile) readSections(c *cursor.Cursor) error {
	p.offset = c.Offset()
	h, err := readHeader(c)
	if err != nil {
		return err
	}
	take := func(count uint64, size int, items string, padding uint64) section {
		offset := c.Offset()
		data := c.Bytes(uint64(c.Count(count, size, items) * size))
		c.Bytes(padding)
		return section{data: data, offset: offset}
	}
	p.header = h
	s := &p.sections
	s.binaryIDs = take(h.binaryIDsSize, 1, "bytes of binary IDs", 0)
	s.records = take(h.records, h.recordFields().size, "data records", h.beforeCounters)
	s.counters = take(h.counters, h.counterSize(), "counters", h.afterCounters)
	s.bitmap = take(h.bitmapBytes, 1, "bitmap bytes", h.afterBitmap)
	s.uniform = take(h.uniformCounters, 8, "uniform counters", h.afterUniform)
	s.names = take(h.namesSize, 1, "bytes of names", instrwire.Padding(h.namesSize))
	s.vtables = take(h.vtables, h.vtableSize(), "vtable records", 0)
	s.vtableNames = take(h.vtableNamesSize, 1, "bytes of vtable names", instrwire.Padding(h.vtableNamesSize))
	if c.Err() != nil {
		return c.Err()
	}
	p.ids, err = instrwire.ReadBinaryIDs(s.binaryIDs.cursor(h.format))
	return err
}

// normalize rewrites the file's bytes, for the old versions whose records hold the
// addresses of their counters. As offsets those are the same in each run of a binary.
func (p *profile) normalize() {
	if p.version >= versionRelative {
		return
	}
	fields := p.recordFields()
	for record := range slices.Chunk(p.sections.records.data, fields.size) {
		field := record[fields.counterPointer:]
		p.putPointer(field, p.pointer(field)-p.countersDelta)
	}
	p.countersDelta = 0
}

// checkCounters refuses a counter above maxCounter, and sets p.bound.
func (p *profile) checkCounters() error {
	if p.counterSize() == 1 {
		p.bound = 1
		return nil
	}
	// The OR of all the counters is no less than any, and quicker to find than the largest.
	p.bound = 0
	data := p.sections.counters.data
	for _, piece := range p.layout.counters.pieces {
		p.bound |= orWords(data[piece.start:piece.end])
	}
	if p.Big {
		p.bound = bits.ReverseBytes64(p.bound)
	}
	if p.bound <= maxCounter {
		return nil
	}
	for _, piece := range p.layout.counters.pieces {
		for at := piece.start; at < piece.end; at += 8 {
			if count := p.Uint64(data[at:]); count > maxCounter {
				return fault.AtOffset(p.sections.counters.offset+int64(at), fault.ErrMalformed,
					"a counter of %d is above 2^56, which no run reaches", count)
			}
		}
	}
	return nil
}

// countOrphans returns how many counters ran, but belong to no record. Those that
// did not run say nothing: the linker leaves such behind for each weak function that it drops.
func (p *profile) countOrphans() int {
	data := p.sections.counters.data
	size := p.counterSize()
	ran := 0
	for _, gap := range p.layout.gaps {
		if size == 1 && p.flags&instr.Temporal != 0 {
			ran += countTimestamps(data[:gap.end], gap.start)
			continue
		}
		for at := gap.start; at+size <= gap.end; at += size {
			if size == 1 && data[at] == covered || size == 8 && binary.LittleEndian.Uint64(data[at:]) != 0 {
				ran++
			}
		}
	}
	return ran
}

// countTimestamps looks among one-byte counters, from an offset on. There the padding
// before a timestamp reads as covered, but only a timestamp has other bytes than 0 and 0xff.
func countTimestamps(data []byte, from int) int {
	count := 0
	for at := from + instrwire.Padding(from); at+timestampSize <= len(data); at += timestampSize {
		if slices.ContainsFunc(data[at:at+timestampSize], func(b byte) bool { return b != 0 && b != 0xff }) {
			count++
		}
	}
	return count
}

// readValues consumes and checks the value data.
func (p *profile) readValues(c *cursor.Cursor) error {
	p.groups = slices.Grow(p.groups[:0], len(p.layout.valued))
	p.valueless = false
	if len(p.layout.valued) == 0 {
		return nil
	}
	// In continuous mode a runtime maps the counters into the file, and writes no values.
	rest := c.Rest()[instrwire.LeadingZeros(c.Rest()):]
	if _, isProfile := formatOf(rest); isProfile || len(rest) == 0 {
		p.valueless = true
		return nil
	}
	var block instrwire.Block
	p.values = c.Rest()
	at := 0
	for _, f := range p.layout.valued {
		end, err := block.Read(p.values, at, c.Offset(), p.Order)
		if err != nil {
			return err
		}
		for kind, group := range &block {
			if group.Sites != int(f.sites[kind]) {
				return fault.AtOffset(c.Offset()+int64(at), fault.ErrMalformed,
					"%v has %d %v sites, but value data for %d",
					p.layout.functions[f.index].name, f.sites[kind], instr.Kind(kind), group.Sites)
			}
			if group.Sites > 0 {
				p.groups = append(p.groups, siteGroup{Group: group, function: f.index})
			}
		}
		at = end
	}
	c.Bytes(uint64(at))
	return nil
}
