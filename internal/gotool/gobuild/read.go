package gobuild

import (
	"bytes"
	"strconv"

	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/internal/source"
)

// Read consumes the standard error of a build with ListingFlags, RemarkFlags and
// LinkerFlags. It keeps the code of those callers alone.
//
// What is unfamiliar in the parts of the output that matter is ErrUnsupported, and
// so is the absence of such a part.
func Read(src *source.Source, callers map[string]bool) (*Log, error) {
	r := reader{
		callers: callers,
		seen:    map[string]bool{},
		Log: &Log{
			bodies:        map[string][]*body{},
			copies:        map[string][]*code{},
			listed:        map[string]bool{},
			declared:      map[string]bool{},
			closures:      map[string]string{},
			copiesRanges:  map[string]bool{},
			remarks:       map[sourceLine][]*remark{},
			remarksByName: map[string]*remark{},
			closureStarts: map[closureKey][]sourceLine{},
			big:           map[sourceLine]bool{},
			recursive:     map[sourceLine]bool{},
			inlinedAt:     map[sourceLine][]string{},
			sites:         map[siteKey]*site{},
			linkedBodies:  map[string]bool{},
		},
	}
	r.out = &scanner{lines: src.Lines(), onFunction: r.function, onRemark: r.line}
	if err := r.out.scan(); err != nil {
		return nil, err
	}
	if err := r.end(); err != nil {
		return nil, err
	}
	return r.Log, nil
}

// The parts of the output whose absence would go unnoticed, and give wrong reasons.
const (
	partThreshold   = "threshold of hot edges"
	partRemarks     = "remarks on inlining"
	partTree        = "inline tree"
	partInlining    = "remark on an inlined call"
	partInlinable   = "remark on a function that can be inlined"
	partIndirect    = "indirect call"
	partConsidering = "remark on devirtualization"
)

type reader struct {
	*Log
	out     *scanner
	callers map[string]bool
	seen    map[string]bool // the parts

	considered string // the latest package with all the remarks on devirtualization
	chosen     choice
}

func (r *reader) line(line []byte) bool {
	if number, ok := bytes.CutPrefix(line, []byte("hot-callsite-thres-from-CDF=")); ok {
		var err error
		r.HotThreshold, err = strconv.ParseFloat(string(number), 64)
		r.seen[partThreshold] = true
		return err == nil
	}
	return r.remarkLine(line)
}

// function files what a listing has of the callers.
func (r *reader) function(l *listing) {
	b := &body{name: l.name, start: l.start, isHashed: l.isHashed}
	r.bodies[l.name] = append(r.bodies[l.name], b)
	if pkg := gosym.PackageOf(l.name); pkg == r.out.pkg || pkg == "main" {
		r.listed[pkg] = true
	}

	codes := map[int]*code{} // by node
	addCode := func(node int, function string) {
		r.noteCode(function)
		if r.callers[function] {
			codes[node] = &code{host: b, isOwn: node == ownNode, inlined: callees{}, calls: callees{}}
			r.copies[function] = append(r.copies[function], codes[node])
		}
	}
	addCode(ownNode, l.name)
	for node, n := range l.tree {
		r.seen[partTree] = true
		addCode(node, n.function)
		// A profile skips wrappers, so what a wrapper calls counts as called by its caller.
		from := n
		for from.at.file == generatedFile && from.parent != ownNode {
			from = l.tree[from.parent]
		}
		if parent := codes[from.parent]; parent != nil {
			parent.inlined[from.at.line] = append(parent.inlined[from.at.line], n.function)
		}
	}
	for _, c := range l.calls {
		if parent := codes[c.node]; parent != nil {
			parent.calls[c.Line] = append(parent.calls[c.Line], c.Callee)
			if c.Callee == "" && parent.isOwn && l.start.file != generatedFile {
				r.seen[partIndirect] = true
			}
		}
	}
}

// noteCode notes that the build has the code of a function, by itself or inlined.
func (r *reader) noteCode(function string) {
	key := gosym.WithoutTypeArgs(function)
	if !gosym.IsClosure(key) {
		r.declared[key] = true
	} else if plain := gosym.WithPlainSteps(key); r.closures[plain] == "" {
		r.closures[plain] = key
	}
}

func (r *reader) end() error {
	for _, need := range [...]struct {
		part string
		when bool
	}{
		{part: partThreshold, when: true},
		{part: partRemarks, when: true},
		{part: partInlining, when: r.seen[partTree]},
		{part: partInlinable, when: r.seen[partTree]},
		{part: partConsidering, when: r.seen[partIndirect]},
	} {
		if need.when && !r.seen[need.part] {
			return r.out.unfamiliar("it has no %s", need.part)
		}
	}

	for _, closure := range r.closures {
		_, step, _ := gosym.CutStep(closure)
		if host, _, isCopy := gosym.CutHost(closure, r.isDeclared); isCopy && step.Kind == gosym.RangeBody {
			r.copiesRanges[host] = true
		}
	}
	r.linked = r.out.linked
	for name, bodies := range r.bodies {
		// A generic function may have been kept from another package, which says nothing of this one.
		if r.linked[name] && len(bodies) == 1 {
			r.linkedBodies[bodies[0].start.pkg] = true
		}
	}
	return nil
}
