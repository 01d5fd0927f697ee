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

// Read consumes a preprofile. Unlike the compiler, it takes several laid end to
// end, and adds up an edge that repeats.
func Read(src *source.Source, onLoss loss.Func) (*callgraph.Graph, error) {
	r := reader{lines: src.Lines(), lastWeight: math.MaxInt64}
	if err := r.header(); err != nil {
		return nil, err
	}
	for line, ok := r.lines.Next(); ok; line, ok = r.lines.Next() {
		if err := r.line(line); err != nil {
			return nil, err
		}
	}
	if err := r.end(); err != nil {
		return nil, err
	}
	r.report(onLoss)
	return r.edges.Graph(onLoss).WithInferredUnit(), nil
}

type reader struct {
	lines *source.Lines
	edges callgraph.Builder
	names pendingNames

	// A space at the end of a name is part of it, unless an editor has padded every line.
	paddedHeader  bool
	paddedNumbers bool
	spacedName    int // the first line with a name that ends in a space

	lastWeight int64
	unsorted   int // edges that are heavier than the one before
	repeats    int // of edges and of the header
}

// pendingNames is the lines of an edge before its numbers. An empty line may be
// a name, since Go calls a frame without symbols "", or may be there by accident.
type pendingNames struct {
	all      nameList
	nonBlank nameList
}

// A nameList counts names, and keeps the first two: a caller and a callee.
type nameList struct {
	count int
	first [2]name
}

func (l *nameList) add(n name) {
	if l.count < len(l.first) {
		l.first[l.count] = n
	}
	l.count++
}

type name struct {
	id       callgraph.ID
	isHeader bool
	spacedAt int // its line, if it ends in a space
}

func (r *reader) header() error {
	for line, ok := r.lines.Next(); ok; line, ok = r.lines.Next() {
		text := bytes.TrimRight(line, spaces)
		switch {
		case len(text) == 0:
			continue
		case string(text) == header:
			r.paddedHeader = len(text) < len(line)
			return nil
		case bytes.HasPrefix(text, []byte(magic)):
			return r.lines.Fail(fault.ErrUnsupported, "header %s, want %q", fault.Quote(text), header)
		}
		return r.lines.Fail(fault.ErrUnknownFormat,
			"%s starts neither a pprof profile nor a Go preprofile", fault.Quote(text))
	}
	return cmp.Or(r.lines.Err(), r.lines.Fail(fault.ErrEmpty, "no header"))
}

func (r *reader) line(line []byte) error {
	text := bytes.TrimRight(line, spaces)
	if r.paddedHeader {
		line = text
	}
	padded := len(text) < len(line)

	// The first two lines of an edge are names, even if they look like numbers.
	if r.names.all.count >= 2 && len(text) > 0 {
		offset, weight, err := parseNumbers(text)
		switch {
		case err == nil:
			r.paddedNumbers = r.paddedNumbers || padded
			return r.edge(offset, weight)
		case errors.Is(err, strconv.ErrRange):
			return r.lines.Fail(fault.ErrMalformed, "a number in %s does not fit 64 bits", fault.Quote(text))
		case r.names.nonBlank.count == 2 && !r.dropHeader():
			return r.lines.Fail(fault.ErrMalformed, "want an offset and a weight, have %s", fault.Quote(text))
		}
	}

	n := name{id: r.edges.BytesID(line), isHeader: string(text) == header}
	if padded {
		n.spacedAt = r.lines.Number()
	}
	r.names.all.add(n)
	if len(text) > 0 {
		r.names.nonBlank.add(n)
	}
	return nil
}

// dropHeader drops the first pending name if it is the header of another file.
// A function could have that name too, so this waits until a name is too many.
func (r *reader) dropHeader() bool {
	names := r.names.nonBlank
	if names.count == 0 || !names.first[0].isHeader {
		return false
	}
	r.names = pendingNames{}
	for _, n := range names.first[1:names.count] {
		r.names.all.add(n)
		r.names.nonBlank.add(n)
	}
	r.lastWeight = math.MaxInt64
	r.repeats++
	return true
}

func parseNumbers(text []byte) (offset, weight int64, err error) {
	first, second, _ := bytes.Cut(text, []byte(" "))
	offset, err = strconv.ParseInt(string(first), 10, 64)
	if err != nil {
		return 0, 0, err
	}
	weight, err = strconv.ParseInt(string(second), 10, 64)
	return offset, weight, err
}

// edge makes an edge of the pending names.
func (r *reader) edge(offset, weight int64) error {
	names := r.names.nonBlank
	if names.count < 2 {
		names = r.names.all
	}
	if names.count > 2 {
		return r.lines.Fail(fault.ErrMalformed, "cannot tell which of the blank lines before this one is an empty name")
	}
	caller, callee := names.first[0], names.first[1]
	r.names = pendingNames{}
	r.spacedName = cmp.Or(r.spacedName, caller.spacedAt, callee.spacedAt)

	key := callgraph.Key{Caller: caller.id, Callee: callee.id, Offset: offset}
	isNew := r.edges.Add(key, callgraph.Product(weight, 1))
	if !isNew {
		r.repeats++
	}
	if weight > r.lastWeight {
		r.unsorted++
	}
	r.lastWeight = weight
	return nil
}

// end says why the input may not end here, if it may not.
func (r *reader) end() error {
	if err := r.lines.Err(); err != nil {
		return err
	}
	for r.names.nonBlank.count > 0 {
		if !r.dropHeader() {
			return r.lines.Fail(fault.ErrTruncated, "the last edge has no offset and weight")
		}
	}
	if r.paddedNumbers && r.spacedName > 0 {
		return fault.AtLine(r.spacedName, fault.ErrMalformed,
			"lines end in spaces, which here could be part of the name: remove them")
	}
	return nil
}

func (r *reader) report(onLoss loss.Func) {
	if r.spacedName > 0 {
		onLoss.Report(loss.Ambiguous, funcref.Ref{}, 1,
			"line %d ends in a space, which was taken as part of the name", r.spacedName)
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, r.unsorted,
		"%d edges are heavier than the one before; the compiler would not sort them, and would find another hot set",
		r.unsorted)
	onLoss.Report(loss.Unstored, funcref.Ref{}, r.repeats,
		"%d edges or headers repeat, and the edges were added up; the compiler would refuse the file", r.repeats)
}
