package sampletext

import (
	"bytes"
	"math"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// A parser turns whole functions, a line at a time, into a draft.
type parser struct {
	draft       *samples.Draft
	maxDepth    int
	hasContexts bool // the file's first function has a context

	line int // the number of the current line
	err  *fault.ReadError
	// The leaves of contexts that had a location, which means nothing.
	locatedLeaves int

	// The function being read.
	context   []samples.Frame
	function  *samples.Collector
	checksums []uint64 // one for each open record, outermost first; so its length is the depth
}

func newParser(draft *samples.Draft, maxDepth int, hasContexts bool) *parser {
	return &parser{draft: draft, maxDepth: maxDepth, hasContexts: hasContexts, function: samples.NewCollector(draft)}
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

// add adds an entry to the innermost open record.
func (p *parser) add(key samples.Key, sym uint32, count uint64) {
	p.function.Add(samples.Entry{Key: key, Count: count, Sym: sym, Depth: uint32(len(p.checksums))})
}

// openRecord adds a record, which deeper lines then belong to.
func (p *parser) openRecord(at samples.Loc, sym uint32, total []byte) {
	p.add(samples.Record.At(at), sym, p.number(total, math.MaxUint64, "total"))
	p.checksums = append(p.checksums, 0)
}

func (p *parser) endFunction() {
	if entries := p.function.Entries(); len(entries) > 0 {
		p.function.Flush(p.draft.Index(p.context, entries[0].Sym))
	}
	p.context = p.context[:0]
	p.checksums = p.checksums[:0]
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
	if hasContext != p.hasContexts {
		p.fail("the profile mixes functions with and without a calling context")
	}
	var sym uint32
	if hasContext {
		p.draft.Flags |= samples.ContextSensitive
		sym = p.callingContext(name)
	} else {
		sym = p.draft.Table.Name(name)
	}
	p.openRecord(0, sym, total)
	if count := p.number(head, math.MaxUint64, "head count"); count != 0 {
		p.add(samples.Head, 0, count)
	}
}

// callingContext parses "[main:3.1 @ foo:2 @ bar]" and returns the last function.
func (p *parser) callingContext(text []byte) (sym uint32) {
	rest, closed := bytes.CutSuffix(text[1:], []byte("]"))
	if !closed {
		p.fail("context %s has no closing bracket", fault.Quote(text))
	}
	for isCaller := true; isCaller && p.err == nil; {
		var frame []byte
		frame, rest, isCaller = bytes.Cut(rest, []byte(frameSeparator))
		name, at := p.frame(frame, isCaller)
		if len(name) == 0 {
			p.fail("context %s has a frame without a name", fault.Quote(text))
		}
		sym = p.draft.Table.Name(name)
		p.checkDepth(len(p.context))
		p.context = append(p.context, samples.Frame{Sym: sym, Loc: at})
	}
	return sym
}

// frame parses "NAME:LOC" or "NAME". The last colon starts the location, so names
// like ns::f stay whole.
func (p *parser) frame(text []byte, isCaller bool) (name []byte, at samples.Loc) {
	name, where, hasColon := cutLastColon(text)
	switch {
	case !hasColon:
		return text, 0
	case isCaller:
		return name, p.location(where)
	case len(where) == 0 || len(bytes.Trim(where, "0123456789.")) > 0:
		return text, 0 // the last frame needs no location, so this colon is the name's
	}
	if p.location(where) != 0 {
		p.locatedLeaves++
	}
	return name, 0
}

// metadata parses a line that starts with "!".
func (p *parser) metadata(line []byte) {
	key, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimLeft(value, " ")
	switch {
	case string(key) == checksumKey:
		p.setChecksum(p.number(value, math.MaxUint64, "checksum"))
	case string(key) == attributesKey:
		if attributes := p.number(value, math.MaxUint32, "attribute set"); attributes != 0 {
			p.add(samples.Attributes, 0, attributes)
		}
	case string(line) != flatMark:
		p.fail("unknown metadata %s", fault.Quote(line))
	}
}

// setChecksum gives the innermost open record its one checksum.
func (p *parser) setChecksum(checksum uint64) {
	known := &p.checksums[len(p.checksums)-1]
	if checksum == 0 || checksum == *known {
		return
	}
	if *known != 0 {
		p.fail("the record has two checksums, %d and %d", *known, checksum)
	}
	*known = checksum
	p.draft.Flags |= samples.ProbeBased
	p.add(samples.Checksum, 0, checksum)
}

// locatedLine parses a location and then a count with its targets, vtables, or an inlinee.
func (p *parser) locatedLine(line []byte) {
	at, colon, isUsual := usualLocation(line)
	if !isUsual {
		colon = bytes.IndexByte(line, ':')
	}
	if colon < 0 || colon+2 >= len(line) || line[colon+1] != ' ' {
		p.fail("expected a location, a colon, a space and a count or an inlinee, but found %s", fault.Quote(line))
		return
	}
	if !isUsual {
		at = p.location(line[:colon])
	}

	rest := line[colon+2:]
	count, countEnd := shortNumber(rest, 0)
	switch {
	case countEnd == len(rest): // as in most lines
		p.add(samples.Line.At(at), 0, count)
	case countEnd > 0:
		digits, targets, _ := bytes.Cut(rest, []byte(" "))
		p.add(samples.Line.At(at), 0, p.count(digits))
		p.countedNames(samples.Target.At(at), targets)
	case bytes.HasPrefix(rest, []byte(vtablesPrefix)):
		p.countedNames(samples.VTable.At(at), rest[len(vtablesPrefix):])
	default:
		p.inlinee(at, rest)
	}
}

// inlinee parses "NAME:total".
func (p *parser) inlinee(at samples.Loc, text []byte) {
	name, total, ok := cutLastColon(text)
	if !ok || len(name) == 0 {
		p.fail("expected a count or NAME:TOTAL after the location, but found %s", fault.Quote(text))
	}
	p.checkDepth(len(p.checksums))
	p.openRecord(at, p.draft.Table.Name(name), total)
}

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
