package llvmir

import (
	"slices"
	"strings"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
)

// A describer puts a module's functions in the terms of one profile.
type describer struct {
	module  *Module
	profile *profile.Sample
	// selected is LLVM's policy of that name, whose meaning depends on the profile.
	selected funcref.Elision
	callees  map[string]funcref.Ref
	stacks   map[[2]nodeRef][]annotate.InlinedCall // by inlinedAt and subprogram
}

func newDescriber(m *Module, p *profile.Sample) *describer {
	d := &describer{m, p, funcref.ElideSelectedAndUniq, map[string]funcref.Ref{}, map[[2]nodeRef][]annotate.InlinedCall{}}
	if p.Flags()&profile.SampleUniqueNames != 0 {
		d.selected = funcref.ElideSelected
	}
	return d
}

// body also returns the instruction behind each site.
func (d *describer) body(f *Function) (annotate.Body, [][]Instruction) {
	body := annotate.Body{Function: d.function(f), Graph: f.graph, Sites: make([][]annotate.Site, len(f.blocks))}
	sampled := make([][]Instruction, len(f.blocks))
	for b, block := range f.Blocks() {
		for in := range block.Instructions() {
			if site, ok := d.site(in); ok {
				body.Sites[b], sampled[b] = append(body.Sites[b], site), append(sampled[b], in)
			}
		}
		for slot := range f.graph.Successors(b) {
			if f.unlikely(b, slot) {
				body.Unlikely = append(body.Unlikely, cfg.Edge{Block: b, Slot: slot})
			}
		}
	}
	return body, sampled
}

// unlikely reports whether a slot unwinds, or leads to the end of the program.
func (f *Function) unlikely(block, slot int) bool {
	if f.Block(block).Terminator().Opcode() == "invoke" {
		// A call that cannot return, such as a throw, has to unwind.
		return (slot == 0) == f.impossible(block, 0)
	}
	return f.graph.NumSlots(block) > 1 && f.Block(f.graph.Successor(block, slot)).Terminator().Opcode() == "unreachable"
}

// impossible reports whether a slot leads straight to an unreachable instruction.
func (f *Function) impossible(block, slot int) bool {
	to := f.Block(f.graph.Successor(block, slot))
	return len(to.instructions) == 1 && to.Terminator().Opcode() == "unreachable"
}

func (d *describer) function(f *Function) funcref.Ref {
	policy, _ := f.Attribute("sample-profile-suffix-elision-policy")
	switch policy {
	case "none":
		return funcref.Name(f.name)
	case "selected":
		return d.ref(f.name, d.selected)
	}
	return d.ref(f.name, funcref.ElideAll)
}

func (d *describer) callee(name string) funcref.Ref {
	ref, ok := d.callees[name]
	if !ok {
		ref = d.ref(name, d.selected)
		d.callees[name] = ref
	}
	return ref
}

// ref cuts a name's suffixes, unless the profile has the name as it is.
func (d *describer) ref(name string, elision funcref.Elision) funcref.Ref {
	exact := funcref.Name(name)
	if short := elision.Canonical(name); short != name {
		if _, err := d.profile.LookupAll(exact); err != nil {
			return funcref.Name(short)
		}
	}
	return exact
}

// site returns false for an instruction without a location.
func (d *describer) site(in Instruction) (annotate.Site, bool) {
	callee, direct := in.Callee()
	for frame := range in.Frames() {
		site := annotate.Site{Inlined: d.stack(in), Location: d.location(frame), Indirect: in.IsIndirectCall()}
		switch opcode := in.Opcode(); {
		case opcode == "br" || opcode == "phi" || opcode == "unreachable" || strings.HasPrefix(callee, "llvm."):
			site.Borrowed = true
		case direct:
			site.Callee = d.callee(callee)
		}
		return site, true
	}
	return annotate.Site{}, false
}

func (d *describer) stack(in Instruction) []annotate.InlinedCall {
	location := &d.module.metadata.nodes[in.dbg]
	key := [2]nodeRef{location.inlinedAt, location.scope}
	stack, ok := d.stacks[key]
	if !ok {
		frames := slices.Collect(in.Frames())
		for i := len(frames) - 1; i > 0; i-- {
			stack = append(stack, annotate.InlinedCall{Location: d.location(frames[i]), Callee: d.callee(frames[i-1].Subprogram.Name)})
		}
		d.stacks[key] = stack
	}
	return stack
}

func (d *describer) location(f Frame) profile.Location {
	parts := d.module.discriminators.Decode(f.Discriminator)
	return profile.Location{Offset: f.LineOffset(), Discriminator: parts.Base}
}
