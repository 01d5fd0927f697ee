package llvmir

import (
	"strings"
	"sync"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/irtoken"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/verify"
)

// A parser makes one pass over a module. It has no grammar for types and values:
// it skips them, a bracketed group at a time, until something new begins.
type parser struct {
	irtoken.Scanner
	module *Module
	limits source.Limits
	cause  error // of the scanner's error, unless that is plain bad syntax
	body   body
}

func parse(text string, limits source.Limits) (*Module, error) {
	m := &Module{text: text, groups: map[uint32]*attributes{}, metadata: newMetadata(text)}
	m.fromClang15 = sync.OnceValue(func() bool { return strings.Contains(text, "clang version 15.") })
	p := parser{Scanner: irtoken.At(text, 0), module: m, limits: limits}
	if p.Kind != irtoken.EOF && !p.atEntity() {
		p.failWith(ErrUnknownFormat, p.Start,
			"this is not textual LLVM IR, which cannot begin with %s", fault.Quote(p.Text()))
	}
	for p.Kind != irtoken.EOF {
		p.entity()
	}
	// Metadata may be mentioned before it is defined, so these wait for the end.
	for _, resolve := range []func(){p.checkDefined, p.resolveProfs, p.resolveFlags, p.resolveLocations} {
		if p.Err == nil {
			resolve()
		}
	}
	if p.Err != nil {
		return nil, p.readError()
	}
	return m, nil
}

// readError gives the scanner's error a cause, a line and a column.
func (p *parser) readError() *ReadError {
	cause := ErrMalformed
	switch {
	case p.cause != nil:
		cause = p.cause
	case p.Err.Truncated:
		cause = ErrTruncated
	}
	lines := locator{text: p.module.text}
	line, column := lines.locate(p.Err.Offset)
	err := fault.AtLine(line, cause, "%s", p.Err.Reason)
	err.Column = column
	return err
}

func (p *parser) failWith(cause error, offset int, format string, args ...any) {
	if p.Err == nil {
		p.cause = cause
		p.Fail(offset, format, args...)
	}
}

// name returns what a token's text stands for, given without its sigil.
func (p *parser) name(text string) string {
	name := irtoken.Unquote(text)
	if len(name) > p.limits.MaxNameLength {
		p.failWith(ErrLimit, p.Start, "a name is longer than %d bytes", p.limits.MaxNameLength)
	}
	return name
}

// atAssignment reports whether "=" follows the token.
func (p *parser) atAssignment() bool {
	if rest := p.Source[p.End:]; len(rest) > 3 {
		// The layout that LLVM prints can be told without scanning another token.
		switch {
		case rest[:2] == " =":
			return true
		case rest[0] == ',':
			return false // the end of an operand
		case rest[:3] == "\n  " && (rest[3] == '%' || 'a' <= rest[3] && rest[3] <= 'z'):
			return false // the next line starts with a name or a keyword
		}
	}
	return p.Peek().Kind == irtoken.Equals
}

// atEntity reports whether the token begins something at the top level.
func (p *parser) atEntity() bool {
	switch p.Kind {
	case irtoken.Global, irtoken.Local, irtoken.MetaName:
		return p.atAssignment()
	case irtoken.Bang, irtoken.Other:
		next := p.Peek() // !7 = or ^7 =
		return (p.Is("!") || p.Is("^")) && next.Kind == irtoken.Word && next.Peek().Kind == irtoken.Equals
	case irtoken.Word:
		switch p.Text() {
		case "define", "declare", "attributes", "source_filename", "module", "uselistorder", "uselistorder_bb":
			return true
		case "target":
			next := p.Peek()
			return next.Is("triple") || next.Is("datalayout")
		}
		// A comdat, whose name is a token of its own if it is quoted.
		return p.Is("$") || p.Source[p.Start] == '$' && p.atAssignment()
	}
	return false
}

// atEntityEnd fails at a token that nothing at the top level can hold.
func (p *parser) atEntityEnd() bool {
	if p.Kind == irtoken.Close || p.Kind == irtoken.Label {
		p.Unexpected("a top-level definition")
	}
	return p.Kind == irtoken.EOF || p.atEntity()
}

func (p *parser) entity() {
	switch {
	case p.Kind == irtoken.Bang:
		p.numberedNode()
	case !p.atEntity():
		p.Unexpected("a top-level definition")
	case p.Kind == irtoken.MetaName:
		p.namedMetadata()
	case p.Kind == irtoken.Global:
		p.global()
	case p.Is("define"):
		p.definition()
	case p.Is("declare"):
		p.declaration()
	case p.Is("attributes"):
		p.attributeGroup()
	default:
		p.skipEntity()
	}
}

func (p *parser) skipEntity() {
	// The fields of a ThinLTO entry look like labels, as in "^0 = flags: 8".
	hasFields := p.Is("^")
	p.Next()
	for hasFields && p.Kind == irtoken.Label || !p.atEntityEnd() {
		p.Skip()
	}
}

func (p *parser) global() {
	g := global{site: site{start: p.Start}, kind: verify.Variable}
	if p.Is("@__llvm_fs_discriminator__") {
		p.module.discriminators = profile.FlowSensitiveDiscriminators
	}
	p.Next()
	for !p.atEntityEnd() {
		switch {
		case p.Kind == irtoken.MetaName:
			p.attachment(&g.site, p.Start)
		case p.Is("alias") || p.Is("ifunc"):
			g.kind = verify.SiteKind(p.Text())
			p.Skip()
		default:
			p.Skip()
		}
	}
	if g.prof != 0 {
		p.module.globals = append(p.module.globals, g)
	}
}

func (p *parser) declaration() {
	g := global{site: site{start: p.Start}, kind: verify.Declaration}
	g.name = p.functionName(&g.site)
	for !p.atEntityEnd() {
		p.attribute(&g.attributes)
	}
	p.module.globals = append(p.module.globals, g)
}

// functionName reads from "define" or "declare" to the parameters' parenthesis.
func (p *parser) functionName(s *site) string {
	p.Next()
	for p.Kind != irtoken.Global {
		switch {
		case p.atEntityEnd():
			p.Unexpected("the function's name")
			return ""
		case p.Kind == irtoken.MetaName:
			p.attachment(s, p.Start)
		default:
			p.Skip()
		}
	}
	name := p.name(p.Text()[1:])
	p.Next()
	if !p.Is("(") {
		p.Unexpected("'('")
	}
	return name
}

func (p *parser) definition() {
	f := &Function{site: site{start: p.Start}, module: p.module}
	f.name = p.functionName(&f.site)
	p.body.reset()
	p.parameters()
	// After a keyword that takes a constant, a brace may open a struct.
	hasData := false
	for !p.Is("{") || hasData && !p.atBody() {
		switch {
		case p.atEntityEnd():
			p.Unexpected("the function's body")
			return
		case p.Kind == irtoken.MetaName:
			from := p.Start
			// Removing the attachment takes the space before it too.
			if p.Source[from-1] == ' ' {
				from--
			}
			p.attachment(&f.site, from)
		default:
			hasData = hasData || p.Is("prefix") || p.Is("prologue") || p.Is("personality")
			p.attribute(&f.attributes)
		}
	}
	f.end = p.PrevEnd
	p.blocks(f)
	p.module.functions = append(p.module.functions, f)
}

// atBody tells the brace that opens a body from that of a struct.
func (p *parser) atBody() bool {
	ahead := parser{Scanner: p.Peek()}
	return ahead.Kind != irtoken.Close && ahead.atStatement()
}

// parameters reads the list, for the sake of the numbers that it uses up.
func (p *parser) parameters() {
	p.Expect("(")
	more := !p.Is(")")
	for more && !p.Accept("...") {
		p.body.define(p.parameter())
		more = p.Accept(",")
	}
	p.Expect(")")
}

// parameter reads one, and returns its name as written, or "" if it has none.
func (p *parser) parameter() string {
	p.Skip() // the start of the type, which can look like a name
	name := ""
	for !p.atListEnd() {
		// Only the last token is the name.
		name = ""
		if p.Kind == irtoken.Local {
			name = p.Text()[1:]
		}
		p.Skip()
	}
	return name
}

func (p *parser) atListEnd() bool {
	return p.Kind == irtoken.Comma || p.Kind == irtoken.Close || p.Kind == irtoken.EOF
}
