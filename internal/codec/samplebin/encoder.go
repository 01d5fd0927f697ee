package samplebin

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/internal/parallel"
)

// A payload is bytes in pieces, so that they are never copied to be joined.
type payload [][]byte

func (p payload) length() (n uint64) {
	for _, piece := range p {
		n += uint64(len(piece))
	}
	return n
}

func (p payload) writeTo(w io.Writer) error {
	for _, piece := range p {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// WriteBinary writes p in the plain binary format.
func WriteBinary(w io.Writer, p *samples.Profile, onLoss loss.Func) error {
	for _, check := range []func() error{p.RequirePlain, p.RequireNames, func() error { return checkStrings(p, true, false) }} {
		if err := check(); err != nil {
			return err
		}
	}
	header := appendSummary(appendPreamble(nil, binaryMagic), p.Summary())
	p = p.Basic(onLoss)
	records, _ := encodeFunctions(p, p.ByFallingTotal(), false)
	return slices.Concat(payload{header, encodeNames(p)}, records).writeTo(w)
}

// checkStrings refuses names, or a symbol list, that a NUL would cut short.
func checkStrings(p *samples.Profile, names, symbolList bool) error {
	var all []string
	if symbolList {
		all = p.SymbolList
	}
	hasNUL := func(name string) bool { return strings.IndexByte(name, 0) >= 0 }
	if i := slices.IndexFunc(p.Symbols, func(s samples.Symbol) bool { return names && hasNUL(s.Name) }); i >= 0 {
		all = []string{p.Symbols[i].Name}
	}
	if i := slices.IndexFunc(all, hasNUL); i >= 0 {
		return fault.Refuse("name %s holds a NUL", fault.Quote(all[i]))
	}
	return nil
}

func appendPreamble(buf []byte, magic uint64) []byte { return appendNumbers(buf, magic, version) }

func appendNumbers(buf []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		buf = binary.AppendUvarint(buf, n)
	}
	return buf
}

func appendSummary(buf []byte, s summary.Summary) []byte {
	buf = appendNumbers(buf, s.TotalCount, s.MaxCount, s.MaxFunctionCount, s.NumCounts, s.NumFunctions, uint64(len(s.Cutoffs)))
	for _, c := range s.Cutoffs {
		buf = appendNumbers(buf, uint64(c.Millionths), c.MinCount, c.NumCounts)
	}
	return buf
}

// encodeNames returns the name table. A symbol's number is its index there.
func encodeNames(p *samples.Profile) []byte {
	size := binary.MaxVarintLen64
	for _, symbol := range p.Symbols {
		size += len(symbol.Name) + 1
	}
	buf := binary.AppendUvarint(make([]byte, 0, size), uint64(len(p.Symbols)))
	for _, symbol := range p.Symbols {
		buf = append(append(buf, symbol.Name...), 0)
	}
	return buf
}

func appendLocation(buf []byte, at samples.Loc) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(buf, uint64(at.Offset())), uint64(at.Discriminator()))
}

// keyOf returns a function's index in the context table, or else in the name table.
func keyOf(p *samples.Profile, function int) uint64 {
	if p.Flags&samples.ContextSensitive != 0 {
		return uint64(function)
	}
	return uint64(p.Functions[function].Root().Sym)
}

// encodeFunctions encodes the given functions on all cores, and returns where each starts.
func encodeFunctions(p *samples.Profile, order []int, vtables bool) (records payload, offsets []uint64) {
	pieces := p.Pieces(order)
	records = make(payload, len(pieces))
	sizes := make([]uint64, len(p.Functions))
	encoders := make([]encoder, parallel.Workers(0))
	parallel.For(len(pieces), len(encoders), func(worker, piece int) {
		e := encoders[worker]
		e.buf, e.vtables = e.buf[:0], vtables
		for _, function := range pieces[piece] {
			start := len(e.buf)
			e.start(p.Functions[function].Entries)
			e.buf = appendNumbers(e.buf, samples.Field(e.entries, 0, samples.Head), keyOf(p, function))
			e.record(0)
			sizes[function] = uint64(len(e.buf) - start)
		}
		records[piece], encoders[worker] = slices.Clone(e.buf), e
	})
	offsets = make([]uint64, len(order))
	for i := 1; i < len(order); i++ {
		offsets[i] = offsets[i-1] + sizes[order[i-1]]
	}
	return records, offsets
}

// An encoder writes the records of one function at a time.
type encoder struct {
	buf     []byte
	vtables bool

	entries  []samples.Entry
	inlinees []uint32 // parallel to entries: how many each record has
	open     []int
	targets  []samples.Entry
}

// start counts each record's inlinees, since the count is written before them.
func (e *encoder) start(entries []samples.Entry) {
	inlinees, open := slices.Grow(e.inlinees[:0], len(entries))[:len(entries)], e.open
	for i := range entries {
		if entry := &entries[i]; entry.Key.IsRecord() {
			if open, inlinees[i] = append(open[:entry.Depth], i), 0; i > 0 {
				inlinees[open[entry.Depth-1]]++
			}
		}
	}
	e.entries, e.inlinees, e.open = entries, inlinees, open
}

// record writes the record at entries[at] from its total on, and returns the index after it.
func (e *encoder) record(at int) int {
	entries := e.entries
	linesEnd, lines := at+1, uint64(0)
	for ; linesEnd < len(entries) && entries[linesEnd].Key < samples.VTable; linesEnd++ {
		if entries[linesEnd].Key.Kind() == samples.Line {
			lines++
		}
	}
	buf := binary.AppendUvarint(binary.AppendUvarint(e.buf, entries[at].Count), lines)
	for i := at + 1; i < linesEnd; i++ {
		if line := &entries[i]; line.Key.Kind() == samples.Line {
			targets := samples.TargetsAfter(entries, i)
			if len(targets) > 1 {
				e.targets = append(e.targets[:0], targets...)
				targets = e.targets
				slices.SortFunc(targets, samples.ByFallingCount)
			}
			buf = binary.AppendUvarint(appendLocation(buf, line.Key.Loc()), line.Count)
			buf = appendCountedNames(buf, targets)
		}
	}
	next := linesEnd
	for next < len(entries) && !entries[next].Key.IsRecord() {
		next++
	}
	vtables := entries[linesEnd:next]

	e.buf = binary.AppendUvarint(buf, uint64(e.inlinees[at]))
	for range e.inlinees[at] {
		e.inlineeKey(next)
		next = e.record(next)
	}
	if e.vtables {
		e.buf = appendVTables(e.buf, vtables)
	}
	return next
}

func (e *encoder) inlineeKey(at int) {
	e.buf = binary.AppendUvarint(appendLocation(e.buf, e.entries[at].Key.Loc()), uint64(e.entries[at].Sym))
}

func appendCountedNames(buf []byte, entries []samples.Entry) []byte {
	buf = binary.AppendUvarint(buf, uint64(len(entries)))
	for _, entry := range entries {
		buf = binary.AppendUvarint(binary.AppendUvarint(buf, uint64(entry.Sym)), entry.Count)
	}
	return buf
}

func appendVTables(buf []byte, vtables []samples.Entry) []byte {
	var sites [][]samples.Entry
	for start, i := 0, 1; i <= len(vtables); i++ {
		if i == len(vtables) || vtables[i].Key != vtables[start].Key {
			sites, start = append(sites, vtables[start:i]), i
		}
	}
	buf = binary.AppendUvarint(buf, uint64(len(sites)))
	for _, site := range sites {
		buf = appendCountedNames(appendLocation(buf, site[0].Key.Loc()), site)
	}
	return buf
}

// metadata writes the checksum and attributes of the record at entries[at] and,
// if nested, of its inlinees. It returns the index after the last that it wrote.
func (e *encoder) metadata(at int, flags uint64, nested bool) int {
	if flags&metadataChecksums != 0 {
		e.buf = binary.AppendUvarint(e.buf, samples.Field(e.entries, at, samples.Checksum))
	}
	if flags&metadataAttributes != 0 {
		e.buf = binary.AppendUvarint(e.buf, samples.Field(e.entries, at, samples.Attributes))
	}
	next := at + 1
	if !nested {
		return next
	}
	e.buf = binary.AppendUvarint(e.buf, uint64(e.inlinees[at]))
	for range e.inlinees[at] {
		for !e.entries[next].Key.IsRecord() {
			next++
		}
		e.inlineeKey(next)
		next = e.metadata(next, flags, true)
	}
	return next
}
