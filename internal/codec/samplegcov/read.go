package samplegcov

import (
	"bytes"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/source"
)

type decoder struct {
	*cursor.Cursor
	limits source.Limits
	draft  *samples.Draft
	onLoss loss.Func

	names   [][]byte
	symbols []uint32       // parallel to names
	sampled map[uint32]int // for a symbol, the draft's function that has its samples

	// Of the function being read.
	entries   []samples.Entry
	saturated bool
}

// Read adds the functions of a profile to the draft.
func Read(src *source.Source, draft *samples.Draft, onLoss loss.Func) (err error) {
	if draft.Input, err = src.ReadAll(draft.Input); err != nil {
		return err
	}
	d := decoder{Cursor: cursor.New(draft.Input, 0), limits: src.Limits, draft: draft, onLoss: onLoss, sampled: map[uint32]int{}}
	d.readNames(d.readHeader())
	for n := d.readSectionStart(functionsTag, "functions"); n > 0 && d.Err() == nil; n-- {
		d.readFunction()
	}
	// What follows is optional. The working set is derived from the counts.
	if d.Len() > 0 {
		modules := d.readSectionStart(modulesTag, "modules")
		onLoss.Report(loss.Unstored, funcref.Ref{}, modules, "skipped the grouping of %d modules", modules)
	}
	return d.Err()
}

// readHeader skips the magic number, which detection has checked.
func (d *decoder) readHeader() Version {
	d.Uint32()
	version := Version(d.Uint32())
	switch version {
	case VersionLLVM, version1, Version2:
	case version3:
		d.Fail(fault.ErrUnsupported, "AutoFDO version 3; versions 1 and 2, and LLVM's, are read")
	default:
		d.Fail(fault.ErrUnsupported, "gcov version %#x; this may be a coverage file (.gcda), not an AutoFDO profile", uint32(version))
	}
	d.Uint32()
	return version
}

// readSectionStart returns the number of items in a section.
func (d *decoder) readSectionStart(tag uint32, items string) int {
	if found := d.Uint32(); found != tag {
		d.Fail(fault.ErrMalformed, "tag %#x where that of the %s, %#x, is due", found, items, tag)
	}
	d.Uint32() // a length, which writers do not agree on
	return d.Count(uint64(d.Uint32()), wordSize, items)
}

func (d *decoder) readNames(version Version) {
	for n := d.readSectionStart(namesTag, "names"); n > 0 && d.Err() == nil; n-- {
		size := uint64(d.Uint32())
		if version != Version2 {
			size *= wordSize
		}
		name, _, _ := bytes.Cut(d.Bytes(size), []byte{0})
		if len(name) > d.limits.MaxNameLength {
			d.Fail(fault.ErrLimit, "name is longer than %d bytes", d.limits.MaxNameLength)
			return
		}
		d.names, d.symbols = append(d.names, name), append(d.symbols, d.draft.Table.Name(name))
	}
}

func (d *decoder) symbol(index uint64) uint32 {
	if index >= uint64(len(d.symbols)) {
		d.Fail(fault.ErrMalformed, "index %d is outside the table of %d names", index, len(d.symbols))
		return 0
	}
	return d.symbols[index]
}

func (d *decoder) readPosition() samples.Loc {
	position := d.Uint32()
	return samples.MakeLoc(uint16(position>>discriminatorBits), position&(1<<discriminatorBits-1))
}

// readFunction reads a top-level record. Each alias of a function repeats its
// samples, under one name, so only the first record counts, but for its head.
func (d *decoder) readFunction() {
	d.entries, d.saturated = d.entries[:0], false
	head, index := d.Uint64(), d.Uint32()
	root := samples.Entry{Key: samples.Record, Sym: d.symbol(uint64(index))}
	total := d.readRecord(root)
	if d.Err() != nil {
		return
	}
	if first, repeated := d.sampled[root.Sym]; repeated {
		if kept := d.draft.Functions[first].Entries; total > 0 && !sameSamples(kept, d.entries) {
			d.onLoss.Report(loss.Conflict, funcref.Name(string(d.names[index])), 1,
				"dropped a second record (total %d) for the first (total %d)", total, kept[0].Count)
		}
		d.entries, d.saturated = append(d.entries[:0], root), false
	} else if total > 0 {
		d.sampled[root.Sym] = len(d.draft.Functions)
	}
	if head != 0 {
		d.entries = slices.Insert(d.entries, 1, samples.Entry{Key: samples.Head, Count: head, Depth: 1})
	}
	d.draft.Add(nil, d.entries)
	d.draft.Functions[len(d.draft.Functions)-1].Saturated = d.saturated
}

// sameSamples compares a function in the draft with one that has no head yet.
func sameSamples(kept, read []samples.Entry) bool {
	if kept = kept[1:]; kept[0].Key == samples.Head {
		kept = kept[1:]
	}
	return slices.Equal(kept, read[1:])
}

// readRecord reads what follows a record's name. It returns the total, which the
// format implies: the sum of the lines at every depth.
func (d *decoder) readRecord(record samples.Entry) (total uint64) {
	at, depth := len(d.entries), record.Depth+1
	d.entries = append(d.entries, record)
	add := func(count uint64) {
		total, d.saturated = sat.Add(total, count), d.saturated || total+count < total
	}
	lines, inlinees := d.Uint32(), d.Uint32()
	for ; lines > 0 && d.Err() == nil; lines-- {
		position, targets, count := d.readPosition(), d.Uint32(), d.Uint64()
		d.entries = append(d.entries, samples.Entry{Key: samples.Line.At(position), Count: count, Depth: depth})
		add(count)
		for ; targets > 0 && d.Err() == nil; targets-- {
			if kind := d.Uint32(); kind != callTargetKind {
				d.Fail(fault.ErrMalformed, "histogram of kind %d where a call target is due", kind)
			}
			d.entries = append(d.entries, samples.Entry{Key: samples.Target.At(position), Sym: d.symbol(d.Uint64()), Count: d.Uint64(), Depth: depth})
		}
	}
	if inlinees > 0 && int(depth) > d.limits.MaxInlineDepth {
		d.Fail(fault.ErrLimit, "calls are nested more than %d deep", d.limits.MaxInlineDepth)
	}
	for ; inlinees > 0 && d.Err() == nil; inlinees-- {
		add(d.readRecord(samples.Entry{Key: samples.Record.At(d.readPosition()), Sym: d.symbol(uint64(d.Uint32())), Depth: depth}))
	}
	d.entries[at].Count = total
	return total
}
