package instrwire

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
)

const (
	blockHeaderSize = 8
	groupHeaderSize = 8
	valueSize       = 16 // a value and its count
)

// A Block is the value data of one record, by kind. In a file it is its size and
// number of groups, and then a group for each kind that has sites: the kind, the
// number of sites, a byte with the length of each, padding, and the values.
type Block [instr.NumKinds]Group

// A Group says where in a file the sites of one kind are.
type Group struct {
	At, Sites int
}

// Lengths returns how many values each site has.
func (g Group) Lengths(file []byte) []byte { return file[g.At : g.At+g.Sites] }

// Values returns the file from the values of the first site on.
func (g Group) Values(file []byte) []byte { return file[g.At+g.Sites+Padding(g.Sites):] }

// NextValue decodes the first value of data, and returns the rest of that too.
func (o Order) NextValue(data []byte) (instr.Value, []byte) {
	value := (*[valueSize]byte)(data)
	return instr.Value{Value: o.Uint64(value[:]), Count: o.Uint64(value[8:])}, data[valueSize:]
}

// AppendValues is like NextValue for the first n.
func (o Order) AppendValues(site instr.Site, data []byte, n int) (instr.Site, []byte) {
	for range n {
		var v instr.Value
		v, data = o.NextValue(data)
		site = append(site, v)
	}
	return site, data
}

// Read checks the block at data[at:], and returns where it ends. The data start
// at the given offset of their file.
func (b *Block) Read(data []byte, at int, offset int64, order Order) (end int, err error) {
	offset += int64(at)
	*b = Block{}
	if len(data)-at < blockHeaderSize {
		return 0, fault.AtOffset(offset, fault.ErrTruncated, "value data is missing")
	}
	size := order.Uint32(data[at:])
	groups := order.Uint32(data[at+4:])
	if size < blockHeaderSize || size%8 != 0 {
		return 0, fault.AtOffset(offset, fault.ErrMalformed, "value data claims a size of %d bytes", size)
	}
	if uint64(size) > uint64(len(data)-at) {
		return 0, fault.AtOffset(offset, fault.ErrTruncated,
			"value data needs %d bytes, but %d are left", size, len(data)-at)
	}
	end = at + int(size)
	at += blockHeaderSize
	for ; groups > 0 && end-at >= groupHeaderSize; groups-- {
		kind := order.Uint32(data[at:])
		sites := uint64(order.Uint32(data[at+4:]))
		at += groupHeaderSize
		if kind >= uint32(instr.NumKinds) || b[kind].At != 0 {
			return 0, fault.AtOffset(offset, fault.ErrMalformed, "value kind %d is unknown or repeated", kind)
		}
		groupSize := sites + Padding(sites)
		lengths := data[at : at+int(min(sites, uint64(end-at)))] // too few fail the test below
		for _, length := range lengths {
			groupSize += uint64(length) * valueSize
		}
		if groupSize > uint64(end-at) {
			break
		}
		b[kind] = Group{At: at, Sites: int(sites)}
		at += int(groupSize)
	}
	if groups > 0 {
		return 0, fault.AtOffset(offset, fault.ErrMalformed, "value sites overrun the size of their block")
	}
	return end, nil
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
	b = AppendWords(b, BlockSize(kinds)) // the upper half, the number of groups, starts at 0
	for kind, sites := range kinds {
		if len(sites) == 0 {
			continue
		}
		b[start+4]++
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
