package pprof

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// sampleWeightComment starts the comment that holds Sampling.SampleWeight, for
// which pprof has no field. A decimal number follows.
const sampleWeightComment = "weight of one sample: "

// mostListedTypes is how many sample types are kept for messages.
const mostListedTypes = 16

// sampleType notes the next column. Go takes the first that is a count of samples or CPU time.
func (d *decoder) sampleType(f *field) {
	p := d.p
	v := d.flat(f, valueTypeShape)
	kind, unit := d.text(v[valueTypeType]), d.text(v[valueTypeUnit])
	isCount := string(kind) == "samples" && string(unit) == "count"
	isTime := string(kind) == "cpu" && string(unit) == "nanoseconds"
	if wanted := d.opts.SampleType; wanted != "" {
		isCount = string(kind) == wanted
		isTime = isCount && timeUnit(unit) == time.Nanosecond
	}
	if p.Column == None && (isCount || isTime) {
		p.Column = p.NumTypes
	}
	if d.timeColumn == None && isTime {
		d.timeColumn = p.NumTypes
	}
	if p.NumTypes < mostListedTypes {
		p.Types = append(p.Types, ValueType{Type: string(kind), Unit: string(unit)})
	}
	p.NumTypes++
}

func (d *decoder) comment(text []byte) {
	const longestNumber = len("9223372036854775807")
	digits, ok := bytes.CutPrefix(text, []byte(sampleWeightComment))
	if !ok || len(digits) > longestNumber {
		return
	}
	// "go tool pprof" keeps the comments of all that it merges, so there may be several.
	if weight, err := strconv.ParseInt(string(digits), 10, 64); err == nil {
		d.p.Sampling.SampleWeight = max(d.p.Sampling.SampleWeight, weight)
	}
}

// A period is the distance between samples, as a file gives it.
type period struct {
	count int64
	unit  time.Duration // 0 if it is no time, such as cycles
}

func timeUnit(name []byte) time.Duration {
	switch string(name) {
	case "nanoseconds":
		return time.Nanosecond
	case "microseconds":
		return time.Microsecond
	case "milliseconds":
		return time.Millisecond
	case "seconds":
		return time.Second
	}
	return 0
}

// duration returns 0 for a period that is no possible time.
func (p period) duration() time.Duration {
	if p.unit == 0 || p.count < 0 || p.count > math.MaxInt64/int64(p.unit) {
		return 0
	}
	return time.Duration(p.count) * p.unit
}

// A pace finds out whether each sample's time is its count times one period.
type pace struct {
	period  int64 // of the first sample that has a count and a time
	varies  bool
	anyTime bool
}

func (p *pace) observe(count, time int64) {
	if time != 0 {
		p.anyTime = true
	}
	if p.period == 0 && count != 0 {
		p.period = max(time/count, 0)
	}
	if time != count*p.period || count != 0 && p.period == 0 {
		p.varies = true
	}
}

// settleSampling says what the values measure. It may read the samples again, by their time.
func (d *decoder) settleSampling() {
	p := d.p
	if p.Column == None {
		p.Sampling = callgraph.Sampling{}
		return
	}
	s := callgraph.Sampling{Period: d.period.duration()}
	switch {
	case p.Column == d.timeColumn:
		s.Unit = callgraph.Nanoseconds
	case !d.pace.anyTime:
	case !d.opts.ByTime:
		p.MixedPeriods = d.pace.varies && s.Period > 0
	case d.pace.varies:
		s.Unit = callgraph.Nanoseconds
		p.Column = d.timeColumn
		d.samples()
	default:
		s.Period = time.Duration(d.pace.period)
	}
	p.Sampling = s.WithOneSample(p.Sampling.SampleWeight)
}
