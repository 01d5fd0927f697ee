package preprofile

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strconv"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/callgraph"
	"github.com/pgokit/pgokit/internal/source"
)

const spaces = " \t"

// Read consumes a preprofile.
func Read(src *source.Source, onLoss loss.Func) (*callgraph.Graph, error) {
	r := reader{lines: src.Lines(), last: math.MaxInt64}
	if err := r.header(); err != nil {
		return nil, err
	}
	for line, ok := r.lines.Next(); ok; line, ok = r.lines.Next() {
		if err := r.line(line); err != nil {
			return nil, err
		}
	}
	switch err := r.lines.Err(); {
	case err != nil:
		return nil, err
	case r.numNames > 0:
		return nil, r.lines.Fail(fault.ErrTruncated, "the last edge has no offset and weight")
	case r.padded && r.spacedName > 0:
		return nil, fault.AtLine(r.spacedName, fault.ErrMalformed, "lines end in spaces, which here could be part of the name: remove them")
	}

	g := r.edges.Graph(nil)
	if r.spacedName > 0 {
		onLoss.Report(loss.Ambiguous, funcref.Ref{}, 1, "line %d ends in a space, which was taken as part of the name", r.spacedName)
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, r.unsorted,
		"%d edges are heavier than the one before; the compiler would not sort them, and would find another hot set", r.unsorted)
	return g, nil
}

type reader struct {
	lines *source.Lines
	edges callgraph.Builder

	// The lines of the edge being read. An empty line may be a name, since Go
	// calls a frame without symbols "", or may be there by accident.
	numLines int
	first    [2]name // the first two
	numNames int     // how many are not blank
	names    [2]name // those

	trim       bool // whether the header ends in a space, so that an editor has padded the lines
	padded     bool // whether a line of numbers does
	spacedName int  // the first line with a name that does

	last     int64 // the previous weight
	unsorted int
}

type name struct {
	id     callgraph.ID
	spaced int // its line, if it ends in a space
}

func (r *reader) header() error {
	for line, ok := r.lines.Next(); ok; line, ok = r.lines.Next() {
		text := bytes.TrimRight(line, spaces)
		switch {
		case len(text) == 0:
			continue
		case string(text) == header:
			r.trim = len(text) < len(line)
			return nil
		case bytes.HasPrefix(text, []byte(magic)):
			return r.lines.Fail(fault.ErrUnsupported, "header %s, want %q", fault.Quote(text), header)
		}
		return r.lines.Fail(fault.ErrUnknownFormat, "%s starts neither a pprof profile nor a Go preprofile", fault.Quote(text))
	}
	return cmp.Or(r.lines.Err(), r.lines.Fail(fault.ErrEmpty, "no header"))
}

func (r *reader) line(line []byte) error {
	text := bytes.TrimRight(line, spaces)
	if r.trim {
		line = text
	}
	if r.numLines >= 2 && len(text) > 0 {
		offset, weight, err := parseNumbers(text)
		switch {
		case err == nil:
			r.padded = r.padded || len(text) < len(line)
			return r.edge(offset, weight)
		case errors.Is(err, strconv.ErrRange):
			return r.lines.Fail(fault.ErrMalformed, "a number in %s does not fit 64 bits", fault.Quote(text))
		case r.numNames == 2:
			return r.lines.Fail(fault.ErrMalformed, "want an offset and a weight, have %s", fault.Quote(text))
		}
	}
	n := name{id: r.edges.BytesID(line)}
	if len(text) < len(line) {
		n.spaced = r.lines.Number()
	}
	if r.numLines < 2 {
		r.first[r.numLines] = n
	}
	if r.numLines++; len(text) > 0 {
		r.names[r.numNames] = n
		r.numNames++
	}
	return nil
}

func parseNumbers(text []byte) (offset, weight int64, err error) {
	first, second, _ := bytes.Cut(text, []byte(" "))
	if offset, err = strconv.ParseInt(string(first), 10, 64); err == nil {
		weight, err = strconv.ParseInt(string(second), 10, 64)
	}
	return offset, weight, err
}

func (r *reader) edge(offset, weight int64) error {
	names := r.first
	switch {
	case r.numNames == 2:
		names = r.names
	case r.numLines > 2:
		return r.lines.Fail(fault.ErrMalformed, "cannot tell which of the blank lines before this one is an empty name")
	}
	if !r.edges.Add(callgraph.Key{Caller: names[0].id, Callee: names[1].id, Offset: offset}, callgraph.Product(weight, 1)) {
		return r.lines.Fail(fault.ErrMalformed, "an earlier edge has the same caller, callee and offset")
	}
	r.spacedName = cmp.Or(r.spacedName, names[0].spaced, names[1].spaced)
	if weight > r.last {
		r.unsorted++
	}
	r.numLines, r.numNames, r.last = 0, 0, weight
	return nil
}
