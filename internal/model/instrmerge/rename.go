package instrmerge

import (
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
)

// Rename returns p with each function and vtable called what rename returns,
// which is asked once about each. What needs a name keeps its own if it gets none.
func Rename(p *instr.Profile, rename func(funcref.Ref) funcref.Ref, onLoss loss.Func) *instr.Handle {
	r := renamer{p: p, rename: rename, answers: map[refKey]funcref.Ref{}}
	draft := instr.Profile{Header: p.Header, Records: slices.Clone(p.Records)}

	// What needs a name is asked about first, so that its sites and traces follow suit.
	for i := range draft.Records {
		draft.Records[i].Function = r.named(draft.Records[i].Function)
	}
	draft.VTables = nil
	for _, vtable := range p.VTables {
		draft.VTables = append(draft.VTables, r.named(vtable))
	}

	for i := range draft.Records {
		draft.Records[i].Extra = r.extra(draft.Records[i].Extra)
	}
	draft.Traces = nil
	for _, trace := range p.Traces {
		draft.Traces = append(draft.Traces, r.trace(trace))
	}
	draft.Symbols = r.symbols[instr.CallTarget]
	draft.VTables = append(draft.VTables, r.symbols[instr.VTable]...)

	var sum Merger
	sum.AddProfile("", 1, &draft)
	return sum.settle(0, onLoss)
}

type renamer struct {
	p       *instr.Profile
	rename  func(funcref.Ref) funcref.Ref
	answers map[refKey]funcref.Ref
	symbols [instr.NumKinds][]funcref.Ref // the new names of targets
}

type refKey struct {
	name string
	guid funcref.GUID
}

func keyOf(ref funcref.Ref) refKey {
	name, _ := ref.Name()
	return refKey{name: name, guid: ref.GUID()}
}

func (r *renamer) ask(old funcref.Ref) funcref.Ref {
	answer, asked := r.answers[keyOf(old)]
	if !asked {
		answer = r.rename(old)
		r.answers[keyOf(old)] = answer
	}
	return answer
}

// named renames what cannot do without a name.
func (r *renamer) named(old funcref.Ref) funcref.Ref {
	answer := r.ask(old)
	if _, named := answer.Name(); !named {
		r.answers[keyOf(old)] = old
		return old
	}
	return answer
}

func (r *renamer) target(kind instr.Kind, guid funcref.GUID) funcref.GUID {
	if guid == instr.Unknown {
		return guid
	}
	answer := r.ask(r.p.Symbol(guid))
	if _, named := answer.Name(); named {
		r.symbols[kind] = append(r.symbols[kind], answer)
	}
	return answer.GUID()
}

func (r *renamer) extra(old *instr.Extra) *instr.Extra {
	if old == nil {
		return nil
	}
	extra := *old
	for _, kind := range [...]instr.Kind{instr.CallTarget, instr.VTable} {
		extra.Sites[kind] = nil
		for _, site := range old.Sites[kind] {
			renamed := slices.Clone(site)
			for i, v := range site {
				renamed[i].Value = uint64(r.target(kind, funcref.GUID(v.Value)))
			}
			extra.Sites[kind] = append(extra.Sites[kind], renamed)
		}
	}
	return &extra
}

func (r *renamer) trace(old instr.Trace) instr.Trace {
	functions := make([]funcref.GUID, len(old.Functions))
	for i, guid := range old.Functions {
		functions[i] = r.target(instr.CallTarget, guid)
	}
	return instr.Trace{Weight: old.Weight, Functions: functions}
}
