package instrraw

import (
	"bytes"
	"io"
	"slices"

	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/source"
)

// chunkRecords is how many data records are compared at a time. They fit in a
// core's own cache.
const chunkRecords = 2048

// load reads a file into s.data. Data records are half of a file, and need only be
// compared: if those of the first profile are a known layout's, they pass through
// a small buffer and leave a gap in s.data. load then returns that layout, and
// how far its functions slid.
func (f *Fleet) load(s *scratch, src *source.Source) (known *layout, slide uint64, err error) {
	known, start := f.expected(src)
	if known == nil {
		s.data, err = src.ReadAll(instrwire.Buffer(src, s.data))
		return nil, 0, err
	}
	data := slices.Grow(instrwire.Buffer(src, s.data), start+len(known.records))
	n, err := readUpTo(src, data[:start])
	data = data[:n]

	var m matcher
	size := chunkRecords * known.header.recordFields().size
	s.chunk = slices.Grow(s.chunk[:0], size)
	for want := range slices.Chunk(known.records, size) {
		if err != nil {
			return nil, 0, err
		}
		n, err = readUpTo(src, s.chunk[:len(want)])
		before := m
		if n < len(want) || !m.compare(known.header.format, want, s.chunk[:n]) || m.uneven {
			known.restore(data[min(start, len(data)):], before.slide)
			data, known = append(data, s.chunk[:n]...), nil
			break
		}
		data = data[:len(data)+n]
	}
	if err == nil {
		all := bytes.NewBuffer(data)
		_, err = all.ReadFrom(src)
		s.data = all.Bytes()
	}
	return known, m.slide, err
}

// expected returns the latest layout with the header that the input starts with,
// if it is worth streaming, and where its data records start.
func (f *Fleet) expected(src *source.Source) (*layout, int) {
	head, _ := src.Peek(maxHeaderSize) // reading reports any error again
	c := cursor.New(head, 0)
	h, err := readHeader(c)
	if err != nil || h.records < chunkRecords || h.version < versionRelative {
		return nil, 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, l := range slices.Backward(f.layouts) {
		if l.header == h {
			return l, c.Pos() + int(h.binaryIDsSize)
		}
	}
	return nil, 0
}

// readUpTo fills b, or as much of it as the input has.
func readUpTo(src *source.Source, b []byte) (int, error) {
	n, err := io.ReadFull(src, b)
	if err == io.EOF || err == io.ErrUnexpectedEOF { // a reader's own failure comes wrapped
		err = nil
	}
	return n, err
}
