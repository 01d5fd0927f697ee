package pprof

import (
	"bufio"
	"io"
	"strconv"

	"github.com/klauspost/compress/gzip"

	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// fixedStrings start the string table of every profile that we write.
var fixedStrings = [...]string{"", "samples", "count", "cpu", "nanoseconds"}

// The places in fixedStrings of the two types. Each is followed by its unit.
const (
	samplesType = 1
	cpuType     = 3
)

// onlyMapping is the ID of the one mapping, which tells pprof that there is nothing left to symbolize.
const onlyMapping = 1

// A Header says how a profile is written. The zero Header is for plain counts.
type Header struct {
	Sampling callgraph.Sampling
	Compress bool
}

// An Encoder is told the content of a profile with one column. It numbers
// functions and locations in the order that they are added.
type Encoder struct {
	out  *bufio.Writer
	err  error  // of out
	part uint64 // the field that this pass writes: profileSample or profileLocation

	numLocations, numFunctions uint64
	functions, names           []byte // collected in the pass for locations
	message, line, framed      []byte // scratch
}

// A Line is a line of a function that an Encoder has numbered.
type Line struct {
	Function uint64
	Number   int64
}

// Encode writes the profile that describe gives to an Encoder. Samples and
// locations can take far more room than what they are made from, so they are not
// collected: describe is called once for each, and must say the same both times.
func Encode(w io.Writer, h Header, describe func(*Encoder)) error {
	if h.Compress {
		z := gzip.NewWriter(w)
		if err := Encode(z, Header{Sampling: h.Sampling}, describe); err != nil {
			return err
		}
		return z.Close()
	}
	out := bufio.NewWriterSize(w, 64<<10)
	out.Write(appendHeader(nil, h.Sampling))
	samples := Encoder{out: out, part: profileSample}
	describe(&samples)
	if samples.err != nil {
		return samples.err
	}
	rest := Encoder{out: out, part: profileLocation}
	describe(&rest)
	rest.finish(h.Sampling)
	return out.Flush()
}

func appendHeader(b []byte, s callgraph.Sampling) []byte {
	column := uint64(samplesType)
	if s.Unit == callgraph.Nanoseconds {
		column = cpuType
	}
	b = appendBytes(b, profileSampleType, valueType(column))
	// pprof merges only profiles with one period type, and this is the runtime's.
	b = appendBytes(b, profilePeriodType, valueType(cpuType))
	if s.Period > 0 {
		b = appendNumber(b, profilePeriod, uint64(s.Period))
	}
	mapping := appendNumber(nil, mappingID, onlyMapping)
	for has := uint64(mappingHasFunctions); has <= mappingHasInlineFrames; has++ {
		mapping = appendNumber(mapping, has, 1)
	}
	return appendBytes(b, profileMapping, mapping)
}

func valueType(name uint64) []byte {
	b := appendNumber(nil, valueTypeType, name)
	return appendNumber(b, valueTypeUnit, name+1)
}

// finish writes the functions and the strings. The strings come last and the last
// is used, so a file that is cut short never looks whole.
func (e *Encoder) finish(s callgraph.Sampling) {
	e.out.Write(e.functions)
	if s.SampleWeight > 0 {
		e.out.Write(appendNumber(nil, profileComment, e.nextString()))
		e.names = appendBytes(e.names, profileString, sampleWeightComment+strconv.FormatInt(s.SampleWeight, 10))
	}
	for _, text := range fixedStrings {
		e.out.Write(appendBytes(nil, profileString, text))
	}
	e.out.Write(e.names)
}

// nextString returns the index that the next string will have.
func (e *Encoder) nextString() uint64 { return uint64(len(fixedStrings)) + e.numFunctions }

// Failed reports whether writing has failed, so that there is no point in going on.
func (e *Encoder) Failed() bool { return e.err != nil }

// Function adds a function and returns its number.
func (e *Encoder) Function(name string, start int64) uint64 {
	nameIndex := e.nextString()
	e.numFunctions++
	if e.part == profileLocation {
		e.message = appendNumber(e.message[:0], functionID, e.numFunctions)
		e.message = appendNumber(e.message, functionName, nameIndex)
		e.message = appendNumber(e.message, functionStart, uint64(start))
		e.functions = appendBytes(e.functions, profileFunction, e.message)
		e.names = appendBytes(e.names, profileString, name)
	}
	return e.numFunctions
}

// WantsLines reports whether this pass looks at the lines of a location. If not,
// they may be left out.
func (e *Encoder) WantsLines() bool { return e.part == profileLocation }

// Location adds a location, innermost line first, and returns its number. Each
// gets its own address, or Go would take a recursive call for no call.
func (e *Encoder) Location(lines ...Line) uint64 {
	e.numLocations++
	if e.part != profileLocation {
		return e.numLocations
	}
	b := appendNumber(e.message[:0], locationID, e.numLocations)
	b = appendNumber(b, locationMapping, onlyMapping)
	b = appendNumber(b, locationAddress, e.numLocations)
	for _, line := range lines {
		e.line = appendNumber(e.line[:0], lineFunction, line.Function)
		e.line = appendNumber(e.line, lineNumber, uint64(line.Number))
		b = appendBytes(b, locationLine, e.line)
	}
	e.emit(b)
	return e.numLocations
}

// Sample adds a sample, leaf first.
func (e *Encoder) Sample(value int64, locations ...uint64) {
	if e.part != profileSample {
		return
	}
	b := e.message[:0]
	for _, id := range locations {
		b = appendNumber(b, sampleLocation, id)
	}
	e.emit(appendNumber(b, sampleValue, uint64(value)))
}

// emit writes a message of this pass, and keeps its memory for the next.
func (e *Encoder) emit(message []byte) {
	e.message = message
	e.framed = appendBytes(e.framed[:0], e.part, message)
	_, e.err = e.out.Write(e.framed)
}
