package pprof

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/internal/fault"
)

// A field starts with a tag: its number, and its wire type in the low bits.
const wireTypeBits = 3

// The wire types of a protocol buffer.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

// The fields of profile.proto that we use, by message.
const (
	profileSampleType  = 1
	profileSample      = 2
	profileMapping     = 3
	profileLocation    = 4
	profileFunction    = 5
	profileString      = 6
	profileDropFrames  = 7
	profileKeepFrames  = 8
	profileTime        = 9
	profileDuration    = 10
	profilePeriodType  = 11
	profilePeriod      = 12
	profileComment     = 13
	profileDefaultType = 14

	valueTypeType = 1
	valueTypeUnit = 2

	sampleLocation = 1
	sampleValue    = 2
	sampleLabel    = 3

	labelKey    = 1
	labelText   = 2
	labelNumber = 3

	mappingID              = 1
	mappingStart           = 2
	mappingLimit           = 3
	mappingOffset          = 4
	mappingFile            = 5
	mappingBuildID         = 6
	mappingHasFunctions    = 7
	mappingHasInlineFrames = 10

	locationID      = 1
	locationMapping = 2
	locationAddress = 3
	locationLine    = 4

	lineFunction = 1
	lineNumber   = 2

	functionID    = 1
	functionName  = 2
	functionStart = 5
)

// A span is a range of the input.
type span struct{ pos, end int }

func (s span) len() int { return s.end - s.pos }

// A field is one field of a message.
type field struct {
	at     int // where its tag is
	number uint64
	wire   uint64
	value  uint64 // of a varint
	body   span   // of a length-delimited field
}

// A wire decodes fields. It keeps its first error, after which it finds no more.
type wire struct {
	data     []byte
	inflated bool
	err      error

	interrupted func() error // of the Source
	steps       int
}

// stepsPerCheck is how many fields or items are handled between two looks at
// the context: well under a millisecond's worth.
const stepsPerCheck = 1 << 12

// step counts a piece of work, and fails once the context has ended.
func (w *wire) step() {
	w.steps++
	if w.steps%stepsPerCheck == 0 && w.err == nil {
		w.err = w.interrupted()
	}
}

func (w *wire) fail(at int, cause error, format string, args ...any) {
	switch {
	case w.err != nil:
	case w.inflated:
		w.err = fault.AtOffset(0, cause, format+" (at byte %d after inflating)", append(args, at)...)
	default:
		w.err = fault.AtOffset(int64(at), cause, format, args...)
	}
}

// overrun reports a field that goes on past the end of its message.
func (w *wire) overrun(at int, s *span) {
	if s.end == len(w.data) {
		w.fail(at, fault.ErrTruncated, "input ends inside a field")
	} else {
		w.fail(at, fault.ErrMalformed, "field runs past the end of its message")
	}
	s.pos = s.end
}

func (w *wire) varint(s *span) uint64 {
	// Most numbers take one byte.
	if s.pos < s.end && w.data[s.pos] < 0x80 {
		s.pos++
		return uint64(w.data[s.pos-1])
	}
	value, n := binary.Uvarint(w.data[s.pos:s.end])
	switch {
	case n == 0:
		w.overrun(s.pos, s)
	case n < 0:
		w.fail(s.pos, fault.ErrMalformed, "number does not fit 64 bits")
		s.pos = s.end
	default:
		s.pos += n
	}
	return value
}

// next consumes one field of the message s, if there is one.
func (w *wire) next(s *span, f *field) bool {
	if s.pos == s.end || w.err != nil {
		return false
	}
	w.step()
	f.at = s.pos
	tag := w.varint(s)
	f.number = tag >> wireTypeBits
	f.wire = tag & (1<<wireTypeBits - 1)
	var size uint64
	switch f.wire {
	case wireVarint:
		f.value = w.varint(s)
	case wireBytes:
		size = w.varint(s)
	case wireFixed64:
		size = 8
	case wireFixed32:
		size = 4
	default:
		w.fail(f.at, fault.ErrMalformed, "unknown wire type %d", f.wire)
	}
	if size > uint64(s.len()) {
		w.overrun(f.at, s)
		return false
	}
	f.body = span{pos: s.pos, end: s.pos + int(size)}
	s.pos = f.body.end
	return w.err == nil
}

func (w *wire) expect(f *field, wireType uint64) {
	if f.wire != wireType {
		w.fail(f.at, fault.ErrMalformed, "field %d has wire type %d, want %d", f.number, f.wire, wireType)
	}
}

func (w *wire) number(f *field) uint64 {
	w.expect(f, wireVarint)
	return f.value
}

func (w *wire) message(f *field) span {
	w.expect(f, wireBytes)
	return f.body
}

// numbers calls use with each value of a repeated field, packed or not.
func (w *wire) numbers(f *field, use func(uint64)) {
	if f.wire != wireBytes {
		use(w.number(f))
		return
	}
	for s := f.body; s.pos < s.end && w.err == nil; {
		w.step()
		use(w.varint(&s))
	}
}

// appendTag takes the numbers below 16, whose tag is one byte. We write no others.
func appendTag(b []byte, number, wireType uint64) []byte {
	return append(b, byte(number<<wireTypeBits|wireType))
}

func appendNumber(b []byte, number, value uint64) []byte {
	b = appendTag(b, number, wireVarint)
	return binary.AppendUvarint(b, value)
}

func appendBytes[T string | []byte](b []byte, number uint64, body T) []byte {
	b = appendTag(b, number, wireBytes)
	b = binary.AppendUvarint(b, uint64(len(body)))
	return append(b, body...)
}
