package instrelf

import (
	"bytes"
	"cmp"
	"context"
	"debug/dwarf"
	"encoding/binary"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrraw"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/machine/elffile"
)

// With -profile-correlate=debug-info, a function's counters are a variable in DWARF:
//
//	DW_TAG_variable          DW_AT_location (DW_OP_addrx 2)
//	  DW_TAG_LLVM_annotation DW_AT_name ("Function Name") DW_AT_const_value ("a.c;odd")
//	  DW_TAG_LLVM_annotation DW_AT_name ("CFG Hash")      DW_AT_const_value (382993475055910911)
//	  DW_TAG_LLVM_annotation DW_AT_name ("Num Counters")  DW_AT_const_value (2)
const (
	tagAnnotation dwarf.Tag = 0x6000

	keyName     = "Function Name"
	keyHash     = "CFG Hash"
	keyCounters = "Num Counters"
)

// debugSections are the sections of DWARF that probes are in.
type debugSections struct {
	info, abbrev, str, strOffsets, addr []byte
	bigEndian                           bool
}

func readProbes(ctx context.Context, file *elffile.File) ([]instrraw.Probe, error) {
	sections := sectionReader{file: file}
	s := debugSections{str: sections.read(".debug_str"), bigEndian: file.Debug.ByteOrder == binary.BigEndian}
	// Most executables have no probes, and this spares them the reading of the rest.
	if !bytes.Contains(s.str, []byte(keyCounters+"\x00")) {
		return nil, sections.err
	}
	s.info = sections.read(".debug_info")
	s.abbrev = sections.read(".debug_abbrev")
	s.strOffsets = sections.read(".debug_str_offsets")
	s.addr = sections.read(".debug_addr")
	if sections.err != nil {
		return nil, sections.err
	}
	return s.probes(ctx)
}

func (s *debugSections) probes(ctx context.Context) ([]instrraw.Probe, error) {
	r := probeReader{debugSections: s, tables: map[uint64]*abbreviationTable{}}
	for info := s.at(s.info, 0); info.Len() > 0; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r.unit = cutUnit(info)
		r.readUnit()
		if err := cmp.Or(info.Err(), r.unit.Err()); err != nil {
			return nil, fault.AtOffset(-1, fault.ErrMalformed, ".debug_info: %v", err)
		}
	}
	return r.probes, nil
}

// at returns a cursor over a section from an offset on, which has failed if that is outside.
func (s *debugSections) at(section []byte, offset uint64) *cursor.Cursor {
	c := cursor.New(section, 0)
	c.BigEndian = s.bigEndian
	c.Bytes(offset)
	return c
}

type probeReader struct {
	*debugSections
	tables map[uint64]*abbreviationTable // by offset
	probes []instrraw.Probe

	unit                      *unit
	strOffsetsBase, addrsBase uint64 // of the unit

	// The variable whose annotations are being read.
	probe   instrraw.Probe
	hasHash bool
}

// An entry has the attributes that probes are made of.
type entry struct{ name, constant, location value }

func (r *probeReader) readUnit() {
	u := r.unit
	if u.Len() == 0 {
		return
	}
	table := r.abbreviations()
	for u.Len() > 0 && u.Err() == nil {
		code := u.Uvarint()
		if code == 0 {
			r.endVariable()
			continue
		}
		a := table.find(code)
		if a == nil {
			u.Fail(fault.ErrMalformed, "there is no abbreviation %d", code)
			return
		}
		e := r.readEntry(a)
		switch {
		case a.tag == tagAnnotation && r.probe.Address != 0:
			r.annotate(&e)
		case a.tag == dwarf.TagVariable && a.hasChildren:
			r.probe = instrraw.Probe{Address: r.addressIn(e.location.bytes)}
			r.hasHash = false
		}
	}
}

func (r *probeReader) abbreviations() *abbreviationTable {
	offset := r.unit.abbreviationsAt
	if r.tables[offset] == nil {
		c := r.at(r.abbrev, offset)
		r.tables[offset] = readAbbreviations(c)
		if c.Err() != nil {
			r.unit.Fail(fault.ErrMalformed, "its abbreviations: %v", c.Err())
		}
	}
	return r.tables[offset]
}

func (r *probeReader) readEntry(a *abbreviation) (e entry) {
	for _, attribute := range a.attributes {
		v := r.unit.value(attribute)
		switch attribute.name {
		case dwarf.AttrName:
			e.name = v
		case dwarf.AttrConstValue:
			e.constant = v
		case dwarf.AttrLocation:
			e.location = v
		case dwarf.AttrStrOffsetsBase:
			r.strOffsetsBase = v.number
		case dwarf.AttrAddrBase:
			r.addrsBase = v.number
		}
	}
	return e
}

func (r *probeReader) annotate(e *entry) {
	switch string(r.text(e.name)) {
	case keyName:
		if name := r.text(e.constant); len(name) > 0 {
			r.probe.Name = funcref.Name(string(name))
		}
	case keyHash:
		r.probe.Hash = e.constant.number
		r.hasHash = true
	case keyCounters:
		r.probe.Count = e.constant.number
	}
}

// endVariable keeps the variable, if there is one and it is a probe.
func (r *probeReader) endVariable() {
	if r.probe.Count != 0 && r.hasHash && !r.probe.Name.IsZero() {
		r.probes = append(r.probes, r.probe)
	}
	r.probe = instrraw.Probe{}
}

// text returns a value's string, or nil if it has none.
func (r *probeReader) text(v value) []byte {
	offset := v.number
	switch {
	case v.form == formString:
		return v.bytes
	case v.form == formStrx || formStrx1 <= v.form && v.form <= formStrx4:
		offset = r.indexed(r.strOffsets, r.strOffsetsBase, v.number, r.unit.offsetSize)
	case v.form != formStrp:
		return nil
	}
	c := r.at(r.str, offset)
	text := c.CString()
	if c.Err() != nil {
		r.unit.Fail(fault.ErrMalformed, "a string lies outside its section")
	}
	return text
}

// indexed returns an item of the table that starts at base in a section.
func (r *probeReader) indexed(section []byte, base, index, size uint64) uint64 {
	c := r.at(section, base+index*size)
	item := fixed(c, size)
	if c.Err() != nil {
		r.unit.Fail(fault.ErrMalformed, "the index %d lies outside its table", index)
	}
	return item
}

// addressIn returns the fixed address that a location names, or 0.
func (r *probeReader) addressIn(expression []byte) uint64 {
	const opAddress, opAddressIndex = 0x03, 0xa1
	c := r.at(expression, 0)
	switch fixed(c, 1) {
	case opAddress:
		return fixed(c, r.unit.addressSize)
	case opAddressIndex:
		return r.indexed(r.addr, r.addrsBase, c.Uvarint(), r.unit.addressSize)
	}
	return 0
}
