package pprof

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/internal/fault"
)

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

	mappingID              = 1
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
	f.at = s.pos
	tag := w.varint(s)
	f.number, f.wire = tag>>3, tag&7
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
	if size > uint64(s.end-s.pos) {
		w.overrun(f.at, s)
		return false
	}
	f.body = span{s.pos, s.pos + int(size)}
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
	for s := f.body; s.pos < s.end; {
		use(w.varint(&s))
	}
}

func appendNumber(b []byte, number, value uint64) []byte {
	return binary.AppendUvarint(append(b, byte(number<<3|wireVarint)), value)
}

func appendBytes[T string | []byte](b []byte, number uint64, body T) []byte {
	return append(binary.AppendUvarint(append(b, byte(number<<3|wireBytes)), uint64(len(body))), body...)
}
