// Package sampletext reads and writes LLVM's text format for sample profiles.
package sampletext

import (
	"bytes"
	"math"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/samples"
	"github.com/pgokit/pgokit/internal/source"
)

type parser struct {
	lines    *source.Lines
	maxDepth int
	draft    *samples.Draft
	onLoss   loss.Func
	err      error

	// The function being read.
	context   []samples.Frame
	entries   []samples.Entry
	checksums []uint64 // one for each open record, outermost first
}

// Read adds the functions of a text profile to d.
func Read(src *source.Source, d *samples.Draft, onLoss loss.Func) error {
	p := parser{lines: src.Lines(), maxDepth: src.MaxInlineDepth, draft: d, onLoss: onLoss}
	for p.err == nil {
		line, ok := p.lines.Next()
		if !ok {
			p.endFunction()
			return p.lines.Err()
		}
		// Every line ends in a number or a keyword, so trailing space is never part of a name.
		for len(line) > 0 && isSpace(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		depth := 0
		for depth < len(line) && line[depth] == ' ' {
			depth++
		}
		switch line = line[depth:]; {
		case len(line) == 0 || line[0] == '#':
		case line[0] == '\t':
			if !bytes.HasPrefix(bytes.TrimLeft(line, " \t"), []byte("#")) {
				p.fail("the line is indented with a tab; only spaces indent")
			}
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
	return p.err
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

func isDigit(c byte) bool { return c-'0' <= 9 }

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = p.lines.Fail(fault.ErrMalformed, format, args...)
	}
}

func (p *parser) checkDepth(depth int) {
	if depth > p.maxDepth && p.err == nil {
		p.err = p.lines.Fail(fault.ErrLimit, "calls are nested more than %d deep", p.maxDepth)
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
	if len(p.draft.Functions) > 0 && hasContext != (p.draft.Flags&samples.ContextSensitive != 0) {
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
			p.onLoss.Report(loss.Unstored, samples.Symbol{Name: string(name), Named: true}.Ref(), 1,
				"line %d: the last frame of a context calls nothing, so its location was dropped", p.lines.Number())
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

// locatedLine parses "LOC: " and then a count with its targets, vtables, or an inlinee.
func (p *parser) locatedLine(line []byte) {
	colon := 0
	for colon < len(line) && line[colon] != ':' {
		colon++
	}
	if colon+2 >= len(line) || line[colon+1] != ' ' {
		p.fail("expected a location, a colon, a space and a count or an inlinee, but found %s", fault.Quote(line))
		return
	}
	at, rest := p.location(line[:colon]), line[colon+2:]
	if isDigit(rest[0]) {
		end := 1
		for end < len(rest) && rest[end] != ' ' {
			end++
		}
		p.add(samples.Line.At(at), 0, p.count(rest[:end]))
		p.countedNames(samples.Target.At(at), rest[end:])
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
