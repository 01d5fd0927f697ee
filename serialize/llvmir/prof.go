package llvmir

import (
	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/irtoken"
)

// A site is an instruction or global, which may have attachments.
type site struct {
	start int     // of its keyword
	end   int     // where another attachment can go
	dbg   nodeRef // its !dbg
	prof  int32   // one more than its index in Module.profs, or 0
}

// A prof is the !prof attachments of one site.
type prof struct {
	written []attachment
	edit    *splice // what replaces them, placed as if there were none; nil if they stay
}

// An attachment is one "!prof !7" in the text, with the offsets of its parts.
type attachment struct {
	from  int // its separator
	name  int
	value int
	end   int
	node  nodeRef
}

// attachment reads "!kind node".
func (p *parser) attachment(s *site, from int) {
	a := attachment{from: from, name: p.Start}
	kind := irtoken.Unquote(p.Text()[1:])
	p.Next()
	a.value = p.Start
	a.node = p.node(0)
	a.end = p.PrevEnd
	switch kind {
	case "dbg":
		s.dbg = a.node
	case "prof":
		prof := p.module.profFor(s)
		prof.written = append(prof.written, a)
	}
}

// resolveProfs parses every attached node, so that Read reports bad syntax in one.
func (p *parser) resolveProfs() {
	md := &p.module.metadata
	md.tupleIndex = make([]int32, len(md.nodes))
	md.tuples = make([]branchweight.Node, 0, min(len(p.module.profs), len(md.nodes))+len(p.module.flags.all))
	for _, prof := range p.module.profs {
		for _, a := range prof.written {
			p.tuple(a.node)
		}
	}
}

func (m *Module) profFor(s *site) *prof {
	if s.prof == 0 {
		m.profs = append(m.profs, new(prof))
		s.prof = int32(len(m.profs))
	}
	return m.profs[s.prof-1]
}

// original returns the node that LLVM would keep of those in the text.
func (m *Module) original(p *prof) branchweight.Node {
	if len(p.written) == 0 {
		return branchweight.Node{}
	}
	return m.metadata.parsed(p.written[len(p.written)-1].node)
}

func (m *Module) profOf(s *site) branchweight.Node {
	if s.prof == 0 {
		return branchweight.Node{}
	}
	p := m.profs[s.prof-1]
	if p.edit != nil {
		return p.edit.node
	}
	return m.original(p)
}

// setProf takes what comes between the site and the number of a new attachment.
func (m *Module) setProf(s *site, node branchweight.Node, introduction string) {
	if s.prof == 0 && node.IsZero() {
		return
	}
	p := m.profFor(s)
	if len(p.written) <= 1 && node.Equal(m.original(p)) {
		p.edit = nil // the text is right as it is
		return
	}
	p.edit = &splice{start: s.end, end: s.end, prefix: introduction, node: node}
}
