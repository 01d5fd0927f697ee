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
	v.flags()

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
		v.found = append(v.found, finding{Diagnostic: d, offset: offset})
	}
}

// place says where the findings since the last call lie.
func (v *verifier) place(function string, b *block) {
	for i := v.placed; i < len(v.found); i++ {
		v.found[i].Function = function
		if b != nil {
			v.found[i].Block = b.label()
		}
	}
	v.placed = len(v.found)
}

func (v *verifier) flags() {
	seen := map[string]bool{}
	for _, f := range v.module.flags.all {
		site := verify.Site{Kind: verify.ModuleFlag, Repeated: seen[f.key]}
		offset := cmp.Or(f.start, len(v.module.text)) // a new flag goes at the end
		if f.replaced {
			v.add(offset, verify.Node(f.node, site, &v.opts))
		} else {
			v.add(offset, v.node(f.ref, f.node, site))
		}
		seen[f.key] = true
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
		v.editedSite(s, p, site)
		return
	}
	for i, a := range p.written {
		// A function keeps all its attachments, and an instruction only the last.
		if site.Kind == verify.Definition || i == len(p.written)-1 {
			site.Repeated = i > 0
			v.add(a.name, v.node(a.node, m.metadata.parsed(a.node), site))
		}
	}
}

// editedSite checks a new node, and compares it with a hint that it replaces.
func (v *verifier) editedSite(s *site, p *prof, site verify.Site) {
	offset := s.start
	if n := len(p.written); n > 0 {
		offset = p.written[n-1].name
	}
	node := p.edit.node
	v.add(offset, verify.Node(node, site, &v.opts))

	hint := v.module.original(p)
	if !hint.IsExpected() || node.IsExpected() {
		return
	}
	const labels = 2 // "branch_weights" and "expected" come before a hint's weights
	measured, ok := node.Weights()
	if ok && hint.Len() == labels+len(measured) {
		v.add(offset, verify.Misexpect(hint, measured, &v.opts))
	}
}

// manyOperands is the length from which a node's check costs more than remembering it.
const manyOperands = 33

// node remembers the checks that can be costly, those of many operands or with
// messages to format, lest a long node attached in many places take quadratic time.
func (v *verifier) node(ref nodeRef, node branchweight.Node, site verify.Site) []verify.Diagnostic {
	key := check{ref: ref, kind: site.Kind, successors: site.Successors, repeated: site.Repeated}
	if slices.Contains(site.Unreachable, true) {
		key.unreachable = fmt.Sprint(site.Unreachable)
	}
	if found, remembered := v.costly[key]; remembered {
		return found
	}
	found := verify.Node(node, site, &v.opts)
	if len(found) > 0 || node.Len() >= manyOperands {
		v.costly[key] = found
	}
	return found
}

// deadBlocks marks blocks that LLVM is sure never run: those that end in
// unreachable without a noreturn call, and those without calls that lead only to
// such blocks further down.
func (v *verifier) deadBlocks(f *Function) []bool {
	dead := make([]bool, len(f.blocks))
	for number := range slices.Backward(f.blocks) {
		if f.graph.NumSlots(number) == 0 {
			dead[number] = v.isDeadEnd(f.Block(number))
			continue
		}
		// This block and those above it are not marked yet, so a loop is never dead.
		leadsToLive := false
		for _, target := range f.graph.Successors(number) {
			leadsToLive = leadsToLive || !dead[target]
		}
		dead[number] = !leadsToLive && !hasCalls(f.Block(number))
	}
	return dead
}

// isDeadEnd judges a block without successors.
func (v *verifier) isDeadEnd(b Block) bool {
	if b.Terminator().Opcode() != "unreachable" {
		return false
	}
	for in := range b.Instructions() {
		if in.Opcode() == "call" && v.neverReturns(in) {
			return false
		}
	}
	return true
}

// hasCalls reports whether a block calls anything or handles an exception.
func hasCalls(b Block) bool {
	for in := range b.Instructions() {
		switch in.Opcode() {
		case "call", "invoke", "callbr", "landingpad", "catchpad", "cleanuppad", "catchswitch":
			return true
		}
	}
	return false
}

// noReturnFunctions returns the set of the functions that are marked noreturn.
func (m *Module) noReturnFunctions() map[string]bool {
	names := map[string]bool{}
	for _, g := range m.globals {
		if m.hasNoReturn(g.attributes) {
			names[g.name] = true
		}
	}
	for _, f := range m.functions {
		if m.hasNoReturn(f.attributes) {
			names[f.name] = true
		}
	}
	return names
}

func (v *verifier) neverReturns(call Instruction) bool {
	m := v.module
	if v.noReturn == nil {
		v.noReturn = m.noReturnFunctions()
	}
	callee, direct := call.Callee()
	if direct && v.noReturn[callee] {
		return true
	}
	// LLVM knows the attributes of its intrinsics, whether or not they are written.
	if strings.HasPrefix(callee, "llvm.") && strings.HasSuffix(callee, "trap") {
		return true
	}
	// The call's own attributes are not kept, so its text is read again.
	var own attributes
	p := parser{Scanner: irtoken.At(m.text[:call.end], call.start)}
	for p.Kind != irtoken.EOF {
		p.attribute(&own)
	}
	return m.hasNoReturn(own)
}
