package profile

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// A Sample is an LLVM sample (AutoFDO) profile: one [SampleRecord] for each
// function, or, if it is [SampleContextSensitive], for each calling context.
// Make one with a [SampleBuilder], or read one with package serialize.
//
// A function whose name occurs anywhere in the profile is known by that name
// everywhere in it. Two names that share a GUID stay two functions.
type Sample samples.Handle

func (s *Sample) data() *samples.Profile { return (*samples.Handle)(s).Profile() }

// Kind returns [KindSample].
func (*Sample) Kind() Kind { return KindSample }

// Flags returns the properties of the profile as a whole.
func (s *Sample) Flags() SampleFlags { return SampleFlags(s.data().Flags) }

// Len returns the number of top-level records.
func (s *Sample) Len() int { return len(s.data().Functions) }

// Equal reports whether s and o have the same content, each function in the same form.
func (s *Sample) Equal(o *Sample) bool {
	return s == o || s != nil && o != nil && s.data().Equal(o.data())
}

// Records yields the top-level records, sorted by function or by context.
func (s *Sample) Records() iter.Seq[SampleRecord] {
	return func(yield func(SampleRecord) bool) {
		for i := range s.data().Functions {
			if !yield(SampleRecord{data: s.data(), function: i}) {
				return
			}
		}
	}
}

// Lookup returns the top-level record of a function. In a context-sensitive
// profile that is the context with no callers; [Sample.LookupAll] finds the others
// too. The error is [funcref.ErrNotFound] or [funcref.ErrAmbiguous].
func (s *Sample) Lookup(function funcref.Ref) (SampleRecord, error) {
	return s.LookupStack([]Frame{{Function: function}})
}

// LookupAll is like [Sample.Lookup], but returns the function's record in each
// of its contexts, sorted by context. In other profiles it returns one record.
func (s *Sample) LookupAll(function funcref.Ref) ([]SampleRecord, error) {
	sym, err := s.data().FindSymbol(function)
	if err != nil {
		return nil, err
	}
	var records []SampleRecord
	for _, i := range s.data().FunctionsOf(sym) {
		records = append(records, SampleRecord{data: s.data(), function: i})
	}
	if records == nil {
		return nil, funcref.ErrNotFound
	}
	return records, nil
}

// LookupStack returns the record of the last function of a stack, which starts
// at the outermost caller. In a context-sensitive profile the stack is a context.
// In others it is a chain of inlined calls. Errors are as for [Sample.Lookup].
func (s *Sample) LookupStack(stack []Frame) (SampleRecord, error) {
	if len(stack) == 0 {
		return SampleRecord{}, funcref.ErrNotFound
	}
	if s.Flags()&SampleContextSensitive != 0 {
		return s.lookupContext(stack)
	}
	records, err := s.LookupAll(stack[0].Function)
	if err != nil {
		return SampleRecord{}, err
	}
	record := records[0]
	for i := 1; i < len(stack) && err == nil; i++ {
		record, err = record.Inlinee(stack[i-1].Location, stack[i].Function)
	}
	return record, err
}

func (s *Sample) lookupContext(stack []Frame) (SampleRecord, error) {
	context := make([]samples.Frame, len(stack))
	for i, frame := range stack {
		sym, err := s.data().FindSymbol(frame.Function)
		if err != nil {
			return SampleRecord{}, err
		}
		context[i] = samples.Frame{Sym: sym, Loc: frame.Location.packed()}
	}
	context[len(context)-1].Loc = 0
	i, ok := s.data().FindContext(context)
	if !ok {
		return SampleRecord{}, funcref.ErrNotFound
	}
	return SampleRecord{data: s.data(), function: i}, nil
}

// Refs yields, sorted, everything that the records name: functions, callers in
// contexts, inlinees, call targets and vtables.
func (s *Sample) Refs() iter.Seq[funcref.Ref] { return slices.Values(s.data().Refs()) }

// SymbolList yields, sorted, the names of the functions that the profiled binary
// held, if the profile has such a list. A compiler uses it to tell code that was
// never sampled from new code.
func (s *Sample) SymbolList() iter.Seq[string] { return slices.Values(s.data().SymbolList) }

// Summary computes the distribution of the line counts at every depth. Contexts
// of one function are added up first, and an inlinee marked
// [AttributeDuplicatedInBase] is left out, so that no sample counts twice.
//
// A profile that package rematch has repaired has the summary of its original, so
// that modules which each repair one profile agree on it, as LTO requires.
func (s *Sample) Summary() Summary { return publicSummary((*samples.Handle)(s).Original().Summary()) }

func (*Sample) newMerger() merger { return new(sampleMerger) }

type sampleMerger struct{ sum samples.Merger }

func (m *sampleMerger) add(name string, weight uint64, p Profile) {
	m.sum.AddProfile(name, weight, p.(*Sample).data())
}

func (m *sampleMerger) result(onLoss loss.Func) (Profile, error) {
	merged, err := m.sum.Result(0, onLoss)
	return (*Sample)(merged), err
}
