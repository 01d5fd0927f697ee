package pprof

import (
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/callgraph"
)

// fixedStrings start the string table of every profile that we write.
var fixedStrings = [...]string{"", "samples", "count", "cpu", "nanoseconds"}

// An Encoder assembles a profile with one column, samples/count. It numbers
// functions and locations in the order that they are added. The zero Encoder is
// ready for use.
type Encoder struct {
	samples, locations, functions, names []byte
	numLocations, numFunctions           uint64
	outer, inner                         []byte // scratch
}

// A Line is a line of a function that an Encoder has numbered.
type Line struct {
	Function uint64
	Number   int64
}

// Function adds a function and returns its number.
func (e *Encoder) Function(name string, start int64) uint64 {
	e.numFunctions++
	e.names = appendBytes(e.names, profileString, name)
	b := appendNumber(e.outer[:0], functionID, e.numFunctions)
	b = appendNumber(b, functionName, uint64(len(fixedStrings))-1+e.numFunctions)
	e.outer = appendNumber(b, functionStart, uint64(start))
	e.functions = appendBytes(e.functions, profileFunction, e.outer)
	return e.numFunctions
}

// Location adds a location, innermost line first, and returns its number. Each
// gets its own address, or Go would take a recursive call for no call.
func (e *Encoder) Location(lines ...Line) uint64 {
	e.numLocations++
	b := appendNumber(e.outer[:0], locationID, e.numLocations)
	b = appendNumber(b, locationMapping, 1)
	b = appendNumber(b, locationAddress, e.numLocations)
	for _, line := range lines {
		e.inner = appendNumber(appendNumber(e.inner[:0], lineFunction, line.Function), lineNumber, uint64(line.Number))
		b = appendBytes(b, locationLine, e.inner)
	}
	e.outer, e.locations = b, appendBytes(e.locations, profileLocation, b)
	return e.numLocations
}

// Sample adds a sample, leaf first.
func (e *Encoder) Sample(value int64, locations ...uint64) {
	b := e.outer[:0]
	for _, id := range locations {
		b = appendNumber(b, sampleLocation, id)
	}
	e.outer = appendNumber(b, sampleValue, uint64(value))
	e.samples = appendBytes(e.samples, profileSample, e.outer)
}

// Finish writes the profile.
func (e *Encoder) Finish(w io.Writer, compress bool) error {
	if compress {
		z := gzip.NewWriter(w)
		if err := e.Finish(z, false); err != nil {
			return err
		}
		return z.Close()
	}
	valueType := func(first uint64) []byte {
		return appendNumber(appendNumber(nil, valueTypeType, first), valueTypeUnit, first+1)
	}
	head := appendBytes(nil, profileSampleType, valueType(1))
	// pprof merges only profiles with one period type, and this is the runtime's.
	head = appendBytes(head, profilePeriodType, valueType(3))
	// The mapping tells pprof that there is nothing left to symbolize.
	mapping := appendNumber(nil, mappingID, 1)
	for has := uint64(mappingHasFunctions); has <= mappingHasInlineFrames; has++ {
		mapping = appendNumber(mapping, has, 1)
	}
	head = appendBytes(head, profileMapping, mapping)
	var fixed []byte
	for _, s := range fixedStrings {
		fixed = appendBytes(fixed, profileString, s)
	}
	// The strings come last and all are used, so a file that is cut short never looks whole.
	for _, part := range [][]byte{head, e.samples, e.locations, e.functions, fixed, e.names} {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// WriteGraph writes a profile from which Go derives exactly the edges of g.
func WriteGraph(w io.Writer, g *callgraph.Graph, compress bool) error {
	if len(g.Edges()) > 0 && g.Total().IsZero() {
		return fault.Refuse("the weights sum to zero, and such a profile reads back with no edges")
	}
	// A start line is never zero, and leaves room for the calls above it.
	starts := make([]int64, len(g.Names()))
	for _, edge := range g.Edges() {
		starts[edge.Caller] = min(starts[edge.Caller], edge.Offset)
	}
	var e Encoder
	functions := make([]uint64, len(starts))
	for id, name := range g.Names() {
		starts[id] = 1 - starts[id]
		functions[id] = e.Function(name, starts[id])
	}
	entries := make([]uint64, len(starts))
	for _, edge := range g.Edges() {
		if entries[edge.Callee] == 0 {
			entries[edge.Callee] = e.Location(Line{functions[edge.Callee], starts[edge.Callee]})
		}
		// Edges from one line do not share a location: Go would drop it if their weights cancelled.
		entry, call := entries[edge.Callee], e.Location(Line{functions[edge.Caller], starts[edge.Caller] + edge.Offset})
		if edge.Weight != 0 {
			e.Sample(edge.Weight, entry, call)
			continue
		}
		// Go skips a sample of value zero, but keeps an edge whose samples
		// cancel, provided that the caller has some of its own.
		e.Sample(1, entry, call)
		e.Sample(-1, entry, call)
		e.Sample(1, call)
	}
	return e.Finish(w, compress)
}
