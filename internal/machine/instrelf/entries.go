package instrelf

import (
	"debug/dwarf"
	"slices"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
)

// This file skims the entries of .debug_info. Package debug/dwarf allocates for each
// attribute of each entry, and so took longer than the merge of 200 files that
// it was read for (BenchmarkRead).

// An abbreviation gives the tag and the attributes of the entries that name it.
type abbreviation struct {
	tag         dwarf.Tag
	hasChildren bool
	attributes  []attribute
}

type attribute struct {
	name     dwarf.Attr
	form     uint64
	implicit uint64 // the value, under formImplicitConst
}

// The forms that are treated specially. DWARF 5 lists them all in section 7.5.6.
const (
	formAddr          = 0x01
	formBlock2        = 0x03
	formBlock4        = 0x04
	formString        = 0x08
	formBlock         = 0x09
	formBlock1        = 0x0a
	formSdata         = 0x0d
	formStrp          = 0x0e
	formRefAddr       = 0x10
	formIndirect      = 0x16
	formExprloc       = 0x18
	formFlagPresent   = 0x19
	formStrx          = 0x1a
	formData16        = 0x1e
	formImplicitConst = 0x21
	formStrx1         = 0x25
	formStrx4         = 0x28
)

// An abbreviationTable finds an abbreviation by its code, which compilers count from 1.
type abbreviationTable struct {
	inOrder []abbreviation
	others  map[uint64]*abbreviation
}

func readAbbreviations(c *cursor.Cursor) *abbreviationTable {
	table := &abbreviationTable{others: map[uint64]*abbreviation{}}
	for code := c.Uvarint(); code != 0; code = c.Uvarint() {
		a := abbreviation{tag: dwarf.Tag(c.Uvarint()), hasChildren: fixed(c, 1) != 0}
		for {
			next := attribute{name: dwarf.Attr(c.Uvarint()), form: c.Uvarint()}
			if next == (attribute{}) {
				break
			}
			if next.form == formImplicitConst {
				next.implicit = signed(c)
			}
			a.attributes = append(a.attributes, next)
		}
		if code == uint64(len(table.inOrder))+1 {
			table.inOrder = append(table.inOrder, a)
		} else {
			table.others[code] = &a
		}
	}
	return table
}

// find returns nil for an unknown code.
func (t *abbreviationTable) find(code uint64) *abbreviation {
	if code-1 < uint64(len(t.inOrder)) {
		return &t.inOrder[code-1]
	}
	return t.others[code]
}

// A unit is a cursor over the entries of one unit of .debug_info.
type unit struct {
	*cursor.Cursor
	version                 uint64
	offsetSize, addressSize uint64
	abbreviationsAt         uint64
}

// cutUnit consumes a unit, and returns it with its header read.
func cutUnit(info *cursor.Cursor) *unit {
	const (
		is64Bit = 0xffff_ffff

		typeUnit, skeletonUnit, splitUnit, splitTypeUnit = 2, 4, 5, 6
		signatureSize                                    = 8
	)
	u := &unit{offsetSize: 4}
	length := fixed(info, 4)
	if length == is64Bit {
		u.offsetSize = 8
		length = fixed(info, 8)
	}
	start := info.Offset()
	u.Cursor = cursor.New(info.Bytes(length), start)
	u.BigEndian = info.BigEndian
	if length == 0 { // as padding between units reads
		return u
	}
	u.version = fixed(u.Cursor, 2)
	if u.version < 5 {
		u.abbreviationsAt = fixed(u.Cursor, u.offsetSize)
		u.addressSize = fixed(u.Cursor, 1)
	} else {
		kind := fixed(u.Cursor, 1)
		u.addressSize = fixed(u.Cursor, 1)
		u.abbreviationsAt = fixed(u.Cursor, u.offsetSize)
		switch kind {
		case skeletonUnit, splitUnit:
			u.Bytes(signatureSize)
		case typeUnit, splitTypeUnit:
			u.Bytes(signatureSize + u.offsetSize)
		}
	}
	if u.version < 2 || u.version > 5 {
		u.Fail(fault.ErrUnsupported, "DWARF version %d", u.version)
	}
	return u
}

// A value is that of an attribute: a number, or the bytes of a block or an inline string.
type value struct {
	form   uint64
	number uint64
	bytes  []byte
}

// value consumes the value of an attribute.
func (u *unit) value(a attribute) value {
	v := value{form: a.form, number: a.implicit}
	if v.form == formIndirect {
		v.form = u.Uvarint()
	}
	switch v.form {
	case formFlagPresent, formImplicitConst:
	case formString:
		v.bytes = u.CString()
	case formBlock, formExprloc:
		v.bytes = u.Bytes(u.Uvarint())
	case formBlock1:
		v.bytes = u.Bytes(fixed(u.Cursor, 1))
	case formBlock2:
		v.bytes = u.Bytes(fixed(u.Cursor, 2))
	case formBlock4:
		v.bytes = u.Bytes(fixed(u.Cursor, 4))
	case formData16:
		v.bytes = u.Bytes(16)
	case formSdata:
		v.number = signed(u.Cursor)
	case 0x0f, 0x15, formStrx, 0x1b, 0x22, 0x23, 0x1f01, 0x1f02: // udata, ref_udata, and the indexes
		v.number = u.Uvarint()
	default:
		v.number = fixed(u.Cursor, u.sizeOf(v.form))
	}
	return v
}

// sizeOf returns the size of a form that has a fixed one.
func (u *unit) sizeOf(form uint64) uint64 {
	switch form {
	case 0x0b, 0x0c, 0x11, formStrx1, 0x29: // data1, flag, ref1, addrx1
		return 1
	case 0x05, 0x12, 0x26, 0x2a: // data2, ref2, strx2, addrx2
		return 2
	case 0x27, 0x2b: // strx3, addrx3
		return 3
	case 0x06, 0x13, 0x1c, formStrx4, 0x2c: // data4, ref4, ref_sup4, addrx4
		return 4
	case 0x07, 0x14, 0x20, 0x24: // data8, ref8, ref_sig8, ref_sup8
		return 8
	case formAddr:
		return u.addressSize
	case formRefAddr:
		if u.version == 2 {
			return u.addressSize
		}
		return u.offsetSize
	case formStrp, 0x17, 0x1d, 0x1f, 0x1f20, 0x1f21: // sec_offset, strp_sup, line_strp, and dwz's two
		return u.offsetSize
	}
	u.Fail(fault.ErrUnsupported, "the form %#x", form)
	return 0
}

// fixed consumes a number of up to 8 bytes.
func fixed(c *cursor.Cursor, size uint64) uint64 {
	var number uint64
	field := c.Bytes(size)
	if c.BigEndian {
		for _, b := range field {
			number = number<<8 | uint64(b)
		}
		return number
	}
	for _, b := range slices.Backward(field) {
		number = number<<8 | uint64(b)
	}
	return number
}

// signed consumes a signed LEB128 number, and returns its bits.
func signed(c *cursor.Cursor) uint64 {
	var number uint64
	for shift := 0; ; shift += 7 {
		b := fixed(c, 1)
		number |= b & 0x7f << shift
		if b < 0x80 {
			return number - b&0x40<<(shift+1)
		}
	}
}
