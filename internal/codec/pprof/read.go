package pprof

import (
	"bytes"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/source"
)

// Read consumes a profile, gzipped or plain.
func Read(src *source.Source) (*Profile, error) {
	head, err := src.Peek(2)
	if err != nil {
		return nil, err
	}
	d := decoder{
		p:       &Profile{Names: []string{""}, Column: None},
		limits:  src.Limits,
		nameIDs: map[string]int{"": 0},
	}
	if d.inflated = bytes.Equal(head, []byte{0x1f, 0x8b}); d.inflated {
		d.data, err = src.Gunzip()
	} else {
		d.data, err = src.ReadAll(nil)
	}
	if err != nil {
		return nil, err
	}

	// Fields come in any order, so each pass takes those that the next refers to.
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
	const mostReserved = 1 << 16 // for items that have been counted, but not yet checked
	d.stringNames = make(map[uint64]int, min(counts[profileFunction], mostReserved))
	d.pass(d.header)
	d.p.Locations = make([]Location, 0, min(counts[profileLocation], mostReserved))
	d.pass(d.location)
	d.p.Stacks = make([]Stack, 0, len(d.p.Locations)/2)
	d.stacks = make(map[[2]int]int, len(d.p.Locations)/2)
	d.pass(d.sample)
	if d.err != nil {
		return nil, d.err
	}
	return d.p, nil
}

type decoder struct {
	wire
	p      *Profile
	limits source.Limits

	strings     []int          // where each string's field is
	stringNames map[uint64]int // the place in p.Names of each string that names a function
	nameIDs     map[string]int

	mappings, functions, locations table

	functionFrames []Frame
	frames         []Frame // the unused end of a block that locations share
	stacks         map[[2]int]int
}

func (d *decoder) pass(decode func(*field)) {
	var f field
	for all := (span{0, len(d.data)}); d.next(&all, &f); {
		decode(&f)
	}
}

func (d *decoder) stringTable(f *field) {
	if f.number != profileString {
		return
	}
	switch s := d.message(f); {
	case len(d.strings) == 0 && s.pos < s.end:
		d.fail(f.at, fault.ErrMalformed, "the first string is not empty")
	case s.end-s.pos > d.limits.MaxNameLength:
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
	var f field
	if d.err != nil || !d.next(&span{d.strings[index], len(d.data)}, &f) {
		return nil
	}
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
	for s := d.message(outer); d.next(&s, &f); {
		if f.number-1 < uint64(len(shape)) {
			if values[f.number] = d.number(&f); shape[f.number-1] == 's' {
				d.checkString(f.at, f.value)
			}
		}
	}
	return values
}

// A table gives the index of each ID of a file. IDs mostly count up from 1, and
// only those after that run need the map.
type table struct {
	run    int
	others map[uint64]int
}

func (t *table) find(id uint64) (int, bool) {
	if id-1 < uint64(t.run) {
		return int(id - 1), true
	}
	index, ok := t.others[id]
	return index, ok
}

// define gives an ID the next index of its table.
func (d *decoder) define(f *field, t *table, what string, id uint64) {
	switch _, taken := t.find(id); {
	case id == 0:
		d.fail(f.at, fault.ErrMalformed, "%s has no ID", what)
	case taken:
		d.fail(f.at, fault.ErrMalformed, "second %s with ID %d", what, id)
	case t.others != nil:
		t.others[id] = t.run + len(t.others)
	case id == uint64(t.run)+1:
		t.run++
	default:
		t.others = map[uint64]int{id: t.run}
	}
}

func (d *decoder) resolve(f *field, t *table, what string, id uint64) int {
	index, ok := t.find(id)
	if !ok {
		d.fail(f.at, fault.ErrMalformed, "no %s has ID %d", what, id)
	}
	return index
}

// header decodes the fields that refer to strings alone.
func (d *decoder) header(f *field) {
	switch f.number {
	case profileSampleType:
		v := d.flat(f, valueTypeShape)
		d.sampleType(d.text(v[valueTypeType]), d.text(v[valueTypeUnit]))
	case profileMapping:
		d.define(f, &d.mappings, "mapping", d.flat(f, mappingShape)[mappingID])
	case profileFunction:
		v := d.flat(f, functionShape)
		if d.define(f, &d.functions, "function", v[functionID]); d.err == nil {
			d.functionFrames = append(d.functionFrames, Frame{Name: d.name(v[functionName]), Start: int64(v[functionStart])})
		}
	case profileDropFrames, profileKeepFrames, profileDefaultType:
		d.checkString(f.at, d.number(f))
	case profileTime, profileDuration, profilePeriod:
		d.number(f)
	case profilePeriodType:
		d.flat(f, valueTypeShape)
	case profileComment:
		d.numbers(f, func(index uint64) { d.checkString(f.at, index) })
	}
}

func (d *decoder) sampleType(kind, unit []byte) {
	const mostListed = 16
	p := d.p
	isCPU := string(kind) == "samples" && string(unit) == "count" || string(kind) == "cpu" && string(unit) == "nanoseconds"
	if isCPU && p.Column == None {
		p.Column, p.Unit = p.NumTypes, string(unit)
	}
	if p.NumTypes++; p.NumTypes <= mostListed {
		p.Types = append(p.Types, ValueType{string(kind), string(unit)})
	}
}

// name interns a string. It hashes each one once, however many functions share it.
func (d *decoder) name(index uint64) int {
	id, ok := d.stringNames[index]
	if !ok {
		text := d.text(index)
		if id, ok = d.nameIDs[string(text)]; !ok {
			id = len(d.p.Names)
			d.p.Names = append(d.p.Names, string(text))
			d.nameIDs[d.p.Names[id]] = id
		}
		d.stringNames[index] = id
	}
	return id
}

func (d *decoder) location(outer *field) {
	if outer.number != profileLocation {
		return
	}
	if cap(d.frames) < 16 {
		d.frames = make([]Frame, 0, 512)
	}
	frames := d.frames
	var id, address uint64
	var f field
	for s := d.message(outer); d.next(&s, &f); {
		switch f.number {
		case locationID:
			id = d.number(&f)
		case locationMapping:
			d.number(&f)
		case locationAddress:
			address = d.number(&f)
		case locationLine:
			if len(frames) > d.limits.MaxInlineDepth {
				d.fail(f.at, fault.ErrLimit, "inlining is deeper than %d", d.limits.MaxInlineDepth)
			}
			frames = append(frames, d.frame(&f))
		}
	}
	if len(frames) == 0 {
		frames = append(frames, Frame{})
	}
	d.frames = frames[len(frames):]
	d.define(outer, &d.locations, "location", id)
	d.p.Locations = append(d.p.Locations, Location{address, frames[:len(frames):len(frames)]})
}

func (d *decoder) frame(f *field) Frame {
	v := d.flat(f, lineShape)
	if v[lineFunction] == 0 {
		return Frame{}
	}
	index := d.resolve(f, &d.functions, "function", v[lineFunction])
	if d.err != nil {
		return Frame{}
	}
	frame := d.functionFrames[index]
	frame.Line = int64(v[lineNumber])
	return frame
}

func (d *decoder) sample(outer *field) {
	if outer.number != profileSample {
		return
	}
	p := d.p
	var ids [2]uint64
	var value int64
	var depth, columns, labelled, otherNonZero int
	var f field
	for s := d.message(outer); d.next(&s, &f); {
		switch f.number {
		case sampleLocation:
			d.numbers(&f, func(id uint64) {
				if depth < len(ids) {
					ids[depth] = id
				}
				depth++
			})
		case sampleValue:
			d.numbers(&f, func(v uint64) {
				if columns == p.Column {
					value = int64(v)
				} else if v != 0 {
					otherNonZero = 1
				}
				columns++
			})
		case sampleLabel:
			d.flat(&f, labelShape)
			labelled = 1
		}
	}
	if columns != p.NumTypes || columns == 0 {
		d.fail(outer.at, fault.ErrMalformed, "sample has %d values, and the profile %d sample types", columns, p.NumTypes)
	}
	p.NumSamples++
	p.OtherNonZero += otherNonZero
	if value == 0 {
		return
	}
	p.NonZero++
	p.Labelled += labelled
	if value < 0 {
		p.Negative++
	}
	if depth > len(ids) {
		p.Deeper++
	}
	if depth == 0 {
		p.Stackless++
		return
	}
	d.addStack(outer, ids[:min(depth, len(ids))], value)
}

// addStack resolves only the locations that count, so like Go it lets a bad ID pass elsewhere.
func (d *decoder) addStack(f *field, ids []uint64, value int64) {
	key := [2]int{None, None}
	for i, id := range ids {
		key[i] = d.resolve(f, &d.locations, "location", id)
	}
	index, ok := d.stacks[key]
	if !ok {
		index = len(d.p.Stacks)
		d.stacks[key] = index
		d.p.Stacks = append(d.p.Stacks, Stack{Leaf: key[0], Caller: key[1]})
	}
	stack := &d.p.Stacks[index]
	stack.Value.Add(value)
	stack.Positive = sat.Add(stack.Positive, uint64(max(value, 0)))
}
