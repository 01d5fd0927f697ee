package profile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
)

// An InstrBuilder makes an [Instr]. Records may be added in any order, and more
// than once: Build adds them up by the rules of [Merge]. The builder copies what
// it is given, and keeps the first misuse for Build to return. The zero
// InstrBuilder is ready for use, by one goroutine at a time.
type InstrBuilder struct {
	header  instr.Header
	records []*InstrRecordBuilder
	err     error
}

// An InstrRecordBuilder adds to one record of an [InstrBuilder].
type InstrRecordBuilder struct {
	profile *InstrBuilder
	record  instr.Record
}

func (b *InstrBuilder) check(ok bool, format string, args ...any) bool {
	if !ok && b.err == nil {
		b.err = errors.New("profile: " + fmt.Sprintf(format, args...))
	}
	return ok
}

// AddRecord adds a record. It needs a name, not a bare GUID, and at least one
// counter. Files keep marks in the two largest values of the first counter, so
// that one saturates just below them.
//
// Keep a hash of your own below 2^60. To LLVM, bit 60 marks a context-sensitive record,
// which a file's summary leaves out. Unless [InstrContextSensitive] is set, Build
// reports such a record as a [LossVersion].
func (b *InstrBuilder) AddRecord(function funcref.Ref, hash uint64, counters ...uint64) *InstrRecordBuilder {
	_, named := function.Name()
	b.check(named, "the record of %v has no name", function)
	b.check(len(counters) > 0, "the record of %v has no counters", function)
	r := &InstrRecordBuilder{b, instr.Record{Function: function, Hash: hash, Counters: slices.Clone(counters)}}
	b.records = append(b.records, r)
	return r
}

// AddFlags sets flags.
func (b *InstrBuilder) AddFlags(flags InstrFlags) {
	b.header.Flags |= instr.Flags(flags) << instr.PublicShift
	b.check(b.header.Flags&^instr.KnownFlags == 0, "unknown instrumentation flags in %#x", uint32(flags))
}

// SetVersion sets the [Instr.Version], from 1 to 14, or 0 for unknown.
func (b *InstrBuilder) SetVersion(version int) {
	b.check(0 <= version && version <= instr.NewestVersion, "there is no indexed version %d", version)
	b.header.Version = version
}

// AddBinaryID adds the build ID of a profiled binary. It must not be empty.
func (b *InstrBuilder) AddBinaryID(id []byte) {
	b.check(len(id) > 0, "a binary ID is empty")
	b.header.BinaryIDs = append(b.header.BinaryIDs, string(id))
}

// AddVTable adds the name of a vtable. A name used at a vtable site is added anyway.
func (b *InstrBuilder) AddVTable(vtable funcref.Ref) {
	_, named := vtable.Name()
	b.check(named, "vtable %v has no name", vtable)
	b.header.VTables = append(b.header.VTables, vtable)
}

// AddTrace adds a temporal trace, unless it has no functions.
func (b *InstrBuilder) AddTrace(trace InstrTrace) {
	guids := make([]funcref.GUID, len(trace.Functions))
	for i, function := range trace.Functions {
		guids[i] = b.symbol(function)
	}
	b.header.Traces = append(b.header.Traces, instr.Trace{Weight: trace.Weight, Functions: guids})
}

// SetTracesSeen sets [Instr.TracesSeen]. That is never below the number of
// traces, and is 0 if there are none.
func (b *InstrBuilder) SetTracesSeen(count uint64) { b.header.TraceStream = count }

func (b *InstrBuilder) symbol(ref funcref.Ref) funcref.GUID {
	if _, named := ref.Name(); named {
		b.header.Symbols = append(b.header.Symbols, ref)
	}
	return ref.GUID()
}

// Build returns the profile so far; the builder can go on.
func (b *InstrBuilder) Build(opts *MergeOptions) (*Instr, error) {
	if b.err != nil {
		return nil, b.err
	}
	draft := instr.Profile{Header: b.header}
	for _, r := range b.records {
		draft.Records = append(draft.Records, r.record)
	}
	var sum instrmerge.Merger
	sum.AddProfile("", 1, &draft)
	onLoss := lossFunc(orZero(opts).OnLoss)
	built, err := sum.Result(0, onLoss)
	if err == nil && b.header.Flags&instr.Context == 0 {
		reportContextBits(built.Profile(), onLoss)
	}
	return (*Instr)(built), err
}

func reportContextBits(p *instr.Profile, onLoss loss.Func) {
	for _, r := range p.Records {
		if r.IsContext() {
			onLoss.Report(loss.Version, r.Function, 1,
				"bit 60 of the hash %#x means context-sensitive, so a file's summary leaves the record out", r.Hash)
		}
	}
}

func (r *InstrRecordBuilder) extra() *instr.Extra {
	if r.record.Extra == nil {
		r.record.Extra = new(instr.Extra)
	}
	return r.record.Extra
}

// SetMark marks the record. Its first counter, whose place the mark takes, must be 0.
func (r *InstrRecordBuilder) SetMark(mark Mark) {
	r.profile.check(mark <= MarkHot, "%v of %v is unknown", mark, r.record.Function)
	r.profile.check(mark == MarkNone || len(r.record.Counters) > 0 && r.record.Counters[0] == 0,
		"%v has both a mark and a first count", r.record.Function)
	r.record.Mark = instr.Mark(mark)
}

// SetBitmap sets the [InstrRecord.Bitmap].
func (r *InstrRecordBuilder) SetBitmap(bitmap []byte) { r.extra().Bitmap = slices.Clone(bitmap) }

// SetUniformity sets the [InstrRecord.Uniformity]: none, or a byte for each eight counters.
func (r *InstrRecordBuilder) SetUniformity(bits []byte) {
	r.profile.check(len(bits) == 0 || len(bits) == (len(r.record.Counters)+7)/8,
		"%v has %d counters, but %d bytes of uniformity", r.record.Function, len(r.record.Counters), len(bits))
	r.extra().Uniformity = slices.Clone(bits)
}

// AddSite adds the next value site of a kind. The values may be in any order.
// Those that repeat are added up, except for unknown targets.
func (r *InstrRecordBuilder) AddSite(kind ValueKind, values ...InstrValue) {
	b := r.profile
	if !b.check(kind <= ValueVTable, "%v of %v is unknown", kind, r.record.Function) {
		return
	}
	site := make(instr.Site, len(values))
	for i, v := range values {
		if kind == ValueMemOpSize && !v.Target.IsZero() || kind != ValueMemOpSize && v.Size != 0 {
			b.check(false, "a %v site of %v has a value of another kind", kind, r.record.Function)
		}
		if _, named := v.Target.Name(); named && kind == ValueVTable {
			b.AddVTable(v.Target)
		}
		site[i] = instr.Value{Value: v.Size | uint64(b.symbol(v.Target)), Count: v.Count}
	}
	r.extra().Sites[kind] = append(r.extra().Sites[kind], site)
}
