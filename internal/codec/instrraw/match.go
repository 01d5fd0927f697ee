package instrraw

import "bytes"

// A motion says how the functions of a binary moved between two runs.
type motion struct {
	slide  uint64 // how far they all did, unless it is uneven
	uneven bool   // as when some are in a shared library
}

// matches reports whether p has this layout, and if so sets p.motion.
func (l *layout) matches(p *profile) bool {
	s := &p.sections
	if l.header != p.header || !bytes.Equal(l.names, s.names.data) || !bytes.Equal(l.vtableNames, s.vtableNames.data) {
		return false
	}
	m := matcher{format: p.format, fields: p.recordFields()}
	if !m.sameRecords(l.records, s.records.data) {
		return false
	}
	p.motion = m.motion
	return true
}

// A matcher compares the data records of two runs. They must be the same, but for
// their function's address and their values pointer.
type matcher struct {
	format format
	fields recordFields
	motion
	anchored bool // an address has set the slide
}

func (m *matcher) sameRecords(before, after []byte) bool {
	size := m.fields.size
	fillsLines := size == lineSize && m.fields.address == 8*addressWord && !m.format.Big
	for at := 0; at < len(before); at += size {
		if fillsLines {
			at += m.skipSameLines(before[at:], after[at:])
			if at == len(before) {
				break
			}
		}
		if !m.sameRecord(before[at:at+size], after[at:at+size]) {
			return false
		}
	}
	return true
}

func (m *matcher) sameRecord(before, after []byte) bool {
	address := m.fields.address
	rest := address + 2*m.format.pointerSize
	if !bytes.Equal(before[:address], after[:address]) || !bytes.Equal(before[rest:], after[rest:]) {
		return false
	}
	from := m.format.pointer(before[address:])
	to := m.format.pointer(after[address:])
	if from != 0 && !m.anchored {
		m.slide = to - from
		m.anchored = true
	}
	if !slid(from, to, m.slide) {
		m.uneven = true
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

// addressWord is where a record of today's 64-bit compilers, which fills a cache
// line, has its function's address. The values pointer is the word after it.
const addressWord = 4

// skipSameLines returns how many bytes of such records sameRecord would accept
// without learning anything. It saves about a tenth of a merge of many runs (BenchmarkMatch).
func (m *matcher) skipSameLines(before, after []byte) int {
	after = after[:len(before)]
	slide := m.slide
	anchored := m.anchored
	at := 0
	for ; at+lineSize <= len(before); at += lineSize {
		a := (*[lineSize]byte)(before[at : at+lineSize])
		b := (*[lineSize]byte)(after[at : at+lineSize])
		differ := (word(a, 0) ^ word(b, 0)) | (word(a, 1) ^ word(b, 1)) | (word(a, 2) ^ word(b, 2)) |
			(word(a, 3) ^ word(b, 3)) | (word(a, 6) ^ word(b, 6)) | (word(a, 7) ^ word(b, 7))
		from := word(a, addressWord)
		if differ != 0 || from != 0 && !anchored || !slid(from, word(b, addressWord), slide) {
			break
		}
	}
	return at
}
