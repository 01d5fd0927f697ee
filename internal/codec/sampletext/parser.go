package sampletext

import (
	"bytes"
	"math"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// A parser turns whole functions, a line at a time, into a draft.
type parser struct {
	draft    *samples.Draft
	maxDepth int
	contexts bool // the file's first function has a context

	line int // the number of the current line
	err  *fault.ReadError
	// The leaves of contexts that had a location, which means nothing.
	locatedLeaves int

	// The function being read.
	context   []samples.Frame
	entries   []samples.Entry
	checksums []uint64 // one for each open record, outermost first
}

// parse takes a line that is neither blank nor a comment, without the spaces around it.
func (p *parser) parse(depth int, line []byte) {
	switch {
	case line[0] == '\t':
		p.fail("the line is indented with a tab; only spaces indent")
	case depth == 0:
		p.endFunction()
		p.header(line)
	case len(p.checksums) == 0:
		p.fail("an indented line comes before the first function")
	default:
		// A line indented too far belongs to the innermost open record.
		p.checksums = p.checksums[:min(depth, len(p.checksums))]
		if line[0] == '!' {
			p.metadata(line)
		} else {
			p.locatedLine(line)
		}
	}
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fault.AtLine(p.line, fault.ErrMalformed, format, args...)
	}
}

func (p *parser) checkDepth(depth int) {
	if depth > p.maxDepth && p.err == nil {
		p.err = fault.AtLine(p.line, fault.ErrLimit, "calls are nested more than %d deep", p.maxDepth)
	}
}

func (p *parser) add(key samples.Key, sym uint32, count uint64) {
	p.entries = append(p.entries, samples.Entry{Key: key, Count: count, Sym: sym, Depth: uint32(len(p.checksums))})
}

func (p *parser) endFunction() {
	if len(p.entries) > 0 {
		p.draft.Add(p.context, p.entries)
	}
	p.context, p.entries, p.checksums = nil, p.entries[:0], p.checksums[:0]
}

// number parses all of text as an unsigned decimal that is at most limit.
func (p *parser) number(text []byte, limit uint64, what string) uint64 {
	var value uint64
	for i, c := range text {
		if !isDigit(c) {
			p.fail("%s %s is not an unsigned decimal number", what, fault.Quote(text))
			return 0
		}
		digit := uint64(c - '0')
		if i >= 19 && value > (math.MaxUint64-digit)/10 {
			p.fail("%s %s is larger than %d", what, fault.Quote(text), limit)
			return 0
		}
		value = value*10 + digit
	}
	if len(text) == 0 {
		p.fail("%s is missing", what)
	} else if value > limit {
		p.fail("%s %d is larger than %d", what, value, limit)
	}
	return value
}

func (p *parser) count(text []byte) uint64 { return p.number(text, math.MaxUint64, "count") }

func (p *parser) location(text []byte) samples.Loc {
	var discriminator uint64
	for i, c := range text {
		if c == '.' {
			text, discriminator = text[:i], p.number(text[i+1:], math.MaxUint32, "discriminator")
			break
		}
	}
	return samples.MakeLoc(uint16(p.number(text, math.MaxUint16, "line offset")), uint32(discriminator))
}

func cutLastColon(text []byte) (before, after []byte, found bool) {
	if i := bytes.LastIndexByte(text, ':'); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, nil, false
}

// header parses "NAME:total:head" or "[CONTEXT]:total:head".
func (p *parser) header(line []byte) {
	rest, head, _ := cutLastColon(line)
	name, total, ok := cutLastColon(rest)
	if !ok || len(name) == 0 {
		p.fail("expected NAME:TOTAL:HEAD, or an indented line, but found %s", fault.Quote(line))
		return
	}
	hasContext := name[0] == '['
	if hasContext != p.contexts {
		p.fail("the profile mixes functions with and without a calling context")
	}
	var sym uint32
	if hasContext {
		p.draft.Flags |= samples.ContextSensitive
		sym = p.callingContext(name)
	} else {
		sym = p.draft.Table.Name(name)
	}
	p.add(samples.Record, sym, p.number(total, math.MaxUint64, "total"))
	p.checksums = append(p.checksums, 0)
	if count := p.number(head, math.MaxUint64, "head count"); count != 0 {
		p.add(samples.Head, 0, count)
	}
}

// callingContext parses "[main:3.1 @ foo:2 @ bar]" and returns the last function.
// A frame's last colon starts its location, so names like ns::f stay whole.
func (p *parser) callingContext(text []byte) (sym uint32) {
	rest, closed := bytes.CutSuffix(text[1:], []byte("]"))
	if !closed {
		p.fail("context %s has no closing bracket", fault.Quote(text))
	}
	for more := true; more && p.err == nil; {
		var frame []byte
		frame, rest, more = bytes.Cut(rest, []byte(" @ "))
		name, where, located := cutLastColon(frame)
		if !more && (len(where) == 0 || len(bytes.Trim(where, "0123456789.")) > 0) {
			name, located = frame, false
		}
		var at samples.Loc
		if located {
			at = p.location(where)
		}
		if len(name) == 0 {
			p.fail("context %s has a frame without a name", fault.Quote(text))
		}
		if !more && at != 0 {
			p.locatedLeaves++
			at = 0
		}
		sym = p.draft.Table.Name(name)
		p.checkDepth(len(p.context))
		p.context = append(p.context, samples.Frame{Sym: sym, Loc: at})
	}
	return sym
}

func (p *parser) metadata(line []byte) {
	key, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimLeft(value, " ")
	switch {
	case string(key) == "!CFGChecksum":
		checksum, known := p.number(value, math.MaxUint64, "checksum"), &p.checksums[len(p.checksums)-1]
		if checksum == 0 || checksum == *known {
			return
		}
		if *known != 0 {
			p.fail("the record has two checksums, %d and %d", *known, checksum)
		}
		*known = checksum
		p.draft.Flags |= samples.ProbeBased
		p.add(samples.Checksum, 0, checksum)
	case string(key) == "!Attributes":
		if attributes := p.number(value, math.MaxUint32, "attribute set"); attributes != 0 {
			p.add(samples.Attributes, 0, attributes)
		}
	case string(line) != "!Flat":
		p.fail("unknown metadata %s", fault.Quote(line))
	}
}

// shortNumber parses the digits at text[start:], and returns where they end. It
// stops after 18, which cannot overflow.
func shortNumber(text []byte, start int) (value uint64, end int) {
	for end = start; end < len(text) && end < start+18 && isDigit(text[end]); end++ {
		value = value*10 + uint64(text[end]-'0')
	}
	return value, end
}

// leadingLocation parses "LOC: ", and returns the rest of the line, or nil on failure.
func (p *parser) leadingLocation(line []byte) (samples.Loc, []byte) {
	var discriminator uint64
	offset, colon := shortNumber(line, 0)
	if colon > 0 && colon+1 < len(line) && line[colon] == '.' && isDigit(line[colon+1]) {
		discriminator, colon = shortNumber(line, colon+1)
	}
	at := samples.MakeLoc(uint16(offset), uint32(discriminator))
	usual := colon > 0 && colon < len(line) && line[colon] == ':' && offset <= math.MaxUint16 && discriminator <= math.MaxUint32
	if !usual {
		colon = bytes.IndexByte(line, ':')
	}
	if colon < 0 || colon+2 >= len(line) || line[colon+1] != ' ' {
		p.fail("expected a location, a colon, a space and a count or an inlinee, but found %s", fault.Quote(line))
		return 0, nil
	}
	if !usual {
		at = p.location(line[:colon])
	}
	return at, line[colon+2:]
}

// locatedLine parses a location and then a count with its targets, vtables, or an inlinee.
func (p *parser) locatedLine(line []byte) {
	at, rest := p.leadingLocation(line)
	if rest == nil {
		return
	}
	if count, end := shortNumber(rest, 0); end == len(rest) {
		p.add(samples.Line.At(at), 0, count)
		return
	} else if end > 0 {
		digits, targets, _ := bytes.Cut(rest, []byte(" "))
		p.add(samples.Line.At(at), 0, p.count(digits))
		p.countedNames(samples.Target.At(at), targets)
		return
	}
	if vtables, ok := bytes.CutPrefix(rest, []byte(vtablesPrefix)); ok {
		p.countedNames(samples.VTable.At(at), vtables)
		return
	}
	name, total, ok := cutLastColon(rest)
	if !ok || len(name) == 0 {
		p.fail("expected a count or NAME:TOTAL after the location, but found %s", fault.Quote(rest))
	}
	p.checkDepth(len(p.checksums))
	p.add(samples.Record.At(at), p.draft.Table.Name(name), p.number(total, math.MaxUint64, "total"))
	p.checksums = append(p.checksums, 0)
}

const vtablesPrefix = "vtables "

// countedNames parses any number of "NAME:count", with spaces between.
func (p *parser) countedNames(key samples.Key, text []byte) {
	for len(text) > 0 && p.err == nil {
		text = bytes.TrimLeft(text, " ")
		colon, end := findCount(text)
		if colon <= 0 {
			p.fail("expected NAME:COUNT, but found %s", fault.Quote(text))
			return
		}
		p.add(key, p.draft.Table.Name(text[:colon]), p.count(text[colon+1:end]))
		text = text[end:]
	}
}

// findCount returns the first colon that is followed by digits and then a space
// or the end, and where those digits end. It returns -1 if there is none.
func findCount(text []byte) (colon, end int) {
	for {
		skip := bytes.IndexByte(text[end:], ':')
		if skip < 0 {
			return -1, 0
		}
		colon = end + skip
		for end = colon + 1; end < len(text) && isDigit(text[end]); {
			end++
		}
		if end > colon+1 && (end == len(text) || text[end] == ' ') {
			return colon, end
		}
	}
}
