package llvmir

import (
	"cmp"
	"math"
	"strings"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
)

// AnnotateOptions adjust [Module.Annotate]. A nil *AnnotateOptions means the defaults.
type AnnotateOptions struct {
	// MaxTargets limits the targets listed at an indirect call. The default is 3,
	// as in LLVM. If it is negative, none are.
	MaxTargets int
}

// An Annotation is what a profile says of one function of a module.
type Annotation struct {
	Function *Function
	Result   *annotate.Result
}

// Annotate puts a sample profile on the module, as entry counts, branch weights,
// call counts, call targets, ThinLTO's imports and a profile summary. See
// [annotate.Functions] for how they are found. The errors are its own and that of
// [Module.CheckProfile], and leave the module unchanged.
//
// The module needs debug locations: give clang -gline-tables-only and
// -fdebug-info-for-profiling. A function is looked up by its exact name, and then
// without the suffixes that its "sample-profile-suffix-elision-policy" cuts.
//
// Measured data replaces any !prof that was there. A branch without data keeps what
// it had, and so does all of a function that the profile does not mention, or that has
// no more than a third of its samples at its lines.
//
// A slot without samples gets the least weight, not zero, unless it unwinds or
// cannot be taken. A probe-based profile needs IR from -fpseudo-probe-for-profiling.
//
// The annotations are those of the functions that the profile says something of, in
// the order of the text.
func (m *Module) Annotate(p *profile.Sample, opts *AnnotateOptions) ([]Annotation, error) {
	if err := m.CheckProfile(p); err != nil {
		return nil, err
	}
	maxTargets := cmp.Or(cmp.Or(opts, &AnnotateOptions{}).MaxTargets, 3)
	describer := newDescriber(m, p)
	bodies := make([]annotate.Body, len(m.functions))
	sampled := make([][][]Instruction, len(m.functions))
	for i, f := range m.functions {
		bodies[i], sampled[i] = describer.body(f)
	}
	results, err := annotate.Functions(p, bodies)
	if err != nil {
		return nil, err
	}
	summary := p.Summary()
	imports := describer.findImports(summary.HotThreshold())
	// The parts of a function that has been split each have only some of its lines.
	matchedByName := map[funcref.GUID]float64{}
	for i, r := range results {
		matchedByName[bodies[i].Function.GUID()] += r.MatchedShare()
	}
	var annotations []Annotation
	for i, r := range results {
		if r == nil {
			continue
		}
		f := m.functions[i]
		annotations = append(annotations, Annotation{Function: f, Result: r})
		if r.MatchedShare() > 0 && matchedByName[bodies[i].Function.GUID()] > leastMatchedShare {
			f.SetProf(branchweight.EntryCountNode(r.EntryCount, imports.of(bodies[i].Function)...))
			f.apply(r, sampled[i], maxTargets)
		}
	}
	format := SampleProfile
	if p.Flags()&profile.SamplePartial != 0 {
		format = PartialSampleProfile
	}
	m.SetSummary(format, summary)
	return annotations, nil
}

// apply attaches the weights and calls of a result, whose sites are the sampled instructions.
func (f *Function) apply(r *annotate.Result, sampled [][]Instruction, maxTargets int) {
	for b, weights := range r.Weights {
		r.Weights[b] = f.finalWeights(b, weights)
		end := f.Block(b).Terminator()
		if r.Weights[b] != nil && end.takesWeights() {
			end.SetProf(branchweight.WeightsNode(r.Weights[b]))
		}
	}
	// An instruction has one !prof. On an invoke, targets come before branch
	// weights, and those before a count.
	for _, call := range r.Calls {
		in := sampled[call.Block][call.Site]
		weighted := in == f.Block(call.Block).Terminator() && (r.Weights[call.Block] != nil || in.Opcode() == "callbr")
		if targets := branchweight.ValueProfileNode(call.ValueProfile(maxTargets)); !targets.IsZero() {
			in.SetProf(targets)
		} else if call.Count > 0 && !weighted && !in.IsIndirectCall() {
			in.SetProf(branchweight.WeightsNode([]uint32{uint32(min(call.Count, math.MaxUint32))}))
		}
	}
}

// takesWeights reports whether the release that made a terminator accepts weights on it.
func (in Instruction) takesWeights() bool {
	switch in.Opcode() {
	case "br", "switch", "indirectbr", "invoke":
		return true
	case "callbr":
		// That needs LLVM 16. The constraint "!i" came with 15, and only its name tells 15 from 16.
		return strings.Contains(in.module.text[in.start:in.end], "!i") && !in.module.fromClang15()
	}
	return false
}

// finalWeights returns the weights that LLVM is to see for a block, or nil.
//
// A slot without samples is rare, but LLVM would take a zero for "never". So it gets
// the weight 1, and the others are scaled up if that would not be rare beside them.
// An invoke is left alone, since its weights are its count too.
func (f *Function) finalWeights(block int, weights []uint32) []uint32 {
	counts := make([]uint64, len(weights))
	var total uint64
	var rare []int
	invokes := f.Block(block).Terminator().Opcode() == "invoke"
	for slot, weight := range weights {
		switch {
		case f.impossible(block, slot): // whatever the noise in the samples suggests
		case weight == 0 && !invokes:
			rare = append(rare, slot)
		default:
			counts[slot] = uint64(weight)
			total += uint64(weight)
		}
	}
	if total == 0 {
		return nil
	}
	if least := rareOdds * uint64(len(rare)); total < least {
		factor := (least + total - 1) / total
		for slot := range counts {
			counts[slot] *= factor
		}
	}
	for _, slot := range rare {
		counts[slot] = 1
	}
	return branchweight.Fit(counts)
}
