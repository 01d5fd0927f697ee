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
			e.start(p.Functions[function].Entries)
			e.buf = appendNumbers(e.buf, samples.Field(e.entries, 0, samples.Head), keyOf(p, function))
			e.record(0)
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

	entries  []samples.Entry
	inlinees []uint32 // parallel to entries: how many each record has
	path     []int    // memory for start
	targets  samplewire.TargetSorter
}

// start counts each record's inlinees, since the count is written before them.
func (e *encoder) start(entries []samples.Entry) {
	inlinees := slices.Grow(e.inlinees[:0], len(entries))[:len(entries)]
	path := e.path // the records from the root to the latest
	for i := range entries {
		if !entries[i].Key.IsRecord() {
			continue
		}
		depth := entries[i].Depth
		path = append(path[:depth], i)
		inlinees[i] = 0
		if depth > 0 {
			inlinees[path[depth-1]]++
		}
	}
	e.entries = entries
	e.inlinees = inlinees
	e.path = path
}

// record writes the record at entries[at] from its total on, and returns the index after it.
func (e *encoder) record(at int) int {
	linesEnd, vtablesEnd := samples.Parts(e.entries, at)
	e.buf = binary.AppendUvarint(e.buf, e.entries[at].Count)
	e.lines(e.entries[at+1 : linesEnd])

	e.buf = binary.AppendUvarint(e.buf, uint64(e.inlinees[at]))
	next := vtablesEnd
	for range e.inlinees[at] {
		e.inlineeKey(next)
		next = e.record(next)
	}
	if e.vtables {
		e.buf = appendVTables(e.buf, e.entries[linesEnd:vtablesEnd])
	}
	return next
}

// lines writes the lines among the entries, with their targets.
func (e *encoder) lines(entries []samples.Entry) {
	var n uint64
	for i := range entries {
		if entries[i].Key.Kind() == samples.Line {
			n++
		}
	}
	buf := binary.AppendUvarint(e.buf, n)
	for i := range entries {
		if line := &entries[i]; line.Key.Kind() == samples.Line {
			buf = appendLocation(buf, line.Key.Loc())
			buf = binary.AppendUvarint(buf, line.Count)
			// Few lines have targets, and the test spares the others two calls.
			if len(samples.TargetsAfter(entries, i)) == 0 {
				buf = append(buf, 0)
			} else {
				buf = appendCountedNames(buf, e.targets.After(entries, i))
			}
		}
	}
	e.buf = buf
}

func (e *encoder) inlineeKey(at int) {
	e.buf = appendLocation(e.buf, e.entries[at].Key.Loc())
	e.buf = binary.AppendUvarint(e.buf, uint64(e.entries[at].Sym))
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

// metadata writes the checksum and attributes of the record at entries[at], as
// far as a section with those flags holds them.
func (e *encoder) metadata(at int, flags uint64) {
	if flags&metadataChecksums != 0 {
		e.buf = binary.AppendUvarint(e.buf, samples.Field(e.entries, at, samples.Checksum))
	}
	if flags&metadataAttributes != 0 {
		e.buf = binary.AppendUvarint(e.buf, samples.Field(e.entries, at, samples.Attributes))
	}
}

// metadataTree writes the metadata of the function and of its inlinees. The
// format nests them in preorder, which is the order of the entries.
func (e *encoder) metadataTree(flags uint64) {
	for at, entry := range e.entries {
		if !entry.Key.IsRecord() {
			continue
		}
		if at > 0 {
			e.inlineeKey(at)
		}
		e.metadata(at, flags)
		e.buf = binary.AppendUvarint(e.buf, uint64(e.inlinees[at]))
	}
}
