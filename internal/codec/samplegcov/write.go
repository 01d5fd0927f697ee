package samplegcov

import (
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/internal/sat"
)

// Write writes p for a target. Functions are in the order of their names.
func Write(w io.Writer, p *samples.Profile, target Target, onLoss loss.Func) error {
	p, err := target.fit(p, onLoss)
	if err != nil {
		return err
	}
	e := encoder{w: w, version: target.Version}
	e.words(magic, uint32(e.version), 0)
	if e.version == Version3 {
		e.summary(p.Summary())
	}
	e.names(p.Symbols)
	e.words(functionsTag, unknownLength, uint32(len(p.Functions)))
	for _, f := range p.Functions {
		e.count(samples.Field(f.Entries, 0, samples.Head))
		if e.version == Version3 {
			e.count(0) // a timestamp
		}
		if target.mayIgnoreDiscriminators() {
			f.Entries = appendHottestLast(nil, f.Entries)
		}
		e.record(f.Entries, 0)
		if len(e.buf) >= flushSize {
			e.flush()
		}
	}
	e.words(modulesTag, 0, 0)
	e.workingSet()
	e.flush()
	onLoss.Report(loss.Unstored, funcref.Ref{}, e.otherTotals,
		"the format has no place for totals, and %d are not the sum of their lines", e.otherTotals)
	return e.err
}

const (
	// unknownLength stands for the length of a section, which no reader uses.
	unknownLength = 0
	// flushSize is how many bytes are worth a call of Write.
	flushSize = 64 << 10
)

type encoder struct {
	w       io.Writer
	version Version
	buf     []byte // holds whole functions, so their numbers of items can be filled in later
	err     error

	firstName   uint32   // the index of symbol 0
	counts      []uint64 // of the lines written, but for zeros
	otherTotals int      // records whose total will read back differently
}

func (e *encoder) flush() {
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

// reserveWord writes a 0, and returns its offset in the buffer.
func (e *encoder) reserveWord() int {
	e.words(0)
	return len(e.buf) - wordSize
}

// increment adds one to the word at an offset of the buffer.
func (e *encoder) increment(offset int) {
	binary.LittleEndian.PutUint32(e.buf[offset:], binary.LittleEndian.Uint32(e.buf[offset:])+1)
}

// summary writes what GCC 16 scales all counts by, and takes its hot threshold from.
func (e *encoder) summary(s summary.Summary) {
	e.words(summaryTag)
	e.count(min(s.TotalCount, math.MaxInt64))
	e.count(s.MaxCount)
	e.count(s.MaxFunctionCount)
	e.count(s.NumCounts)
	e.count(s.NumFunctions)
	e.count(uint64(len(s.Cutoffs)))
	for _, cutoff := range s.Cutoffs {
		e.words(cutoff.Millionths)
		e.count(cutoff.MinCount)
		e.count(cutoff.NumCounts)
	}
}

// names writes the table. It starts with the empty name, since GCC takes index 0
// for none. A profile's own empty name can share that index, but not for GCC 16,
// which stops at a function there.
func (e *encoder) names(symbols []samples.Symbol) {
	if len(symbols) == 0 || symbols[0].Name != "" || e.version == Version3 {
		e.firstName = 1
	}
	e.words(namesTag, unknownLength)
	if e.version == Version3 {
		e.words(0) // source files; without any, GCC matches functions by name alone
	}
	e.words(e.firstName + uint32(len(symbols)))
	if e.firstName > 0 {
		e.name("")
	}
	for _, symbol := range symbols {
		e.name(symbol.Name)
	}
}

func (e *encoder) name(name string) {
	size := len(name) + 1 // with a NUL
	if e.version.padsStrings() {
		words := (size + wordSize - 1) / wordSize
		e.words(uint32(words))
		size = words * wordSize
	} else {
		e.words(uint32(size))
	}
	e.buf = append(e.buf, name...)
	e.buf = append(e.buf, make([]byte, size-len(name))...)
	if e.version == Version3 {
		e.words(noFile)
	}
}

func position(e samples.Entry) uint32 {
	return uint32(e.Key.Loc().Offset())<<discriminatorBits | e.Key.Loc().Discriminator()
}

// record writes the record at entries[at]. It returns the sum of the lines at
// every depth, and the index after the record.
func (e *encoder) record(entries []samples.Entry, at int) (total uint64, end int) {
	record := entries[at]
	e.words(e.firstName + record.Sym)
	numLinesAt := e.reserveWord()
	numInlineesAt := e.reserveWord()
	end = at + 1
	for end < len(entries) && entries[end].Depth > record.Depth {
		entry := entries[end]
		switch entry.Key.Kind() {
		case samples.Line:
			targets := samples.TargetsAfter(entries, end)
			e.increment(numLinesAt)
			e.line(entry, targets)
			total = sat.Add(total, entry.Count)
			end += 1 + len(targets)
		case samples.Record:
			e.increment(numInlineesAt)
			e.words(position(entry))
			inlined, inlineeEnd := e.record(entries, end)
			total = sat.Add(total, inlined)
			end = inlineeEnd
		default: // the head
			end++
		}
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
	const steps = 128
	const wordsPerStep = 3
	slices.Sort(e.counts)
	slices.Reverse(e.counts)
	var total uint64
	for _, count := range e.counts {
		total = sat.Add(total, count)
	}
	e.words(workingSetTag, steps*wordsPerStep)
	var taken, sum, least uint64 // of the largest counts so far
	for step := range uint64(steps) {
		goal := sat.MulDiv(total, step+1, steps)
		for sum < goal {
			least = e.counts[taken]
			sum = sat.Add(sum, least)
			taken++
		}
		e.words(uint32(min(taken, math.MaxUint32)))
		e.count(least)
	}
}
