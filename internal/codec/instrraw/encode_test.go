package instrraw_test

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// A run stands in for a compiler's runtime, of any version and on any machine.
// It shares no code with the reader, and TestLLVMReadsWhatTheTestsEncode checks it.
type run struct {
	version     int
	big, narrow bool
	base        uint64 // where the program was loaded
	library     int    // how many of the last functions stay put when it moves
	flags       uint64 // besides the profile's
	compress    bool
	padding     int      // around the counters, as in continuous mode
	noValues    bool     // as in continuous mode
	names       []string // in place of those of the records
	uniform     map[string][]uint64
}

func (r run) String() string {
	return fmt.Sprintf("v%d,big=%t,narrow=%t", r.version, r.big, r.narrow)
}

// allRuns lists each version with each byte order and pointer size.
func allRuns() (runs []run) {
	for version := 4; version <= 11; version++ {
		for bits := range 4 {
			runs = append(runs, run{version: version, big: bits&1 != 0, narrow: bits&2 != 0, base: 0x10000, compress: version%2 == 0})
		}
	}
	return runs
}

// fields is a section in the making.
type fields struct {
	run
	data []byte
}

func (f *fields) put(size int, values ...uint64) {
	for _, value := range values {
		f.data = append(f.data, binary.LittleEndian.AppendUint64(nil, value)[:size]...)
		if f.big {
			slices.Reverse(f.data[len(f.data)-size:])
		}
	}
}

func (f *fields) since(version, size int, values ...uint64) {
	if f.version >= version {
		f.put(size, values...)
	}
}

func (f *fields) size() uint64 { return uint64(len(f.data)) }

// pad fills up to a multiple of 8, and returns how many bytes that took.
func (f *fields) pad() uint64 {
	n := -f.size() & 7
	f.data = append(f.data, make([]byte, n)...)
	return n
}

func (f *fields) chunk(names []string) (size uint64) {
	if len(names) == 0 {
		return 0
	}
	plain := []byte(strings.Join(names, "\x01"))
	f.data = binary.AppendUvarint(f.data, uint64(len(plain)))
	if f.compress {
		var stream bytes.Buffer
		z := zlib.NewWriter(&stream)
		_, _ = z.Write(plain) // a buffer cannot fail
		_ = z.Close()
		f.data = append(binary.AppendUvarint(f.data, uint64(stream.Len())), stream.Bytes()...)
	} else {
		f.data = append(append(f.data, 0), plain...)
	}
	size = f.size()
	f.pad()
	return size
}

// Where the sections are in memory, from the base.
const (
	functionsAt = 0x100000 * (iota + 1)
	vtablesAt
	countersAt
	bitmapAt
	uniformAt
	recordsAt
)

// An image is the sections of one profile.
type image struct {
	run
	p                                                       *profile.Instr
	addresses                                               map[funcref.GUID]uint64
	records, counters, bitmap, uniformCounts, vtables, site fields
}

func (r run) pointerSize() int {
	if r.narrow {
		return 4
	}
	return 8
}

// encode returns the file that a run with the counts of p leaves behind.
func (r run) encode(p *profile.Instr) []byte {
	blank := fields{run: r}
	m := image{r, p, map[funcref.GUID]uint64{}, blank, blank, blank, blank, blank, blank}
	var names, vtableNames []string
	for record := range p.Records() {
		address := functionsAt + 16*uint64(len(names))
		if names = append(names, nameOf(record.Function())); len(names) <= p.Len()-r.library {
			address += r.base
		}
		m.addresses[record.Function().GUID()] = address
	}
	for vtable := range p.VTables() {
		start := r.base + vtablesAt + 64*uint64(len(vtableNames))
		m.addresses[vtable.GUID()], vtableNames = start+16, append(vtableNames, nameOf(vtable))
		m.vtables.put(8, uint64(vtable.GUID()))
		m.vtables.put(r.pointerSize(), start)
		m.vtables.put(4, 40)
		m.vtables.pad()
	}
	for record := range p.Records() {
		m.addRecord(record)
	}
	if r.names != nil {
		names = r.names
	}

	ids, nameChunk, vtableChunk, h := blank, blank, blank, blank
	for id := range p.BinaryIDs() {
		ids.put(8, uint64(len(id)))
		ids.data = append(ids.data, id...)
		ids.pad()
	}
	magic, delta := uint64(0xff6c70726f667281), r.base
	if r.narrow {
		magic = 0xff6c70726f665281
	}
	if r.version >= 8 {
		delta = 1<<64 - recordsAt
	}
	if r.narrow {
		delta = uint64(uint32(delta))
	}
	padding := make([]byte, r.padding)
	h.put(8, magic, uint64(r.version)|uint64(p.Flags())<<32|r.flags)
	h.since(7, 8, ids.size())
	h.put(8, uint64(p.Len()))
	h.since(5, 8, uint64(r.padding))
	h.put(8, m.counters.size()/uint64(m.counterSize()))
	h.since(5, 8, m.counters.pad()+uint64(r.padding))
	h.since(9, 8, m.bitmap.size(), m.bitmap.pad())
	h.since(11, 8, m.uniformCounts.size()/8, 0, delta+uniformAt)
	h.put(8, nameChunk.chunk(names), delta+countersAt)
	h.since(9, 8, delta+bitmapAt)
	h.put(8, r.base)
	h.since(10, 8, uint64(len(vtableNames)), vtableChunk.chunk(vtableNames))
	h.put(8, uint64(m.kinds()-1))
	if r.version == 6 {
		h.put(8, ids.size())
	}
	return slices.Concat(h.data, ids.data, m.records.data, padding, m.counters.data, padding, m.bitmap.data,
		m.uniformCounts.data, nameChunk.data, m.vtables.data, vtableChunk.data, m.site.data)
}

func nameOf(function funcref.Ref) string {
	name, _ := function.Name()
	return name
}

func (m *image) counterSize() int {
	if m.p.Flags()&profile.InstrByteCoverage != 0 {
		return 1
	}
	return 8
}

func (m *image) kinds() profile.ValueKind {
	if m.version >= 10 {
		return 3
	}
	return 2
}

func (m *image) addRecord(r profile.InstrRecord) {
	origin, pointer := m.base, m.pointerSize()
	if m.version >= 8 {
		origin = -(recordsAt + m.records.size())
	}
	var uniformPointer uint64
	if counts := m.uniform[nameOf(r.Function())]; counts != nil {
		uniformPointer = origin + uniformAt + m.uniformCounts.size()
		m.uniformCounts.put(8, counts...)
	}
	m.records.put(8, uint64(r.Function().GUID()), r.Hash())
	m.records.put(pointer, origin+countersAt+m.counters.size())
	m.records.since(11, pointer, uniformPointer)
	m.records.since(9, pointer, origin+bitmapAt+m.bitmap.size())
	m.records.put(pointer, m.addresses[r.Function().GUID()], m.base+1)
	m.records.put(4, m.addCounters(r))
	for kind := range m.kinds() {
		m.records.put(2, uint64(r.NumSites(kind)))
	}
	m.records.since(10, 2, 0)
	m.records.since(9, 4, uint64(len(r.Bitmap())))
	m.records.pad()
	m.bitmap.data = append(m.bitmap.data, r.Bitmap()...)
	if !m.noValues {
		m.addValues(r)
	}
}

// addCounters returns how many it added, a timestamp included.
func (m *image) addCounters(r profile.InstrRecord) uint64 {
	start := m.counters.size()
	for trace := range m.p.Traces() {
		ran := min(slices.Max(r.Counters()), 1)
		m.counters.put(8, ran*uint64(1+slices.IndexFunc(trace.Functions, r.Function().Same)))
	}
	for _, count := range r.Counters() {
		if m.counterSize() == 1 {
			count-- // 0 means covered
		}
		m.counters.put(m.counterSize(), count)
	}
	return (m.counters.size() - start) / uint64(m.counterSize())
}

func (m *image) addValues(r profile.InstrRecord) {
	groups, count := fields{run: m.run}, uint64(0)
	for kind := range m.kinds() {
		if r.NumSites(kind) == 0 {
			continue
		}
		count++
		groups.put(4, uint64(kind), uint64(r.NumSites(kind)))
		for _, values := range r.Sites(kind) {
			groups.put(1, uint64(len(values)))
		}
		groups.pad()
		for _, values := range r.Sites(kind) {
			for i, v := range values {
				address, known := m.addresses[v.Target.GUID()]
				if kind == profile.ValueMemOpSize {
					address = v.Size
				} else if !known {
					address = m.base + vtablesAt + 48 - 64*uint64(i) // just past a vtable, or before the first
				}
				groups.put(8, address, v.Count)
			}
		}
	}
	if count > 0 {
		m.site.put(4, 8+groups.size(), count)
		m.site.data = append(m.site.data, groups.data...)
	}
}
