package pprof

import (
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/sat"
)

// countedLocations is how many of a sample's locations Go looks at.
const countedLocations = 2

// VisitedLocations is how many Options.OnSample is given. Those past the first two
// take the place of wrappers, which Go leaves out.
const VisitedLocations = 4

// A stackKey is the places in Profile.Locations of a leaf and its caller.
type stackKey [countedLocations]int

// A rawSample is what matters of one sample of the file.
type rawSample struct {
	ids   [VisitedLocations]uint64
	depth int // how many locations it has

	value    int64 // in Profile.Column
	time     int64 // in decoder.timeColumn
	columns  int
	hasOther bool // whether a column but Profile.Column is not zero

	labelled bool
}

// samples adds up the values in p.Column by stack, from scratch.
func (d *decoder) samples() {
	expected := len(d.p.Locations) / 2 // a stack has two locations, which few others share
	d.p.Census = Census{}
	d.p.Stacks = make([]Stack, 0, expected)
	d.stacks = make(map[stackKey]int, expected)
	d.pass(func(f *field) {
		if f.number == profileSample {
			d.sample(f)
		}
	})
}

func (d *decoder) sample(f *field) {
	p := d.p
	s := d.rawSample(f)
	if s.columns != p.NumTypes || s.columns == 0 {
		d.fail(f.at, fault.ErrMalformed, "sample has %d values, and the profile %d sample types", s.columns, p.NumTypes)
	}
	if d.opts.Labels.isSet() && !d.opts.Labels.accepts(d.labels) {
		p.Unwanted++
		return
	}
	p.NumSamples++
	d.pace.observe(s.value, s.time)
	if s.hasOther {
		p.OtherNonZero++
	}
	if s.value == 0 {
		return
	}
	p.NonZero++
	if s.value < 0 {
		p.Negative++
	}
	if s.labelled {
		p.Labelled++
	}
	if s.depth > countedLocations {
		p.Deeper++
	}
	if s.depth == 0 {
		p.Stackless++
		return
	}
	d.addStack(f, s.ids[:min(s.depth, countedLocations)], s.value)
	if d.opts.OnSample != nil {
		d.visit(f, s.ids[:min(s.depth, len(s.ids))], s.value)
	}
}

func (d *decoder) visit(f *field, ids []uint64, value int64) {
	places := make([]int, len(ids))
	for i, id := range ids {
		places[i] = d.place(f, id)
	}
	if d.err == nil {
		d.opts.OnSample(places, value)
	}
}

// rawSample decodes a sample. If there is a filter, its labels go to d.labels.
func (d *decoder) rawSample(outer *field) rawSample {
	var s rawSample
	d.labels = d.labels[:0]
	var f field
	body := d.message(outer)
	for d.next(&body, &f) {
		switch f.number {
		case sampleLocation:
			d.numbers(&f, func(id uint64) {
				if s.depth < len(s.ids) {
					s.ids[s.depth] = id
				}
				s.depth++
			})
		case sampleValue:
			d.numbers(&f, func(v uint64) {
				if s.columns == d.timeColumn {
					s.time = int64(v)
				}
				if s.columns == d.p.Column {
					s.value = int64(v)
				} else if v != 0 {
					s.hasOther = true
				}
				s.columns++
			})
		case sampleLabel:
			s.labelled = true
			d.label(&f)
		}
	}
	return s
}

// addStack resolves only the locations that count, so like Go it lets a bad ID pass elsewhere.
func (d *decoder) addStack(f *field, ids []uint64, value int64) {
	key := stackKey{None, None}
	for i, id := range ids {
		key[i] = d.place(f, id)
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
