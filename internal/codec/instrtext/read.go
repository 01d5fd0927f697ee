// Package instrtext reads and writes text instrumentation profiles (.proftext).
//
// A file is a few directives, and then records: a name, a hash, a list of
// counters, and maybe a bitmap and value sites. Each number has a line of its
// own, and a list starts with its length.
package instrtext

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
)

const (
	unknownTarget = "** External Symbol **"
	blanks        = " \t\v\f\r"
)

// Read returns the content of a file as it stands, for a merger to sort and settle.
func Read(src *source.Source) (*instr.Profile, error) {
	r := reader{lines: src.Lines(), p: new(instr.Profile), known: map[symbolKey]funcref.GUID{}}
	r.advance()
	for r.line != nil && r.line[0] == ':' {
		r.readDirective()
	}
	for r.line != nil {
		r.readRecord()
	}
	return r.p, r.err
}

// A reader keeps its first error, and sees the end of the input from then on.
type reader struct {
	lines *source.Lines
	line  []byte // the next that holds data; nil at the end
	err   error
	p     *instr.Profile
	known map[symbolKey]funcref.GUID
}

type symbolKey struct {
	name     string
	isVTable bool
}

func trim(line []byte) []byte {
	if len(line) > 0 && line[0] > ' ' && line[len(line)-1] > ' ' {
		return line
	}
	return bytes.Trim(line, blanks)
}

func (r *reader) advance() {
	for r.line = nil; r.err == nil; {
		line, ok := r.lines.Next()
		if !ok {
			r.err = r.lines.Err()
			return
		}
		if data := trim(line); len(data) > 0 && data[0] != '#' {
			r.line = line
			return
		}
	}
}

func (r *reader) fail(cause error, format string, args ...any) {
	if r.err == nil {
		r.err = r.lines.Fail(cause, format, args...)
	}
	r.line = nil
}

// expect returns the next line, and fails if there is none.
func (r *reader) expect(what string) []byte {
	if r.line == nil {
		r.fail(fault.ErrTruncated, "input ends where %s is due", what)
	}
	return r.line
}

// A base says how a number may be spelled.
type base int

const (
	decimal  base = 10
	prefixed base = 0 // 0x, 0b, 0o, or a leading 0 for octal
)

func parse(text []byte, b base, most uint64) (uint64, bool) {
	// ParseUint allows underscores wherever it allows prefixes.
	n, err := strconv.ParseUint(string(text), int(b), 64)
	return n, err == nil && n <= most && (b == decimal || bytes.IndexByte(text, '_') < 0)
}

func (r *reader) parse(text []byte, what string, b base, least, most uint64) uint64 {
	n, ok := parse(trim(text), b, most)
	if !ok || n < least {
		r.fail(fault.ErrMalformed, "%s should be %s, a number from %d to %d", fault.Quote(text), what, least, most)
		return least
	}
	return n
}

// number consumes a line that holds only a number.
func (r *reader) number(what string, b base, least, most uint64) uint64 {
	n := r.parse(r.expect(what), what, b, least, most)
	r.advance()
	return n
}

// repeat calls read until it has done so count times, or has failed. Since each
// call consumes a line, a count that the input cannot honor costs nothing.
func (r *reader) repeat(count uint64, read func()) {
	for ; count > 0 && r.err == nil; count-- {
		read()
	}
}

func (r *reader) readDirective() {
	directive := strings.ToLower(string(trim(r.line)))
	switch directive {
	case ":fe":
	case ":not_entry_first":
		r.p.Flags &^= instr.EntryFirst
	case tracesDirective:
		r.advance()
		r.readTraces()
		return
	default:
		var flags instr.Flags
		for _, d := range directives() {
			if d.name == directive {
				flags = d.flags
			}
		}
		if r.p.Flags |= flags; flags == 0 {
			r.fail(fault.ErrMalformed, "unknown directive %s", fault.Quote(r.line))
		}
	}
	r.advance()
}

func (r *reader) readTraces() {
	r.p.Flags |= instr.Temporal
	count := r.number("the number of traces", prefixed, 0, math.MaxUint32)
	r.p.TraceStream = r.number("the size of the stream of traces", prefixed, 0, math.MaxUint64)
	r.repeat(count, func() {
		trace := instr.Trace{Weight: r.number("the weight of a trace", prefixed, 0, math.MaxUint64)}
		for name := range bytes.SplitSeq(r.expect("a trace"), []byte(",")) {
			if name = trim(name); len(name) > 0 {
				trace.Functions = append(trace.Functions, r.symbol(name, false))
			}
		}
		r.p.Traces = append(r.p.Traces, trace)
		r.advance()
	})
}

// symbol notes the name of a target, or of a function in a trace.
func (r *reader) symbol(name []byte, isVTable bool) funcref.GUID {
	if guid, ok := r.known[symbolKey{string(name), isVTable}]; ok {
		return guid
	}
	key := symbolKey{r.name(name), isVTable}
	ref := funcref.Name(key.name)
	if r.known[key] = ref.GUID(); isVTable {
		r.p.VTables = append(r.p.VTables, ref)
	} else {
		r.p.Symbols = append(r.p.Symbols, ref)
	}
	return ref.GUID()
}

func (r *reader) name(text []byte) string {
	if bytes.IndexByte(text, 0) >= 0 {
		r.fail(fault.ErrMalformed, "%s holds a NUL byte", fault.Quote(text))
	}
	return string(text)
}

func (r *reader) readRecord() {
	name := r.name(r.line)
	if len(strings.TrimRight(name, blanks)) < len(name) {
		r.fail(fault.ErrMalformed, "%s ends in white space, which could be part of the function's name; remove it", fault.Quote(name))
	}
	r.advance()
	record := instr.Record{Function: funcref.Name(name), Hash: r.number("a function hash", prefixed, 0, math.MaxUint64)}
	count := r.number("the number of counters", decimal, 1, math.MaxUint32)
	record.Counters = make([]uint64, 0, min(count, 64))
	r.repeat(count, func() {
		record.Counters = append(record.Counters, r.number("a counter", decimal, 0, math.MaxUint64))
	})

	var extra instr.Extra
	if size, ok := bitmapSize(r.line); ok {
		r.advance()
		r.repeat(size, func() {
			extra.Bitmap = append(extra.Bitmap, byte(r.number("a bitmap byte", prefixed, 0, math.MaxUint8)))
		})
	}
	hasSites := isKindCount(r.line)
	if hasSites {
		r.repeat(r.number("the number of value kinds", decimal, 1, uint64(instr.NumKinds)), func() { r.readSites(&extra) })
	}
	if r.err != nil {
		return
	}
	if hasSites || extra.Bitmap != nil {
		record.Extra = new(extra)
	}
	record.DecodeMark()
	if len(r.p.Records) == cap(r.p.Records) {
		r.p.Records = slices.Grow(r.p.Records, len(r.p.Records)) // append would copy a long list five times over
	}
	r.p.Records = append(r.p.Records, record)
}

// bitmapSize parses the line that starts a bitmap. Any other line that starts
// with a dollar sign is a name, as all of Swift's are.
func bitmapSize(line []byte) (uint64, bool) {
	size, ok := bytes.CutPrefix(trim(line), []byte("$"))
	if !ok {
		return 0, false
	}
	return parse(trim(size), prefixed, math.MaxUint32)
}

// isKindCount reports whether a line after the counters starts value sites, and not a record.
func isKindCount(line []byte) bool {
	if line = trim(line); len(line) == 0 || line[0] > '9' {
		return false
	}
	_, ok := parse(line, decimal, math.MaxUint32)
	return ok
}

func (r *reader) readSites(extra *instr.Extra) {
	kind := instr.Kind(r.parse(r.expect("a value kind"), "a value kind", decimal, 0, uint64(instr.NumKinds-1)))
	if extra.Sites[kind] != nil {
		r.fail(fault.ErrMalformed, "the record already has %v sites", kind)
	}
	r.advance()
	r.repeat(r.number("the number of sites", decimal, 0, math.MaxUint32), func() {
		var site instr.Site
		r.repeat(r.number("the number of values", decimal, 0, math.MaxUint32), func() { site = append(site, r.readValue(kind)) })
		extra.Sites[kind] = append(extra.Sites[kind], site)
	})
}

func (r *reader) readValue(kind instr.Kind) (v instr.Value) {
	line := r.expect("a value")
	colon := bytes.LastIndexByte(line, ':')
	if colon <= 0 {
		r.fail(fault.ErrMalformed, "%s should be VALUE:COUNT", fault.Quote(line))
		return v
	}
	switch value := line[:colon]; {
	case !kind.IsSymbol():
		v.Value = r.parse(value, "a size", decimal, 0, math.MaxUint64)
	case string(value) != unknownTarget:
		v.Value = uint64(r.symbol(value, kind == instr.VTable))
	}
	v.Count = r.parse(line[colon+1:], "a count", decimal, 0, math.MaxUint64)
	r.advance()
	return v
}
