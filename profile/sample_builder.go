package profile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
)

// A SampleBuilder makes a [Sample]. Things may be added in any order, and more
// than once: Build adds them up by the rules of [Merge]. The zero SampleBuilder
// is ready for use, by one goroutine at a time.
type SampleBuilder struct {
	table      samples.Table
	flags      samples.Flags
	functions  []builtFunction
	symbolList []string
	contexts   fault.Mix // which records have a context, and which have none
	stacks     map[stackStep]stackCount
	err        error // a misuse, for Build to return
}

type builtFunction struct {
	context []samples.Frame
	record  *SampleRecordBuilder
}

// A SampleRecordBuilder adds to one record of a [SampleBuilder].
type SampleRecordBuilder struct {
	profile  *SampleBuilder
	entries  []samples.Entry // the record itself, and then all it holds but inlinees and the checksum
	checksum uint64
	inlinees []*SampleRecordBuilder
}

// AddFunction adds a top-level record. Its total is not derived from the counts
// added later; it is usually their sum, with the totals of the inlinees.
func (b *SampleBuilder) AddFunction(function funcref.Ref, total, head uint64) *SampleRecordBuilder {
	b.contexts.Add(function.String(), "without contexts")
	return b.addTopLevel(nil, function, total, head)
}

// AddContext is like [SampleBuilder.AddFunction] for the last function of a
// calling context. A profile cannot have both kinds of record.
func (b *SampleBuilder) AddContext(context []Frame, total, head uint64) *SampleRecordBuilder {
	if len(context) == 0 {
		b.err = errors.New("profile: a context has no frames")
		context = make([]Frame, 1) // the caller still needs a record to add to
	}
	frames := make([]samples.Frame, len(context))
	for i, frame := range context {
		frames[i] = samples.Frame{Sym: b.symbol(frame.Function), Loc: frame.Location.packed()}
	}
	last := len(context) - 1
	frames[last].Loc = 0 // the function itself calls nothing in its context
	function := context[last].Function
	b.flags |= samples.ContextSensitive
	b.contexts.Add(function.String(), "context-sensitive")
	return b.addTopLevel(frames, function, total, head)
}

func (b *SampleBuilder) addTopLevel(
	context []samples.Frame, function funcref.Ref, total, head uint64,
) *SampleRecordBuilder {
	r := b.newRecord(Location{}, function, total)
	if head != 0 {
		r.add(samples.Head, 0, head)
	}
	b.functions = append(b.functions, builtFunction{context: context, record: r})
	return r
}

// AddFlags sets flags. [SampleContextSensitive] is ignored, since it follows from
// the use of AddContext.
func (b *SampleBuilder) AddFlags(flags SampleFlags) {
	if unknown := samples.Flags(flags) &^ samples.AllFlags; unknown != 0 {
		b.err = fmt.Errorf("profile: unknown sample flags %#x", uint32(unknown))
	}
	b.flags |= samples.Flags(flags) &^ samples.ContextSensitive
}

// AddToSymbolList adds names to the [Sample.SymbolList].
func (b *SampleBuilder) AddToSymbolList(names ...string) {
	b.symbolList = append(b.symbolList, names...)
}

// Build returns the profile so far; the builder can go on. Records with and
// without contexts give a *[MixError].
func (b *SampleBuilder) Build(opts *MergeOptions) (*Sample, error) {
	if b.err != nil {
		return nil, b.err
	}
	if err := b.contexts.Err(); err != nil {
		return nil, err
	}
	draft := samples.Draft{Table: &b.table, Flags: b.flags, SymbolList: b.symbolList}
	var entries []samples.Entry // used again for each function, since the draft copies it
	for _, f := range b.functions {
		entries = f.record.appendTree(entries[:0])
		if slices.ContainsFunc(entries, isChecksum) {
			draft.Flags |= samples.ProbeBased
		}
		draft.Add(f.context, entries)
	}
	onLoss := lossFunc(orZero(opts).OnLoss)
	return (*Sample)(draft.Finish(0, onLoss)), nil
}

func isChecksum(e samples.Entry) bool { return e.Key == samples.Checksum }

func (b *SampleBuilder) symbol(ref funcref.Ref) uint32 { return b.table.Add(samples.SymbolOf(ref)) }

func (b *SampleBuilder) newRecord(at Location, function funcref.Ref, total uint64) *SampleRecordBuilder {
	self := samples.Entry{Key: samples.Record.At(at.packed()), Sym: b.symbol(function), Count: total}
	return &SampleRecordBuilder{profile: b, entries: []samples.Entry{self}}
}

func (r *SampleRecordBuilder) add(key samples.Key, sym uint32, count uint64) {
	r.entries = append(r.entries, samples.Entry{Key: key, Sym: sym, Count: count})
}

// AddCount adds samples to a line.
func (r *SampleRecordBuilder) AddCount(at Location, count uint64) {
	r.add(samples.Line.At(at.packed()), 0, count)
}

// AddCallTarget adds sampled calls from a line. The line's own count does not
// change, except that it becomes 0 if there was none.
func (r *SampleRecordBuilder) AddCallTarget(at Location, callee funcref.Ref, count uint64) {
	r.AddCount(at, 0)
	r.add(samples.Target.At(at.packed()), r.profile.symbol(callee), count)
}

// AddVTable adds to how often a vtable was seen at a location.
func (r *SampleRecordBuilder) AddVTable(at Location, vtable funcref.Ref, count uint64) {
	r.add(samples.VTable.At(at.packed()), r.profile.symbol(vtable), count)
}

// AddInlinee adds the record of a function inlined at a location. The total of
// the enclosing record does not change.
func (r *SampleRecordBuilder) AddInlinee(at Location, callee funcref.Ref, total uint64) *SampleRecordBuilder {
	inlinee := r.profile.newRecord(at, callee, total)
	r.inlinees = append(r.inlinees, inlinee)
	return inlinee
}

// AddAttributes sets attributes.
func (r *SampleRecordBuilder) AddAttributes(attributes Attributes) {
	if attributes != 0 {
		r.add(samples.Attributes, 0, uint64(attributes))
	}
}

// SetChecksum sets the hash of the control flow that the counts of this builder
// belong to, which makes the profile [SampleProbeBased]. 0 means none.
func (r *SampleRecordBuilder) SetChecksum(checksum uint64) { r.checksum = checksum }

// appendTree appends the record and all that is inlined into it, in preorder.
func (r *SampleRecordBuilder) appendTree(entries []samples.Entry) []samples.Entry {
	type visit struct {
		record *SampleRecordBuilder
		depth  uint32
	}
	// The stack holds the records that are still to come, the next one on top.
	stack := []visit{{record: r}}
	for len(stack) > 0 {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		entries = next.record.appendOwn(entries, next.depth)
		for _, inlinee := range slices.Backward(next.record.inlinees) {
			stack = append(stack, visit{record: inlinee, depth: next.depth + 1})
		}
	}
	return entries
}

// appendOwn appends the record without its inlinees.
func (r *SampleRecordBuilder) appendOwn(entries []samples.Entry, depth uint32) []samples.Entry {
	self := r.entries[0]
	self.Depth = depth
	entries = append(entries, self)
	for _, leaf := range r.entries[1:] {
		leaf.Depth = depth + 1
		entries = append(entries, leaf)
	}
	if r.checksum != 0 {
		entries = append(entries, samples.Entry{Key: samples.Checksum, Count: r.checksum, Depth: depth + 1})
	}
	return entries
}
