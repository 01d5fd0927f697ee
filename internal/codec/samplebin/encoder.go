package samplebin

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/internal/parallel"
)

// A payload is bytes in pieces, so that they are never copied to be joined.
type payload [][]byte

func (p payload) length() uint64 {
	var n uint64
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
	if err := samplewire.RequireBasic(p); err != nil {
		return err
	}
	p = samplewire.Basic(p, onLoss)
	header := appendNumbers(nil, binaryMagic, version)
	header = appendSummary(header, p.Summary())
	records, _ := recordLayout{}.encode(p, p.ByFallingTotal())
	return slices.Concat(payload{header, encodeNames(p)}, records).writeTo(w)
}

func appendNumbers(buf []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		buf = binary.AppendUvarint(buf, n)
	}
	return buf
}

func appendLocation(buf []byte, at samples.Loc) []byte {
	buf = binary.AppendUvarint(buf, uint64(at.Offset()))
	return binary.AppendUvarint(buf, uint64(at.Discriminator()))
}

func appendCString(buf []byte, text string) []byte {
	buf = append(buf, text...)
	return append(buf, 0)
}

func appendSummary(buf []byte, s summary.Summary) []byte {
	buf = appendNumbers(buf, s.TotalCount, s.MaxCount, s.MaxFunctionCount, s.NumCounts, s.NumFunctions)
	buf = appendNumbers(buf, uint64(len(s.Cutoffs)))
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
		buf = appendCString(buf, symbol.Name)
	}
	return buf
}

// keyOf returns a function's index in the context table, or else in the name table.
func keyOf(p *samples.Profile, function int) uint64 {
	if p.Flags&samples.ContextSensitive != 0 {
		return uint64(function)
	}
	return uint64(p.Functions[function].Root().Sym)
}

// A recordLayout says how records are encoded.
type recordLayout struct {
	vtables         bool // each ends with its vtables
	entriesPerPiece int  // for samplewire.Pieces
}

// encode encodes the given functions on all cores. It also returns the offset of
// each, by its index in the profile.
func (l recordLayout) encode(p *samples.Profile, order []int) (records payload, offsets []uint64) {
	pieces := samplewire.Pieces(p, order, l.entriesPerPiece)
	records = make(payload, len(pieces))
	sizes := make([]uint64, len(p.Functions))
	encoders := make([]*encoder, parallel.Workers(0))
	parallel.For(len(pieces), len(encoders), func(worker, piece int) {
		if encoders[worker] == nil {
			encoders[worker] = &encoder{vtables: l.vtables}
		}
		e := encoders[worker]
		e.buf = e.buf[:0]
		for _, function := range pieces[piece] {
			start := len(e.buf)
			entries := p.Functions[function].Entries
			e.buf = appendNumbers(e.buf, samples.Field(entries, 0, samples.Head), keyOf(p, function))
			e.buf, _ = e.record(e.buf, entries, 0)
			sizes[function] = uint64(len(e.buf) - start)
		}
		records[piece] = slices.Clone(e.buf)
	})

	offsets = make([]uint64, len(p.Functions))
	var offset uint64
	for _, function := range order {
		offsets[function] = offset
		offset += sizes[function]
	}
	return records, offsets
}

// An encoder writes the records of one function at a time.
type encoder struct {
	buf     []byte
	vtables bool

	targets samplewire.TargetSorter
}

// record appends the record at entries[at] from its total on, and returns the index
// after it. The numbers of lines and inlinees come before them, but are filled in
// afterwards, since counting first takes as long as encoding.
func (e *encoder) record(buf []byte, entries []samples.Entry, at int) (_ []byte, next int) {
	buf = binary.AppendUvarint(buf, entries[at].Count)
	next = at + 1
	for next < len(entries) && entries[next].Key < samples.Line {
		next++ // a field, which is stored elsewhere
	}

	numberAt := len(buf)
	buf = append(buf, 0)
	lines := 0
	for ; next < len(entries) && entries[next].Key < samples.VTable; lines++ {
		line := next
		buf = appendLocation(buf, entries[line].Key.Loc())
		buf = binary.AppendUvarint(buf, entries[line].Count)
		next += 1 + len(samples.TargetsAfter(entries, line))
		// Few lines have targets, and the test spares the others two calls.
		if next == line+1 {
			buf = append(buf, 0)
		} else {
			buf = appendCountedNames(buf, e.targets.After(entries, line))
		}
	}
	buf = fillIn(buf, numberAt, lines)

	firstVTable := next
	for next < len(entries) && !entries[next].Key.IsRecord() {
		next++
	}
	vtables := entries[firstVTable:next]

	numberAt = len(buf)
	buf = append(buf, 0)
	inlinees := 0
	for ; next < len(entries) && entries[next].Depth > entries[at].Depth; inlinees++ {
		buf = appendInlineeKey(buf, &entries[next])
		buf, next = e.record(buf, entries, next)
	}
	buf = fillIn(buf, numberAt, inlinees)
	if e.vtables {
		buf = appendVTables(buf, vtables)
	}
	return buf, next
}

// fillIn puts a number in place of the byte that was kept for it.
func fillIn(buf []byte, at, number int) []byte {
	if number < 0x80 {
		buf[at] = byte(number)
		return buf
	}
	return widen(buf, at, number)
}

func widen(buf []byte, at, number int) []byte {
	return slices.Replace(buf, at, at+1, binary.AppendUvarint(nil, uint64(number))...)
}

func appendInlineeKey(buf []byte, inlinee *samples.Entry) []byte {
	buf = appendLocation(buf, inlinee.Key.Loc())
	return binary.AppendUvarint(buf, uint64(inlinee.Sym))
}

func appendCountedNames(buf []byte, entries []samples.Entry) []byte {
	buf = binary.AppendUvarint(buf, uint64(len(entries)))
	for _, entry := range entries {
		buf = binary.AppendUvarint(buf, uint64(entry.Sym))
		buf = binary.AppendUvarint(buf, entry.Count)
	}
	return buf
}

func appendVTables(buf []byte, vtables []samples.Entry) []byte {
	var sites [][]samples.Entry
	for len(vtables) > 0 {
		n := 1
		for n < len(vtables) && vtables[n].Key == vtables[0].Key {
			n++
		}
		sites = append(sites, vtables[:n])
		vtables = vtables[n:]
	}
	buf = binary.AppendUvarint(buf, uint64(len(sites)))
	for _, site := range sites {
		buf = appendLocation(buf, site[0].Key.Loc())
		buf = appendCountedNames(buf, site)
	}
	return buf
}

// appendMetadata appends the checksum and attributes of the record at entries[at], as
// far as a section with those flags holds them.
func appendMetadata(buf []byte, entries []samples.Entry, at int, flags uint64) []byte {
	if flags&metadataChecksums != 0 {
		buf = binary.AppendUvarint(buf, samples.Field(entries, at, samples.Checksum))
	}
	if flags&metadataAttributes != 0 {
		buf = binary.AppendUvarint(buf, samples.Field(entries, at, samples.Attributes))
	}
	return buf
}

// appendMetadataTree is appendMetadata for a record and its inlinees. It returns the index after them.
func appendMetadataTree(buf []byte, entries []samples.Entry, at int, flags uint64) (_ []byte, next int) {
	buf = appendMetadata(buf, entries, at, flags)
	numberAt := len(buf)
	buf = append(buf, 0)
	inlinees := 0
	_, next = samples.Parts(entries, at)
	for ; next < len(entries) && entries[next].Depth > entries[at].Depth; inlinees++ {
		buf = appendInlineeKey(buf, &entries[next])
		buf, next = appendMetadataTree(buf, entries, next, flags)
	}
	return fillIn(buf, numberAt, inlinees), next
}
