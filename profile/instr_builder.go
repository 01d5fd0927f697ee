package profile

import (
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

// misuse keeps the first error for Build.
func (b *InstrBuilder) misuse(format string, args ...any) {
	if b.err == nil {
		b.err = fmt.Errorf("profile: "+format, args...)
	}
}

func hasName(ref funcref.Ref) bool {
	_, named := ref.Name()
	return named
}

// AddRecord adds a record. It needs a name, not a bare GUID, and at least one
// counter. Files keep marks in the two largest values of the first counter, so
// that one saturates just below them.
//
// Keep a hash of your own below 2^60. To LLVM, bit 60 marks a context-sensitive record,
// which a file's summary leaves out. Unless [InstrContextSensitive] is set, Build
// reports such a record as a [LossVersion].
func (b *InstrBuilder) AddRecord(function funcref.Ref, hash uint64, counters ...uint64) *InstrRecordBuilder {
	if !hasName(function) {
		b.misuse("the record of %v has no name", function)
	}
	if len(counters) == 0 {
		b.misuse("the record of %v has no counters", function)
	}
	record := instr.Record{Function: function, Hash: hash, Counters: slices.Clone(counters)}
	r := &InstrRecordBuilder{profile: b, record: record}
	b.records = append(b.records, r)
	return r
}

// AddFlags sets flags.
func (b *InstrBuilder) AddFlags(flags InstrFlags) {
	b.header.Flags |= instr.Flags(flags) << instr.PublicShift
	if b.header.Flags&^instr.KnownFlags != 0 {
		b.misuse("unknown instrumentation flags in %#x", uint32(flags))
	}
}

// SetVersion sets the [Instr.Version], from 1 to 14, or 0 for unknown.
func (b *InstrBuilder) SetVersion(version int) {
	if version < 0 || version > instr.NewestVersion {
		b.misuse("there is no indexed version %d", version)
	}
	b.header.Version = version
}

// AddBinaryID adds the build ID of a profiled binary. It must not be empty.
func (b *InstrBuilder) AddBinaryID(id []byte) {
	if len(id) == 0 {
		b.misuse("a binary ID is empty")
	}
	b.header.BinaryIDs = append(b.header.BinaryIDs, string(id))
}

// AddVTable adds the name of a vtable. A name used at a vtable site is added anyway.
func (b *InstrBuilder) AddVTable(vtable funcref.Ref) {
	if !hasName(vtable) {
		b.misuse("vtable %v has no name", vtable)
	}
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

// symbol returns the GUID that stands for ref in a trace or site, and keeps its name.
func (b *InstrBuilder) symbol(ref funcref.Ref) funcref.GUID {
	if hasName(ref) {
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
	// A merge of one input sorts the records, and adds up those that repeat.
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
	if mark > MarkHot {
		r.profile.misuse("%v of %v is unknown", mark, r.record.Function)
	}
	hasFirstCount := len(r.record.Counters) > 0 && r.record.Counters[0] != 0
	if mark != MarkNone && hasFirstCount {
		r.profile.misuse("%v has both a mark and a first count", r.record.Function)
	}
	r.record.Mark = instr.Mark(mark)
}

// SetBitmap sets the [InstrRecord.Bitmap].
func (r *InstrRecordBuilder) SetBitmap(bitmap []byte) { r.extra().Bitmap = slices.Clone(bitmap) }

// SetUniformity sets the [InstrRecord.Uniformity]: none, or a byte for each eight counters.
func (r *InstrRecordBuilder) SetUniformity(bits []byte) {
	numCounters := len(r.record.Counters)
	if len(bits) != 0 && len(bits) != (numCounters+7)/8 {
		r.profile.misuse("%v has %d counters, but %d bytes of uniformity", r.record.Function, numCounters, len(bits))
	}
	r.extra().Uniformity = slices.Clone(bits)
}

// AddSite adds the next value site of a kind. The values may be in any order.
// Those that repeat are added up, except for unknown targets.
func (r *InstrRecordBuilder) AddSite(kind ValueKind, values ...InstrValue) {
	if kind > ValueVTable {
		r.profile.misuse("%v of %v is unknown", kind, r.record.Function)
		return
	}
	site := make(instr.Site, len(values))
	for i, v := range values {
		site[i] = instr.Value{Value: r.storedValue(kind, v), Count: v.Count}
	}
	extra := r.extra()
	extra.Sites[kind] = append(extra.Sites[kind], site)
}

// storedValue returns the number that a site holds for v: a size, or the GUID of a target.
func (r *InstrRecordBuilder) storedValue(kind ValueKind, v InstrValue) uint64 {
	const wrongKind = "a %v site of %v has a value of another kind"
	if kind == ValueMemOpSize {
		if !v.Target.IsZero() {
			r.profile.misuse(wrongKind, kind, r.record.Function)
		}
		return v.Size
	}
	if v.Size != 0 {
		r.profile.misuse(wrongKind, kind, r.record.Function)
	}
	if kind == ValueVTable && hasName(v.Target) {
		r.profile.AddVTable(v.Target)
	}
	return uint64(r.profile.symbol(v.Target))
}
