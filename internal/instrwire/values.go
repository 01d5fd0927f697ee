package instrwire

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/instr"
)

const (
	blockHeaderSize = 8
	groupHeaderSize = 8
	valueSize       = 16
)

// A Block is the value data of one record, by kind.
type Block [instr.NumKinds]Group

// A Group is the sites of one kind, still encoded.
type Group struct {
	Lengths []byte // how many values each site has
	values  []byte
}

// Read consumes a block. On failure, c has the error.
func (b *Block) Read(c *cursor.Cursor) {
	*b = Block{}
	order, data := Order{c.BigEndian}, c.Rest()
	if len(data) < blockHeaderSize {
		c.Fail(fault.ErrTruncated, "value data is missing")
		return
	}
	size, groups := order.Uint32(data), order.Uint32(data[4:])
	switch {
	case size < blockHeaderSize || size%8 != 0:
		c.Fail(fault.ErrMalformed, "value data claims a size of %d bytes", size)
	case uint64(size) > uint64(len(data)):
		c.Fail(fault.ErrTruncated, "value data needs %d bytes, but %d are left", size, len(data))
	default:
		b.readGroups(c, data[blockHeaderSize:size], groups)
		c.Bytes(uint64(size))
	}
}

func (b *Block) readGroups(c *cursor.Cursor, data []byte, groups uint32) {
	const overrun = "value sites overrun the size of their block"
	order := Order{c.BigEndian}
	var seen [instr.NumKinds]bool
	for range groups {
		if len(data) < groupHeaderSize {
			c.Fail(fault.ErrMalformed, overrun)
			return
		}
		kind, sites := order.Uint32(data), uint64(order.Uint32(data[4:]))
		data = data[groupHeaderSize:]
		if kind >= uint32(instr.NumKinds) || seen[kind] {
			c.Fail(fault.ErrMalformed, "value kind %d is unknown or repeated", kind)
			return
		}
		seen[kind] = true
		start := sites + Padding(sites)
		end := start
		for _, length := range data[:min(sites, uint64(len(data)))] {
			end += uint64(length) * valueSize
		}
		if end > uint64(len(data)) {
			c.Fail(fault.ErrMalformed, overrun)
			return
		}
		b[kind] = Group{data[:sites], data[start:end]}
		data = data[end:]
	}
}

// Len returns the number of values at all the group's sites.
func (g *Group) Len() int { return len(g.values) / valueSize }

// Value returns one of the values, which are in the order of their sites.
func (g *Group) Value(i int, order Order) instr.Value {
	value := (*[valueSize]byte)(g.values[i*valueSize:])
	return instr.Value{Value: order.Uint64(value[:]), Count: order.Uint64(value[8:])}
}

// BlockSize returns the number of bytes that AppendBlock appends.
func BlockSize(kinds [][]instr.Site) uint64 {
	size := uint64(blockHeaderSize)
	for _, sites := range kinds {
		if len(sites) > 0 {
			size += groupHeaderSize + uint64(len(sites)+Padding(len(sites)))
		}
		for _, site := range sites {
			size += uint64(len(site.Stored())) * valueSize
		}
	}
	return size
}

// AppendBlock appends the little-endian block of sites, given by kind. Its size
// must fit in 32 bits.
func AppendBlock(b []byte, kinds [][]instr.Site) []byte {
	start := len(b)
	b = AppendWords(b, BlockSize(kinds))
	for kind, sites := range kinds {
		if len(sites) == 0 {
			continue
		}
		b[start+4]++ // the number of groups
		b = binary.LittleEndian.AppendUint32(b, uint32(kind))
		b = binary.LittleEndian.AppendUint32(b, uint32(len(sites)))
		for _, site := range sites {
			b = append(b, byte(len(site.Stored())))
		}
		b = append(b, make([]byte, Padding(len(sites)))...)
		for _, site := range sites {
			for _, v := range site.Stored() {
				b = AppendWords(b, v.Value, v.Count)
			}
		}
	}
	return b
}
