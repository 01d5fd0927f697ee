package pprof

import (
	"bytes"
	"cmp"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
)

// Options adjust Read. The zero Options read what the Go toolchain reads.
type Options struct {
	Labels LabelFilter
	// SampleType names the column to read, in place of the first that Go takes.
	SampleType string
	// ByTime trusts a column of time over the counts beside it: it gives their
	// period, or takes their place if they have more than one.
	ByTime bool
	// OnSample is given the first few locations of each sample that counts, as places in
	// Profile.Locations, and its value. It must not keep them. It does not go with ByTime.
	OnSample func(locations []int, value int64)

	foldAfter int // for tests; 0 means defaultFoldAfter
}

// mostReserved bounds the room made for items that have been counted, but not yet checked.
const mostReserved = 1 << 16

// Read consumes a profile, gzipped or plain.
func Read(src *source.Source, opts Options) (*Profile, error) {
	w, err := load(src)
	if err != nil {
		return nil, err
	}
	opts.foldAfter = cmp.Or(opts.foldAfter, defaultFoldAfter)
	d := decoder{
		wire:       w,
		p:          &Profile{Names: []string{""}, Column: None, interrupted: src.Interrupted},
		opts:       opts,
		limits:     src.Limits,
		nameIDs:    map[string]int{"": unnamed},
		timeColumn: None,
	}
	d.decode()
	if d.err != nil {
		return nil, d.err
	}
	return d.p, nil
}

func load(src *source.Source) (wire, error) {
	const gzipMagic = "\x1f\x8b"
	head, err := src.Peek(len(gzipMagic))
	if err != nil {
		return wire{}, err
	}
	w := wire{inflated: bytes.Equal(head, []byte(gzipMagic)), interrupted: src.Interrupted}
	if w.inflated {
		w.data, err = src.Gunzip()
	} else {
		w.data, err = src.ReadAll(nil)
	}
	return w, err
}

type decoder struct {
	wire
	p      *Profile
	opts   Options
	limits source.Limits

	strings     []int          // where each string's field is
	stringNames map[uint64]int // the place in p.Names of each string that names a function
	nameIDs     map[string]int // the place in p.Names of each name

	mappings, functions, locations idTable

	functionFrames []Frame // by the index in functions; they have no Line

	spareFrames []Frame        // the unused end of a block that locations share
	numFrames   int            // in p.Locations
	firstFolded int            // the index in locations at which folding began
	folded      []int          // the place in p.Locations of each location from there on
	byContent   map[uint64]int // the place of such a location, by its hash

	stacks map[stackKey]int // the place in p.Stacks
	labels []label          // of the current sample

	timeColumn int    // the first type that is CPU time, or None
	period     period // as the header gives it
	pace       pace   // as the samples show it
}

// decode makes several passes, since fields come in any order: each takes the
// fields that the next refers to.
func (d *decoder) decode() {
	var counts [profileString + 1]int
	d.pass(func(f *field) {
		if f.number < uint64(len(counts)) {
			counts[f.number]++
		}
	})

	d.strings = make([]int, 0, counts[profileString])
	d.pass(d.stringTable)
	if len(d.data) > 0 && len(d.strings) == 0 {
		d.fail(len(d.data), fault.ErrTruncated, "no string table")
	}

	d.stringNames = make(map[uint64]int, min(counts[profileFunction], mostReserved))
	d.pass(d.header)

	d.p.Locations = make([]Location, 0, min(counts[profileLocation], mostReserved))
	d.pass(d.location)

	d.samples()
	d.settleSampling()
}

func (d *decoder) pass(decode func(*field)) {
	var f field
	all := span{end: len(d.data)}
	for d.next(&all, &f) {
		decode(&f)
	}
}

func (d *decoder) stringTable(f *field) {
	if f.number != profileString {
		return
	}
	length := d.message(f).len()
	switch {
	case len(d.strings) == 0 && length > 0:
		d.fail(f.at, fault.ErrMalformed, "the first string is not empty")
	case length > d.limits.MaxNameLength:
		d.fail(f.at, fault.ErrLimit, "string is longer than %d bytes", d.limits.MaxNameLength)
	}
	d.strings = append(d.strings, f.at)
}

func (d *decoder) checkString(at int, index uint64) {
	if index >= uint64(len(d.strings)) {
		d.fail(at, fault.ErrMalformed, "reference to string %d, but the table has %d", index, len(d.strings))
	}
}

// text returns a string whose index has been checked.
func (d *decoder) text(index uint64) []byte {
	if d.err != nil {
		return nil
	}
	var f field
	rest := span{pos: d.strings[index], end: len(d.data)}
	d.next(&rest, &f)
	return d.data[f.body.pos:f.body.end]
}

// The shapes of the messages that hold only numbers. From field 1 on, 'n' is a
// plain number and 's' the index of a string.
const (
	valueTypeShape = "ss"
	labelShape     = "ssn"
	mappingShape   = "nnnnssnnnn"
	lineShape      = "nn"
	functionShape  = "nsssn"
)

// flat decodes a message of one of those shapes, and returns its fields by number.
func (d *decoder) flat(outer *field, shape string) (values [1 + len(mappingShape)]uint64) {
	var f field
	s := d.message(outer)
	for d.next(&s, &f) {
		if f.number < 1 || f.number > uint64(len(shape)) {
			continue
		}
		values[f.number] = d.number(&f)
		if shape[f.number-1] == 's' {
			d.checkString(f.at, f.value)
		}
	}
	return values
}

// header decodes the fields that refer to strings alone. Those that are of no
// use here are still checked, since Go would refuse a bad one.
func (d *decoder) header(f *field) {
	switch f.number {
	case profileSampleType:
		d.sampleType(f)
	case profileMapping:
		d.mapping(f)
	case profileFunction:
		d.function(f)
	case profileDropFrames, profileKeepFrames, profileDefaultType:
		d.checkString(f.at, d.number(f))
	case profileTime, profileDuration:
		d.number(f)
	case profilePeriod:
		d.period.count = int64(d.number(f))
	case profilePeriodType:
		d.period.unit = timeUnit(d.text(d.flat(f, valueTypeShape)[valueTypeUnit]))
	case profileComment:
		d.numbers(f, func(index uint64) {
			d.checkString(f.at, index)
			d.comment(d.text(index))
		})
	}
}

func (d *decoder) function(f *field) {
	v := d.flat(f, functionShape)
	d.define(f, &d.functions, "function", v[functionID])
	if d.err == nil {
		frame := Frame{Name: d.name(v[functionName]), Start: int64(v[functionStart])}
		d.functionFrames = append(d.functionFrames, frame)
	}
}

// name interns a string. It hashes each one once, however many functions share it.
func (d *decoder) name(index uint64) int {
	if id, ok := d.stringNames[index]; ok {
		return id
	}
	text := d.text(index)
	id, ok := d.nameIDs[string(text)]
	if !ok {
		name := string(text)
		id = len(d.p.Names)
		d.p.Names = append(d.p.Names, name)
		d.nameIDs[name] = id
	}
	d.stringNames[index] = id
	return id
}
