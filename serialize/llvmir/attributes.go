package llvmir

import "github.com/pgokit/pgokit/internal/irtoken"

// attributes are those of a function, a call or a group that bear on profiles.
type attributes struct {
	strings  map[string]string
	groups   []uint32
	noReturn bool
}

// attribute moves past at least one token, and notes it if it is an attribute.
func (p *parser) attribute(a *attributes) {
	switch p.Kind {
	case irtoken.Hash:
		if id, ok := irtoken.Number(p.Text()[1:]); ok {
			a.groups = append(a.groups, id)
		}
	case irtoken.String:
		if a.strings == nil {
			a.strings = map[string]string{}
		}
		key := irtoken.Unquote(p.Text())
		p.Next()
		value := ""
		if p.Accept("=") {
			value = irtoken.Unquote(p.Text())
			p.Next()
		}
		a.strings[key] = value
		return
	case irtoken.Word:
		switch p.Text() {
		case "noreturn":
			a.noReturn = true
		case "section", "partition", "gc", "c": // their strings are not attributes
			p.Next()
		}
	}
	p.Skip()
}

func (p *parser) attributeGroup() {
	p.Next()
	if p.Kind != irtoken.Hash {
		p.Unexpected("a group's number, such as #0")
		return
	}
	id, _ := irtoken.Number(p.Text()[1:])
	if p.module.groups[id] == nil {
		p.module.groups[id] = new(attributes)
	}
	p.Next()
	p.Expect("=")
	p.Expect("{")
	for p.Kind != irtoken.Close && p.Kind != irtoken.EOF {
		p.attribute(p.module.groups[id])
	}
	p.Expect("}")
}

// hasNoReturn reports whether a, or a group that it names, says noreturn.
func (m *Module) hasNoReturn(a attributes) bool {
	for _, id := range a.groups {
		if group := m.groups[id]; group != nil && group.noReturn {
			return true
		}
	}
	return a.noReturn
}
