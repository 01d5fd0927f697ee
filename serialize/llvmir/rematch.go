package llvmir

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/libcall"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
)

// Describe returns the module's source functions, for [rematch.Sample] to repair a
// profile by. They are named as [Module.Annotate] looks them up in that profile.
// For a program of several modules, append the Functions of the others.
//
// The IR may be from before or after inlining. Before is better, since all of each
// function is still there. Functions without debug locations are left out.
func (m *Module) Describe(p *profile.Sample) *rematch.Program {
	if p == nil {
		p = &profile.Sample{}
	}
	describer := newDescriber(m, p)
	program := &rematch.Program{Implicit: libcall.Is}
	for _, f := range m.functions {
		program.Functions = append(program.Functions, describer.sourceFunctions(f)...)
	}
	return program
}

// sourceFunctions returns a function's own code, and that of each function inlined into it.
func (d *describer) sourceFunctions(f *Function) []rematch.Function {
	subprogram, ok := f.Subprogram()
	if !ok {
		return nil
	}
	prologue := Frame{Subprogram: subprogram, Line: cmp.Or(d.module.metadata.scopeLine(f.dbg), subprogram.Line)}
	// A clone may have been specialized, and so lack some lines.
	functions := []rematch.Function{{Name: d.function(f), Partial: subprogram.Name != f.name}}
	functions[0].Sites = []rematch.Site{{Location: profile.Location{Offset: prologue.LineOffset()}}}
	inlined := map[string]int{} // indexes in functions
	seen := map[nodeRef]bool{}  // the inlined calls that have been described
	for _, block := range f.Blocks() {
		for in := range block.Instructions() {
			own, ok := d.site(in)
			if !ok {
				continue
			}
			site := rematch.Site{Callee: own.Callee, Indirect: own.Indirect}
			node := in.dbg
			for frame := range in.Frames() {
				node = d.module.metadata.nodes[node].inlinedAt
				holder := 0
				if node != 0 {
					if holder, ok = inlined[frame.Subprogram.Name]; !ok {
						holder = len(functions)
						inlined[frame.Subprogram.Name] = holder
						name := d.callee(frame.Subprogram.Name)
						functions = append(functions, rematch.Function{Name: name, Partial: true})
					}
				}
				// Line 0 is no place in the source, but a call from there is still a call.
				if frame.Line != 0 || !site.Callee.IsZero() {
					site.Location = d.location(frame)
					functions[holder].Sites = append(functions[holder].Sites, site)
				}
				if seen[node] {
					break
				}
				seen[node] = true
				site = rematch.Site{Callee: functions[holder].Name}
			}
		}
	}
	return slices.DeleteFunc(functions, func(f rematch.Function) bool { return len(f.Sites) == 0 })
}
