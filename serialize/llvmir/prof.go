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

	replaced     bool
	replacement  branchweight.Node
	insertAt     int    // where it goes if none is written
	introduction string // and what must precede its number there
}

// An attachment is one "!prof !7" in the text, with the offsets of its parts.
type attachment struct {
	from, name, value, end int // from is that of its separator
	node                   nodeRef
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
	for _, prof := range p.module.profs {
		for _, a := range prof.written {
			p.tuple(a.node)
		}
	}
}

func (m *Module) profFor(s *site) *prof {
	if s.prof == 0 {
		m.profs = append(m.profs, prof{})
		s.prof = int32(len(m.profs))
	}
	return &m.profs[s.prof-1]
}

// original returns the node that LLVM would keep of those in the text.
func (m *Module) original(p *prof) branchweight.Node {
	if len(p.written) == 0 {
		return branchweight.Node{}
	}
	return m.metadata.tuples[p.written[len(p.written)-1].node]
}

func (m *Module) profOf(s *site) branchweight.Node {
	if s.prof == 0 {
		return branchweight.Node{}
	}
	p := &m.profs[s.prof-1]
	if p.replaced {
		return p.replacement
	}
	return m.original(p)
}

func (m *Module) setProf(s *site, node branchweight.Node, introduction string) {
	if s.prof == 0 && node.IsZero() {
		return
	}
	p := m.profFor(s)
	p.replaced = len(p.written) > 1 || !node.Equal(m.original(p))
	p.replacement, p.insertAt, p.introduction = node, s.end, introduction
}
