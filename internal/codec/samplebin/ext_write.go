package samplebin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/parallel"
)

// ExtOptions select a form of ext-binary.
type ExtOptions struct{ MD5, Compress, SplitLayout bool }

// A builtSection is a section with its payload.
type builtSection struct {
	section
	payload
}

func newSection(kind sectionType, flags uint64, pieces ...[]byte) *builtSection {
	return &builtSection{section{kind: kind, flags: flags}, pieces}
}

// WriteExt writes p as ext-binary. The section table comes first and needs every
// size, so the file is built in memory.
func WriteExt(w io.Writer, p *samples.Profile, opts ExtOptions, onLoss loss.Func) error {
	bare := len(p.BareGUIDs())
	md5 := opts.MD5 || bare > 0
	if err := checkExt(p, md5, opts.SplitLayout); err != nil {
		return err
	}
	if !opts.MD5 && bare > 0 {
		onLoss.Report(loss.Unstored, funcref.Ref{}, len(p.Symbols)-bare,
			"%d names were written as GUIDs, because %d other symbols have no name", len(p.Symbols)-bare, bare)
	}

	// These two need nothing from the other sections, so they are built beside them.
	summary, names := newSection(summarySection, 0), newSection(namesSection, 0)
	var header sync.WaitGroup
	header.Go(func() {
		summary.payload = payload{appendSummary(nil, p.Summary())}
		if md5 {
			names.flags, names.payload = namesGUIDs|namesFixedWidth, payload{encodeGUIDs(p)}
		} else {
			names.payload = payload{encodeNames(p)}
		}
	})
	census, order := p.Census(), p.ByFallingTotal()
	vtables := census.VTables > 0
	if vtables {
		summary.flags |= summaryVTables // only then, since LLVM 19 misreads such a file
	}
	metadata, symbolList := buildMetadata(p, census, onLoss), buildSymbolList(p)

	var table, file []*builtSection
	if opts.SplitLayout {
		flat := func(i int) bool { return !p.Functions[i].HasInlinees() }
		records, offsets := buildRecords(p, slices.DeleteFunc(slices.Clone(order), flat), vtables, 0)
		flatRecords, flatOffsets := buildRecords(p, slices.DeleteFunc(order, func(i int) bool { return !flat(i) }), vtables, flatOnly)
		table = []*builtSection{summary, names, offsets, records, flatOffsets, flatRecords, symbolList, metadata}
		file = []*builtSection{summary, names, records, offsets, flatRecords, flatOffsets, symbolList, metadata}
	} else {
		contexts := buildContexts(p)
		records, offsets := buildRecords(p, order, vtables, 0)
		table = []*builtSection{summary, names, contexts, offsets, records, symbolList, metadata}
		file = []*builtSection{summary, names, contexts, records, symbolList, offsets, metadata}
	}
	header.Wait()
	for _, built := range table {
		for _, pair := range flagPairs() {
			if pair.section == built.kind && p.Flags&pair.flag != 0 {
				built.flags |= pair.stored
			}
		}
	}
	if opts.Compress {
		parallel.For(len(file), parallel.Workers(0), func(_, i int) { file[i].compress() })
	}
	return layOut(table, file).writeTo(w)
}

func checkExt(p *samples.Profile, md5, split bool) error {
	if split && p.Flags&samples.ContextSensitive != 0 {
		return fault.Refuse("the split layout has no place for calling contexts")
	}
	if md5 {
		refs, byGUID := p.Refs(), p.ByGUID()
		for i := 1; i < len(byGUID); i++ {
			if a, b := refs[byGUID[i-1]], refs[byGUID[i]]; a.GUID() == b.GUID() {
				return fmt.Errorf("%w: %w", fault.Refuse("%v and %v would become one function, %v", a, b, a.GUID()), funcref.ErrAmbiguous)
			}
		}
	}
	return checkStrings(p, !md5, true)
}

func encodeGUIDs(p *samples.Profile) []byte {
	buf := binary.AppendUvarint(nil, uint64(len(p.Symbols)))
	for _, ref := range p.Refs() {
		buf = binary.LittleEndian.AppendUint64(buf, uint64(ref.GUID()))
	}
	return buf
}

func buildContexts(p *samples.Profile) *builtSection {
	if p.Flags&samples.ContextSensitive == 0 {
		return newSection(contextsSection, 0, []byte{0})
	}
	buf := binary.AppendUvarint(nil, uint64(len(p.Functions)))
	for _, f := range p.Functions {
		buf = binary.AppendUvarint(buf, uint64(len(f.Context)))
		for _, frame := range f.Context {
			buf = appendLocation(binary.AppendUvarint(buf, uint64(frame.Sym)), frame.Loc)
		}
	}
	return newSection(contextsSection, 0, buf)
}

func buildRecords(p *samples.Profile, order []int, vtables bool, flags uint64) (records, offsets *builtSection) {
	pieces, starts := encodeFunctions(p, order, vtables)
	records = newSection(recordsSection, flags, pieces...)
	if p.Flags&samples.ContextSensitive != 0 {
		// The compiler finds a function's callees by their place in context order.
		flags |= offsetsOrdered
		byContext := make([]uint64, len(order))
		for i, function := range order {
			byContext[function], order[i] = starts[i], i
		}
		starts = byContext
	}
	buf := binary.AppendUvarint(nil, uint64(len(order)))
	for i, function := range order {
		buf = appendNumbers(buf, keyOf(p, function), starts[i])
	}
	return records, newSection(offsetsSection, flags, buf)
}

func buildMetadata(p *samples.Profile, census samples.Census, onLoss loss.Func) *builtSection {
	var flags uint64
	if p.Flags&samples.ProbeBased != 0 {
		flags |= metadataChecksums
	}
	if p.Flags&(samples.ContextSensitive|samples.PreInlined) != 0 || census.Attributes > 0 {
		flags |= metadataAttributes
	}
	nested := p.Flags&samples.ContextSensitive == 0
	if !nested {
		onLoss.Report(loss.Unstored, funcref.Ref{}, census.Inlined,
			"the format has no place for the checksums and attributes of inlinees in a context (%d of them)", census.Inlined)
	}
	var e encoder
	for i := 0; flags != 0 && i < len(p.Functions); i++ {
		e.start(p.Functions[i].Entries)
		e.buf = binary.AppendUvarint(e.buf, keyOf(p, i))
		e.metadata(0, flags, nested)
	}
	return newSection(metadataSection, flags, e.buf)
}

func buildSymbolList(p *samples.Profile) *builtSection {
	var buf []byte
	for _, name := range p.SymbolList {
		buf = append(append(buf, name...), 0)
	}
	return newSection(symbolListSection, 0, buf)
}

func (s *builtSection) compress() {
	s.flags |= compressed
	size := s.length()
	if size == 0 {
		return
	}
	// Nothing here can fail: the level is valid, and the output is memory.
	var stream bytes.Buffer
	z, _ := zlib.NewWriterLevel(&stream, compressionLevel)
	_ = s.writeTo(z)
	_ = z.Close()
	s.payload = payload{appendNumbers(nil, size, uint64(stream.Len())), stream.Bytes()}
}

const compressionLevel = 7

// layOut returns the whole file, given the sections in table order and in file order.
func layOut(table, file []*builtSection) payload {
	header := binary.LittleEndian.AppendUint64(appendPreamble(nil, extMagic), uint64(len(table)))
	offset := uint64(len(header) + len(table)*sectionEntrySize)
	whole := payload{nil}
	for _, s := range file {
		s.offset, s.size = offset, s.length()
		offset += s.size
		whole = append(whole, s.payload...)
	}
	for _, s := range table {
		for _, field := range [...]uint64{uint64(s.kind), s.flags, s.offset, s.size} {
			header = binary.LittleEndian.AppendUint64(header, field)
		}
	}
	whole[0] = header
	return whole
}
