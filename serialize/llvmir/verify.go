package llvmir

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/irtoken"
	"github.com/pgokit/pgokit/verify"
)

// Verify checks every !prof attachment and the ProfileSummary flag with
// [verify.Node], as they would now be written. Where [Instruction.SetProf] has put
// measured weights in place of "expected" ones, it applies [verify.Misexpect] too.
//
// The findings are in the order of the text, and their positions are in the text
// as it was read: at the !prof, or at the instruction if the attachment is new.
// Options.Position is not used.
func (m *Module) Verify(opts *verify.Options) []verify.Diagnostic {
	v := verifier{module: m, costly: map[check][]verify.Diagnostic{}}
	if opts != nil {
		v.opts = *opts
		v.opts.Position = verify.Position{}
	}
	for i := range m.globals {
		g := &m.globals[i]
		v.site(&g.site, verify.Site{Kind: g.kind})
		v.place(g.name, nil)
	}
	for _, f := range m.functions {
		v.function(f)
	}
	seen := map[string]bool{}
	for _, f := range m.flags.all {
		site := verify.Site{Kind: verify.ModuleFlag, Repeated: seen[f.key]}
		offset := cmp.Or(f.start, len(m.text))
		if f.replaced {
			v.add(offset, verify.Node(f.node, site, &v.opts))
		} else {
			v.add(offset, v.node(f.ref, f.node, site))
		}
		seen[f.key] = true
	}

	slices.SortStableFunc(v.found, func(a, b finding) int { return cmp.Compare(a.offset, b.offset) })
	var diagnostics []verify.Diagnostic
	lines := locator{text: m.text}
	for _, f := range v.found {
		f.Input = m.name
		f.Line, f.Column = lines.locate(f.offset)
		diagnostics = append(diagnostics, f.Diagnostic)
	}
	return diagnostics
}

type verifier struct {
	module   *Module
	opts     verify.Options
	found    []finding
	placed   int // how many findings have their function and block
	costly   map[check][]verify.Diagnostic
	noReturn map[string]bool // by function; made on first use
}

type finding struct {
	verify.Diagnostic
	offset int
}

// A check is the arguments of one call of verify.Node.
type check struct {
	ref         nodeRef
	kind        verify.SiteKind
	successors  int
	unreachable string
	repeated    bool
}

func (v *verifier) add(offset int, found []verify.Diagnostic) {
	for _, d := range found {
		v.found = append(v.found, finding{d, offset})
	}
}

// place says where the findings since the last call lie.
func (v *verifier) place(function string, b *block) {
	for ; v.placed < len(v.found); v.placed++ {
		if v.found[v.placed].Function = function; b != nil {
			v.found[v.placed].Block = b.label()
		}
	}
}

func (v *verifier) function(f *Function) {
	v.site(&f.site, verify.Site{Kind: verify.Definition})
	v.place(f.name, nil)
	var dead []bool
	for number, b := range f.Blocks() {
		for in := range b.Instructions() {
			if in.prof == 0 {
				continue
			}
			site := verify.Site{Kind: verify.SiteKind(in.Opcode())}
			if in == b.Terminator() {
				site.Successors = f.graph.NumSlots(number)
			}
			if site.Successors > 1 && f.hasUnreachable {
				if dead == nil {
					dead = v.deadBlocks(f)
				}
				for _, target := range f.graph.Successors(number) {
					site.Unreachable = append(site.Unreachable, dead[target])
				}
			}
			v.site(&in.site, site)
		}
		v.place(f.name, b.block)
	}
}

func (v *verifier) site(s *site, site verify.Site) {
	if s.prof == 0 {
		return
	}
	m := v.module
	p := m.profs[s.prof-1]
	if p.edit != nil {
		offset, node := s.start, p.edit.node
		if n := len(p.written); n > 0 {
			offset = p.written[n-1].name
		}
		v.add(offset, verify.Node(node, site, &v.opts))
		hint := m.original(p)
		if measured, ok := node.Weights(); ok && hint.IsExpected() && !node.IsExpected() && hint.Len() == len(measured)+2 {
			v.add(offset, verify.Misexpect(hint, measured, &v.opts))
		}
		return
	}
	for i, a := range p.written {
		// A function keeps all its attachments, and an instruction only the last.
		if site.Repeated = i > 0; site.Kind == verify.Definition || i == len(p.written)-1 {
			v.add(a.name, v.node(a.node, m.metadata.parsed(a.node), site))
		}
	}
}

// node remembers the checks that can be costly, those of many operands or with
// messages to spell, lest a long node attached in many places take quadratic time.
func (v *verifier) node(ref nodeRef, node branchweight.Node, site verify.Site) []verify.Diagnostic {
	key := check{ref: ref, kind: site.Kind, successors: site.Successors, repeated: site.Repeated}
	if slices.Contains(site.Unreachable, true) {
		key.unreachable = fmt.Sprint(site.Unreachable)
	}
	found, ok := v.costly[key]
	if !ok {
		if found = verify.Node(node, site, &v.opts); len(found) > 0 || node.Len() > 32 {
			v.costly[key] = found
		}
	}
	return found
}

// deadBlocks marks blocks that LLVM is sure never run: those that end in
// unreachable without a noreturn call, and those without calls that lead only to
// such blocks further down.
func (v *verifier) deadBlocks(f *Function) []bool {
	dead := make([]bool, len(f.blocks))
	for number := range slices.Backward(f.blocks) {
		b := f.Block(number)
		ends := f.graph.NumSlots(number) == 0
		dead[number] = !ends || b.Terminator().Opcode() == "unreachable"
		for _, target := range f.graph.Successors(number) {
			dead[number] = dead[number] && target != number && dead[target]
		}
		for in := range b.Instructions() {
			if !dead[number] {
				break
			}
			switch in.Opcode() {
			case "call":
				dead[number] = ends && !v.neverReturns(in)
			case "invoke", "callbr", "landingpad", "catchpad", "cleanuppad", "catchswitch":
				dead[number] = ends
			}
		}
	}
	return dead
}

func (v *verifier) neverReturns(call Instruction) bool {
	m := v.module
	if v.noReturn == nil {
		v.noReturn = map[string]bool{}
		for _, g := range m.globals {
			if m.hasNoReturn(g.attributes) {
				v.noReturn[g.name] = true
			}
		}
		for _, f := range m.functions {
			if m.hasNoReturn(f.attributes) {
				v.noReturn[f.name] = true
			}
		}
	}
	// LLVM knows the attributes of its intrinsics, whether or not they are written.
	callee, direct := call.Callee()
	if direct && v.noReturn[callee] || strings.HasPrefix(callee, "llvm.") && strings.HasSuffix(callee, "trap") {
		return true
	}
	var own attributes
	for p := (parser{Scanner: irtoken.At(m.text[:call.end], call.start)}); p.Kind != irtoken.EOF; {
		p.attribute(&own)
	}
	return m.hasNoReturn(own)
}
