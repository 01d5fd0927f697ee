package gobuild

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
)

// Read consumes the standard error of a build with the flags of this package. It
// keeps the code of those callers alone.
//
// The output is no stable format. What is unfamiliar in the parts that matter is
// ErrUnsupported, and so is the absence of such a part.
func Read(src *source.Source, callers map[string]bool) (*Log, error) {
	r := reader{
		lines:   src.Lines(),
		callers: callers,
		seen:    map[string]bool{},
		Log: &Log{
			bodies:        map[string][]*body{},
			copies:        map[string][]*code{},
			listed:        map[string]bool{},
			remarks:       map[place][]*remark{},
			remarksByName: map[string]*remark{},
			big:           map[place]bool{},
			recursive:     map[place]bool{},
			inlinedAt:     map[place][]string{},
			sites:         map[siteKey]*site{},
			linked:        map[string]bool{},
			linkedBodies:  map[string]bool{},
		},
	}
	for line, ok := r.lines.Next(); ok; line, ok = r.lines.Next() {
		if !r.line(line) {
			return nil, r.lines.Fail(fault.ErrUnsupported, unfamiliar+"it goes wrong at %s", fault.Quote(line))
		}
	}
	if err := r.end(); err != nil {
		return nil, err
	}
	return r.Log, nil
}

const unfamiliar = "this Go toolchain's debugging output is not understood: "

// The parts of the output whose absence would go unnoticed, and give wrong reasons.
const (
	partThreshold   = "threshold of hot edges"
	partRemarks     = "remarks on inlining"
	partListing     = "listing of a function"
	partTree        = "inline tree"
	partInlining    = "remark on an inlined call"
	partInlinable   = "remark on a function that can be inlined"
	partIndirect    = "indirect call"
	partConsidering = "remark on devirtualization"
)

type reader struct {
	*Log
	lines   *source.Lines
	callers map[string]bool
	seen    map[string]bool // the parts

	pkg        string // being compiled
	considered string // the latest package with all the remarks on devirtualization
	linking    bool
	listing    listing
	chosen     choice
}

// line reports whether it understood a line, or had no need to.
func (r *reader) line(line []byte) bool {
	line = bytes.TrimSpace(line)
	if len(line) == 0 {
		return true
	}
	if r.listing.state != outsideListing {
		return r.listingLine(line)
	}
	if header, ok := bytes.CutPrefix(line, []byte("# ")); ok {
		whole := r.endFunction()
		r.pkg, _, _ = strings.Cut(string(header), " ")
		r.linking = false
		return whole
	}
	// The linker starts with the roots, which nothing refers to.
	if r.linking || bytes.HasPrefix(line, []byte("_ -> ")) {
		r.linking = true
		r.linkerLine(line)
		return true
	}
	if number, ok := bytes.CutPrefix(line, []byte("hot-callsite-thres-from-CDF=")); ok {
		var err error
		r.HotThreshold, err = strconv.ParseFloat(string(number), 64)
		r.seen[partThreshold] = true
		return err == nil
	}
	if name, ok := bytes.CutPrefix(line, []byte("funcpctab ")); ok {
		return r.startFunction(name)
	}
	if bytes.HasPrefix(line, []byte("-- inlining tree for ")) {
		r.listing.state = inTree
		return r.listing.body != nil
	}
	return r.remarkLine(line)
}

// linkerLine reads "FROM -> TO", where attributes in angle brackets may follow each.
func (r *reader) linkerLine(line []byte) {
	_, symbol, _ := bytes.Cut(line, []byte(" -> "))
	if i := bytes.LastIndex(symbol, []byte(" <")); i >= 0 && bytes.HasSuffix(symbol, []byte(">")) {
		symbol = symbol[:i]
	}
	r.linked[string(symbol)] = true
}

func (r *reader) end() error {
	if err := r.lines.Err(); err != nil {
		return err
	}
	if r.listing.state != outsideListing {
		return r.lines.Fail(fault.ErrTruncated, "the output ends inside the listing of a function")
	}
	if !r.endFunction() {
		return r.lines.Fail(fault.ErrUnsupported, unfamiliar+"the last listing lacks its %s", partTree)
	}

	for _, need := range [...]struct {
		part string
		when bool
	}{
		{part: partListing, when: true},
		{part: partThreshold, when: true},
		{part: partRemarks, when: true},
		{part: partInlining, when: r.seen[partTree]},
		{part: partInlinable, when: r.seen[partTree]},
		{part: partConsidering, when: r.seen[partIndirect]},
	} {
		if need.when && !r.seen[need.part] {
			return r.lines.Fail(fault.ErrUnsupported, unfamiliar+"it has no %s", need.part)
		}
	}

	for name, bodies := range r.bodies {
		// A generic function may have been kept from another package, which says nothing of this one.
		if r.linked[name] && len(bodies) == 1 {
			r.linkedBodies[bodies[0].start.pkg] = true
		}
	}
	return nil
}

// position matches "FILE:LINE" and "FILE:LINE:COLUMN". After a //line directive,
// the true position follows in brackets, and profiles do not use it.
var position = regexp.MustCompile(`^(?:.*?[/\\])??([^/\\]*?):(\d+)(?::\d+)?(?:\[.*\])?$`)

func (r *reader) place(text []byte) (at place, ok bool) {
	match := position.FindSubmatch(text)
	if match == nil {
		return place{}, false
	}
	line, err := strconv.Atoi(string(match[2]))
	return place{pkg: r.pkg, file: string(match[1]), line: line}, err == nil
}
