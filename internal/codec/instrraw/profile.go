package instrraw

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/funcref"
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
	sections
	layout *layout

	ids       []string
	motion    motion // of the functions, from where the layout has them
	bound     uint64 // no counter is larger
	valueless bool   // the records declare sites, but no value data follows
	values    []byte
	groups    []instrwire.Group // those with sites, in the order of the layout's
}

// normalize turns the addresses of counters in old versions into offsets, which
// are the same in each run of a binary.
func (p *profile) normalize() {
	if p.version >= versionRelative {
		return
	}
	fields, data := p.recordFields(), p.sections.records.data
	for record := range slices.Chunk(data, fields.size) {
		field := record[fields.counterPointer:]
		p.putPointer(field, p.pointer(field)-p.countersDelta)
	}
	p.countersDelta = 0
}

// checkCounters sets p.bound.
func (p *profile) checkCounters() error {
	if p.counterSize() == 1 {
		p.bound = 1
		return nil
	}
	p.bound = 0
	data := p.sections.counters.data
	for _, piece := range p.layout.counters.pieces {
		p.bound |= orWords(data[piece.start:piece.end], p.Order)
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

// word returns a little-endian word of a cache line.
func word(line *[64]byte, i int) uint64 { return binary.LittleEndian.Uint64(line[8*i:]) }

func orWords(data []byte, order instrwire.Order) uint64 {
	var all uint64
	at := 0
	for ; at+64 <= len(data); at += 64 {
		line := (*[64]byte)(data[at : at+64])
		all |= (word(line, 0) | word(line, 1) | word(line, 2) | word(line, 3)) | (word(line, 4) | word(line, 5) | word(line, 6) | word(line, 7))
	}
	for ; at < len(data); at += 8 {
		all |= binary.LittleEndian.Uint64(data[at:])
	}
	if order.Big {
		return bits.ReverseBytes64(all)
	}
	return all
}

// nextProfile returns how many zeros come before the next profile, or before the
// end of the file, or false if something else follows them.
func nextProfile(rest []byte) (zeros int, ok bool) {
	zeros = len(rest) - len(bytes.TrimLeft(rest, "\x00"))
	_, ok = formatOf(rest[zeros:])
	return zeros, ok || zeros == len(rest)
}

// readValues consumes the value data.
func (p *profile) readValues(c *cursor.Cursor) error {
	p.groups, p.valueless = slices.Grow(p.groups[:0], len(p.layout.valued)), false
	if len(p.layout.valued) == 0 {
		return nil
	}
	// In continuous mode a runtime maps the counters into the file, and writes no values.
	if _, p.valueless = nextProfile(c.Rest()); p.valueless {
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
				return fault.AtOffset(c.Offset()+int64(at), fault.ErrMalformed, "%v has %d %v sites, but value data for %d",
					p.layout.functions[f.index].name, f.sites[kind], instr.Kind(kind), group.Sites)
			}
			if group.Sites > 0 {
				p.groups = append(p.groups, group)
			}
		}
		at = end
	}
	c.Bytes(uint64(at))
	return nil
}

// trace returns the functions that ran, in the order of their timestamps, which
// are common to all profiles of a file.
func trace(profiles []*profile) []funcref.GUID {
	type call struct {
		time     uint64
		function funcref.GUID
	}
	var calls []call
	for _, p := range profiles {
		for i, at := range p.layout.timestamps {
			if time := p.Uint64(p.sections.counters.data[at:]); time != 0 && time != math.MaxUint64 {
				calls = append(calls, call{time, p.layout.functions[i].name.GUID()})
			}
		}
	}
	slices.SortFunc(calls, func(a, b call) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.function, b.function)) })
	functions := make([]funcref.GUID, len(calls))
	for i, c := range calls {
		functions[i] = c.function
	}
	return functions
}
