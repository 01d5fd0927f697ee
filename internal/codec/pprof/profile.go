// Package pprof reads and writes pprof's protocol buffer.
//
// It decodes the wire format itself, for errors with positions, for memory that
// follows the distinct stacks rather than the samples, and to accept what the
// Go toolchain accepts: github.com/google/pprof is stricter in places.
package pprof

import "github.com/pgokit/pgokit/internal/model/callgraph"

// None stands for no caller in a stack, and for no column of values.
const None = -1

// unnamed is the place of "" in Profile.Names.
const unnamed = 0

// A Profile is the part of a pprof profile that optimization uses: one column of
// values, and the two innermost locations of each sample.
type Profile struct {
	Names     []string // of functions, each once; the first is ""
	Locations []Location
	Stacks    []Stack // of the samples whose value is not zero, each once

	Types    []ValueType // the first few
	NumTypes int
	Column   int                // the type of the values above, or None if Go would use none
	Sampling callgraph.Sampling // of that column
	// MixedPeriods is set if the column counts samples that stand for different
	// times, as after "go tool pprof" has merged profiles of different rates.
	MixedPeriods bool

	// With Options.OnSample, these are the mappings by ID, and the ID of the first: the program's own.
	Mappings    map[uint64]Mapping
	MainMapping uint64

	Census

	interrupted func() error // of the Source
}

// A Census counts the samples of a file by what they hold.
type Census struct {
	Unwanted   int // those that Options.Labels left out; they are in no other count
	NumSamples int

	NonZero      int // in Profile.Column
	Negative     int // there
	OtherNonZero int // with a value in another column

	Stackless int // non-zero, with no location
	Deeper    int // non-zero, with a third location
	Labelled  int // non-zero, with labels
}

// A ValueType says what a column of values measures.
type ValueType struct{ Type, Unit string }

// A Location is a place in the program.
type Location struct {
	Address uint64
	Mapping uint64  // an ID, which need not be defined
	Frames  []Frame // innermost inlinee first; at least one
}

// A Frame is a line of a function. It is zero where the profile knows neither.
type Frame struct {
	Name        int // in Profile.Names
	Start, Line int64
}

// Offset returns the line's distance from the start of its function.
func (f Frame) Offset() int64 { return f.Line - f.Start }

// A Stack is the samples that share their two innermost locations.
type Stack struct {
	Leaf, Caller int // in Profile.Locations; Caller may be None
	Value        callgraph.Sum
	Positive     uint64 // the saturating sum of the values above zero
}
