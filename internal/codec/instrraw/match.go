package instrraw

import (
	"bytes"
	"slices"
)

// A motion says how the functions of a binary moved between two runs.
type motion struct {
	slide  uint64 // how far they all did, unless it is uneven
	uneven bool   // as when some are in a shared library
}

func (l *layout) sameNames(p *profile) bool {
	return bytes.Equal(l.names, p.names.data) && bytes.Equal(l.vtableNames, p.vtableNames.data)
}

// matches reports whether p has this layout, and if so sets p.motion.
func (l *layout) matches(p *profile) bool {
	var m matcher
	if l.header != p.header || !l.sameNames(p) || !m.compare(p.format, l.records, p.sections.records.data) {
		return false
	}
	p.motion = m.motion
	return true
}

// A matcher compares the data records of two runs, a stretch at a time.
type matcher struct {
	motion
	anchored bool // an address has set the slide
}

// compare reports whether some whole records are the same, but for their
// function's address and their values pointer.
func (m *matcher) compare(f format, before, after []byte) bool {
	fields := f.recordFields()
	for at := 0; at < len(before); at += fields.size {
		if fields.size == 64 && fields.address == 32 && !f.Big {
			if at += sameLines(before[at:], after[at:], m.slide, m.anchored); at == len(before) {
				break
			}
		}
		a, b := before[at:at+fields.size], after[at:at+fields.size]
		rest := fields.address + 2*f.pointerSize
		if !bytes.Equal(a[:fields.address], b[:fields.address]) || !bytes.Equal(a[rest:], b[rest:]) {
			return false
		}
		from, to := f.pointer(a[fields.address:]), f.pointer(b[fields.address:])
		if from != 0 && !m.anchored {
			m.slide, m.anchored = to-from, true
		}
		m.uneven = m.uneven || !slid(from, to, m.slide)
	}
	return true
}

// slid reports whether a function has moved by slide, or has an address in neither run.
func slid(before, after, slide uint64) bool {
	if before == 0 || after == 0 {
		return before == after
	}
	return after-before == slide
}

// sameLines is the loop of compare for the records of today's 64-bit compilers.
// It returns how many bytes of them are as expected.
func sameLines(before, after []byte, slide uint64, anchored bool) int {
	after = after[:len(before)]
	at := 0
	for ; at+64 <= len(before); at += 64 {
		a, b := (*[64]byte)(before[at:at+64]), (*[64]byte)(after[at:at+64])
		differ := (word(a, 0) ^ word(b, 0)) | (word(a, 1) ^ word(b, 1)) | (word(a, 2) ^ word(b, 2)) |
			(word(a, 3) ^ word(b, 3)) | (word(a, 6) ^ word(b, 6)) | (word(a, 7) ^ word(b, 7))
		if from := word(a, 4); differ != 0 || from != 0 && !anchored || !slid(from, word(b, 4), slide) {
			break
		}
	}
	return at
}

// restore fills in the first data records of a run that matched the layout.
func (l *layout) restore(records []byte, slide uint64) {
	copy(records, l.records)
	fields := l.header.recordFields()
	for record := range slices.Chunk(records, fields.size) {
		if address := l.header.pointer(record[fields.address:]); address != 0 {
			l.header.putPointer(record[fields.address:], address+slide)
		}
	}
}
