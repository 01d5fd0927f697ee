// Package pprof reads and writes pprof's protocol buffer.
//
// It decodes the wire format itself, for errors with positions, for memory that
// follows the distinct stacks rather than the samples, and to accept what the
// Go toolchain accepts: github.com/google/pprof is stricter in places.
package pprof

import "github.com/pgokit/pgokit/internal/model/callgraph"

// None stands where a stack has no caller.
const None = -1

// A Profile is the part of a pprof profile that optimization uses: one column of
// values, and the two innermost locations of each sample.
type Profile struct {
	Names     []string // of functions, each once; the first is ""
	Locations []Location
	Stacks    []Stack // of the samples whose value is not zero, each once

	Types  []ValueType // the first few
	Column int         // the type that Go uses, or None
	Unit   string      // of that column

	// What the file holds besides.
	NumTypes, NumSamples int
	NonZero, Negative    int // samples, by their value in Column
	OtherNonZero         int // samples with a value in another column
	Stackless, Deeper    int // non-zero samples with no location, and with a third
	Labelled             int // non-zero samples with labels
}

// A ValueType says what a column of values measures.
type ValueType struct{ Type, Unit string }

// A Location is a place in the program.
type Location struct {
	Address uint64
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
