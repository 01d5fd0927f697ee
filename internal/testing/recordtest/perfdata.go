// Package recordtest makes recordings for tests: traces of real programs, and perf.data
// files with what no machine at hand can record.
package recordtest

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/zstd"

	"github.com/pgokit/pgokit/internal/codec/recording"
)

// An Event is what a recording samples. The zero Event is the cycle counter.
type Event struct {
	Type      uint32
	Config    uint64
	Period    uint64 // 0 means 100,000
	Frequency bool   // Period is samples a second
	Branches  bool
	Registers uint64 // perf's mask
	Callers   bool
}

// The Type and Config of some events.
const (
	Software   = 1
	CPUClock   = 0
	PageFaults = 2
)

// AllRegisters is the mask of a bare --user-regs on x86-64.
const AllRegisters = 0xff0fff

// A Sample is one sample of an event, by its index.
type Sample struct {
	Event     int
	Process   uint32
	IP        uint64
	Kernel    bool
	Callers   []uint64
	Branches  []recording.Branch
	Registers [24]uint64
}

// A Recording collects records, each one tick later than the last unless Time is changed.
type Recording struct {
	Events []Event
	Time   uint64
	// Old makes maps as kernels before 3.12 did, and pads build IDs without giving their length.
	Old bool
	// BuildIDsInMaps is perf's --buildid-mmap.
	BuildIDsInMaps bool
	// Compressed is perf's -z.
	Compressed bool

	records  []byte
	buildIDs [][]byte
}

var le = binary.LittleEndian

func words(values ...uint64) (data []byte) {
	for _, value := range values {
		data = le.AppendUint64(data, value)
	}
	return data
}

func pair(low, high uint32) uint64 { return uint64(high)<<32 | uint64(low) }

func padded(text string) []byte { return append([]byte(text), make([]byte, 8-len(text)%8)...) }

func record(kind uint32, misc uint16, parts ...[]byte) []byte {
	body := bytes.Join(parts, nil)
	return append(words(pair(kind, uint32(misc)|uint32(8+len(body))<<16)), body...)
}

const (
	inKernel = 1
	inUser   = 2
	firstID  = 100
)

// add adds a record that is no sample, with the process, time and event that such records end in.
func (r *Recording) add(kind uint32, misc uint16, process uint32, parts ...[]byte) {
	r.Time++
	parts = append(parts, words(pair(process, process), r.Time, firstID))
	r.records = append(r.records, record(kind, misc, parts...)...)
}

// Map records an executable mapping.
func (r *Recording) Map(process uint32, m recording.Mapping) {
	const readAndExecute = 5
	start := words(pair(process, process), m.Start, m.End-m.Start, m.Offset)
	id := m.File.BuildID
	identity := make([]byte, 24)
	var misc uint16 = inUser
	switch {
	case id == nil:
	case r.BuildIDsInMaps:
		misc |= 0x4000
		identity[0] = byte(copy(identity[4:], id))
	default:
		r.addBuildID(m.File)
	}
	if r.Old {
		r.add(1, misc, process, start, padded(m.File.Path))
	} else {
		r.add(10, misc, process, start, identity, words(readAndExecute), padded(m.File.Path))
	}
}

func (r *Recording) addBuildID(file *recording.File) {
	field := make([]byte, 4+24)
	size := copy(field[4:24], file.BuildID)
	var misc uint16 = inUser
	if !r.Old {
		misc |= 0x8000
		field[24] = byte(size)
	}
	r.buildIDs = append(r.buildIDs, record(67, misc, field, padded(file.Path), make([]byte, 4)))
}

// Fork records a new process or, if it is its own parent, a new thread.
func (r *Recording) Fork(process, thread, parent uint32) {
	r.add(7, 0, process, words(pair(process, parent), pair(thread, parent), r.Time))
}

// Exit records the end of a thread.
func (r *Recording) Exit(process, thread uint32) {
	r.add(4, 0, process, words(pair(process, process), pair(thread, thread), r.Time))
}

// Exec records that a process has begun another program.
func (r *Recording) Exec(process uint32) {
	r.add(3, 0x2000, process, words(pair(process, process)), padded("program"))
}

// Lose records that samples were lost.
func (r *Recording) Lose(samples uint64) { r.add(2, 0, 0, words(firstID, samples)) }

// EndRound records that perf has emptied every processor's buffer.
func (r *Recording) EndRound() { r.records = append(r.records, record(68, 0)...) }

// Add records a sample, with the fields that its event has.
func (r *Recording) Add(s Sample) {
	const userMark = 1<<64 - 512
	r.Time++
	e := r.Events[s.Event]
	fields := []uint64{s.IP, pair(s.Process, s.Process), r.Time, uint64(firstID + s.Event)}
	if e.Callers {
		fields = append(fields, uint64(1+len(s.Callers)), userMark)
		fields = append(fields, s.Callers...)
	}
	if e.Branches {
		fields = append(fields, uint64(len(s.Branches)))
		for _, branch := range s.Branches {
			fields = append(fields, branch.From, branch.To, 2) // predicted
		}
	}
	if e.Registers != 0 {
		fields = append(fields, 2) // 64 bits
		for rest := e.Registers; rest != 0; rest &= rest - 1 {
			fields = append(fields, s.Registers[bits.TrailingZeros64(rest)])
		}
	}
	var misc uint16 = inUser
	if s.Kernel {
		misc = inKernel
	}
	r.records = append(r.records, record(9, misc, words(fields...))...)
}

func bit(on bool, number int) uint64 {
	if on {
		return 1 << number
	}
	return 0
}

const attributesSize = 96

func (e Event) attributes() []byte {
	const addressThreadTimeAndID = 1<<0 | 1<<1 | 1<<2 | 1<<6
	if e.Period == 0 {
		e.Period = 100_000
	}
	fields := addressThreadTimeAndID | bit(e.Callers, 5) | bit(e.Branches, 11) | bit(e.Registers != 0, 12)
	flags := bit(e.Frequency, 10) | 1<<18
	return words(pair(e.Type, attributesSize), e.Config, e.Period, fields, 0, flags, 0, 0, 0, bit(e.Branches, 3), e.Registers, 0)
}

// body cuts the compressed stream without regard to the records in it, and leaves its frame open.
func (r *Recording) body() []byte {
	if !r.Compressed {
		return r.records
	}
	var stream bytes.Buffer
	encoder, _ := zstd.NewWriter(&stream, zstd.WithEncoderConcurrency(1))
	_, _ = encoder.Write(r.records)
	_ = encoder.Flush()
	var records []byte
	for n := 0; stream.Len() > 0; n++ {
		payload := stream.Next(1001)
		if n%2 == 0 {
			records = append(records, record(81, 0, payload)...)
		} else {
			records = append(records, record(83, 0, words(uint64(len(payload))), padded(string(payload)))...)
		}
	}
	return records
}

// Pipe returns what "perf record -o -" would write.
func (r *Recording) Pipe() []byte {
	data := append([]byte("PERFILE2"), words(16)...)
	for i, e := range r.Events {
		data = append(data, record(64, 0, e.attributes(), words(uint64(firstID+i)))...)
	}
	return append(data, r.body()...)
}

// File returns a perf.data file.
func (r *Recording) File() []byte {
	const (
		headerSize = 104
		entrySize  = attributesSize + 16
	)
	var ids, events []byte
	for i, e := range r.Events {
		events = append(events, e.attributes()...)
		events = append(events, words(uint64(headerSize+len(ids)), 8)...)
		ids = append(ids, words(uint64(firstID+i))...)
	}
	body := r.body()
	buildIDs := bytes.Join(r.buildIDs, nil)
	eventsAt := uint64(headerSize + len(ids))
	bodyAt := eventsAt + uint64(len(events))
	header := words(headerSize, entrySize, eventsAt, uint64(len(events)), bodyAt, uint64(len(body)), 0, 0, 1<<2, 0, 0, 0)
	features := words(bodyAt+uint64(len(body))+16, uint64(len(buildIDs)))
	return bytes.Join([][]byte{[]byte("PERFILE2"), header, ids, events, body, features, buildIDs}, nil)
}
