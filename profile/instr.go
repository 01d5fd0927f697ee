package profile

import (
	"iter"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
)

// ErrHashMismatch means that a function is in an [Instr], but not with the hash
// asked for: its code has changed since it was profiled.
var ErrHashMismatch = instr.ErrHashMismatch

// An Instr is an LLVM instrumentation profile: one [InstrRecord] for each name
// and function hash. Make one with an [InstrBuilder], or read one with package
// serialize.
//
// Records always have names. Value sites and traces tell functions apart by
// GUID, as the binary formats do, and give a name wherever the profile has just
// one for that GUID.
type Instr instr.Handle

func (p *Instr) data() *instr.Profile { return (*instr.Handle)(p).Profile() }

// Kind returns [KindInstr].
func (*Instr) Kind() Kind { return KindInstr }

// Flags returns the properties of the profile as a whole.
func (p *Instr) Flags() InstrFlags { return InstrFlags(p.data().Flags >> instr.PublicShift) }

// Version returns the version of the indexed format that the records belong to:
// that of the file they came from, or of the compiler that wrote a raw one. It is
// 0 if unknown, as in text. Compilers interpret front-end hashes and MC/DC
// bitmaps by it. After a merge it is the newest that fits all inputs.
func (p *Instr) Version() int { return p.data().Version }

// RawVersion returns the newest version of the raw format that went into the
// profile, or 0 if none did.
func (p *Instr) RawVersion() int { return p.data().RawVersion }

// OldestVersion returns the oldest indexed version that keeps the meaning of the
// records and has a place for them. It is below 7 only for old front-end data.
// Binary IDs do not raise it past what the newest compiler among the inputs can read.
//
// Raw version 10 and text do not say whether their front-end hashes are those of
// clang 22 or of an older release, so the look of the hashes decides. The hashes
// given to an [InstrBuilder] are the caller's own, and never raise the version.
func (p *Instr) OldestVersion() int { return p.data().OldestVersion() }

// VersionIsGuess reports whether too few hashes tell if clang 22 or an older release
// made the data, so that [Instr.OldestVersion] may be wrong. Name the release when
// writing such a profile.
func (p *Instr) VersionIsGuess() bool { return p.data().InDoubt() }

// Len returns the number of records.
func (p *Instr) Len() int { return len(p.data().Records) }

// Equal reports whether p and o have the same content and [Instr.OldestVersion].
// Version and RawVersion, which tell where the content came from, may differ.
func (p *Instr) Equal(o *Instr) bool {
	return p == o || p != nil && o != nil && p.data().Equal(o.data())
}

// Records yields the records, sorted by name and then by hash.
func (p *Instr) Records() iter.Seq[InstrRecord] { return p.view(p.data().Records) }

func (p *Instr) view(records []instr.Record) iter.Seq[InstrRecord] {
	return func(yield func(InstrRecord) bool) {
		for i := range records {
			if !yield(InstrRecord{data: p.data(), record: &records[i]}) {
				return
			}
		}
	}
}

// Lookup returns the record of a function with the given hash. The error is
// [funcref.ErrNotFound] or [funcref.ErrAmbiguous], or wraps [ErrHashMismatch].
func (p *Instr) Lookup(function funcref.Ref, hash uint64) (InstrRecord, error) {
	record, err := p.data().Lookup(function, hash)
	if err != nil {
		return InstrRecord{}, err
	}
	return InstrRecord{data: p.data(), record: record}, nil
}

// LookupAll is like [Instr.Lookup], but returns the function's record for each
// of its hashes, in order.
func (p *Instr) LookupAll(function funcref.Ref) ([]InstrRecord, error) {
	records, err := p.data().Function(function)
	return slices.Collect(p.view(records)), err
}

// BinaryIDs yields, sorted, copies of the build IDs of the profiled binaries.
func (p *Instr) BinaryIDs() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, id := range p.data().BinaryIDs {
			if !yield([]byte(id)) {
				return
			}
		}
	}
}

// VTables yields, sorted, the names of the vtables of the profiled binaries.
func (p *Instr) VTables() iter.Seq[funcref.Ref] { return slices.Values(p.data().VTables) }

// Traces yields the temporal traces, sorted by the GUIDs in them and then by weight.
func (p *Instr) Traces() iter.Seq[InstrTrace] {
	return func(yield func(InstrTrace) bool) {
		for _, trace := range p.data().Traces {
			functions := make([]funcref.Ref, len(trace.Functions))
			for i, guid := range trace.Functions {
				functions[i] = p.data().Symbol(guid)
			}
			if !yield(InstrTrace{Weight: trace.Weight, Functions: functions}) {
				return
			}
		}
	}
}

// TracesSeen returns how many traces were recorded. LLVM keeps only a sample of
// them, so this can be more than [Instr.Traces] yields.
func (p *Instr) TracesSeen() uint64 { return p.data().TraceStream }

// Summary computes the distribution of the counters of the records that are
// neither marked nor context-sensitive.
func (p *Instr) Summary() Summary { return p.summary(false) }

// ContextSummary is like [Instr.Summary] for the context-sensitive records.
func (p *Instr) ContextSummary() Summary { return p.summary(true) }

func (p *Instr) summary(context bool) Summary {
	data := p.data()
	return publicSummary(data.Summarize(func(r *instr.Record) bool {
		return InstrRecord{data: data, record: r}.ContextSensitive() == context
	}))
}

func (*Instr) newMerger() merger { return new(instrMerger) }

type instrMerger struct{ sum instrmerge.Merger }

func (m *instrMerger) add(name string, weight uint64, p Profile) {
	m.sum.AddProfile(name, weight, p.(*Instr).data())
}

func (m *instrMerger) result(onLoss loss.Func) (Profile, error) {
	merged, err := m.sum.Result(0, onLoss)
	return (*Instr)(merged), err
}
