// Package perfdata reads the recordings of Linux's "perf record", from a file or a
// pipe, compressed or not. Its memory does not grow with the number of samples.
package perfdata

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
)

const (
	magic          = "PERFILE2"
	bigEndianMagic = "2ELIFREP"
	firstMagic     = "PERFFILE" // before Linux 3.4
	pipeHeaderSize = 16
)

var le = binary.LittleEndian

// Matches reports whether a file that starts with these 8 bytes or more is perf's.
func Matches(start []byte) bool {
	kind := string(start[:min(len(start), len(magic))])
	return kind == magic || kind == bigEndianMagic || kind == firstMagic
}

// Read gives visit each sample, in order of time. Of several events, it takes the
// one that best shows where a program runs.
//
// A file, unlike a pipe's output, has its build IDs at its end. whole gives access
// to that. If it is nil, such a file is taken into memory.
func Read(src *source.Source, whole *io.SectionReader, visit func(*recording.Sample) error) (*recording.Facts, error) {
	start, err := src.Peek(pipeHeaderSize)
	switch {
	case err != nil:
		return nil, err
	case len(start) == 0:
		return nil, fault.AtOffset(0, fault.ErrEmpty, "no recording")
	case !Matches(start):
		return nil, fault.AtOffset(0, fault.ErrUnknownFormat, "not a perf.data file")
	case !bytes.HasPrefix(start, []byte(magic)):
		return nil, fault.AtOffset(0, fault.ErrUnsupported, "a recording from a big-endian machine, or from before Linux 3.4")
	case len(start) < pipeHeaderSize:
		return nil, fault.AtOffset(int64(len(start)), fault.ErrTruncated, "the recording ends in its header")
	}
	r := &reader{src: src, visit: visit, processes: map[uint32]*process{}, buildIDs: map[string][]byte{}}
	if le.Uint64(start[len(magic):]) == pipeHeaderSize {
		err = r.readPipe()
	} else {
		err = r.readFile(whole)
	}
	if err != nil {
		return nil, err
	}
	r.facts.Files = r.files.List
	return &r.facts, nil
}

type reader struct {
	src   *source.Source
	visit func(*recording.Sample) error

	events    events
	buildIDs  map[string][]byte // by path
	files     recording.Files
	processes map[uint32]*process
	queue     queue
	sample    recording.Sample
	facts     recording.Facts
}

func (r *reader) readPipe() error {
	if _, err := io.CopyN(io.Discard, r.src, pipeHeaderSize); err != nil {
		return err
	}
	return r.readRecords(r.src, pipeHeaderSize)
}

func (r *reader) readFile(whole *io.SectionReader) error {
	if whole == nil {
		data, err := r.src.ReadAll(nil)
		if err != nil {
			return err
		}
		whole = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	}
	if whole.Size() > r.src.MaxSize {
		return fault.AtOffset(r.src.MaxSize, fault.ErrLimit, "the recording has more than %d bytes", r.src.MaxSize)
	}
	data, err := r.readHeader(source.NewParts(whole, whole.Size(), r.src.Limits))
	if err != nil {
		return err
	}
	return r.readRecords(io.NewSectionReader(whole, int64(data.offset), int64(data.size)), int64(data.offset))
}

// The types of record. The kernel writes those below 64, and perf the others.
const (
	recordMap           = 1
	recordLost          = 2
	recordCommand       = 3
	recordExit          = 4
	recordFork          = 7
	recordSample        = 9
	recordMap2          = 10
	recordEvent         = 64
	recordTracingData   = 66
	recordBuildID       = 67
	recordEndOfRound    = 68
	recordAuxiliaryData = 71
	recordCompressed    = 81
	recordCompressed2   = 83

	recordHeaderSize = 8
	maxRecordSize    = 1<<16 - 1
)

// A record is one entry of the recording.
type record struct {
	kind   uint32
	misc   uint16
	body   []byte
	offset int64 // of the record or, if it was compressed, of the record that held it
}

func (rec *record) fail(cause error, format string, args ...any) error {
	return fault.AtOffset(rec.offset, cause, format, args...)
}

// A stream splits bytes into records.
type stream struct {
	in     *bufio.Reader
	offset int64
}

func newStream(r io.Reader, offset int64) *stream {
	return &stream{in: bufio.NewReaderSize(r, 4*maxRecordSize), offset: offset}
}

// next returns a record that is valid until the following call, or io.EOF.
func (s *stream) next() (record, error) {
	header, err := s.in.Peek(recordHeaderSize)
	if len(header) == 0 && errors.Is(err, io.EOF) {
		return record{}, io.EOF
	}
	if err != nil {
		return record{}, s.cutOff(err)
	}
	rec := record{kind: le.Uint32(header), misc: le.Uint16(header[4:]), offset: s.offset}
	size := int(le.Uint16(header[6:]))
	if size < recordHeaderSize {
		return record{}, rec.fail(fault.ErrMalformed, "a record of %d bytes", size)
	}
	whole, err := s.in.Peek(size)
	if err != nil {
		return record{}, s.cutOff(err)
	}
	rec.body = whole[recordHeaderSize:]
	return rec, s.skip(uint64(size))
}

func (s *stream) skip(n uint64) error {
	for n > 0 {
		skipped, err := s.in.Discard(int(min(n, maxRecordSize)))
		if err != nil {
			return s.cutOff(err)
		}
		s.offset += int64(skipped)
		n -= uint64(skipped)
	}
	return nil
}

func (s *stream) cutOff(err error) error {
	if errors.Is(err, io.EOF) {
		return fault.AtOffset(s.offset, fault.ErrTruncated, "the recording ends inside a record")
	}
	return err
}

// readRecords reads all the records, and those inside them.
func (r *reader) readRecords(in io.Reader, offset int64) error {
	outer := &payloads{reader: r, stream: newStream(in, offset)}
	err := outer.advance()
	if err == nil {
		err = r.readCompressed(outer)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return r.queue.drain(allTimes, r.apply)
}

// take handles a record in the order of the file.
func (r *reader) take(rec record, s *stream) error {
	if err := r.src.Interrupted(); err != nil {
		return err
	}
	switch rec.kind {
	case recordEvent:
		return r.events.addFromRecord(rec)
	case recordBuildID:
		return r.addBuildID(rec)
	case recordEndOfRound:
		return r.queue.endRound(r.apply)
	case recordTracingData, recordAuxiliaryData:
		return skipTrailer(rec, s)
	case recordSample, recordMap, recordMap2, recordCommand, recordFork, recordExit:
		time, err := r.events.timeOf(rec)
		if err != nil {
			return err
		}
		return r.queue.add(rec, time, r.apply)
	case recordLost:
		if len(rec.body) >= 16 {
			r.facts.Lost += le.Uint64(rec.body[8:])
		}
	}
	return nil
}

// skipTrailer passes over the data that follows a record without counting toward its size.
func skipTrailer(rec record, s *stream) error {
	switch {
	case rec.kind == recordTracingData && len(rec.body) >= 4:
		return s.skip(uint64(le.Uint32(rec.body)))
	case len(rec.body) >= 8:
		return s.skip(le.Uint64(rec.body))
	}
	return rec.fail(fault.ErrMalformed, "a record of type %d is too short", rec.kind)
}

// apply handles a record in the order of time.
func (r *reader) apply(rec record) error {
	if rec.kind == recordSample {
		return r.applySample(rec)
	}
	return r.applyToProcess(rec)
}
