package instrraw

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/source"
)

// A file decodes the profiles of one input in turn, and gathers what belongs to
// the input as a whole.
type file struct {
	c           *cursor.Cursor
	src         *source.Source
	executables []*Correlation
	profiles    int    // decoded so far
	format      format // of the latest

	flags     instr.Flags
	binaryIDs map[string]bool
	traits    map[int]*instr.Traits // by raw version: a prebuilt library brings the runtime of its day
	calls     []firstCall

	// What is to be reported.
	ambiguous map[funcref.GUID]funcref.Ref
	valueless int // sites
	orphans   int // counters
	bitmaps   int // bytes that no record claims
	repeats   instrmerge.Repeats
}

// A firstCall is a function's timestamp. All the profiles of a file share one clock.
type firstCall struct {
	time     uint64
	function funcref.GUID
}

func newFile(data []byte, src *source.Source, executables []*Correlation) *file {
	return &file{
		c:           cursor.New(data, 0),
		src:         src,
		executables: executables,
		binaryIDs:   map[string]bool{},
		traits:      map[int]*instr.Traits{},
		ambiguous:   map[funcref.GUID]funcref.Ref{},
	}
}

// more reports whether a profile is due. A file has at least one.
func (f *file) more() bool { return f.profiles == 0 || f.c.Len() > 0 }

// next decodes and checks a profile, whose layout comes from the fleet. It reuses p's memory.
func (f *file) next(p *profile, fleet *Fleet) error {
	if err := f.src.Interrupted(); err != nil {
		return err
	}
	if err := p.readSections(f.c); err != nil {
		return err
	}
	if f.profiles > 0 && !f.admits(&p.header) {
		return fault.AtOffset(p.offset, fault.ErrMalformed, "this profile differs from the file's first in "+
			"pointer size, byte order, size of counters, their placement or level of instrumentation")
	}
	if err := p.chooseExecutable(f.executables); err != nil {
		return err
	}
	p.normalize()
	layout, err := fleet.layoutOf(p, f.src)
	if err != nil {
		return err
	}
	p.layout = layout
	if err := p.readValues(f.c); err != nil {
		return err
	}
	if err := p.checkCounters(); err != nil {
		return err
	}
	orphans := p.countOrphans()
	if orphans > 0 && p.executable == nil {
		return p.lacksExecutable(f.executables)
	}
	f.orphans += orphans
	f.note(p)
	return f.skipFiller()
}

// admits reports whether a profile can be added to those before it. Only its version may differ.
func (f *file) admits(h *header) bool {
	const meaning = instr.IR | instr.ByteCoverage | instr.EntryFirst | instr.LoopEntries | instr.EntryOnly
	sameMachine := h.Order == f.format.Order && h.pointerSize == f.format.pointerSize
	return sameMachine && h.flags&meaning == f.flags&meaning
}

// skipFiller consumes the zeros after a profile, and checks that another follows, if anything does.
func (f *file) skipFiller() error {
	c := f.c
	c.Bytes(instrwire.LeadingZeros(c.Rest()))
	_, isProfile := formatOf(c.Rest())
	switch {
	case c.Len() == 0:
	case c.Len() < 8:
		c.Fail(fault.ErrTruncated, "the %d bytes after the profile are too few for another", c.Len())
	case !isProfile || c.Pos()%8 != 0:
		c.Fail(fault.ErrMalformed, "the %d bytes after the profile are not another, at a multiple of 8", c.Len())
	}
	return c.Err()
}

func (f *file) note(p *profile) {
	l := p.layout
	f.profiles++
	f.format = p.format
	f.flags |= p.flags
	if f.traits[p.version] == nil {
		f.traits[p.version] = new(instr.Traits)
	}
	f.traits[p.version].Include(&l.traits)
	for _, id := range p.ids {
		f.binaryIDs[id] = true
	}
	for _, name := range l.ambiguous {
		f.ambiguous[name.GUID()] = name
	}
	if p.valueless {
		f.valueless += len(l.siteKinds)
	}
	if p.executable != nil && l.bitmap.items == 0 {
		f.bitmaps += len(p.sections.bitmap.data)
	}
	for i, at := range l.timestamps {
		if l.functions[i].dropped {
			continue
		}
		time := p.Uint64(p.sections.counters.data[at:])
		if time != 0 && time != math.MaxUint64 { // either means that the function never ran
			f.calls = append(f.calls, firstCall{time: time, function: l.functions[i].name.GUID()})
		}
	}
}

// addHeaders tells a merger what the decoded profiles hold besides their records.
// Each version has its own say in that of the result, as if it were a file.
func (f *file) addHeaders(to *instrmerge.Merger, input string, weight uint64) {
	h := f.header()
	for version, traits := range f.traits {
		h.Version = indexedVersion(version)
		if version == versionVTables { // which LLVM 19 to 22 all write
			h.Guess = traits.Guess()
		}
		to.AddHeader(input, weight, h, traits)
		h = &instr.Header{Flags: h.Flags} // the rest is added once
	}
}

// header returns the part of those that is for the file as a whole.
func (f *file) header() *instr.Header {
	h := &instr.Header{Flags: f.flags & instr.KnownFlags}
	for version := range f.traits {
		h.RawVersion = max(h.RawVersion, version)
	}
	for id := range f.binaryIDs {
		h.BinaryIDs = append(h.BinaryIDs, id)
	}
	if len(f.calls) > 0 {
		h.Traces = []instr.Trace{f.trace()}
		h.TraceStream = 1
	}
	return h
}

// trace returns the functions that ran, in the order of their timestamps.
func (f *file) trace() instr.Trace {
	slices.SortFunc(f.calls, func(a, b firstCall) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.function, b.function))
	})
	functions := make([]funcref.GUID, len(f.calls))
	for i, call := range f.calls {
		functions[i] = call.function
	}
	return instr.Trace{Weight: 1, Functions: functions}
}

func (f *file) report(onLoss loss.Func) {
	var ambiguous []funcref.Ref
	for _, name := range f.ambiguous {
		ambiguous = append(ambiguous, name)
	}
	slices.SortFunc(ambiguous, funcref.Ref.Compare)
	for _, name := range ambiguous {
		onLoss.Report(loss.Ambiguous, name, 1, "a record given this name could belong to another with the same GUID")
	}
	onLoss.Report(loss.Unstored, funcref.Ref{}, f.valueless,
		"%d value sites are left empty: the file has no value data, as after a run in continuous mode", f.valueless)
	onLoss.Report(loss.Unstored, funcref.Ref{}, f.orphans,
		"%d counters that ran have no record: their functions have no debug information", f.orphans)
	onLoss.Report(loss.Unstored, funcref.Ref{}, f.bitmaps,
		"%d bytes of MC/DC bitmaps have no record: debug information has no place for them", f.bitmaps)
	f.repeats.Report(onLoss)
	instrwire.KeepKnown(f.flags, onLoss)
}
