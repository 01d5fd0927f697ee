package profile

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/sampleedit"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// Filter returns s with only the top-level records that keep accepts, and
// reports each of the others. Calls to a removed function stay, and so do its
// inlined copies.
func (s *Sample) Filter(keep func(SampleRecord) bool, opts *TransformOptions) *Sample {
	return (*Sample)(sampleedit.Filter(s.data(), func(function int) bool {
		return keep(SampleRecord{data: s.data(), function: function})
	}, opts.onLoss()))
}

// Rename returns s with each of [Sample.Refs] replaced by what rename returns for
// it. Records that then coincide are added up, by the rules of [Merge]. The names
// in the symbol list are replaced too, unless by a bare GUID.
func (s *Sample) Rename(rename func(funcref.Ref) funcref.Ref, opts *TransformOptions) *Sample {
	return (*Sample)(sampleedit.Rename(s.data(), rename, opts.onLoss()))
}

// RestoreNames returns s with each bare GUID replaced by the name that has it,
// such as from the symbol table of the profiled binary. A GUID that none of the
// names has stays bare. So does one that two have, which is reported.
func (s *Sample) RestoreNames(names iter.Seq[string], opts *TransformOptions) *Sample {
	return (*Sample)(sampleedit.RestoreNames(s.data(), names, opts.onLoss()))
}

// Flatten returns a profile with one record for each function, and neither
// contexts nor inlinees. Copies of a function are added up, by the rules of [Merge].
//
// Contexts lose their attributes. An inlinee becomes a call from its parent, as
// frequent as the inlinee's first line. A function's head is likewise estimated
// from its first line, except that a measured head is never lowered, and is kept
// as it is if the function was never inlined.
func (s *Sample) Flatten(opts *TransformOptions) *Sample {
	return (*Sample)(sampleedit.Flatten(s.data(), opts.onLoss()))
}

// NestOptions adjust [Sample.Nest]. A nil *NestOptions means the defaults.
type NestOptions struct {
	// DuplicateInBase also adds each new inlinee to its function's top-level
	// record, and marks it [AttributeDuplicatedInBase]. ThinLTO then has a profile
	// for the function even where it does not inline it.
	DuplicateInBase bool

	// OnLoss is as in [TransformOptions].
	OnLoss func(Loss)
}

// Nest turns contexts into inlinees, and leaves other profiles as they are.
//
// A context whose caller's context has a record becomes an inlinee of that record,
// and loses its head. It replaces the call: the call target goes, its count is
// taken off the line, and a line left at zero goes with any other targets that it
// had. Any other context is added to its function's top-level record.
func (s *Sample) Nest(opts *NestOptions) *Sample {
	o := orZero(opts)
	return (*Sample)(sampleedit.Nest(s.data(), o.DuplicateInBase, lossFunc(o.OnLoss)))
}

// TrimColdContexts removes the contexts whose total is below the threshold,
// which is usually the [Summary.ColdThreshold]. It leaves a profile without
// contexts as it is.
func (s *Sample) TrimColdContexts(threshold uint64, opts *TransformOptions) *Sample {
	if s.Flags()&SampleContextSensitive == 0 {
		return s
	}
	return s.Filter(func(r SampleRecord) bool { return r.Total() >= threshold }, opts)
}

// MergeColdContexts is like [Sample.TrimColdContexts], but keeps the counts: each
// cold context loses its attributes and all but its last frames, at least one,
// and is added to the record of that shorter context. Trimming afterwards removes
// those that are still cold.
func (s *Sample) MergeColdContexts(threshold uint64, frames int, opts *TransformOptions) *Sample {
	return (*Sample)(sampleedit.MergeCold(s.data(), threshold, max(frames, 1), opts.onLoss()))
}

// MaskDiscriminators returns a [SampleFlowSensitive] profile as the compiler sees
// it after that many of the four late passes that extend discriminators. With 0
// only the base, the low 8 bits, is left; each pass keeps 6 more. Locations that
// then coincide are added up. Other profiles are left as they are.
func (s *Sample) MaskDiscriminators(passes int, opts *TransformOptions) *Sample {
	const (
		baseBits    = 8
		bitsPerPass = 6
		lastPass    = 4
	)
	bits := baseBits + bitsPerPass*min(max(passes, 0), lastPass)
	if s != nil && passes >= lastPass {
		return s
	}
	return (*Sample)(sampleedit.Mask(s.data(), bits, opts.onLoss()))
}

// WithFlowSensitive returns s with [SampleFlowSensitive] set or cleared. Text has
// no place for that flag. The result shares its records with s.
func (s *Sample) WithFlowSensitive(set bool) *Sample { return s.withFlag(samples.FlowSensitive, set) }

// WithPartial is like [Sample.WithFlowSensitive] for [SamplePartial].
func (s *Sample) WithPartial(set bool) *Sample { return s.withFlag(samples.Partial, set) }

func (s *Sample) withFlag(flag samples.Flags, set bool) *Sample {
	shared := sampleedit.Share(s.data())
	if set {
		shared.Profile().Flags |= flag
	} else {
		shared.Profile().Flags &^= flag
	}
	return (*Sample)(shared)
}

// WithSymbolList returns s with these names, in any order, as its
// [Sample.SymbolList], or with no list for nil. The result shares its records with s.
func (s *Sample) WithSymbolList(names iter.Seq[string]) *Sample {
	var list []string
	if names != nil {
		list = slices.Compact(slices.Sorted(names))
	}
	shared := sampleedit.Share(s.data())
	shared.Profile().SymbolList = list
	return (*Sample)(shared)
}
