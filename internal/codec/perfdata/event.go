package perfdata

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
)

// The fields that a sample may have.
const (
	hasIP         = 1 << 0
	hasThread     = 1 << 1
	hasTime       = 1 << 2
	hasAddress    = 1 << 3
	hasCounters   = 1 << 4
	hasCallChain  = 1 << 5
	hasID         = 1 << 6
	hasCPU        = 1 << 7
	hasPeriod     = 1 << 8
	hasStream     = 1 << 9
	hasRaw        = 1 << 10
	hasBranches   = 1 << 11
	hasRegisters  = 1 << 12
	hasIdentifier = 1 << 16
)

// The bits of an event's branch filter.
const (
	branchesOfAnyKind = 1 << 3
	branchesAsStack   = 1 << 11 // only the calls that have not returned
	branchesHaveIndex = 1 << 17
	branchesCounted   = 1 << 19
)

// An event is one thing that perf was asked to sample.
type event struct {
	fields        uint64
	counterFormat uint64
	branchFilter  uint64
	registers     uint64
	stampsAll     bool // records other than samples end in a time too
	period        recording.Period
	merit         merit
	kind          string // equal for the twins that hybrid processors need, one for each kind of core
}

// merit ranks events by how well they show where a program runs.
type merit int

const (
	noMerit merit = iota // page faults, cache misses, tracepoints
	rawEvent
	clockEvent
	cyclesEvent
	instructionsEvent
	branchRecords
)

const minAttributesSize = 64

func parseEvent(attributes []byte) *event {
	const (
		flagNoUser    = 1 << 4
		flagFrequency = 1 << 10
		flagStampsAll = 1 << 18
	)
	word := func(offset int) uint64 {
		if offset+8 > len(attributes) {
			return 0 // an older perf wrote fewer
		}
		return le.Uint64(attributes[offset:])
	}
	rate := word(16)
	flags := word(40)
	e := &event{fields: word(24), counterFormat: word(32), branchFilter: word(72), registers: word(80)}
	e.stampsAll = flags&flagStampsAll != 0
	e.kind, e.merit = classify(uint32(word(0)), word(8))
	e.period = recording.Period{Length: rate, Unit: e.kind}
	switch {
	case rate == 0: // it is only read when another event is sampled
		e.merit = noMerit
	case flags&flagFrequency != 0:
		e.period = recording.Period{Length: max(1, uint64(time.Second)/rate), Unit: recording.Nanoseconds}
	case e.merit == clockEvent:
		e.period.Unit = recording.Nanoseconds
	}
	if flags&flagNoUser != 0 {
		e.merit = noMerit
	}
	if e.tracesBranches() && rate != 0 && e.kind != dummyEvent {
		e.merit = branchRecords
	}
	return e
}

// rawTimeEvents are cycles and instructions, by the numbers of Intel, AMD and Arm. 0 is AMD's ibs_op.
var rawTimeEvents = []uint64{0x3c, 0xc0, 0x1c0, 0x76, 0x11, 0x08, 0}

// dummyEvent only carries the records of maps and processes.
const dummyEvent = "dummy"

func classify(source uint32, config uint64) (kind string, m merit) {
	const (
		hardware = 0
		software = 1
		raw      = 4
		dynamic  = 6 // from here on, the numbers are given out at boot
	)
	// The high half of a hardware event's config names the kind of core.
	switch number := uint32(config); {
	case source == hardware && number == 0:
		return "cycles", cyclesEvent
	case source == hardware && number == 1:
		return "instructions", instructionsEvent
	case source == hardware && number == 9:
		return "ref-cycles", cyclesEvent
	case source == software && number == 0:
		return "cpu-clock", clockEvent
	case source == software && number == 1:
		return "task-clock", clockEvent
	case source == software && number == 9:
		return dummyEvent, noMerit
	case (source == raw || source >= dynamic) && slices.Contains(rawTimeEvents, config):
		return fmt.Sprintf("event %#x", config), rawEvent
	}
	return fmt.Sprintf("event %d:%#x", source, config), noMerit
}

// tracesBranches reports whether samples list every taken branch, so that the code between two ran.
func (e *event) tracesBranches() bool {
	return e.fields&hasBranches != 0 && e.branchFilter&branchesOfAnyKind != 0 && e.branchFilter&branchesAsStack == 0
}

// events are those of one recording.
type events struct {
	first, best *event
	several     bool
	byID        map[uint64]*event
}

func (es *events) add(attributes, ids []byte) {
	e := parseEvent(attributes)
	if es.first == nil {
		es.first = e
		es.byID = map[uint64]*event{}
	} else {
		es.several = true
	}
	if es.best == nil || e.merit > es.best.merit {
		es.best = e
	}
	for ; len(ids) >= 8; ids = ids[8:] {
		es.byID[le.Uint64(ids)] = e
	}
}

func (es *events) addFromRecord(rec record) error {
	if len(rec.body) < minAttributesSize {
		return rec.fail(fault.ErrMalformed, "an event's record is too short")
	}
	size := max(uint64(le.Uint32(rec.body[4:])), minAttributesSize)
	if size > uint64(len(rec.body)) {
		return rec.fail(fault.ErrMalformed, "an event's record is too short")
	}
	es.add(rec.body[:size], rec.body[size:])
	return nil
}

// wanted reports whether the samples of e are to be used.
func (es *events) wanted(e *event) bool { return e.merit == es.best.merit && e.kind == es.best.kind }

// words returns how many of some one-word fields an event has.
func (e *event) words(fields uint64) int { return bits.OnesCount64(e.fields & fields) }

// of returns the event that a record belongs to. All events keep their ID in the same place.
func (es *events) of(rec record) (*event, error) {
	first := es.first
	if first == nil {
		return nil, rec.fail(fault.ErrMalformed, "a record comes before any event")
	}
	isSample := rec.kind == recordSample
	if !es.several || first.fields&(hasID|hasIdentifier) == 0 || !isSample && !first.stampsAll {
		return first, nil
	}
	var position int
	switch {
	case first.fields&hasIdentifier != 0 && isSample:
		position = 0
	case first.fields&hasIdentifier != 0:
		position = -1
	case isSample:
		position = first.words(hasIP | hasThread | hasTime | hasAddress)
	default:
		position = -1 - first.words(hasStream|hasCPU)
	}
	id, err := rec.word(position)
	if e, ok := es.byID[id]; ok || err != nil {
		return e, err
	}
	if isSample {
		return nil, rec.fail(fault.ErrMalformed, "a sample of the unknown event %d", id)
	}
	return first, nil // perf's own records of what ran before it began have no ID
}

// timeOf returns 0 for a record that cannot be ordered by time.
func (es *events) timeOf(rec record) (uint64, error) {
	e, err := es.of(rec)
	switch {
	case err != nil || !e.stampsAll || e.fields&hasTime == 0:
		return 0, err
	case rec.kind == recordSample:
		return rec.word(e.words(hasIdentifier | hasIP | hasThread))
	}
	return rec.word(-1 - e.words(hasID|hasStream|hasCPU|hasIdentifier))
}

// word returns the 8 bytes at a position of the body. -1 is the last.
func (rec *record) word(position int) (uint64, error) {
	start := 8 * position
	if position < 0 {
		start += len(rec.body)
	}
	if start < 0 || start+8 > len(rec.body) {
		return 0, rec.fail(fault.ErrMalformed, "a record of type %d is too short", rec.kind)
	}
	return le.Uint64(rec.body[start:]), nil
}
