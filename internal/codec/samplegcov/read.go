package samplegcov

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/sat"
)

type decoder struct {
	*cursor.Cursor
	in      *samplewire.Input
	draft   *samples.Draft
	version Version

	names   [][]byte
	symbols []uint32 // parallel to names

	function   *samples.Collector       // the one being read
	sampled    map[uint32]sampledRecord // by identity
	totals     []uint64                 // memory for setTotals
	timestamps int                      // how many are known
}

// A sampledRecord is the first record of a function that has samples.
type sampledRecord struct {
	body  []byte // what follows its name in the file
	total uint64
	// Later records with other samples.
	rivals     int
	rivalTotal uint64
	index      uint32 // of its name
}

// Read adds the functions of a profile, in any version, to the draft.
func Read(in *samplewire.Input, draft *samples.Draft) error {
	file, err := in.Bytes()
	if err != nil {
		return err
	}
	d := decoder{
		Cursor:   cursor.New(file, 0),
		in:       in,
		draft:    draft,
		function: samples.NewCollector(draft),
		sampled:  map[uint32]sampledRecord{},
	}
	d.function.Poll = func() { samplewire.Poll(d.Cursor, in.Source) }
	d.readHeader()
	d.readNames()
	d.startSection(functionsTag, "functions")
	for n := d.readCount("functions"); n > 0 && d.more(); n-- {
		d.readFunction()
	}
	d.reportRivals()
	in.OnLoss.Report(loss.Unstored, funcref.Ref{}, d.timestamps,
		"dropped the timestamps of %d functions, by which GCC orders code", d.timestamps)
	// What follows is optional. The working set is derived from the counts.
	if d.Len() > 0 {
		d.startSection(modulesTag, "modules")
		modules := d.readCount("modules")
		in.OnLoss.Report(loss.Unstored, funcref.Ref{}, modules, "skipped the grouping of %d modules", modules)
	}
	return d.Err()
}

// more reports whether a loop can go on: nothing has failed, and the context has not ended.
func (d *decoder) more() bool {
	samplewire.Poll(d.Cursor, d.in.Source)
	return d.Err() == nil
}

// readHeader reads up to the names. Detection has checked the magic number.
func (d *decoder) readHeader() {
	d.Uint32()
	d.version = Version(d.Uint32())
	switch d.version {
	case VersionLLVM, Version1, Version2, Version3:
	default:
		d.Fail(fault.ErrUnsupported, "gcov version %#x; AutoFDO versions 1 to 3, and LLVM's, are read, "+
			"and this may be a coverage file (.gcda)", uint32(d.version))
	}
	d.Uint32() // unused
	// By default create_gcov writes the layout of version 3 under LLVM's version word.
	if d.version == VersionLLVM && d.Len() >= wordSize && binary.LittleEndian.Uint32(d.Rest()) == summaryTag {
		d.version = Version3
	}
	if d.version == Version3 {
		d.skipSummary()
	}
}

// skipSummary passes over the stored summary, which is recomputed when needed.
func (d *decoder) skipSummary() {
	const totalsSize = 5 * 8
	const cutoffSize = wordSize + 2*8
	d.readTag(summaryTag, "summary")
	d.Bytes(totalsSize)
	cutoffs := d.Count(d.Uint64(), cutoffSize, "summary cutoffs")
	d.Bytes(uint64(cutoffs) * cutoffSize)
}

func (d *decoder) readTag(tag uint32, section string) {
	if found := d.Uint32(); found != tag {
		d.Fail(fault.ErrMalformed, "tag %#x where that of the %s, %#x, is due", found, section, tag)
	}
}

func (d *decoder) startSection(tag uint32, section string) {
	d.readTag(tag, section)
	d.Uint32() // a length, which writers do not agree on
}

// readCount reads a number of items, each of at least a word.
func (d *decoder) readCount(items string) int { return d.Count(uint64(d.Uint32()), wordSize, items) }

func (d *decoder) readString() []byte {
	size := uint64(d.Uint32())
	if d.version.padsStrings() {
		size *= wordSize
	}
	text, _, _ := bytes.Cut(d.Bytes(size), []byte{0})
	return samplewire.CheckName(d.Cursor, d.in.Source, text)
}

func (d *decoder) readNames() {
	d.startSection(namesTag, "names")
	files := 0
	if d.version == Version3 {
		files = d.readCount("source files")
		for i := 0; i < files && d.more(); i++ {
			d.readString()
		}
	}
	withFile := 0
	for n := d.readCount("names"); n > 0 && d.more(); n-- {
		name := d.readString()
		d.names = append(d.names, name)
		d.symbols = append(d.symbols, d.draft.Table.Name(name))
		// GCC takes any index past the files for none.
		if d.version == Version3 && uint64(d.Uint32()) < uint64(files) {
			withFile++
		}
	}
	d.in.OnLoss.Report(loss.Unstored, funcref.Ref{}, withFile,
		"dropped the source files of %d symbols, so functions of one name are added up", withFile)
}

func (d *decoder) symbol(index uint64) uint32 { return samplewire.Symbol(d.Cursor, d.symbols, index) }

func (d *decoder) readPosition() samples.Loc {
	position := d.Uint32()
	return samples.MakeLoc(uint16(position>>discriminatorBits), position&(1<<discriminatorBits-1))
}

// readFunction reads a top-level record. Each alias of a function repeats its
// samples, under one name, so only the first record counts, but for its head.
func (d *decoder) readFunction() {
	head := d.Uint64()
	if d.version == Version3 && d.Uint64() != 0 {
		d.timestamps++
	}
	index := d.Uint32()
	sym := d.symbol(uint64(index))
	d.startFunction(sym, head)
	body := d.Rest()
	d.readBody(1)
	if d.Err() != nil {
		return
	}
	body = body[:len(body)-d.Len()]
	total, saturated := d.setTotals(d.function.Entries())

	// Version 3 lists a name once for each source file that has such a function.
	identity := sym
	if d.version == Version3 {
		identity = index
	}
	first, isAlias := d.sampled[identity]
	switch {
	case isAlias:
		if total > 0 && !bytes.Equal(body, first.body) {
			first.rivals++
			first.rivalTotal = sat.Add(first.rivalTotal, total)
			d.sampled[identity] = first
		}
		d.function.Discard()
		d.startFunction(sym, head)
	case total > 0:
		d.sampled[identity] = sampledRecord{body: body, total: total, index: index}
	}
	function := d.draft.Index(nil, sym)
	d.function.Flush(function)
	if saturated && !isAlias {
		d.draft.Functions[function].Saturated = true
	}
}

func (d *decoder) startFunction(sym uint32, head uint64) {
	d.function.Add(samples.Entry{Key: samples.Record, Sym: sym})
	if head != 0 {
		d.function.Add(samples.Entry{Key: samples.Head, Count: head, Depth: 1})
	}
}

// readBody reads what follows a record's name, as entries of that depth.
func (d *decoder) readBody(depth uint32) {
	lines := d.Uint32()
	inlinees := d.Uint32()
	for ; lines > 0 && d.Err() == nil; lines-- {
		d.readLine(depth)
	}
	for ; inlinees > 0 && samplewire.CheckDepth(d.Cursor, d.in.Source, int(depth)); inlinees-- {
		at := d.readPosition()
		sym := d.symbol(uint64(d.Uint32()))
		d.function.Add(samples.Entry{Key: samples.Record.At(at), Sym: sym, Depth: depth})
		d.readBody(depth + 1)
	}
}

func (d *decoder) readLine(depth uint32) {
	at := d.readPosition()
	targets := d.Uint32()
	d.function.Add(samples.Entry{Key: samples.Line.At(at), Count: d.Uint64(), Depth: depth})
	for ; targets > 0 && d.Err() == nil; targets-- {
		if kind := d.Uint32(); kind != callTargetKind {
			d.Fail(fault.ErrMalformed, "histogram of kind %d where a call target is due", kind)
		}
		sym := d.symbol(d.Uint64())
		d.function.Add(samples.Entry{Key: samples.Target.At(at), Sym: sym, Count: d.Uint64(), Depth: depth})
	}
}

// setTotals gives each record, in place, the total that the format implies: the
// sum of its lines at every depth. It returns that of the root.
func (d *decoder) setTotals(entries []samples.Entry) (total uint64, saturated bool) {
	// Going backward, sums[n] is what has been seen of the record around depth n.
	sums := d.totals[:0]
	for i := len(entries) - 1; i >= 0; i-- {
		e := &entries[i]
		for len(sums) <= int(e.Depth)+1 {
			sums = append(sums, 0)
		}
		if e.Key.IsRecord() {
			e.Count = sums[e.Depth+1]
			sums[e.Depth+1] = 0
		} else if e.Key.Kind() != samples.Line {
			continue
		}
		saturated = saturated || e.Count > math.MaxUint64-sums[e.Depth]
		sums[e.Depth] = sat.Add(sums[e.Depth], e.Count)
	}
	d.totals = sums
	return entries[0].Count, saturated
}

// reportRivals reports, once for each function, the records that were taken for
// aliases but had other samples.
func (d *decoder) reportRivals() {
	if d.Err() != nil {
		return
	}
	var contested []sampledRecord
	for _, first := range d.sampled {
		if first.rivals > 0 {
			contested = append(contested, first)
		}
	}
	slices.SortFunc(contested, func(a, b sampledRecord) int { return cmp.Compare(a.index, b.index) })
	for _, first := range contested {
		dropped := "a second record"
		if first.rivals > 1 {
			dropped = fmt.Sprint(first.rivals, " later records")
		}
		d.in.OnLoss.Report(loss.Conflict, funcref.Name(string(d.names[first.index])), first.rivals,
			"dropped %s (total %d) for the first (total %d)", dropped, first.rivalTotal, first.total)
	}
}
