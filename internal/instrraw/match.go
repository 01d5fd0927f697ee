package instrraw

import (
	"bytes"
)

// A motion says how the functions of a binary moved between two runs.
type motion struct {
	slide  uint64 // how far they all did, unless it is uneven
	uneven bool   // as when some are in a shared library
}

// matches reports whether p has this layout, and if so sets p.motion.
func (l *layout) matches(p *profile) bool {
	if l.header != p.header || !bytes.Equal(l.names, p.names.data) || !bytes.Equal(l.vtableNames, p.vtableNames.data) {
		return false
	}
	before, after := l.records, p.sections.records.data
	if p.motion = (motion{}); bytes.Equal(before, after) {
		return true // front-end records hold no addresses
	}

	// Two pointers in each record may differ, and nothing in the gaps between.
	fields := p.recordFields()
	first, last := fields.address, len(before)-fields.size+fields.address
	pointers := 2 * p.pointerSize
	if !bytes.Equal(before[:first], after[:first]) || !bytes.Equal(before[last+pointers:], after[last+pointers:]) {
		return false
	}
	at := first
	for at < last && p.pointer(before[at:]) == 0 {
		at += fields.size
	}
	p.motion.slide = p.pointer(after[at:]) - p.pointer(before[at:])

	at = first
	if fields.size == 64 && p.pointerSize == 8 && !p.Big {
		at += sameLines(before[first:last], after[first:last], p.motion.slide)
	}
	for ; at <= last; at += fields.size {
		if !slid(p.pointer(before[at:]), p.pointer(after[at:]), p.motion.slide) {
			p.motion.uneven = true
		}
		if start, end := at+pointers, at+fields.size; at < last && !bytes.Equal(before[start:end], after[start:end]) {
			return false
		}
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

// sameLines is the loop of matches for the records of today's 64-bit compilers.
// It takes lines that start with the two pointers, and returns how many bytes
// of them are as expected.
func sameLines(before, after []byte, slide uint64) int {
	after = after[:len(before)]
	at := 0
	for ; at+64 <= len(before); at += 64 {
		a, b := (*[64]byte)(before[at:at+64]), (*[64]byte)(after[at:at+64])
		differ := (word(a, 2) ^ word(b, 2)) | (word(a, 3) ^ word(b, 3)) | (word(a, 4) ^ word(b, 4)) |
			(word(a, 5) ^ word(b, 5)) | (word(a, 6) ^ word(b, 6)) | (word(a, 7) ^ word(b, 7))
		if differ != 0 || !slid(word(a, 0), word(b, 0), slide) {
			break
		}
	}
	return at
}
