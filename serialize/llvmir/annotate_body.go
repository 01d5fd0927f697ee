package llvmir

import (
	"maps"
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
	// probed says that locations are the IDs of pseudo-probes, not lines.
	probed          bool
	checksums       map[string]uint64
	checksumsByGUID map[funcref.GUID]uint64 // as the profile calls the functions
	defined         map[string]*Function
	callees         map[string]funcref.Ref
	stacks          map[[2]nodeRef][]annotate.InlinedCall // by inlinedAt and subprogram
}

func newDescriber(m *Module, p *profile.Sample) *describer {
	d := &describer{
		module:   m,
		profile:  p,
		selected: funcref.ElideSelectedAndUniq,
		probed:   p.Flags()&profile.SampleProbeBased != 0,
		defined:  make(map[string]*Function, len(m.functions)),
		callees:  map[string]funcref.Ref{},
		stacks:   map[[2]nodeRef][]annotate.InlinedCall{},
	}
	if p.Flags()&profile.SampleUniqueNames != 0 {
		d.selected = funcref.ElideSelected
	}
	if d.probed {
		d.checksums = m.probeChecksums()
		d.checksumsByGUID = make(map[funcref.GUID]uint64, len(d.checksums))
		for _, name := range slices.Sorted(maps.Keys(d.checksums)) {
			d.checksumsByGUID[d.callee(name).GUID()] = d.checksums[name]
		}
	}
	for _, f := range m.functions {
		d.defined[f.name] = f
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
				body.Sites[b] = append(body.Sites[b], site)
				sampled[b] = append(sampled[b], in)
			}
		}
		for slot := range f.graph.Successors(b) {
			if f.unlikely(b, slot) {
				body.Unlikely = append(body.Unlikely, cfg.Edge{Block: b, Slot: slot})
			}
		}
	}
	d.describeBranches(f, &body)
	body.Checksum = d.checksums[d.probeOwner(f)]
	body.InlinedChecksums = d.checksumsByGUID
	return body, sampled
}

// probeOwner returns the name of the function whose probes f holds. A clone has those
// of its original, which its subprogram names. So have the parts of a coroutine, such
// as "f.resume", but they have subprograms of their own.
func (d *describer) probeOwner(f *Function) string {
	subprogram, _ := f.Subprogram()
	unsplit := f.name[:max(strings.LastIndexByte(f.name, '.'), 0)]
	for _, name := range []string{f.name, subprogram.Name, unsplit} {
		if d.checksums[name] != 0 {
			return name
		}
	}
	return f.name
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
	name := f.name
	// Probes count for their owner, wherever they are.
	if owner := d.probeOwner(f); owner != name && !d.hasRecord(name) {
		name = owner
	}
	policy, _ := f.Attribute("sample-profile-suffix-elision-policy")
	switch policy {
	case "none":
		return funcref.Name(name)
	case "selected":
		return d.ref(name, d.selected)
	}
	return d.ref(name, funcref.ElideAll)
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
	if short := elision.Canonical(name); short != name && !d.hasRecord(name) {
		return funcref.Name(short)
	}
	return funcref.Name(name)
}

func (d *describer) hasRecord(name string) bool {
	_, err := d.profile.LookupAll(funcref.Name(name))
	return err == nil
}

// site returns false for an instruction without a location or, under a probe-based
// profile, without a probe.
func (d *describer) site(in Instruction) (annotate.Site, bool) {
	frame, ok := in.innermostFrame()
	if !ok {
		return annotate.Site{}, false
	}
	callee, direct := in.Callee()
	site := annotate.Site{Indirect: in.IsIndirectCall()}
	switch {
	case !d.probed:
		site.Location = d.location(frame)
		site.Duplication = d.module.discriminators.Decode(frame.Discriminator).Duplication
		// Line 0 gathers whatever the compiler merged or made up.
		site.Borrowed = frame.Line == 0 || !in.leavesSamples()
		site.Jump = in.Opcode() == "br"
	case callee == "llvm.pseudoprobe":
		site.Location, ok = blockProbe(in, frame)
	default:
		site.Location, ok = callProbe(frame)
		ok = ok && (direct || site.Indirect)
	}
	if !ok {
		return annotate.Site{}, false
	}
	site.Inlined = d.stack(in)
	if direct && !strings.HasPrefix(callee, "llvm.") {
		site.Callee = d.callee(callee)
	}
	return site, true
}

func (in Instruction) innermostFrame() (Frame, bool) {
	for frame := range in.Frames() {
		return frame, true
	}
	return Frame{}, false
}

// markers are the intrinsics that only tell the compiler something.
var markers = [...]string{
	"llvm.assume", "llvm.dbg.", "llvm.donothing", "llvm.expect", "llvm.experimental.noalias.", "llvm.invariant.",
	"llvm.is.constant.", "llvm.lifetime.", "llvm.objectsize.", "llvm.pseudoprobe", "llvm.sideeffect",
}

// leavesSamples reports whether the instruction is likely to become machine code in
// its own block.
func (in Instruction) leavesSamples() bool {
	switch in.Opcode() {
	case "phi", "unreachable", "alloca", "landingpad":
		return false
	}
	callee, _ := in.Callee()
	return !slices.ContainsFunc(markers[:], func(marker string) bool { return strings.HasPrefix(callee, marker) })
}

func (d *describer) stack(in Instruction) []annotate.InlinedCall {
	location := &d.module.metadata.nodes[in.dbg]
	key := [2]nodeRef{location.inlinedAt, location.scope}
	stack, ok := d.stacks[key]
	if !ok {
		frames := slices.Collect(in.Frames())
		for i := len(frames) - 1; i > 0; i-- {
			callee := d.callee(frames[i-1].Subprogram.Name)
			stack = append(stack, annotate.InlinedCall{Location: d.location(frames[i]), Callee: callee})
		}
		d.stacks[key] = stack
	}
	return stack
}

func (d *describer) location(f Frame) profile.Location {
	if d.probed {
		at, _ := callProbe(f) // no probe has the ID 0
		return at
	}
	parts := d.module.discriminators.Decode(f.Discriminator)
	return profile.Location{Offset: f.LineOffset(), Discriminator: parts.Base}
}
