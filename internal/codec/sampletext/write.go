package sampletext

import (
	"cmp"
	"io"
	"strconv"

	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/parallel"
)

// Options adjust [Write].
type Options struct {
	// MarkFlat makes the functions without inlinees say so.
	MarkFlat bool

	// EntriesPerPiece is for [samplewire.Pieces], and FlushSize replaces the default
	// of that name. Only tests set them.
	EntriesPerPiece int
	FlushSize       int
}

// defaultFlushSize bounds the bytes that a writer holds while it waits for earlier pieces.
const defaultFlushSize = 2 << 20

// Write writes p as LLVM does.
func Write(w io.Writer, p *samples.Profile, opts Options, onLoss loss.Func) error {
	if err := samplewire.RequireNames(p); err != nil {
		return err
	}
	order := p.ByFallingTotal()
	if len(order) > 0 {
		if err := checkNames(p, &p.Functions[order[0]]); err != nil {
			return err
		}
	}
	implied := impliedFlags(p)
	samplewire.ReportUnstored(p, samples.AllFlags&^implied, onLoss)

	out := parallel.NewSequence(w)
	pieces := samplewire.Pieces(p, order, opts.EntriesPerPiece)
	buffers := make([][]byte, parallel.Workers(0))
	parallel.For(len(pieces), len(buffers), func(worker, piece int) {
		t := writer{
			out:       out,
			piece:     piece,
			buf:       buffers[worker],
			flushSize: cmp.Or(opts.FlushSize, defaultFlushSize),
			symbols:   p.Symbols,
			checksums: implied&samples.ProbeBased != 0,
			markFlat:  opts.MarkFlat,
		}
		for _, function := range pieces[piece] {
			t.function(&p.Functions[function])
		}
		_ = out.Write(piece, t.buf, true) // out keeps the error
		buffers[worker] = t.buf[:0]
	})
	return out.Err()
}

// impliedFlags returns those of p's flags that a reader infers from the metadata.
func impliedFlags(p *samples.Profile) samples.Flags {
	if p.Flags&(samples.ProbeBased|samples.PreInlined) == 0 {
		return 0
	}
	var flags samples.Flags
	for _, f := range p.Functions {
		for _, e := range f.Entries {
			switch {
			case e.Key == samples.Checksum:
				flags |= samples.ProbeBased
			case e.Key == samples.Attributes && e.Count&samples.ShouldBeInlined != 0:
				flags |= samples.PreInlined
			}
		}
	}
	return flags
}

// A writer formats one piece of the profile.
type writer struct {
	out       *parallel.Sequence
	piece     int
	buf       []byte
	flushSize int
	failed    bool // the output takes no more

	symbols   []samples.Symbol
	checksums bool // every record states its checksum, even if that is 0
	markFlat  bool
	targets   samplewire.TargetSorter
}

func (t *writer) function(f *samples.Function) {
	if t.failed {
		return
	}
	t.header(f)
	t.record(f.Entries, 0)
	if t.markFlat && !f.HasInlinees() {
		t.buf = append(t.buf, " "+flatMark...)
		t.endLine()
	}
}

func (t *writer) flush() {
	t.failed = t.out.Write(t.piece, t.buf, false) != nil
	t.buf = t.buf[:0]
}

func (t *writer) endLine() {
	t.buf = append(t.buf, '\n')
	if len(t.buf) >= t.flushSize {
		t.flush()
	}
}

// name may flush, since a line can hold any number of long names.
func (t *writer) name(sym uint32) {
	if t.failed {
		return
	}
	t.buf = append(t.buf, t.symbols[sym].Name...)
	if len(t.buf) >= t.flushSize {
		t.flush()
	}
}

// count writes ":n".
func (t *writer) count(n uint64) { t.buf = appendNumber(append(t.buf, ':'), n) }

func (t *writer) header(f *samples.Function) {
	root := f.Root()
	if len(f.Context) == 0 {
		t.name(root.Sym)
	} else {
		t.buf = append(t.buf, '[')
		for _, frame := range f.Context[:len(f.Context)-1] {
			t.name(frame.Sym)
			t.buf = append(t.buf, ':')
			t.buf = appendLocation(t.buf, frame.Loc)
			t.buf = append(t.buf, frameSeparator...)
		}
		t.name(root.Sym)
		t.buf = append(t.buf, ']')
	}
	t.count(root.Count)
	t.count(samples.Field(f.Entries, 0, samples.Head))
	t.endLine()
}

// record writes what lies under the record at entries[at], and returns the index after it.
func (t *writer) record(entries []samples.Entry, at int) int {
	depth := entries[at].Depth + 1
	linesEnd, vtablesEnd := samples.Parts(entries, at)
	var amongLines, amongInlinees []samples.Entry
	if linesEnd < vtablesEnd {
		amongLines, amongInlinees = splitVTables(entries, at)
	}

	for i := at + 1; i < linesEnd; i++ {
		if entries[i].Key.Kind() == samples.Line {
			if len(amongLines) > 0 {
				amongLines = t.vtablesBefore(amongLines, entries[i].Key.Loc())
			}
			t.line(entries, i)
		}
	}
	t.vtablesBefore(amongLines, noLocation)

	next := vtablesEnd
	for next < len(entries) && entries[next].Depth == depth {
		amongInlinees = t.vtablesBefore(amongInlinees, entries[next].Key.Loc())
		t.startLine(entries[next])
		t.countedName(entries[next])
		t.endLine()
		next = t.record(entries, next)
	}
	t.vtablesBefore(amongInlinees, noLocation)

	if t.checksums {
		t.metadata(depth, checksumKey, samples.Field(entries, at, samples.Checksum))
	}
	if attributes := samples.Field(entries, at, samples.Attributes); attributes != 0 {
		t.metadata(depth, attributesKey, attributes)
	}
	return next
}

// noLocation is above every location.
const noLocation = ^samples.Loc(0)

// splitVTables parts the vtables of the record at entries[at] by where they are
// written. Those of a location follow its line or, if it has only inlinees, those.
func splitVTables(entries []samples.Entry, at int) (amongLines, amongInlinees []samples.Entry) {
	linesEnd, vtablesEnd := samples.Parts(entries, at)
	// All three lists are sorted by location, so these two only move forward.
	line := at + 1
	inlinee := vtablesEnd
	inlineeIsLeft := func() bool { return inlinee < len(entries) && entries[inlinee].Depth > entries[at].Depth }
	for _, vtable := range entries[linesEnd:vtablesEnd] {
		site := vtable.Key.Loc()
		for line < linesEnd && entries[line].Key < samples.Line.At(site) {
			line++
		}
		for inlineeIsLeft() && entries[inlinee].Key.Loc() < site {
			inlinee = samples.End(entries, inlinee)
		}
		hasLine := line < linesEnd && entries[line].Key == samples.Line.At(site)
		hasInlinee := inlineeIsLeft() && entries[inlinee].Key.Loc() == site
		if hasInlinee && !hasLine {
			amongInlinees = append(amongInlinees, vtable)
		} else {
			amongLines = append(amongLines, vtable)
		}
	}
	return amongLines, amongInlinees
}

// vtablesBefore writes the vtables at locations below limit, and returns the rest.
func (t *writer) vtablesBefore(vtables []samples.Entry, limit samples.Loc) []samples.Entry {
	for len(vtables) > 0 && vtables[0].Key.Loc() < limit {
		site := vtables[0].Key
		t.startLine(vtables[0])
		t.buf = append(t.buf, vtablesPrefix...)
		for len(vtables) > 0 && vtables[0].Key == site {
			t.countedName(vtables[0])
			t.buf = append(t.buf, ' ')
			vtables = vtables[1:]
		}
		t.endLine()
	}
	return vtables
}

// line writes the line at entries[at], with its targets.
func (t *writer) line(entries []samples.Entry, at int) {
	t.startLine(entries[at])
	t.buf = appendNumber(t.buf, entries[at].Count)
	// Few lines have targets, and the test spares the others a call.
	if len(samples.TargetsAfter(entries, at)) > 0 {
		for _, target := range t.targets.After(entries, at) {
			t.buf = append(t.buf, ' ')
			t.countedName(target)
		}
	}
	t.endLine()
}

func (t *writer) metadata(depth uint32, key string, value uint64) {
	t.buf = appendIndent(t.buf, depth)
	t.buf = append(t.buf, key...)
	t.buf = append(t.buf, ": "...)
	t.buf = appendNumber(t.buf, value)
	t.endLine()
}

// startLine writes the indentation and "LOC: ".
func (t *writer) startLine(e samples.Entry) {
	buf := appendIndent(t.buf, e.Depth)
	buf = appendLocation(buf, e.Key.Loc())
	buf = append(buf, ": "...)
	t.buf = buf
}

func (t *writer) countedName(e samples.Entry) {
	t.name(e.Sym)
	t.count(e.Count)
}

func appendIndent(buf []byte, depth uint32) []byte {
	const spaces = "                "
	for ; depth > uint32(len(spaces)); depth -= uint32(len(spaces)) {
		buf = append(buf, spaces...)
	}
	// A copy of constant size is quicker than one of the right size.
	return append(buf, spaces...)[:len(buf)+int(depth)]
}

func appendLocation(buf []byte, at samples.Loc) []byte {
	buf = appendNumber(buf, uint64(at.Offset()))
	if at.Discriminator() != 0 {
		buf = appendNumber(append(buf, '.'), uint64(at.Discriminator()))
	}
	return buf
}

func appendNumber(buf []byte, n uint64) []byte {
	if n < 10 { // most offsets and many counts
		return append(buf, byte('0'+n))
	}
	return strconv.AppendUint(buf, n, 10)
}
