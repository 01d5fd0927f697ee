package samplegcov

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/sampleedit"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/sat"
)

// Write writes p in that version. Functions are in the order of their names.
func Write(w io.Writer, p *samples.Profile, version Version, onLoss loss.Func) error {
	for _, check := range []func() error{p.RequirePlain, p.RequireNames, func() error { return checkFit(p) }} {
		if err := check(); err != nil {
			return err
		}
	}
	// A compiler that is not flow-sensitive drops the high bits in the same way.
	p = sampleedit.Mask(p.Basic(onLoss), discriminatorBits, func(l loss.Loss) {
		if l.Kind == loss.Removed {
			l.Kind = loss.Cut
		}
		onLoss.Report(l.Kind, l.Function, l.Count, "%s", l.Detail)
	}).Profile()

	e := encoder{w: w}
	e.words(magic, uint32(version), 0)
	e.names(p.Symbols, version)
	e.words(functionsTag, 0, uint32(len(p.Functions)))
	for _, f := range p.Functions {
		e.count(samples.Field(f.Entries, 0, samples.Head))
		e.record(f.Entries, 0)
		e.flush(1 << 16)
	}
	e.words(modulesTag, 0, 0)
	e.workingSet()
	e.flush(0)
	onLoss.Report(loss.Unstored, funcref.Ref{}, e.otherTotals,
		"the format has no place for totals, and %d are not the sum of their lines", e.otherTotals)
	return e.err
}

// checkFit refuses names and locations that would read back as others.
func checkFit(p *samples.Profile) error {
	for _, symbol := range p.Symbols {
		if strings.Contains(symbol.Name, "\x00") {
			return fault.Refuse("name %s holds a NUL", fault.Quote(symbol.Name))
		}
	}
	if p.Flags&samples.FlowSensitive != 0 {
		return nil
	}
	for _, f := range p.Functions {
		for _, e := range f.Entries {
			if wide := e.Key.Loc().Discriminator(); wide >= 1<<discriminatorBits {
				return fault.Refuse("discriminator %d in %v does not fit %d bits; only those of a flow-sensitive profile can be cut short",
					wide, p.Symbols[f.Root().Sym].Ref(), discriminatorBits)
			}
		}
	}
	return nil
}

type encoder struct {
	w   io.Writer
	buf []byte
	err error

	firstName   uint32   // the index of symbol 0
	counts      []uint64 // of the lines written, but for zeros
	otherTotals int      // records whose total will read back differently
}

// flush writes the buffer if it holds at least that many bytes.
func (e *encoder) flush(least int) {
	if len(e.buf) < least {
		return
	}
	if e.err == nil {
		_, e.err = e.w.Write(e.buf)
	}
	e.buf = e.buf[:0]
}

func (e *encoder) words(words ...uint32) {
	for _, word := range words {
		e.buf = binary.LittleEndian.AppendUint32(e.buf, word)
	}
}

func (e *encoder) count(n uint64) { e.buf = binary.LittleEndian.AppendUint64(e.buf, n) }

// increment adds one to the word at an offset of the buffer.
func (e *encoder) increment(offset int) {
	binary.LittleEndian.PutUint32(e.buf[offset:], binary.LittleEndian.Uint32(e.buf[offset:])+1)
}

// names writes the table. It starts with the empty name, since GCC takes index 0 for none.
func (e *encoder) names(symbols []samples.Symbol, version Version) {
	if len(symbols) == 0 || symbols[0].Name != "" {
		symbols, e.firstName = slices.Concat([]samples.Symbol{{}}, symbols), 1
	}
	e.words(namesTag, 0, uint32(len(symbols)))
	for _, symbol := range symbols {
		size, zeros := len(symbol.Name)+1, 1
		if version != Version2 {
			size, zeros = len(symbol.Name)/wordSize+1, wordSize-len(symbol.Name)%wordSize
		}
		e.words(uint32(size))
		e.buf = append(append(e.buf, symbol.Name...), make([]byte, zeros)...)
	}
}

func position(e samples.Entry) uint32 {
	return uint32(e.Key.Loc().Offset())<<discriminatorBits | e.Key.Loc().Discriminator()
}

// record writes the record at entries[at]. It returns the sum of the lines at
// every depth, and the index after the record.
func (e *encoder) record(entries []samples.Entry, at int) (total uint64, end int) {
	record := entries[at]
	e.words(e.firstName+record.Sym, 0, 0)
	lines, inlinees := len(e.buf)-2*wordSize, len(e.buf)-wordSize
	for end = at + 1; end < len(entries) && entries[end].Depth > record.Depth; {
		entry, count := entries[end], uint64(0)
		switch entry.Key.Kind() {
		case samples.Record:
			e.increment(inlinees)
			e.words(position(entry))
			count, end = e.record(entries, end)
		case samples.Line:
			targets := samples.TargetsAfter(entries, end)
			e.increment(lines)
			e.line(entry, targets)
			count, end = entry.Count, end+1+len(targets)
		default:
			end++
		}
		total = sat.Add(total, count)
	}
	if total != record.Count {
		e.otherTotals++
	}
	return total, end
}

func (e *encoder) line(line samples.Entry, targets []samples.Entry) {
	e.words(position(line), uint32(len(targets)))
	e.count(line.Count)
	for _, target := range targets {
		e.words(callTargetKind)
		e.count(uint64(e.firstName + target.Sym))
		e.count(target.Count)
	}
	if line.Count > 0 {
		e.counts = append(e.counts, line.Count)
	}
}

// workingSet writes, for each 128th of the samples, how many of the largest
// counts reach it and the least of those. Older releases of GCC take their hot
// threshold from it.
func (e *encoder) workingSet() {
	const steps, wordsPerStep = 128, 3
	slices.Sort(e.counts)
	var total, sum, least uint64
	for _, count := range e.counts {
		total = sat.Add(total, count)
	}
	e.words(workingSetTag, steps*wordsPerStep)
	rest := e.counts
	for step := range uint64(steps) {
		for goal := sat.MulDiv(total, step+1, steps); sum < goal; rest = rest[:len(rest)-1] {
			least = rest[len(rest)-1]
			sum = sat.Add(sum, least)
		}
		e.words(uint32(min(uint64(len(e.counts)-len(rest)), math.MaxUint32)))
		e.count(least)
	}
}
