package llvmir

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/irtoken"
	"github.com/pgokit/pgokit/profile"
)

// A Subprogram is a source function, as a DISubprogram describes it.
type Subprogram struct {
	Name string // the linkageName if there is one, else the name: what a profile calls it
	Line uint32 // where it is declared
}

// A Frame is a source position in one function.
type Frame struct {
	Subprogram    Subprogram
	Line          uint32 // 0 for code that the compiler made up
	Discriminator uint32 // as written, with all its parts
}

// LineOffset returns the line as a sample profile counts it: from the
// subprogram's, modulo 2¹⁶.
func (f Frame) LineOffset() uint16 { return uint16(f.Line - f.Subprogram.Line) }

// BaseDiscriminator returns the part of the discriminator that a sample profile
// records, in IR without flow-sensitive discriminators. For IR of either kind,
// decode it by [Module.Discriminators].
func (f Frame) BaseDiscriminator() uint32 {
	return profile.PrefixDiscriminators.Decode(f.Discriminator).Base
}

// Discriminators returns the encoding of the module's discriminators. It depends on
// how the module was compiled, and not on the profile that is applied to it.
func (m *Module) Discriminators() profile.DiscriminatorEncoding { return m.discriminators }

func (md *metadata) subprogram(ref nodeRef) (Subprogram, bool) {
	if md.nodes[ref].kind != subprogramNode {
		return Subprogram{}, false
	}
	names := md.names[ref]
	return Subprogram{Name: cmp.Or(names.linkage, names.source), Line: md.nodes[ref].line}, true
}

func (md *metadata) sourceName(subprogram nodeRef) string { return md.names[subprogram].source }

// scopeLine returns the line of a subprogram's opening brace, which the code
// generator gives to the prologue, or 0.
func (md *metadata) scopeLine(subprogram nodeRef) uint32 { return md.nodes[subprogram].discriminator }

func (md *metadata) frames(ref nodeRef, yield func(Frame) bool) {
	for ; md.nodes[ref].frames > 0; ref = md.nodes[ref].inlinedAt {
		location := &md.nodes[ref]
		subprogram, _ := md.subprogram(location.scope)
		if !yield(Frame{subprogram, location.line, location.discriminator}) {
			return
		}
	}
}

// specializedNode reads a node such as !DILocation(...), keeping the fields that
// lead from an instruction to its place in a profile.
func (p *parser) specializedNode(ref nodeRef, n *node, depth int) {
	switch p.Text() {
	case "!DILocation":
		n.kind = locationNode
	case "!DILexicalBlock", "!DILexicalBlockFile":
		n.kind = lexicalBlockNode
	case "!DISubprogram":
		n.kind = subprogramNode
	default:
		n.kind = otherNode
	}
	if p.Next(); !p.Is("(") {
		p.Unexpected("'('")
	}
	if n.kind == otherNode {
		p.Skip()
		return
	}
	var name, linkageName string
	p.Next()
	for more := !p.Is(")"); more; more = p.Accept(",") {
		if p.Kind != irtoken.Label {
			p.Unexpected("a field, such as line:")
		}
		field := p.Text()
		switch p.Next(); {
		case field == "line":
			n.line = p.fieldNumber()
		case field == "discriminator" || field == "scopeLine":
			n.discriminator = p.fieldNumber()
		case field == "scope" && n.kind != subprogramNode && !p.Is("null"):
			n.scope = p.node(depth + 1)
		case field == "inlinedAt" && !p.Is("null"):
			n.inlinedAt = p.node(depth + 1)
		case field == "name":
			name = p.name(p.Text())
		case field == "linkageName":
			linkageName = p.name(p.Text())
		}
		for !p.atListEnd() {
			p.Skip()
		}
	}
	p.Expect(")")
	if n.kind == subprogramNode {
		p.module.metadata.names[ref] = subprogramNames{source: name, linkage: linkageName}
	}
}

func (p *parser) fieldNumber() uint32 {
	number, ok := irtoken.Number(p.Text())
	if !ok {
		p.Unexpected("a decimal number of 32 bits")
	}
	p.Next()
	return number
}

// resolveLocations gives each location its subprogram, its discriminator and the
// length of its inline chain. Every node is visited once, however chains are shared.
func (p *parser) resolveLocations() {
	nodes := p.module.metadata.nodes
	p.resolveChains(lexicalBlockNode, func(n *node) nodeRef { return n.scope }, func(n *node) {
		if outer := &nodes[n.scope]; outer.kind == lexicalBlockNode {
			n.scope = outer.scope
		}
	})
	p.resolveChains(locationNode, func(n *node) nodeRef { return n.inlinedAt }, func(n *node) {
		if scope := &nodes[n.scope]; scope.kind == lexicalBlockNode {
			n.scope, n.discriminator = scope.scope, scope.discriminator
		}
		calls := nodes[n.inlinedAt].frames
		if nodes[n.scope].kind == subprogramNode && (n.inlinedAt == 0 || calls > 0) {
			n.frames = calls + 1
		}
		if int(calls) > p.limits.MaxInlineDepth {
			p.failWith(ErrLimit, n.start, "this location is inlined more than %d deep", p.limits.MaxInlineDepth)
		}
	})
}

// resolveChains calls resolve on each node of a kind, after it has done so for
// the node's parent.
func (p *parser) resolveChains(kind nodeKind, parent func(*node) nodeRef, resolve func(*node)) {
	nodes := p.module.metadata.nodes
	var path []*node
	for i := 0; i < len(nodes) && p.Err == nil; i++ {
		path = path[:0]
		for n := &nodes[i]; n.kind == kind && !n.resolved; n = &nodes[parent(n)] {
			if path = append(path, n); len(path) > len(nodes) {
				p.Fail(n.start, "this debug node lies within itself")
				return
			}
		}
		for _, n := range slices.Backward(path) {
			resolve(n)
			n.resolved = true
		}
	}
}
