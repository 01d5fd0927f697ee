package llvmtext

import (
	"bufio"
	"fmt"
	"unicode/utf8"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// ShowSampleJSON prints every record of a sample profile as JSON, the hottest
// first. As in LLVM, a context is named by its last function alone.
func ShowSampleJSON(w *bufio.Writer, s *profile.Sample) {
	records := byFallingTotal(s)
	if len(records) == 0 {
		w.WriteString("[]\n")
		return
	}
	w.WriteString("[")
	printInOrder(w, records, func(out *spool, text []byte, r profile.SampleRecord) []byte {
		j := jsonText{out: out, text: text, depth: 1, needsComma: r != records[0]}
		j.record(r)
		return j.text
	})
	w.WriteString("\n]\n")
}

// A jsonText is indented JSON in the making. Package encoding/json would need the
// profile copied into structs, and escapes more characters than LLVM does.
type jsonText struct {
	out        *spool
	text       []byte
	depth      int  // how many arrays and objects are open
	needsComma bool // the innermost of them has a member already
}

func (j *jsonText) record(r profile.SampleRecord) {
	j.text = j.out.drain(j.text)
	isTopLevel := j.depth == 1
	j.openObject()
	j.name("name", r.Function())
	j.number("total", r.Total())
	if isTopLevel {
		j.number("head", r.Head())
	}

	// An empty list is left out, so each is opened by its first member.
	depth := j.depth
	for at, count := range r.Lines() {
		j.openArrayOnce("body", depth)
		j.line(r, at, count)
	}
	j.closeArrayIfOpen(depth)
	for at, inlinee := range r.Inlinees() {
		j.openArrayOnce("callsites", depth)
		j.openObject()
		j.location(at)
		j.openArray("samples")
		j.record(inlinee)
		j.close(']')
		j.close('}')
	}
	j.closeArrayIfOpen(depth)
	j.close('}')
}

func (j *jsonText) line(r profile.SampleRecord, at profile.Location, count uint64) {
	j.openObject()
	j.location(at)
	j.number("samples", count)
	depth := j.depth
	for callee, calls := range r.CallTargets(at) {
		j.openArrayOnce("calls", depth)
		j.openObject()
		j.name("function", callee)
		j.number("samples", calls)
		j.close('}')
	}
	j.closeArrayIfOpen(depth)
	j.close('}')
}

func (j *jsonText) location(at profile.Location) {
	j.number("line", uint64(at.Offset))
	if at.Discriminator != 0 {
		j.number("discriminator", uint64(at.Discriminator))
	}
}

func (j *jsonText) newLine() {
	j.text = append(j.text, '\n')
	j.text = appendSpaces(j.text, 2*j.depth)
}

// member starts the next member of an array or object.
func (j *jsonText) member() {
	if j.needsComma {
		j.text = append(j.text, ',')
	}
	j.newLine()
	j.needsComma = true
}

func (j *jsonText) key(key string) {
	j.member()
	j.text = append(j.text, '"')
	j.text = append(j.text, key...)
	j.text = append(j.text, `": `...)
}

func (j *jsonText) open(bracket byte) {
	j.text = append(j.text, bracket)
	j.depth++
	j.needsComma = false
}

func (j *jsonText) close(bracket byte) {
	j.depth--
	j.newLine()
	j.text = append(j.text, bracket)
	j.needsComma = true
}

func (j *jsonText) openObject() {
	j.member()
	j.open('{')
}

func (j *jsonText) openArray(key string) {
	j.key(key)
	j.open('[')
}

// openArrayOnce opens an array in the object at a depth, unless that is done.
func (j *jsonText) openArrayOnce(key string, depth int) {
	if j.depth == depth {
		j.openArray(key)
	}
}

func (j *jsonText) closeArrayIfOpen(depth int) {
	if j.depth > depth {
		j.close(']')
	}
}

func (j *jsonText) number(key string, n uint64) {
	j.key(key)
	j.text = appendNumber(j.text, n)
}

func (j *jsonText) name(key string, function funcref.Ref) {
	j.key(key)
	j.text = append(j.text, '"')
	if name, named := function.Name(); named {
		j.text = appendEscaped(j.text, name)
	} else {
		j.text = appendRef(j.text, function)
	}
	j.text = append(j.text, '"')
}

// appendEscaped appends the inside of a JSON string. A byte that is not UTF-8
// becomes U+FFFD.
func appendEscaped(b []byte, s string) []byte {
	plain := 0
	for plain < len(s) && standsForItself(s[plain]) {
		plain++
	}
	b = append(b, s[:plain]...)
	for _, r := range s[plain:] {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r == '\t':
			b = append(b, `\t`...)
		case r == '\n':
			b = append(b, `\n`...)
		case r == '\r':
			b = append(b, `\r`...)
		case cli.IsControl(r): // LLVM leaves those from U+007F on for a terminal to act on
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}

func standsForItself(c byte) bool { return ' ' <= c && c <= '~' && c != '"' && c != '\\' }
