package sampletext

import (
	"io"
	"slices"
	"strconv"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/parallel"
)

// flushSize bounds what a writer holds while it waits for earlier pieces.
const flushSize = 2 << 20

// A writer formats one piece of the profile at a time.
type writer struct {
	out     *parallel.Sequence
	piece   int
	err     error
	buf     []byte
	symbols []samples.Symbol
	probes  bool
	targets []samples.Entry
}

// Write writes p as LLVM does. With markFlat, functions without inlinees say so.
func Write(w io.Writer, p *samples.Profile, markFlat bool, onLoss loss.Func) error {
	if err := p.RequireNames(); err != nil {
		return err
	}
	order := p.ByFallingTotal()
	if len(order) > 0 {
		if err := checkNames(p, &p.Functions[order[0]]); err != nil {
			return err
		}
	}
	if onLoss != nil {
		p.ReportUnstored(unstoredFlags(p), onLoss)
	}

	out, pieces := parallel.NewSequence(w), p.Pieces(order)
	writers := make([]writer, parallel.Workers(0))
	parallel.For(len(pieces), len(writers), func(worker, piece int) {
		t := writers[worker]
		t.out, t.piece, t.symbols, t.probes = out, piece, p.Symbols, p.Flags&samples.ProbeBased != 0
		for _, i := range pieces[piece] {
			if t.err == nil {
				t.function(&p.Functions[i], markFlat)
			}
		}
		t.flush(true)
		writers[worker] = t
	})
	return out.Err()
}

func (t *writer) function(f *samples.Function, markFlat bool) {
	t.header(f)
	t.record(f.Entries, 0)
	if markFlat && !f.HasInlinees() {
		t.buf = append(t.buf, " !Flat\n"...)
	}
}

// unstoredFlags returns the flags that a reader cannot infer from the records.
func unstoredFlags(p *samples.Profile) samples.Flags {
	flags := samples.FlowSensitive | samples.Partial
	if p.Flags&(samples.ProbeBased|samples.PreInlined) != 0 {
		census := p.Census()
		if census.Checksums == 0 {
			flags |= samples.ProbeBased
		}
		if census.AttributeBits&samples.ShouldBeInlined == 0 {
			flags |= samples.PreInlined
		}
	}
	return flags
}

func (t *writer) flush(end bool) {
	t.err, t.buf = t.out.Write(t.piece, t.buf, end), t.buf[:0]
}

func (t *writer) endLine() {
	if t.buf = append(t.buf, '\n'); len(t.buf) >= flushSize {
		t.flush(false)
	}
}

func (t *writer) header(f *samples.Function) {
	root := f.Root()
	if len(f.Context) > 0 {
		t.buf = append(t.buf, '[')
		for _, frame := range f.Context[:len(f.Context)-1] {
			t.buf = append(append(t.buf, t.symbols[frame.Sym].Name...), ':')
			t.buf = append(appendLocation(t.buf, frame.Loc), " @ "...)
		}
		t.buf = append(append(t.buf, t.symbols[root.Sym].Name...), "]:"...)
		t.buf = appendNumber(t.buf, root.Count)
	} else {
		t.countedName(root)
	}
	t.buf = appendNumber(append(t.buf, ':'), samples.Field(f.Entries, 0, samples.Head))
	t.endLine()
}

// record writes what lies under the record at entries[at], and returns the index after it.
func (t *writer) record(entries []samples.Entry, at int) int {
	depth := entries[at].Depth + 1
	linesEnd := at + 1
	for linesEnd < len(entries) && entries[linesEnd].Key < samples.VTable {
		linesEnd++
	}
	i := linesEnd
	for i < len(entries) && !entries[i].Key.IsRecord() {
		i++
	}
	// A location's vtables follow its line or, if it has none, its inlinees.
	var vtables, ofInlinees []samples.Entry
	if linesEnd < i {
		vtables, ofInlinees = splitVTables(entries, entries[at+1:linesEnd], entries[linesEnd:i], i, depth)
	}

	for j := at + 1; j < linesEnd; j++ {
		if entries[j].Key.Kind() == samples.Line {
			vtables = t.vtablesBefore(vtables, entries[j].Key.Loc())
			t.line(entries[j], samples.TargetsAfter(entries, j))
		}
	}
	t.vtablesBefore(vtables, noLocation)

	for i < len(entries) && entries[i].Depth == depth {
		ofInlinees = t.vtablesBefore(ofInlinees, entries[i].Key.Loc())
		t.startLine(entries[i])
		t.countedName(entries[i])
		t.endLine()
		i = t.record(entries, i)
	}
	t.vtablesBefore(ofInlinees, noLocation)

	if t.probes {
		t.metadata(depth, "!CFGChecksum: ", samples.Field(entries, at, samples.Checksum))
	}
	if attributes := samples.Field(entries, at, samples.Attributes); attributes != 0 {
		t.metadata(depth, "!Attributes: ", attributes)
	}
	return i
}

// noLocation is above every location.
const noLocation = ^samples.Loc(0)

// splitVTables parts a record's vtables into those written among its lines and
// those written among its inlinees, which start at entries[next].
func splitVTables(entries, lines, vtables []samples.Entry, next int, depth uint32) (ofLines, ofInlinees []samples.Entry) {
	isInlinee := func() bool { return next < len(entries) && entries[next].Depth == depth }
	for _, v := range vtables {
		at := v.Key.Loc()
		for len(lines) > 0 && lines[0].Key < samples.Line.At(at) {
			lines = lines[1:]
		}
		for isInlinee() && entries[next].Key.Loc() < at {
			next = samples.End(entries, next)
		}
		hasLine := len(lines) > 0 && lines[0].Key == samples.Line.At(at)
		if !hasLine && isInlinee() && entries[next].Key.Loc() == at {
			ofInlinees = append(ofInlinees, v)
		} else {
			ofLines = append(ofLines, v)
		}
	}
	return ofLines, ofInlinees
}

// vtablesBefore writes the vtables at locations below limit, and returns the rest.
func (t *writer) vtablesBefore(vtables []samples.Entry, limit samples.Loc) []samples.Entry {
	for len(vtables) > 0 && vtables[0].Key.Loc() < limit {
		t.startLine(vtables[0])
		t.buf = append(t.buf, vtablesPrefix...)
		for key := vtables[0].Key; len(vtables) > 0 && vtables[0].Key == key; vtables = vtables[1:] {
			t.countedName(vtables[0])
			t.buf = append(t.buf, ' ')
		}
		t.endLine()
	}
	return vtables
}

func (t *writer) line(line samples.Entry, targets []samples.Entry) {
	t.startLine(line)
	t.buf = appendNumber(t.buf, line.Count)
	if len(targets) > 1 {
		t.targets = append(t.targets[:0], targets...)
		targets = t.targets
		slices.SortFunc(targets, samples.ByFallingCount)
	}
	for _, target := range targets {
		t.buf = append(t.buf, ' ')
		t.countedName(target)
	}
	t.endLine()
}

func (t *writer) metadata(depth uint32, key string, value uint64) {
	t.buf = appendNumber(append(appendIndent(t.buf, depth), key...), value)
	t.endLine()
}

func (t *writer) startLine(e samples.Entry) {
	t.buf = append(appendLocation(appendIndent(t.buf, e.Depth), e.Key.Loc()), ':', ' ')
}

func (t *writer) countedName(e samples.Entry) {
	t.buf = appendNumber(append(append(t.buf, t.symbols[e.Sym].Name...), ':'), e.Count)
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
	if n < 10 {
		return append(buf, byte('0'+n))
	}
	return strconv.AppendUint(buf, n, 10)
}
